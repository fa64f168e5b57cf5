"""GIN (Xu et al., ICLR 2019) in the form of the published checkpoints.

A layer is BN(MLP((1 + ε) h_v + Σ_u ReLU(h_u))), and its MLP is Linear, batch norm, ReLU, Linear.
ReLU comes between the layers, and dropout 0.5 after each. SRP reads the spectrum of the first Linear.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from weakgraph.methods.encoders.base import ENCODERS, Encoder
from weakgraph.methods.encoders.hooks import Messages
from weakgraph.methods.encoders.layer import Layer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import split_by_cost
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.layers import BatchNorm
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.specs import EncoderShape

MESSAGE_BUDGET = 16_000_000
"""The maximum number of tensor elements of prompted messages that are materialized at once."""


class LinearBatchNorm(nn.Module):
    """A linear layer and batch norm, folded into one product when running statistics are used."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, outputs), BatchNorm(outputs)

    def _fold_batch_norm(self) -> tuple[Tensor, Tensor]:
        norm = self.norm
        assert norm.running_var is not None and norm.running_mean is not None
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        return self.linear.weight * scale[:, None], (self.linear.bias - norm.running_mean) * scale + norm.bias

    def forward(self, h: Tensor) -> Tensor:
        if self.norm.training:
            return self.norm(self.linear(h))
        return F.linear(h, *self._fold_batch_norm())


def _aggregate_messages(x: Tensor, edges: CSRMatrix, weights: Tensor, anchors: Tensor) -> Tensor:
    # Keyword arguments bypass `BFloat16Products`, so a checkpoint's recomputation gets the same values.
    return edges.entry_aggregator @ x.index_select(0, edges.col).addmm_(mat1=weights, mat2=anchors).relu_()


def _aggregate_messages_in_blocks(x: Tensor, edges: CSRMatrix, weights: Tensor, anchors: Tensor) -> Tensor:
    """Bound the memory of per-edge messages, which the ReLU requires, by checkpointing blocks of them."""
    if len(weights) * x.shape[1] <= MESSAGE_BUDGET:
        return _aggregate_messages(x, edges, weights, anchors)
    targets = torch.arange(len(x), device=x.device)
    block_sizes = split_by_cost(edges.counts * x.shape[1], MESSAGE_BUDGET)
    blocks = [edges.select(rows) for rows in targets.split(block_sizes)]
    block_inputs = zip(blocks, weights.split([len(block.col) for block in blocks]), strict=True)
    return torch.cat(
        [
            checkpoint(_aggregate_messages, x, *block_input, anchors, use_reentrant=False)
            for block_input in block_inputs
        ]
    )


class GINLayer(Layer):
    has_rectified_input = False
    """Whether the input is the output of a ReLU, so that unprompted messages need no second one."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.eps = nn.Parameter(torch.zeros(1))
        self.inner, self.outer = LinearBatchNorm(inputs, outputs), LinearBatchNorm(outputs, outputs)

    @property
    def input_weight(self) -> Tensor:
        return self.inner.linear.weight

    def _compute_hidden(self, h: Rows, batch: Batch, messages: Messages | None) -> Tensor:
        edges = batch.adjacency
        if messages is None and not (h.is_plain or self.has_rectified_input):
            rectified = h.map(torch.relu)
            total = (
                (rectified @ self.input_weight.T)
                .aggregate(edges)
                .addcmul_((h @ self.input_weight.T).dense(), 1 + self.eps)
            )
            return self.inner.norm(total + self.inner.linear.bias).relu_()
        x = h.dense()
        if messages is None:
            aggregated = edges @ (x if self.has_rectified_input else x.relu())
        elif messages.weights is None:
            aggregated = edges @ (x + messages.anchors).relu_()
        else:
            aggregated = _aggregate_messages_in_blocks(x, edges, messages.weights, messages.anchors)
        return self.inner(aggregated.addcmul_(x, 1 + self.eps)).relu_()

    def forward(self, h: Rows, batch: Batch, messages: Messages | None = None) -> Tensor:
        def compute() -> Tensor:
            return self.outer(self._compute_hidden(h, batch, messages))

        return self.get_or_compute_output(h, batch, compute) if messages is None else compute()

    def forward_pooled(self, h: Rows, batch: Batch, messages: Messages | None = None) -> Tensor:
        if self.outer.norm.training:
            return super().forward_pooled(h, batch, messages)
        return self.outer(batch.readout @ self._compute_hidden(h, batch, messages))


@ENCODERS.register("gin")
class GIN(Encoder):
    layer = GINLayer
    locality = "neighbors"
    drops_output = True
    normalizes_output = True

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__(shape)
        for layer in self.layers[1:]:
            layer.has_rectified_input = True  # type: ignore[assignment]
