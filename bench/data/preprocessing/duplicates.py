"""Duplicate graphs: equal features and structure, in any node order."""

import numpy as np
import torch
from torch import Tensor

MAX_REFINEMENT_ROUNDS = 64
HASH_CHUNK_VALUES = 1 << 22
MAX_INCIDENTAL_COPIES = 5


def find_duplicates(x: Tensor, edge_index: Tensor, ptr: Tensor, included: Tensor) -> Tensor | None:
    """Return, for each graph, the index of its first copy, or None if no two `included` graphs are equal.

    Graphs are compared by color refinement (1-WL), so two that no message-passing network can distinguish
    count as copies. A round takes near-linear time, and covers only the graphs whose hashes still collide.
    """
    if int(included.sum()) < 2:
        return None
    graphs, sizes = np.arange(len(included)), ptr.diff().numpy()
    colors, edges, active = _hash_rows(x), edge_index.numpy(), included.numpy()
    for _ in range(MAX_REFINEMENT_ROUNDS):
        active = active & (_find_first_equal(colors, sizes)[1] > 1)
        if not active.any():
            return None
        active_nodes = active.repeat(sizes)
        edges = (active_nodes.cumsum() - 1)[edges[:, active_nodes[edges[0]]]]
        graphs, sizes, colors, active = graphs[active], sizes[active], colors[active_nodes], active[active]
        color_count = len(np.unique(colors))
        colors = _refine_colors(colors, edges)
        if len(np.unique(colors)) == color_count:
            break
    first, counts = _find_first_equal(colors, sizes)
    if counts.max() == 1:
        return None
    first_copy = np.arange(len(included))
    first_copy[graphs] = graphs[first]
    return torch.from_numpy(first_copy)


def find_frequent_graphs(first_copy: Tensor, strata: Tensor) -> Tensor:
    """Return a mask of the graphs whose copies are too many to fit in a 20% test set of their stratum.

    Such a graph is a common observation, as among small featureless graphs, and not a repeated record.
    Keeping its copies together would remove much of a class from training or from testing.
    """
    _, strata, stratum_sizes = strata.unique(return_inverse=True, return_counts=True)
    _, pair, pair_sizes = (first_copy * len(stratum_sizes) + strata).unique(
        return_inverse=True, return_counts=True
    )
    copies = pair_sizes[pair]
    frequent = (copies > MAX_INCIDENTAL_COPIES) & (5 * copies > stratum_sizes[strata])
    return torch.isin(first_copy, first_copy[frequent])


def count_repeats(first_copy: Tensor) -> int:
    """Return the number of graphs that repeat an earlier one."""
    return len(first_copy) - len(first_copy.unique())


def _find_first_equal(colors: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each graph, the first graph with the same multiset of colors and how many have it."""
    hashes = np.add.reduceat(colors, sizes.cumsum() - sizes)
    _, first, inverse, counts = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    return first[inverse], counts[inverse]


def _refine_colors(colors: np.ndarray, edges: np.ndarray) -> np.ndarray:
    refined = colors.copy()
    for salt, (source, target) in enumerate((edges, edges[::-1]), 1):
        np.add.at(refined, target, _hash_uint64(colors + np.uint64(salt))[source])
    return _hash_uint64(refined)


def _hash_rows(x: Tensor) -> np.ndarray:
    salts = _hash_uint64(np.arange(1, x.shape[1] + 1, dtype=np.uint64))
    # Adding 0.0 gives -0.0 the bits of 0.0.
    chunks = ((rows + 0.0).numpy() for rows in x.split(max(HASH_CHUNK_VALUES // max(x.shape[1], 1), 1)))
    sums = [_hash_uint64(rows.view(np.uint32) + salts).sum(1) for rows in chunks]
    return _hash_uint64(np.concatenate(sums))


def _hash_uint64(values: np.ndarray) -> np.ndarray:
    """Apply SplitMix64's output function."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)
