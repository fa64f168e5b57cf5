"""Reference implementations of label propagation, Poisson learning, GRAND and UniPrompt, on stock PyG."""

import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import LabelPropagation, SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import degree, remove_self_loops, to_undirected

from references.encoders import Encoder, candidate_loss


def get_undirected_edges(data):
    return to_undirected(remove_self_loops(data.edge_index)[0], num_nodes=data.num_nodes)


def build_label_matrix(num_nodes, train, candidates):
    y = candidates.new_zeros(num_nodes, candidates.shape[1])
    y[train] = candidates / candidates.sum(1, keepdim=True)
    return y


def propagate_labels(edge_index, y, train, params):
    """Return U. PyG's default `post_step` would clamp it to [0, 1]."""
    return LabelPropagation(params.steps, 1 - params.teleport)(y, edge_index, post_step=lambda u: u)


def solve_poisson(edge_index, y, train, params):
    """Return U."""
    source, scores, conv = torch.zeros_like(y), torch.zeros_like(y), SimpleConv()
    source[train] = y[train] - y[train].mean(0)
    degrees = degree(edge_index[1], len(y), y.dtype).clamp(min=1)[:, None]
    for _ in range(params.steps):
        scores = (source + conv(scores, edge_index)) / degrees
    return scores


class GRAND(nn.Module):
    """Like weakgraph's, it applies the first weight matrix before it propagates, except under batch norm."""

    def __init__(self, method, data):
        super().__init__()
        self.params = params = method.params
        self.hidden, self.head, self.conv = method.hidden, method.head, SimpleConv()
        self.norm = nn.BatchNorm1d(params.width) if params.batch_norm else nn.Identity()
        self.norm.load_state_dict(method.norm.state_dict())
        self.x = F.normalize(data.x, p=1) if method.normalizes_rows else data.x
        self.edges = gcn_norm(data.edge_index, num_nodes=data.num_nodes, dtype=data.x.dtype)
        if params.batch_norm:
            self.input_norm = nn.BatchNorm1d(data.num_features)
            self.input_norm.load_state_dict(method.input_norm.state_dict())

    def propagate(self, h):
        total = h
        for _ in range(self.params.steps):
            h = self.conv(h, *self.edges)
            total = total + h
        return total / (self.params.steps + 1)

    def compute_hidden(self, node_scale):
        if self.params.batch_norm:
            x = self.input_norm(self.propagate(node_scale * self.x))
            return F.relu(self.hidden(F.dropout(x, self.params.feature_dropout, self.training)))
        h = F.linear(F.dropout(self.x, self.params.feature_dropout, self.training), self.hidden.weight)
        return F.relu(self.propagate(node_scale * h) + self.hidden.bias)

    def classify(self, h):
        return self.head(F.dropout(self.norm(h), self.params.dropout, self.training))

    def forward(self):
        return self.classify(self.compute_hidden(1 - self.params.node_dropout))

    def loss(self, train, candidates):
        params = self.params
        masks = torch.rand(len(self.x), params.views, device=self.x.device) >= params.node_dropout
        views = self.classify(torch.cat([self.compute_hidden(mask[:, None]) for mask in masks.T]))
        views = views.view(params.views, len(self.x), -1)
        probabilities = views.softmax(2)
        target = F.normalize(probabilities.mean(0) ** (1 / params.temperature), p=1).detach()
        classification = sum(candidate_loss(logits[train], candidates) for logits in views) / params.views
        return classification + params.consistency_weight * (probabilities - target).square().sum(2).mean()


class UniPrompt(nn.Module):
    """It takes the neighbors from `method`, so that neither form's time includes their search."""

    def __init__(self, method, data):
        super().__init__()
        self.params, self.w, self.head, self.x = method.params, method.w, method.head, data.x
        self.encoder = Encoder(method.encoder).requires_grad_(False)
        for conv in self.encoder.layers:
            conv.normalize = False
        edge_index, weight = gcn_norm(data.edge_index, num_nodes=data.num_nodes, dtype=data.x.dtype)
        sources = method.knn_index.long()
        targets = torch.arange(len(sources), device=sources.device).repeat_interleave(sources.shape[1])
        self.edge_index = torch.cat([edge_index, torch.stack([sources.flatten(), targets])], 1)
        self.num_graph_edges, self.edge_weight = len(weight), F.pad(weight, (0, len(targets)))

    def forward(self):
        h = self.x
        for index, conv in enumerate(self.encoder.layers):
            h = F.dropout(F.relu(h), self.encoder.dropout, self.training) if index else h
            h = conv(h, self.edge_index, self.edge_weight)
        return self.head(h)

    def loss(self, train, candidates):
        prompt = F.pad(F.elu(6 * self.w.flatten() - 6) + 1, (self.num_graph_edges, 0))
        momentum = self.params.momentum
        self.edge_weight = momentum * self.edge_weight.detach() + (1 - momentum) * prompt
        return candidate_loss(self()[train], candidates)
