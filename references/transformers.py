"""GraphGPS and Graphormer layers from stock modules. Each copies the weights of a weakgraph layer."""

from copy import deepcopy

import torch
from scipy.sparse.csgraph import shortest_path
from torch import nn
from torch_geometric.nn import GINConv, GPSConv
from torch_geometric.utils import to_dense_adj, to_dense_batch


def convert_attention_state(source):
    return {
        "in_proj_weight": source.qkv.weight,
        "in_proj_bias": source.qkv.bias,
        "out_proj.weight": source.out.weight,
        "out_proj.bias": source.out.bias,
    }


def build_gps_conv(source):
    width = source.inner.in_features
    mlp = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
    conv = GPSConv(width, GINConv(mlp), heads=4)
    conv.attn.load_state_dict(convert_attention_state(source.attention))
    targets = (
        mlp[0],
        mlp[2],
        conv.mlp[0],
        conv.mlp[3],
        conv.norm1.module,
        conv.norm2.module,
        conv.norm3.module,
    )
    modules = (
        source.inner,
        source.outer,
        source.mlp[0],
        source.mlp[2],
        source.local_norm,
        source.global_norm,
        source.norm,
    )
    for target, module in zip(targets, modules, strict=True):
        target.load_state_dict(module.state_dict())
    return conv


def add_distances(data):
    if "distances" not in data:
        distances = [
            shortest_path(graph.numpy(), unweighted=True)
            for graph in to_dense_adj(data.edge_index, data.batch)
        ]
        data.distances = torch.stack([torch.from_numpy(graph) for graph in distances]).clamp(max=16).long()
    return data


class GraphormerLayer(nn.Module):
    def __init__(self, source):
        super().__init__()
        self.norm, self.mlp = deepcopy(source.norm), deepcopy(source.mlp)
        self.attention = nn.MultiheadAttention(source.mlp[1].in_features, 4)
        self.attention.load_state_dict(convert_attention_state(source.attention))
        self.distance_embedding = nn.Embedding.from_pretrained(
            source.distance_bias.detach().T.clone(), freeze=False
        )

    def forward(self, h, data):
        dense, node_mask = to_dense_batch(self.norm(h), data.batch)
        bias = self.distance_embedding(data.distances).permute(0, 3, 1, 2)
        bias = bias.masked_fill(~node_mask[:, None, None], -torch.inf).flatten(0, 1)
        dense = dense.transpose(0, 1)
        attended, _ = self.attention(dense, dense, dense, attn_mask=bias, need_weights=False)
        h = h + attended.transpose(0, 1)[node_mask]
        return h + self.mlp(h)
