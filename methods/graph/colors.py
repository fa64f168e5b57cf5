"""Weisfeiler-Leman color refinement. A color is a hash, so it is the same in every dataset."""

import torch
from torch import Tensor

from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.csr import counts_to_ptr
from weakgraph.methods.ops.hashing import hash_int64


def find_binary_columns(graphs: Items) -> Tensor:
    """Return a mask, `[num_features]`, of the columns that hold only 0 and 1, as one-hot labels do."""
    is_binary = torch.ones(graphs.features, dtype=torch.bool, device=graphs.device)
    for batch in graphs.chunks(torch.arange(len(graphs), device=graphs.device)):
        x = batch.x.get_distinct_rows()
        is_binary &= ((x == 0) | (x == 1)).all(0)
    return is_binary


def count_colors(graphs: Items, is_label: Tensor, num_rounds: int) -> dict[str, Tensor]:
    """Count each graph's colors in rounds 0 to `num_rounds`.

    Args:
        graphs: The graphs of a graph task.
        is_label: A mask, `[num_features]`, of the binary columns that determine a node's color in round 0.
        num_rounds: The number of refinements. Each hashes a node's color and those of its in-neighbors.

    Returns:
        `colors`, `color_round`: the distinct colors in ascending order, and their rounds, `[num_colors]`.
        `ptr`, `col`, `count`: the counts, `[num_graphs, num_colors]`, in compressed sparse row format.
    """
    chunk_colors, sizes = [], []
    for batch in graphs.chunks(torch.arange(len(graphs), device=graphs.device)):
        nodes, columns = batch.x.dense()[:, is_label].nonzero(as_tuple=True)
        edges = batch.adjacency
        rounds = [hash_int64(columns.new_zeros(batch.num_nodes).index_add_(0, nodes, hash_int64(columns)))]
        for _ in range(num_rounds):
            # The sum of the neighbors' hashes identifies their multiset without sorting.
            messages = rounds[-1].index_select(0, edges.col)
            rounds.append(hash_int64(hash_int64(~rounds[-1]).index_add_(0, edges.row, messages)))
        chunk_colors.append(torch.stack(rounds, 1))
        sizes.append(batch.sizes)
    colors, color_index = torch.cat(chunk_colors).unique(return_inverse=True)
    color_round = torch.empty_like(colors)
    color_round[color_index] = torch.arange(num_rounds + 1, device=graphs.device)
    graph_index = torch.repeat_interleave(torch.cat(sizes))
    entries, count = (graph_index[:, None] * len(colors) + color_index).unique(return_counts=True)
    return {
        "colors": colors,
        "color_round": color_round,
        "ptr": counts_to_ptr((entries // len(colors)).bincount(minlength=len(graphs))),
        "col": entries % len(colors),
        "count": count,
    }
