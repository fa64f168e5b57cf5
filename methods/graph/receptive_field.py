"""The part of a graph that each message-passing layer must compute for a set of output nodes."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from weakgraph.methods.graph.items import invert_index
from weakgraph.methods.ops.csr import CSRMatrix


class ReceptiveField(NamedTuple):
    nodes: Tensor
    """The input nodes in breadth-first order, so that each layer's targets are a prefix of its sources."""
    adjacencies: list[CSRMatrix]
    """Each layer's matrix, [num_targets, num_sources], from the first layer to the last."""
    output_index: Tensor
    """Each requested node's row in the last layer's output."""


def extract_receptive_field(adjacency: CSRMatrix, outputs: Tensor, num_layers: int) -> ReceptiveField:
    """Restrict `num_layers` products with `adjacency` to the entries that the rows `outputs` depend on."""
    frontier, output_index = outputs.unique(return_inverse=True)
    nodes, sizes = frontier, [len(frontier)]
    for _ in range(num_layers):
        is_new = torch.zeros(adjacency.shape[0], dtype=torch.bool, device=nodes.device)
        is_new.index_fill_(0, adjacency.select(frontier).col, True).index_fill_(0, nodes, False)
        frontier = is_new.nonzero()[:, 0]
        nodes = torch.cat([nodes, frontier])
        sizes.append(len(nodes))
    positions = invert_index(nodes)

    # Once the field stops growing, the earlier layers share one matrix and its transpose.
    @cache
    def extract_layer(num_targets: int, num_sources: int) -> CSRMatrix:
        return adjacency.select(nodes[:num_targets]).remap_columns(positions, num_sources)

    return ReceptiveField(nodes, [extract_layer(*shape) for shape in pairwise(sizes)][::-1], output_index)
