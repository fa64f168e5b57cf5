"""GCN (Kipf and Welling, ICLR 2017): Â H Wᵀ + b.

ReLU and dropout 0.5 come between the layers. SRP reads the spectrum of W.
"""

from torch import Tensor, nn

from weakgraph.methods.encoders.base import ENCODERS, Encoder
from weakgraph.methods.encoders.hooks import Messages
from weakgraph.methods.encoders.layer import Layer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.lazy_features import LowRank, Rows


class GCNLayer(Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        nn.init.xavier_uniform_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    @property
    def input_weight(self) -> Tensor:
        return self.linear.weight

    def edges(self, batch: Batch) -> CSRMatrix:
        return batch.normalised

    def forward(self, h: Rows, batch: Batch, messages: Messages | None = None) -> Tensor:
        weight = self.linear.weight.T
        if h.shift is not None and len(h.shift.factors) == 1 and h.shift.bias is None:
            # The layer is linear, so a feature prompt only adds a low-rank term to the unprompted output.
            term = LowRank(Rows(h.shift.rows.aggregate(batch.normalised)), h.shift.factors) @ weight
            out = term.added_to(self(batch.x, batch))
        else:
            out = self.get_or_compute_output(
                h, batch, lambda: (h @ weight).aggregate(batch.normalised).add_(self.linear.bias)
            )
        return out if messages is None else (messages.aggregated(batch.normalised) @ weight).added_to(out)

    def forward_pooled(self, h: Rows, batch: Batch, messages: Messages | None = None) -> Tensor:
        if h.shift is not None or isinstance(h.values, CSRMatrix):
            return super().forward_pooled(h, batch, messages)
        aggregated = h.aggregate(batch.normalized_readout)
        if messages is not None:
            aggregated = aggregated + messages.aggregated(batch.normalised).pool(batch.readout)
        return self.linear(aggregated)


@ENCODERS.register("gcn")
class GCN(Encoder):
    layer = GCNLayer
    locality = "neighbors-and-degrees"
