"""Layers that map source nodes to target nodes, which are the first rows of the sources."""

import torch
from torch import Tensor, nn

from weakgraph.methods.encoders.gat import aggregate_with_attention, compute_edge_attention
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.features import Features
from weakgraph.methods.ops.layers import dropout


def _sample_uniform(bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def _sample_glorot(num_inputs: int, num_outputs: int) -> nn.Parameter:
    return _sample_uniform((6 / (num_inputs + num_outputs)) ** 0.5, num_inputs, num_outputs)


def _aggregate_and_project(x: Features, adjacency: CSRMatrix, weight: Tensor) -> Tensor:
    """Return adjacency · x · weight, with the sparse product on the narrower side."""
    if isinstance(x, Tensor) and weight.shape[0] <= weight.shape[1]:
        return (adjacency @ x) @ weight
    return adjacency @ (x @ weight)


class LinearLayer(nn.Module):
    """`nn.Linear` on the target nodes, with the weight transposed as a sparse input requires."""

    def __init__(self, num_inputs: int, num_outputs: int) -> None:
        super().__init__()
        self.weight = _sample_uniform(num_inputs**-0.5, num_inputs, num_outputs)
        self.bias = _sample_uniform(num_inputs**-0.5, num_outputs)

    def forward(self, x: Features, adjacency: CSRMatrix | None = None) -> Tensor:
        num_targets = (x if adjacency is None else adjacency).shape[0]
        if isinstance(x, Tensor):
            return torch.addmm(self.bias, x[:num_targets], self.weight)
        return (x @ self.weight)[:num_targets] + self.bias


class ConvolutionLayer(nn.Module):
    """PyG's `GCNConv`, given the normalized adjacency."""

    def __init__(self, num_inputs: int, num_outputs: int) -> None:
        super().__init__()
        self.weight = _sample_glorot(num_inputs, num_outputs)
        self.bias = nn.Parameter(torch.zeros(num_outputs))

    def forward(self, x: Features, adjacency: CSRMatrix) -> Tensor:
        return _aggregate_and_project(x, adjacency, self.weight) + self.bias


class NeighborMeanLayer(nn.Module):
    """PyG's `SAGEConv`, given the matrix that averages over each node's neighbors."""

    def __init__(self, num_inputs: int, num_outputs: int) -> None:
        super().__init__()
        self.root = LinearLayer(num_inputs, num_outputs)
        self.weight = _sample_uniform(num_inputs**-0.5, num_inputs, num_outputs)

    def forward(self, x: Features, adjacency: CSRMatrix) -> Tensor:
        return _aggregate_and_project(x, adjacency, self.weight) + self.root(x, adjacency)


def _replicate_per_head(adjacency: CSRMatrix, num_heads: int) -> CSRMatrix:
    """Return a disjoint copy of the graph per head, in which node v of head h is v · num_heads + h."""
    targets = torch.arange(adjacency.shape[0], device=adjacency.ptr.device)
    repeated = adjacency.select(targets.repeat_interleave(num_heads))
    col = repeated.col * num_heads + repeated.row % num_heads
    replicated = CSRMatrix(repeated.ptr, col, adjacency.shape[1] * num_heads)
    replicated.row = repeated.row
    return replicated


class AttentionLayer(nn.Module):
    """PyG's `GATConv` with concatenated heads, given the adjacency with self-loops."""

    def __init__(self, num_inputs: int, num_outputs: int, num_heads: int, dropout_rate: float) -> None:
        super().__init__()
        self.num_heads, self.dropout_rate = num_heads, dropout_rate
        head_width = num_outputs // num_heads
        self.weight = _sample_glorot(num_inputs, num_outputs)
        self.attention = _sample_uniform((6 / (num_heads + head_width)) ** 0.5, num_heads, head_width, 2)
        self.bias = nn.Parameter(torch.zeros(num_outputs))

    def forward(self, x: Features, adjacency: CSRMatrix) -> Tensor:
        cache = vars(adjacency).setdefault("_per_head", {})
        if self.num_heads not in cache:
            cache[self.num_heads] = _replicate_per_head(adjacency, self.num_heads)
        edges, values = cache[self.num_heads], x @ self.weight
        scores = values @ torch.block_diag(*self.attention)
        alpha = dropout(compute_edge_attention(scores.view(-1, 2), edges), self.dropout_rate, self.training)
        aggregated = aggregate_with_attention(values.view(edges.shape[1], -1), alpha, edges)
        return aggregated.view(adjacency.shape[0], -1) + self.bias
