"""Graphormer (Ying et al., NeurIPS 2021): pre-norm transformer layers over each graph's nodes.

A learned embedding of the degree is added to the embedded features, and each of four heads has a learned
bias per shortest-path distance. SRP reads the spectrum of the value projection. No messages pass along
edges, so edge prompts are unsupported.

Departures: the readout is the mean, not a virtual node; each layer has its own biases; degrees from 63 up
share an embedding, and distances from 16 up share a bias with unreachable pairs; no edge features or dropout.
"""

from functools import partial

import torch
from torch import Tensor, nn

from weakgraph.methods.encoders.attention import NUM_HEADS, Attention, AttentionBlock, Transformer
from weakgraph.methods.encoders.base import ENCODERS
from weakgraph.methods.encoders.hooks import Messages
from weakgraph.methods.encoders.layer import Layer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.specs import EncoderShape

MAX_DEGREE = 63
MAX_DISTANCE = 16
MAX_CACHED_GRAPH_SIZE = 512
"""The distances in larger graphs are recomputed by each layer, since their memory is quadratic."""


def compute_distances(block: AttentionBlock, adjacency: CSRMatrix) -> Tensor:
    """Return shortest-path lengths up to `MAX_DISTANCE`, of shape [num_graphs, num_queries, length].

    One breadth-first search runs from all queries at once.
    """
    (num_graphs, length), device = block.nodes.shape, block.nodes.device
    edges = adjacency.select(block.nodes.flatten())
    offsets = torch.arange(num_graphs, device=device) * length - block.nodes[:, 0]
    padded = CSRMatrix(edges.ptr, edges.col + offsets[edges.row // length], num_graphs * length)
    positions = torch.arange(length, device=device)
    reached = (positions[:, None] == positions[block.queries]).repeat(num_graphs, 1).float()
    num_reached_hops = torch.zeros_like(reached)
    for hop in range(MAX_DISTANCE):
        expanded = (padded @ reached).add_(reached).clamp_(max=1)
        if torch.equal(expanded, reached):
            num_reached_hops.add_(reached, alpha=MAX_DISTANCE - hop)
            break
        num_reached_hops += reached
        reached = expanded
    return (
        (MAX_DISTANCE - num_reached_hops)
        .view(num_graphs, length, -1)
        .transpose(1, 2)
        .to(torch.uint8)
        .contiguous()
    )


class GraphormerLayer(Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(inputs), Attention(outputs)
        self.distance_bias = nn.Parameter(torch.randn(NUM_HEADS, MAX_DISTANCE + 1))
        self.mlp = nn.Sequential(
            nn.LayerNorm(outputs), nn.Linear(outputs, outputs), nn.GELU(), nn.Linear(outputs, outputs)
        )

    @property
    def input_weight(self) -> Tensor:
        return self.attention.qkv.weight.chunk(3)[2]

    def _compute_bias(self, batch: Batch, block: AttentionBlock) -> Tensor:
        search = partial(compute_distances, block, batch.adjacency)
        distances = (
            batch.x.constant(block, search) if block.nodes.shape[1] <= MAX_CACHED_GRAPH_SIZE else search()
        )
        index = distances.flatten().long().expand(NUM_HEADS, -1)
        return self.distance_bias.gather(1, index).view(NUM_HEADS, *distances.shape).transpose(0, 1)

    def forward(self, h: Rows, batch: Batch, messages: Messages | None = None) -> Tensor:
        def compute() -> Tensor:
            out = self.attention(self.norm(h.dense()), batch, partial(self._compute_bias, batch)).add_(
                h.dense()
            )
            return self.mlp(out).add_(out)

        return self.get_or_compute_output(h, batch, compute)


@ENCODERS.register("graphormer")
class Graphormer(Transformer):
    layer = GraphormerLayer
    passes_messages = False

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__(shape)
        self.feature_embedding = nn.Linear(shape.features, shape.width, bias=False)
        self.degree_embedding = nn.Parameter(0.02 * torch.randn(MAX_DEGREE + 1, shape.width))

    def compute_embedding(self, x: Rows, batch: Batch) -> Tensor:
        degree_term = self.degree_embedding.index_select(0, batch.adjacency.counts.clamp(max=MAX_DEGREE))
        return degree_term + (x @ self.feature_embedding.weight.T).dense()
