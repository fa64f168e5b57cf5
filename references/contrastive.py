"""DEER, PiCO and GraphACL from stock layers, with views sampled graph by graph."""

import copy
import random

import torch
from torch import nn
from torch.nn import functional as F

from references.augmentations import sample_view
from references.encoders import build_head
from references.partial import CC, Network, cross_entropy, normalize_rows


def create_off_diagonal_mask(num_rows, num_columns):
    return 1 - torch.eye(num_rows, num_columns)


def supervised_contrastive_loss(z, pool, positive_mask, temperature):
    mask = create_off_diagonal_mask(len(z), len(pool))
    scores = torch.exp(z @ pool.T / temperature)
    log_probability = torch.log(scores / (scores * mask).sum(1, keepdim=True))
    return -(normalize_rows(positive_mask * mask) * log_probability).sum(1).mean()


def info_nce_loss(x, t, negatives, temperature):
    positive_score = torch.exp((x * t).sum(1) / temperature)
    return -torch.log(
        positive_score / (positive_score + torch.exp(x @ negatives.T / temperature).sum(1))
    ).mean()


@torch.no_grad()
def update_ema_parameters(ema_module, module, momentum):
    for average, parameter in zip(ema_module.parameters(), module.parameters(), strict=True):
        average.copy_(momentum * average + (1 - momentum) * parameter)


class Contrastive(CC):
    augmentations = ("drop-nodes", "drop-edges", "mask-features", "subgraph")

    def augment_batch(self, data, num_repeats=1):
        return sample_view(data.to_data_list() * num_repeats, self.augmentations, self.params.augmentation)


class DEER(Contrastive):
    def __init__(self, method, candidates):
        super().__init__(method, candidates)
        self.project = build_head(method.project)

    def select_pseudo_labels(self, q):
        tied = [[c for c, value in enumerate(row) if value == max(row)] for row in q.tolist()]
        return torch.tensor([row[0] if self.params.released else random.choice(row) for row in tied])

    def find_positive_pairs(self, embeddings, labels):
        views, e = self.params.views, F.normalize(embeddings)
        distances = torch.cdist(e, e) ** 2
        kernel = torch.exp(-distances / (distances.sum() / (len(e) ** 2 - len(e))))
        kappa = kernel.view(views, len(labels), views, len(labels)).mean((0, 2))
        divergence = kappa.diag()[:, None] + kappa.diag()[None] - 2 * kappa
        divergence = (divergence + divergence.T) / 2
        is_same_label = labels[:, None] == labels[None]
        threshold = torch.quantile(divergence[is_same_label], self.params.quantile)
        return is_same_label & (divergence <= threshold) | torch.eye(len(labels), dtype=torch.bool)

    def loss(self, data, rows, candidates):
        params = self.params
        g, g_view = self.network.embed(data), self.network.embed(self.augment_batch(data))
        p = self.network.head(g).softmax(1)
        z, z_view = F.normalize(self.project(g)), F.normalize(self.project(g_view))
        if self.is_warmup_complete:
            with torch.no_grad():
                embeddings = torch.cat(
                    [g_view, self.network.embed(self.augment_batch(data, params.views - 1))]
                )
                is_close = self.find_positive_pairs(
                    embeddings, self.select_pseudo_labels(self.q[rows] * candidates)
                )
                self.q[rows] = normalize_rows(params.ema * self.q[rows] + (1 - params.ema) * p * candidates)
            positive_mask = torch.cat([is_close, is_close], 1)
            contrast = supervised_contrastive_loss(
                z, torch.cat([z, z_view]), positive_mask, params.temperature
            )
        else:
            scores = torch.exp(z @ z_view.T / 0.2)
            contrast = -torch.log(
                scores.diag() / (scores * create_off_diagonal_mask(len(z), len(z))).sum(1)
            ).mean()
        return ((p - self.q[rows]) ** 2).mean() + params.contrast_weight * contrast


