"""The protocols' edge rules. Every result is sorted by source, then by target."""

import numpy as np
import torch
from torch import Tensor

from weakgraph.bench.schemas.protocols import EdgeRule


def transform_edges(edge_index: Tensor, num_nodes: int, rule: EdgeRule) -> Tensor:
    if rule == "undirected-simple":
        return to_undirected_simple(edge_index, num_nodes)
    if rule == "self-loops":
        edge_index = torch.cat([_remove_self_loops(edge_index), torch.arange(num_nodes).expand(2, -1)], 1)
    return _from_keys(_to_sorted_keys(edge_index, num_nodes), num_nodes)


def to_undirected_simple(edge_index: Tensor, num_nodes: int) -> Tensor:
    edges = _remove_self_loops(edge_index)
    return _from_keys(
        _to_sorted_keys(torch.cat([edges, edges.flip(0)], 1), num_nodes).unique_consecutive(), num_nodes
    )


def describe_simplification(edge_index: Tensor, num_nodes: int) -> list[str]:
    """Return notes that count the changes `to_undirected_simple` makes to these edges."""
    edges = _remove_self_loops(edge_index)
    num_distinct = len(_to_sorted_keys(edges, num_nodes).unique_consecutive())
    counts = {
        "one-way edges made two-way": to_undirected_simple(edges, num_nodes).shape[1] - num_distinct,
        "repeated edges merged": edges.shape[1] - num_distinct,
        "self-loops removed": edge_index.shape[1] - edges.shape[1],
    }
    return [f"{description}: {count:,}" for description, count in counts.items() if count]


def _remove_self_loops(edge_index: Tensor) -> Tensor:
    return edge_index[:, edge_index[0] != edge_index[1]]


def _to_sorted_keys(edge_index: Tensor, num_nodes: int) -> Tensor:
    # NumPy sorts integers several times faster than torch does.
    return torch.from_numpy(np.sort((edge_index[0] * num_nodes + edge_index[1]).numpy()))


def _from_keys(keys: Tensor, num_nodes: int) -> Tensor:
    return torch.stack([keys // num_nodes, keys % num_nodes])
