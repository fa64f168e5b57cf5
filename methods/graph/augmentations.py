"""Random views, sampled for all graphs of a batch at once, after GraphCL (You et al., NeurIPS 2020).

Every graph keeps at least one node, and a view has the same items in the same order as its batch.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor

from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix, counts_to_ptr
from weakgraph.methods.ops.lazy_features import Rows

Augmentation = Literal["drop-nodes", "drop-edges", "mask-features", "subgraph", "one-hop-subgraph"]


def _scale_sizes(sizes: Tensor, fraction: float) -> Tensor:
    """Return ⌊fraction · sizes⌋, with a tolerance so that 0.7 × 10 does not round down to 6."""
    return (sizes.double() * fraction + 1e-9).long()


def _sample_uniform(count: int, device: torch.device) -> Tensor:
    return torch.rand(count, dtype=torch.float64, device=device)


def _mask_smallest_keys(keys: Tensor, ptr: Tensor, segment_index: Tensor, counts: Tensor) -> Tensor:
    """Return a mask of the `counts` smallest keys of each segment. Keys must be in [0, 1)."""
    order = (segment_index << 32 | (keys * 2**32).long()).argsort(stable=True)
    is_selected = torch.arange(len(segment_index), device=segment_index.device) < (
        ptr[:-1] + counts
    ).index_select(0, segment_index)
    return torch.empty_like(is_selected).index_copy_(0, order, is_selected)


def sample_segment_mask(ptr: Tensor, segment_index: Tensor, fraction: float) -> Tensor:
    """Return a mask of ⌊fraction · size⌋ uniformly sampled elements of each segment."""
    return _mask_smallest_keys(
        _sample_uniform(len(segment_index), segment_index.device),
        ptr,
        segment_index,
        _scale_sizes(ptr.diff(), fraction),
    )


def _sample_edge_mask(batch: Batch, graph_mask: Tensor, fraction: float) -> Tensor:
    """Return a mask of ⌊fraction · num_edges⌋ directed edges of each graph in `graph_mask`."""
    graph_index = batch.owner.index_select(0, batch.adjacency.row)
    is_eligible, ptr = (
        graph_mask.index_select(0, graph_index),
        counts_to_ptr(batch.adjacency.ptr[batch.ptr].diff() * graph_mask),
    )
    return is_eligible.masked_scatter(
        is_eligible, sample_segment_mask(ptr, graph_index[is_eligible], fraction)
    )


def _sample_growth_times(batch: Batch, starts: Tensor) -> Tensor:
    """Return when each node joins a set that grows by one random frontier node at a time, or ∞.

    If each frontier node has an exponential delay, each is equally likely to be next. One shortest-path
    search therefore replaces a loop over the nodes of every graph.
    """
    from scipy.sparse import csgraph, csr_array

    adjacency = batch.adjacency
    delays = -_sample_uniform(batch.num_nodes, starts.device).log().index_select(0, adjacency.col)
    arrays = tuple(tensor.cpu().numpy() for tensor in (delays, adjacency.col.int(), adjacency.ptr.int()))
    times = csgraph.dijkstra(csr_array(arrays, adjacency.shape), indices=starts.cpu().numpy(), min_only=True)
    return torch.from_numpy(times).to(starts.device)


def _sample_one_hop_times(batch: Batch, starts: Tensor) -> Tensor:
    """Return when each node is first hit by |V| samples, with replacement, of the start's neighbors."""
    adjacency, times = batch.adjacency, starts.new_full((batch.num_nodes,), torch.inf, dtype=torch.float64)
    start = starts.new_full((len(batch),), -1).index_copy_(0, batch.owner[starts], starts)[batch.owner]
    sample_index = ((start >= 0) & (adjacency.counts[start] > 0)).nonzero()[:, 0]
    start = start[sample_index]
    entries = (
        adjacency.ptr[start]
        + (_sample_uniform(len(sample_index), starts.device) * adjacency.counts[start]).long()
    )
    times.scatter_reduce_(0, adjacency.col[entries], sample_index.double() + 1, "amin")
    return times.index_fill_(0, starts, 0)


def _sample_subgraph_complement(
    batch: Batch, graph_mask: Tensor, fraction: float, is_growing: bool
) -> Tensor:
    """Return a mask of all but the first ⌊(1 − fraction) |V|⌋ + 1 nodes reached from a random start."""
    starts = (batch.ptr[:-1] + (_sample_uniform(len(batch), graph_mask.device) * batch.sizes).long())[
        graph_mask
    ]
    times = (_sample_growth_times if is_growing else _sample_one_hop_times)(batch, starts)
    is_reached = times.isfinite()
    segment_index, times = batch.owner[is_reached], times[is_reached]
    ptr, counts = counts_to_ptr(is_reached)[batch.ptr], _scale_sizes(batch.sizes, 1 - fraction) + 1
    is_inside = is_reached.masked_scatter(
        is_reached, _mask_smallest_keys(times / (times.max() + 1), ptr, segment_index, counts)
    )
    return graph_mask[batch.owner] & ~is_inside


