"""GIN, GINE and the Weisfeiler-Leman kernel from stock layers."""

from copy import deepcopy

import numpy as np
import scipy.sparse
import torch
from sklearn.preprocessing import StandardScaler, normalize
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import GINConv, GINEConv, WLConv, global_add_pool, global_mean_pool


def _copy_block(block):
    modules = []
    for stage in (block.inner, block.outer):
        norm = nn.BatchNorm1d(stage.norm.num_features)
        norm.load_state_dict(stage.norm.state_dict())
        modules += [deepcopy(stage.linear), norm, nn.ReLU()]
    if block.edge_projection is None:
        conv = GINConv(nn.Identity())
    else:
        conv = GINEConv(
            nn.Sequential(deepcopy(block.inner.linear)), edge_dim=block.edge_projection.in_features
        )
        conv.lin.load_state_dict(block.edge_projection.state_dict())
    # Assigned last, because the constructors reinitialize the network that they receive.
    conv.nn = nn.Sequential(*modules)
    return conv


class GIN(nn.Module):
    """Starts from the weights of a `gin` method."""

    def __init__(self, method):
        super().__init__()
        self.params, self.heads = method.params, deepcopy(method.heads)
        self.convs = nn.ModuleList(map(_copy_block, method.blocks))

    def forward(self, data):
        states = [data.x]
        for conv in self.convs:
            edge_inputs = [data.edge_attr] if isinstance(conv, GINEConv) else []
            states.append(conv(states[-1], data.edge_index, *edge_inputs))
        return sum(
            F.dropout(head(global_add_pool(h, data.batch)), self.params.dropout, self.training)
            for head, h in zip(self.heads, states, strict=True)
        )


def compute_wl_vectors(data, train, params):
    """Return a sparse matrix with the `wl-kernel` vector of each graph of the PyG batch `data`."""
    is_label = ((data.x == 0) | (data.x == 1)).all(0)
    colors = [torch.zeros_like(data.batch)]
    if is_label.any():
        # Packed into bytes, since `unique` is slow on wide rows.
        packed = np.ascontiguousarray(np.packbits(data.x[:, is_label].bool().numpy(), axis=1))
        colors = [
            torch.from_numpy(np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True)[1])
        ]
    for _ in range(params.rounds):
        colors.append(WLConv()(colors[-1], data.edge_index))
    # `WLConv.histogram` is dense, which takes gigabytes on a few thousand graphs.
    ones, graph_index = np.ones(len(data.batch)), data.batch.numpy()
    histograms = [scipy.sparse.csr_matrix((ones, (graph_index, color.numpy()))) for color in colors]
    blocks = [normalize(scipy.sparse.hstack(histograms))]
    if params.attributes and not is_label.all():
        means = global_mean_pool(data.x[:, ~is_label], data.batch).numpy()
        blocks.append(StandardScaler().fit(means[train]).transform(means) / means.shape[1] ** 0.5)
    return scipy.sparse.hstack(blocks, format="csr")
