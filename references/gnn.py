"""GCN, GAT, GraphSAGE, APPNP and the MLP, from PyG's layers."""

import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import APPNP, GATConv, GCNConv, SAGEConv, global_add_pool, global_mean_pool

NORMS = {"none": nn.Identity, "layer": nn.LayerNorm, "batch": nn.BatchNorm1d}


def create_layer(name, params, in_channels, out_channels, is_hidden, cached):
    if name == "gcn":
        return GCNConv(in_channels, out_channels, cached=cached)
    if name == "graphsage":
        return SAGEConv(in_channels, out_channels)
    if name == "gat":
        heads = params.heads if is_hidden else 1
        return GATConv(in_channels, out_channels // heads, heads, dropout=params.attention_dropout)
    return nn.Linear(in_channels, out_channels)


def apply_layer(layer, x, edge_index):
    return layer(x) if isinstance(layer, nn.Linear) else layer(x, edge_index)


class Network(nn.Module):
    """The network of the method `name`. It returns logits for every node, or for every graph."""

    def __init__(self, name, params, in_channels, out_channels, level):
        super().__init__()
        self.name, self.params, self.on_nodes = name, params, level == "node"
        is_gnn = name not in ("mlp", "appnp")
        has_head = is_gnn and (params.linear_output or not self.on_nodes)
        self.hidden, self.residuals, self.norms = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for _ in range(params.layers if has_head else params.layers - 1):
            self.hidden.append(create_layer(name, params, in_channels, params.width, True, self.on_nodes))
            self.norms.append(NORMS[params.norm](params.width))
            if params.residual:
                self.residuals.append(nn.Linear(in_channels, params.width))
            in_channels = params.width
        output_name = "mlp" if has_head else name
        self.output = create_layer(output_name, params, in_channels, out_channels, False, self.on_nodes)
        self.propagation = APPNP(params.steps, params.teleport, cached=True) if name == "appnp" else None

    def forward(self, data):
        x, params = data.x, self.params
        if self.on_nodes and params.input_dropout:
            x = F.dropout(x, params.dropout, self.training)
        if not self.on_nodes and self.name == "mlp":
            x = global_add_pool(x, data.batch)
        for index, layer in enumerate(self.hidden):
            h = apply_layer(layer, x, data.edge_index)
            if params.residual:
                h = h + self.residuals[index](x)
            x = (F.elu if self.name == "gat" else torch.relu)(self.norms[index](h))
            x = F.dropout(x, params.dropout, self.training)
        if not self.on_nodes and self.name != "mlp":
            x = (global_mean_pool if params.pooling == "mean" else global_add_pool)(x, data.batch)
        x = apply_layer(self.output, x, data.edge_index)
        return x if self.propagation is None else self.propagation(x, data.edge_index)
