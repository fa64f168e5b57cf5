"""GAT (Veličković et al., ICLR 2018): Σ_u α_uv W h_u + b, over a node and its neighbors.

ReLU and dropout 0.5 come between the layers. SRP reads the spectrum of W. An edge prompt changes a
message's value, not its attention coefficient.

Departures: one head, as in GraphLoRA's encoder, and no dropout of the attention.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.encoders.base import ENCODERS, Encoder
from weakgraph.methods.encoders.hooks import Messages
from weakgraph.methods.encoders.layer import Layer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.ops.snapshots import compute_cached
from weakgraph.methods.ops.softmax import segment_softmax


def create_attention_vectors(width: int) -> nn.Parameter:
    """Return Glorot-uniform vectors, [width, 2], for an edge's source and its target."""
    bound = (6 / (1 + width)) ** 0.5
    return nn.Parameter(torch.empty(width, 2).uniform_(-bound, bound))


def compute_edge_attention(scores: Tensor, edges: CSRMatrix) -> Tensor:
    """Return α, [num_edges, 1], from each node's `scores` as source and as target, [num_nodes, 2]."""
    edge_scores = scores[:, :1].index_select(0, edges.col) + scores[:, 1:].index_select(0, edges.row)
    return segment_softmax(F.leaky_relu(edge_scores, 0.2), edges.row, edges.shape[0])


def aggregate_with_attention(values: Tensor, alpha: Tensor, edges: CSRMatrix) -> Tensor:
    """Return Σ_u α_uv values_u, differentiable in α too, without copying `values` per edge."""
    return F.embedding_bag(
        edges.col, values, edges.ptr, mode="sum", per_sample_weights=alpha[:, 0], include_last_offset=True
    )


class GATLayer(Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.projection = nn.Linear(inputs, outputs, bias=False)
        nn.init.xavier_uniform_(self.projection.weight)
        self.attention, self.bias = create_attention_vectors(outputs), nn.Parameter(torch.zeros(outputs))

    @property
    def input_weight(self) -> Tensor:
        return self.projection.weight

    def edges(self, batch: Batch) -> CSRMatrix:
        return batch.self_loop_adjacency

    def forward(self, h: Rows, batch: Batch, messages: Messages | None = None) -> Tensor:
        weight, edges = self.projection.weight.T, batch.self_loop_adjacency

        def compute_unprompted() -> tuple[Tensor, Tensor]:
            z = (h @ weight).dense()
            alpha = compute_edge_attention(z @ self.attention, edges)
            return aggregate_with_attention(z, alpha, edges) + self.bias, alpha

        out, alpha = compute_cached(h, self, self.validate_cache(h), compute_unprompted)
        if messages is None:
            return out
        weights = alpha if messages.weights is None else alpha * messages.weights
        return (Messages(weights, messages.anchors).aggregated(edges) @ weight).added_to(out)


@ENCODERS.register("gat")
class GAT(Encoder):
    layer = GATLayer
    locality = "neighbors"
