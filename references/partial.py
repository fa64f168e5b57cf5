"""CC, Uniform, PRODEN, POP, CAVL and LWS from stock layers. Each copies a built-in method's weights."""

import torch
from torch import nn
from torch.nn import functional as F

from references.encoders import Classifier, candidate_loss


def normalize_rows(matrix):
    return matrix / matrix.sum(1, keepdim=True)


def cross_entropy(weights, logits):
    return -(weights * logits.log_softmax(1)).sum(1).mean()


class Network(Classifier):
    def __init__(self, network):
        super().__init__(network)
        self.feature_noise = network.feature_noise

    def nodes(self, data):
        if self.training and self.feature_noise:
            data = data.clone()
            data.x += self.feature_noise * torch.randn_like(data.x)
        return super().nodes(data)

    def embed(self, data):
        return self.pool(self.nodes(data), data.batch)


class CC(nn.Module):
    def __init__(self, method, candidates):
        super().__init__()
        self.params, self.network = method.params, Network(method.network)
        self.q, self.epochs_done = normalize_rows(candidates), 0

    @property
    def is_warmup_complete(self):
        return self.epochs_done >= round(self.params.warmup * self.params.epochs)

    def forward(self, data):
        return self.network(data)

    def loss(self, data, rows, candidates):
        return candidate_loss(self(data), candidates)

    def after_step(self, data, rows, candidates):
        pass

    def after_epoch(self, epochs_done):
        self.epochs_done = epochs_done


class Uniform(CC):
    def loss(self, data, rows, candidates):
        return cross_entropy(self.q[rows], self(data))


class PRODEN(CC):
    def loss(self, data, rows, candidates):
        logits, ema = self(data), self.params.ema
        loss = cross_entropy(self.q[rows], logits)
        self.q[rows] = ema * self.q[rows] + (1 - ema) * normalize_rows(
            logits.detach().softmax(1) * candidates
        )
        return loss


class POP(PRODEN):
    def __init__(self, method, candidates):
        super().__init__(method, candidates)
        self.remaining, self.history, self.threshold = candidates.clone(), [], self.params.threshold

    def loss(self, data, rows, candidates):
        return super().loss(data, rows, self.remaining[rows])

    def after_epoch(self, epochs_done):
        super().after_epoch(epochs_done)
        self.history = [*self.history[-4:], self.q.clone()]
        if self.is_warmup_complete:
            m = sum(self.history) / len(self.history) * self.remaining
            is_removed = (m / m.max(1, keepdim=True).values < self.threshold) & (self.remaining > 0)
            self.remaining[is_removed] = 0
            self.q = normalize_rows(self.q * self.remaining)
            if is_removed.sum() / is_removed.numel() < 1e-4:
                self.threshold = min(0.4, self.threshold * (1 + self.params.threshold_growth))


class CAVL(Uniform):
    @torch.no_grad()
    def after_step(self, data, rows, candidates):
        if self.is_warmup_complete:
            f = self(data)
            values = torch.where(candidates > 0, f * (1 - f).abs(), -torch.inf)
            self.q[rows] = torch.eye(f.shape[1])[values.argmax(1)]


class LWS(CC):
    def __init__(self, method, candidates):
        super().__init__(method, candidates)
        self.w = torch.full_like(candidates, 1 / candidates.shape[1])

    def loss(self, data, rows, candidates):
        f, w = self(data), self.w[rows]
        inside, outside = candidates * w * F.sigmoid(-f), (1 - candidates) * w * F.sigmoid(f)
        return (inside.sum(1) + self.params.leverage * outside.sum(1)).mean()

    @torch.no_grad()
    def after_step(self, data, rows, candidates):
        p = self(data).softmax(1)
        self.q[rows] = normalize_rows(p * candidates)
        self.w[rows] = self.q[rows] + normalize_rows(p * (1 - candidates)).nan_to_num()
