"""The network that the partial-label methods share, after DEER (Gu et al., IEEE TMM 2024)."""

from typing import Literal

import torch
from torch import Tensor, nn

from weakgraph.methods.encoders.sage import SAGELayer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.layers import BatchNorm, Dropout
from weakgraph.methods.ops.lazy_features import Rows


def build_head(width: int, num_outputs: int, batch_norm: bool, dropout: float = 0.0) -> nn.Sequential:
    """Return a two-layer MLP from `width` to `num_outputs`, with optional batch norm and dropout."""
    first, last = nn.Linear(width, width), nn.Linear(width, num_outputs)
    for linear in (first, last):
        nn.init.xavier_uniform_(linear.weight)
        nn.init.zeros_(linear.bias)
    norm = BatchNorm(width) if batch_norm else nn.Identity()
    return nn.Sequential(first, norm, nn.ReLU(), Dropout(dropout), last)


class Classifier(nn.Module):
    """GraphSAGE layers, each followed by ReLU and batch norm, then a readout and a two-layer head.

    Args:
        features: The number of input features.
        classes: The number of classes.
        width: The width of each layer and of the head.
        layers: The number of GraphSAGE layers.
        batch_norm: Whether to use batch norm.
        dropout: The dropout rate in the head.
        pooling: The readout.
        feature_noise: The standard deviation of Gaussian noise added to dense features in training.
    """

    def __init__(
        self,
        features: int,
        classes: int,
        width: int = 128,
        layers: int = 2,
        batch_norm: bool = True,
        dropout: float = 0.0,
        pooling: Literal["sum", "mean"] = "sum",
        feature_noise: float = 0.0,
    ) -> None:
        super().__init__()
        self.pooling, self.feature_noise = pooling, feature_noise
        self.layers = nn.ModuleList(SAGELayer(width if index else features, width) for index in range(layers))
        self.norms = nn.ModuleList(BatchNorm(width) if batch_norm else nn.Identity() for _ in range(layers))
        self.head = build_head(width, classes, batch_norm, dropout)

    def nodes(self, batch: Batch) -> Tensor:
        """Return node embeddings, of shape [num_nodes, width]."""
        h = batch.x
        if self.training and self.feature_noise and isinstance(h.values, Tensor):
            h = h.map(lambda x: x.add(torch.randn_like(x), alpha=self.feature_noise))
        for layer, norm in zip(self.layers, self.norms, strict=True):
            h = Rows(norm(layer(h, batch).relu_()))
        return h.dense()

    def pool(self, nodes: Tensor, batch: Batch) -> Tensor:
        """Return the readout, [num_items, width], of the embeddings `nodes`, [num_nodes, width]."""
        return (batch.sum_readout if self.pooling == "sum" else batch.readout) @ nodes

    def embed(self, batch: Batch) -> Tensor:
        """Return item embeddings, of shape [num_items, width]."""
        return self.pool(self.nodes(batch), batch)

    def forward(self, batch: Batch) -> Tensor:
        """Return logits, of shape [num_items, num_classes]."""
        return self.head(self.embed(batch))
