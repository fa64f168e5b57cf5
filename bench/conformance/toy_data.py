"""Small synthetic tasks for the conformance checks."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from weakgraph.methods.specs import Level

NUM_ITEMS, NUM_CLASSES, NUM_FEATURES = 90, 3, 96
NUM_SPARSE_FEATURES, NUM_EDGE_FEATURES = 300, 4
LABELS = torch.arange(NUM_ITEMS) % NUM_CLASSES


@cache
def create_toy_data(level: Level, degenerate: bool = False, sparse: bool = False) -> Any:
    """Return PyG data whose features determine the class, with random edge features and weights.

    Args:
        level: Whether nodes or graphs are classified.
        degenerate: Whether most items have one node or no edge.
        sparse: Whether the features are word indicators, which are stored as a CSR matrix.
    """
    from torch_geometric.data import Data

    generator = torch.Generator().manual_seed(0)
    means = torch.randn(NUM_CLASSES, NUM_FEATURES, generator=generator)

    def sample_features(labels: Tensor) -> Tensor:
        if sparse:
            is_class_word = torch.arange(NUM_SPARSE_FEATURES) % NUM_CLASSES == labels[:, None]
            return (torch.rand(is_class_word.shape, generator=generator) < 0.01 + 0.2 * is_class_word).float()
        return means[labels] + 0.5 * torch.randn(len(labels), NUM_FEATURES, generator=generator)

    edge_generator = torch.Generator().manual_seed(1)

    def create_graph(x: Tensor, paths: list[Tensor], y: Tensor) -> Data:
        forward = torch.cat([torch.stack([nodes[:-1], nodes[1:]]) for nodes in paths], 1)
        values = torch.rand(forward.shape[1], NUM_EDGE_FEATURES + 1, generator=edge_generator).repeat(2, 1)
        edge_index = torch.cat([forward, forward.flip(0)], 1)
        return Data(x, edge_index, values[:, 1:], y=y, edge_weight=0.5 + values[:, 0])

    if level == "node":
        connected_nodes = torch.arange(NUM_ITEMS // 3 if degenerate else NUM_ITEMS)
        chains = [
            nodes for label in range(NUM_CLASSES) for nodes in connected_nodes[label::NUM_CLASSES].split(6)
        ]
        return create_graph(sample_features(LABELS), chains, LABELS)
    graphs = []
    for index, label in enumerate(LABELS):
        nodes = torch.arange(1 if degenerate and index % 2 else 3 + index % 4)
        path = nodes[:0] if degenerate and index % 4 else nodes
        graphs.append(create_graph(sample_features(label.repeat(len(nodes))), [path], label[None]))
    return graphs
