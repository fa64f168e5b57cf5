"""GraphSAGE (Hamilton et al., NeurIPS 2017) with the mean aggregator: W₁ h_v + W₂ · mean_u h_u + b.

ReLU and dropout 0.5 come between the layers. SRP reads the spectrum of W₁ and W₂ stacked.

Departures: every neighbor is used, not a sample, and outputs are not normalized.
"""

import torch
from torch import Tensor, nn

from weakgraph.methods.encoders.base import ENCODERS, Encoder
from weakgraph.methods.encoders.hooks import Messages
from weakgraph.methods.encoders.layer import Layer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.lazy_features import Rows


class SAGELayer(Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        # The root and neighbor weights. Their names are keys in saved state dicts.
        self.own, self.neighbours = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, bias=False)

    @property
    def input_weight(self) -> Tensor:
        return torch.cat([self.own.weight, self.neighbours.weight])

    def edges(self, batch: Batch) -> CSRMatrix:
        return batch.neighbour_mean

    def _compute_unprompted(self, h: Rows, edges: CSRMatrix) -> Tensor:
        if h.is_plain:
            return self.own(h.dense()).addmm_(edges @ h.dense(), self.neighbours.weight.T)
        aggregated = (h @ self.neighbours.weight.T).aggregate(edges)
        return aggregated.add_((h @ self.own.weight.T).map(self.own.bias.add).dense())

    def forward(self, h: Rows, batch: Batch, messages: Messages | None = None) -> Tensor:
        edges = batch.neighbour_mean
        out = self.get_or_compute_output(h, batch, lambda: self._compute_unprompted(h, edges))
        return (
            out if messages is None else (messages.aggregated(edges) @ self.neighbours.weight.T).added_to(out)
        )


@ENCODERS.register("sage")
class SAGE(Encoder):
    layer = SAGELayer
    locality = "neighbors"
