"""The graph-task network: a sine layer, residual GraphSAGE layers, three readouts and two heads."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.baselines.strong.params import StrongParams
from weakgraph.methods.encoders.sage import SAGELayer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.layers import BatchNorm, Dropout
from weakgraph.methods.ops.lazy_features import Rows

FREQUENCY = 2.0
"""Frequency of the first layer's sines, which learn to separate close attributes faster than ReLUs."""


def max_pool(h: Tensor, batch: Batch) -> Tensor:
    """Return the column-wise maximum of `h` over each graph's nodes, `[num_graphs, width]`."""
    return F.embedding_bag(batch.sum_readout.col, h, batch.ptr, mode="max", include_last_offset=True)


def _build_head(in_channels: int, width: int, num_classes: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        BatchNorm(in_channels),
        nn.Linear(in_channels, width),
        BatchNorm(width),
        nn.ReLU(),
        Dropout(dropout),
        nn.Linear(width, num_classes),
    )


class GraphNetwork(nn.Module):
    def __init__(self, num_features: int, num_classes: int, params: StrongParams) -> None:
        super().__init__()
        width = params.width
        self.first = nn.Sequential(nn.Linear(2 * num_features + 1, width), BatchNorm(width))
        self.layers = nn.ModuleList(SAGELayer(width, width) for _ in range(params.layers))
        self.norms = nn.ModuleList(BatchNorm(width) for _ in range(params.layers))
        self.head = _build_head(3 * width, 4 * width, num_classes, params.dropout)
        # Counts have a separate head without dropout, because the learned readouts would dominate them.
        self.count_head = (
            _build_head(num_features + 1, 4 * width, num_classes, 0.0) if params.counts else None
        )

    def classify(self, x: Tensor, batch: Batch) -> Tensor:
        inputs = torch.cat([x, batch.neighbour_mean @ x - x, batch.degree.log1p()[:, None]], 1)
        h = (FREQUENCY * self.first(inputs)).sin()
        for layer, norm in zip(self.layers, self.norms, strict=True):
            h = h + norm(layer(Rows(h), batch)).relu_()
        sums, sizes = batch.sum_readout @ h, batch.sizes[:, None]
        logits = self.head(torch.cat([sums, sums / sizes, max_pool(h, batch)], 1))
        if self.count_head is None:
            return logits
        return logits + self.count_head(torch.cat([batch.sum_readout @ x, sizes], 1))

    def forward(self, batch: Batch) -> Tensor:
        return self.classify(batch.x.dense(), batch)
