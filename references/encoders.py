"""Encoders from stock PyG layers. Each copies the weights of a weakgraph module."""

from copy import deepcopy

import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.data import Data
from torch_geometric.nn import GATConv, GCNConv, GINConv, SAGEConv, global_add_pool, global_mean_pool
from torch_geometric.utils import k_hop_subgraph

from references.transformers import GraphormerLayer, add_distances, build_gps_conv


def extract_subgraph(x, edge_index, node):
    nodes, edges, _, _ = k_hop_subgraph(node, 2, edge_index, relabel_nodes=True, num_nodes=len(x))
    return Data(x=x[nodes], edge_index=edges)


class RectifiedGINConv(GINConv):
    def message(self, x_j):
        return F.relu(x_j)


def build_gcn_conv(source):
    conv = GCNConv(source.linear.in_features, source.linear.out_features)
    conv.load_state_dict({"lin.weight": source.linear.weight, "bias": source.linear.bias})
    return conv


def build_sage_conv(source):
    conv = SAGEConv(source.own.in_features, source.own.out_features)
    conv.load_state_dict(
        {
            "lin_l.weight": source.neighbours.weight,
            "lin_l.bias": source.own.bias,
            "lin_r.weight": source.own.weight,
        }
    )
    return conv


def build_gat_conv(source):
    conv = GATConv(source.projection.in_features, source.projection.out_features)
    att_src, att_dst = source.attention.T[:, None, None]
    conv.load_state_dict(
        {"lin.weight": source.projection.weight, "att_src": att_src, "att_dst": att_dst, "bias": source.bias}
    )
    return conv


class GINLayer(nn.Module):
    def __init__(self, source):
        super().__init__()
        width, in_channels = source.input_weight.shape
        mlp = nn.Sequential(
            nn.Linear(in_channels, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Linear(width, width)
        )
        self.conv, self.norm = RectifiedGINConv(mlp, source.eps.item(), train_eps=True), nn.BatchNorm1d(width)
        targets = (mlp[0], mlp[1], mlp[3], self.norm)
        for target, module in zip(targets, (*source.inner.children(), *source.outer.children()), strict=True):
            target.load_state_dict(module.state_dict())

    def forward(self, x, edge_index):
        return self.norm(self.conv(x, edge_index))


LAYERS = {
    "gcn": build_gcn_conv,
    "gin": GINLayer,
    "sage": build_sage_conv,
    "gat": build_gat_conv,
    "gps": build_gps_conv,
    "graphormer": GraphormerLayer,
}


class Encoder(nn.Module):
    def __init__(self, source):
        super().__init__()
        self.architecture, self.dropout = source.shape.architecture, source.dropout_rate
        self.layers = nn.ModuleList(LAYERS[self.architecture](layer) for layer in source.layers)
        if self.architecture == "gps":
            self.embedding = deepcopy(source.embedding)
        if self.architecture == "graphormer":
            self.embedding = deepcopy(source.feature_embedding)
            self.degree_embedding = nn.Embedding.from_pretrained(
                source.degree_embedding.detach().clone(), freeze=False
            )

    def embed(self, data):
        if self.architecture == "graphormer":
            degrees = data.edge_index[1].bincount(minlength=data.num_nodes)
            return self.embedding(data.x) + self.degree_embedding(degrees.clamp(max=63))
        return self.embedding(data.x) if self.architecture == "gps" else data.x

    def convolve(self, index, h, data):
        if self.architecture == "graphormer":
            return self.layers[index](h, add_distances(data))
        if self.architecture == "gps":
            return self.layers[index](h, data.edge_index, data.batch)
        return self.layers[index](h, data.edge_index)

    def nodes(self, data, prompt=None):
        """Add `prompt(layer, h, data)` to each layer's output, which is stored in `self.unprompted`."""
        h = self.embed(data)
        for index in range(len(self.layers)):
            self.unprompted = self.convolve(index, h, data)
            h = self.unprompted + prompt(index, h, data) if prompt else self.unprompted
            has_activation = index < len(self.layers) - 1 and self.architecture not in ("gps", "graphormer")
            if has_activation:
                h = F.relu(h)
            if has_activation or self.architecture == "gin":
                h = F.dropout(h, self.dropout, self.training)
        return h

    def forward(self, data, prompt=None):
        return global_mean_pool(self.nodes(data, prompt), data.batch)


def build_head(source):
    norm = nn.Identity() if isinstance(source[1], nn.Identity) else nn.BatchNorm1d(source[0].out_features)
    first, last = nn.Linear(*source[0].weight.T.shape), nn.Linear(*source[-1].weight.T.shape)
    sequential = nn.Sequential(first, norm, nn.ReLU(), nn.Dropout(source[3].p), last)
    sequential.load_state_dict(source.state_dict())
    return sequential


class Classifier(nn.Module):
    def __init__(self, source):
        super().__init__()
        self.layers = nn.ModuleList(build_sage_conv(layer) for layer in source.layers)
        self.norms = nn.ModuleList(
            nn.Identity() if isinstance(norm, nn.Identity) else nn.BatchNorm1d(norm.num_features)
            for norm in source.norms
        )
        self.norms.load_state_dict(source.norms.state_dict())
        self.head = build_head(source.head)
        self.pool = global_add_pool if source.pooling == "sum" else global_mean_pool

    def nodes(self, data):
        h = data.x
        for layer, norm in zip(self.layers, self.norms, strict=True):
            h = norm(F.relu(layer(h, data.edge_index)))
        return h

    def forward(self, data):
        return self.head(self.pool(self.nodes(data), data.batch))


def candidate_loss(logits, weights):
    return -torch.log((logits.softmax(1) * weights).sum(1)).mean()