def _mask_features(x: Rows, node_mask: Tensor) -> Rows:
    """Replace the masked nodes' features with Normal(0.5, 0.5) noise, or with zeros if they are sparse."""
    values, num_masked = x.values, int(node_mask.sum())
    index = torch.arange(len(node_mask), device=node_mask.device) if x.index is None else x.index
    if isinstance(values, CSRMatrix):
        padded = CSRMatrix(
            torch.cat([values.ptr, values.ptr[-1:]]), values.col, values.shape[1], values.weight
        )
        return Rows(padded, index.masked_fill(node_mask, values.shape[0]), memo={})
    noise = values.new_empty(num_masked, values.shape[1]).normal_(0.5, 0.5)
    if x.index is None:
        return Rows(values.index_put((node_mask,), noise), memo={})
    appended = torch.arange(len(values), len(values) + num_masked, device=node_mask.device)
    return Rows(torch.cat([values, noise]), index.masked_scatter(node_mask, appended), memo={})


def drop_nodes(batch: Batch, fraction: float) -> Batch:
    """Return a view of `batch` without some uniformly sampled nodes and their edges.

    Args:
        batch: The graphs to augment.
        fraction: Each graph loses ⌊fraction · num_nodes⌋ nodes. In [0, 1).
    """
    return batch.select_subgraph(~sample_segment_mask(batch.ptr, batch.owner, fraction))


def sample_view(batch: Batch, operations: Sequence[Augmentation], fraction: float) -> Batch:
    """Return a view of `batch` with one random augmentation applied to each graph.

    Args:
        batch: The graphs to augment.
        operations: The augmentations, from which each graph's is sampled uniformly.
        fraction: The approximate fraction of each graph's nodes or edges to change.
    """
    operation_indices = torch.randint(len(operations), (len(batch),), device=batch.ptr.device)
    node_mask = sample_segment_mask(batch.ptr, batch.owner, fraction)
    x, drop_mask, edge_mask = batch.x, torch.zeros_like(node_mask), None
    for operation_index in operation_indices.unique().tolist():
        operation, graph_mask = operations[operation_index], operation_indices == operation_index
        if operation == "drop-nodes":
            drop_mask |= node_mask & graph_mask[batch.owner]
        elif operation == "drop-edges":
            edge_mask = ~_sample_edge_mask(batch, graph_mask, fraction)
        elif operation == "mask-features":
            x = _mask_features(x, node_mask & graph_mask[batch.owner])
        else:
            drop_mask |= _sample_subgraph_complement(
                batch, graph_mask, fraction, is_growing=operation == "subgraph"
            )
    masked = Batch(batch.items, x, batch.adjacency, batch.ptr, edge_data=batch.edge_data)
    return masked.select_subgraph(~drop_mask, edge_mask)


def remove_self_loops(batch: Batch) -> Batch:
    """Return `batch` without self-loops."""
    adjacency = batch.adjacency
    entry_mask = adjacency.row != adjacency.col
    return Batch(
        batch.items,
        batch.x,
        adjacency.filter_entries(entry_mask, adjacency.symmetric),
        batch.ptr,
        edge_data=batch.edge_data and batch.edge_data.select(entry_mask),
        root_index=batch.root_index,
    )


def repeat_batch(batch: Batch, num_repeats: int) -> Batch:
    """Return `num_repeats` copies of `batch` as one batch, to sample and encode many views at once."""
    adjacency, x = batch.adjacency, batch.x
    offsets = torch.arange(num_repeats, device=batch.ptr.device)[:, None] * batch.num_nodes
    col, ptr = (adjacency.col + offsets).flatten(), counts_to_ptr(adjacency.counts.repeat(num_repeats))
    if x.is_plain:
        x = Rows(x.dense().repeat(num_repeats, 1), memo={})
    else:
        index = torch.arange(batch.num_nodes, device=col.device) if x.index is None else x.index
        x = Rows(x.values, index.repeat(num_repeats), memo={})
    adjacency = CSRMatrix(ptr, col, num_repeats * batch.num_nodes, symmetric=adjacency.symmetric)
    return Batch(
        batch.items.repeat(num_repeats),
        x,
        adjacency,
        counts_to_ptr(batch.sizes.repeat(num_repeats)),
        edge_data=batch.edge_data
        and replace(batch.edge_data, index=batch.edge_data.index.repeat(num_repeats)),
        root_index=None if batch.root_index is None else (batch.root_index + offsets).flatten(),
    )