class PiCO(Contrastive):
    def __init__(self, method, candidates):
        super().__init__(method, candidates)
        self.project = build_head(method.project)
        self.key_network = Network(method.key_network).requires_grad_(False)
        self.key_project = build_head(method.key_project).requires_grad_(False)
        self.prototypes, self.phi = torch.zeros(candidates.shape[1], 128), 0.99
        queue_size = min(self.params.queue, len(candidates))
        self.queue, self.queue_labels, self.num_enqueued = (
            torch.zeros(queue_size, 128),
            torch.full((queue_size,), -1),
            0,
        )

    def loss(self, data, rows, candidates):
        params, g = self.params, self.network.embed(data)
        logits, z = self.network.head(g), F.normalize(self.project(g))
        with torch.no_grad():
            labels = (logits.softmax(1) * candidates).argmax(1)
            nearest = ((z @ self.prototypes.T).softmax(1) * candidates).argmax(1)
            gamma = params.prototype_momentum
            for label, row in zip(labels.tolist(), z, strict=True):
                self.prototypes[label] = gamma * self.prototypes[label] + (1 - gamma) * row
            self.prototypes = F.normalize(self.prototypes)
            update_ema_parameters(self.key_network, self.network, params.key_momentum)
            update_ema_parameters(self.key_project, self.project, params.key_momentum)
            k = F.normalize(self.key_project(self.key_network.embed(self.augment_batch(data))))
        is_filled = self.queue_labels >= 0
        if self.is_warmup_complete:
            self.q[rows] = self.phi * self.q[rows] + (1 - self.phi) * torch.eye(logits.shape[1])[nearest]
            positive_mask = labels[:, None] == torch.cat([labels, labels, self.queue_labels[is_filled]])
            contrast = supervised_contrastive_loss(
                z, torch.cat([z, k, self.queue[is_filled]]), positive_mask, params.temperature
            )
        else:
            contrast = info_nce_loss(z, k, self.queue[is_filled], params.temperature)
        positions = (self.num_enqueued + torch.arange(len(k))) % len(self.queue)
        self.queue[positions], self.queue_labels[positions] = k, labels
        self.num_enqueued += len(k)
        return cross_entropy(self.q[rows], logits) + params.contrast_weight * contrast

    def after_epoch(self, epochs_done):
        super().after_epoch(epochs_done)
        params = self.params
        self.phi = params.ema - (params.ema - params.last_ema) * (epochs_done - 1) / params.epochs


class GraphACL(Contrastive):
    augmentations = ("drop-edges", "mask-features")

    def __init__(self, method, candidates):
        super().__init__(method, candidates)
        self.target = Network(method.target).requires_grad_(False)
        self.predictor, self.bank = (
            copy.deepcopy(method.predictor),
            nn.Parameter(method.bank.detach().clone()),
        )

    def loss(self, data, rows, candidates):
        """The gradient is that of CE + w L_sim for the network, and of w (L_reg − L_sim) for the bank."""
        params, view = self.params, self.augment_batch(data)
        g, g_view = self.network.embed(data), self.network.embed(view)
        x, x_view = F.normalize(self.predictor(g)), F.normalize(self.predictor(g_view))
        t, t_view = F.normalize(self.target.embed(data)), F.normalize(self.target.embed(view))
        negatives = F.normalize(self.bank.T)
        negatives.register_hook(torch.neg)
        similarity = (
            sum(info_nce_loss(*pair, negatives, params.temperature) for pair in [(x, t_view), (x_view, t)])
            / 2
        )
        regularizer = sum(
            torch.log(
                (torch.exp((v @ v.T - 1) / 0.2) * create_off_diagonal_mask(len(v), len(v))).sum(1)
            ).mean()
            for v in (F.normalize(self.bank.T), F.normalize(self.bank))
        )
        supervised = cross_entropy(self.q[rows], self.network.head(g))
        return supervised + params.contrast_weight * (similarity + regularizer)

    def after_step(self, data, rows, candidates):
        update_ema_parameters(self.target, self.network, self.params.target_momentum)
