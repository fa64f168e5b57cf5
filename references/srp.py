"""Reference implementation of SRP. It shares a weakgraph method's trainable tensors, to compare gradients."""

import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.utils import degree

from references.encoders import Encoder


def apply_degree_gate(p, gate, data):
    degrees = degree(data.edge_index[1], len(p), p.dtype)
    return F.layer_norm(p, p.shape[1:]) * torch.sigmoid(gate.w * torch.log(1 + degrees) + gate.c)[:, None]


class SRP(nn.Module):
    def __init__(self, method, bases):
        super().__init__()
        self.params, self.bases = method.params, bases
        self.encoder, self.learned, self.head = (
            Encoder(method.encoder).requires_grad_(False),
            method.prompt,
            method.head,
        )

    def compute_mask(self, mask, s):
        gamma = self.params.temperature
        if self.params.ablation in ("NS", "NR"):
            return torch.ones_like(s)
        if self.params.ablation == "Bi":
            low, high = torch.sigmoid(mask.t) * s.max()
            return (torch.sigmoid(gamma * (low - s)) + torch.sigmoid(gamma * (s - high))).clamp(max=1)
        if self.params.directions in ("weak", "strong", "random"):
            return mask.fixed
        soft = torch.sigmoid(gamma * (torch.sigmoid(mask.t) * s.max() - s))
        hard = (s < torch.sigmoid(mask.t) * s.max()).to(s.dtype)
        return hard + soft - soft.detach() if self.params.directions == "hard" else soft

    def prompt(self, layer, h, data):
        s, v, channel = self.bases[f"s{layer}"], self.bases[f"v{layer}"], self.learned.channels[layer]
        mu = self.compute_mask(channel.mask, s)
        if h.shape[1] > len(s) + self.params.pca_dim:
            z = 0
            if self.params.ablation != "NS":
                z = z + (h @ v * mu) @ channel.a_s
            if self.params.ablation != "NM":
                z = z + (h @ self.bases["null"][:, : self.params.pca_dim]) @ channel.a_n
        else:
            z = (h - (h @ v * (1 - mu)) @ v.T) @ channel.p
        p = z @ self.learned.q[layer] + self.learned.b[layer]
        return (
            apply_degree_gate(p, self.learned.gates[layer], data)
            if self.encoder.architecture in ("gin", "gps")
            else p
        )

    def forward(self, data):
        return self.head(self.encoder(data, self.prompt))
