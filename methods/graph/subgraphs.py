"""The items of a node task: each node as its 2-hop subgraph, or as a seed node in the full graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from weakgraph.methods.graph.batch import Batch, SeedNodeBatch
from weakgraph.methods.graph.edge_data import EdgeData
from weakgraph.methods.graph.items import (
    NODES_PER_CHUNK,
    GraphItems,
    Items,
    build_adjacency,
    build_edge_data,
    compact_features,
    invert_index,
    split_by_cost,
)
from weakgraph.methods.ops.csr import CSRMatrix, counts_to_ptr
from weakgraph.methods.ops.hashing import hash_int64
from weakgraph.methods.specs import Level

MAX_EXPANDED_EDGES = 2_000_000
"""The number of edges scanned at once during subgraph extraction."""
MAX_CACHED_EDGES = 40_000_000
"""Training subgraphs are extracted once if they have at most this many edges, and otherwise at every step."""


def _find_roots(centers: Tensor, sizes: Tensor, node_index: Tensor) -> Tensor:
    """Return the position of each center in `node_index`, which lists subgraphs of `sizes` nodes."""
    return (node_index == centers.repeat_interleave(sizes, output_size=len(node_index))).nonzero()[:, 0]


def _hash_pairs(centers: Tensor, nodes: Tensor) -> Tensor:
    """Return a 31-bit hash per pair, so that a center's sample does not depend on its batch."""
    return hash_int64(centers << 32 | nodes) & 0x7FFFFFFF


@dataclass(eq=False)
class NodeItems(Items):
    """The base class of collections whose items are the nodes of one graph."""

    @property
    def level(self) -> Level:
        return "node"

    def __len__(self) -> int:
        return self.adjacency.shape[0]

    @cached_property
    def self_loop_adjacency(self) -> CSRMatrix:
        return self.adjacency.add_self_loops()

    @cached_property
    def _search_adjacency(self) -> CSRMatrix:
        """The edges that are scanned for induced subgraphs.

        An undirected edge is listed only at its endpoint of lower degree, so a hub's row is never scanned.
        """
        edges = self.adjacency
        if not edges.symmetric:
            return edges
        rank = edges.counts * len(self) + torch.arange(len(self), device=self.device)
        return edges.filter_entries(rank[edges.row] <= rank[edges.col])

    def build_induced_adjacency(self, keys: Tensor) -> CSRMatrix:
        """Return the block-diagonal adjacency, [len(keys), len(keys)], that several node sets induce.

        Args:
            keys: set_index × len(self) + node_index for each member of each set, sorted.
        """
        nodes, num_keys = keys % len(self), len(keys)
        edges = self._search_adjacency.select(nodes)
        source_keys = (keys - nodes).index_select(0, edges.row).add_(edges.col)
        positions = torch.searchsorted(keys, source_keys).clamp_(max=num_keys - 1)
        entries = (keys.index_select(0, positions) == source_keys).nonzero()[:, 0]
        row, col = edges.row.index_select(0, entries), positions.index_select(0, entries)
        if self.adjacency.symmetric:
            is_mirrored = row != col
            row, col = torch.cat([row, col[is_mirrored]]), torch.cat([col, row[is_mirrored]])
        induced = CSRMatrix.from_entries(row, col, (num_keys, num_keys))
        induced.symmetric = self.adjacency.symmetric
        return induced

    @cached_property
    def _edge_keys(self) -> Tensor:
        """target × len(self) + source for each edge. `build_adjacency` sorts the edges by this key."""
        return self.adjacency.row * len(self) + self.adjacency.col

    def _select_edge_data(self, induced: CSRMatrix, nodes: Tensor) -> EdgeData | None:
        """Return the edge data of `induced`, whose nodes have the indices `nodes` in the full graph."""
        if self.edge_data is None:
            return None
        first_entries = torch.searchsorted(
            self._edge_keys, nodes[induced.row] * len(self) + nodes[induced.col]
        )
        # Parallel edges are consecutive in both matrices.
        _, pair_index, counts = (induced.row * len(nodes) + induced.col).unique_consecutive(
            return_inverse=True, return_counts=True
        )
        offsets = torch.arange(len(pair_index), device=self.device) - counts_to_ptr(counts)[pair_index]
        return self.edge_data.select(first_entries + offsets)


@dataclass(eq=False)
class SubgraphItems(NodeItems):
    """Each node is represented by the subgraph that its 2-hop in-neighborhood induces."""

    max_nodes: int | None = None
    """A larger subgraph is reduced to its center, then sampled 1-hop and then 2-hop neighbors."""

    @classmethod
    def from_edge_index(
        cls,
        x: Tensor,
        edge_index: Tensor,
        max_nodes: int | None = None,
        *,
        edge_attr: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> SubgraphItems:
        """Build the collection from the attributes of a PyG graph."""
        edge_data = build_edge_data(edge_index, len(x), edge_attr, edge_weight)
        return cls(compact_features(x), build_adjacency(edge_index, len(x)), max_nodes, edge_data=edge_data)

    def _sample_neighbors(self, centers: Tensor, nodes: Tensor) -> CSRMatrix:
        """Return each node and up to `max_nodes` of its neighbors, from an offset hashed per center."""
        adjacency = self.self_loop_adjacency
        if self.max_nodes is None or adjacency.counts[nodes].max() <= self.max_nodes + 1:
            return adjacency.select(nodes)
        degree = adjacency.counts[nodes] - 1
        counts = degree.clamp(max=self.max_nodes) + 1
        ptr, row = counts_to_ptr(counts), torch.repeat_interleave(counts)
        offsets = torch.arange(len(row), device=self.device) - ptr[row]
        positions = (offsets + _hash_pairs(centers, nodes)[row]) % degree.clamp(min=1)[row]
        # The self-loop is last in its row.
        positions[ptr[1:] - 1] = degree
        return CSRMatrix(ptr, adjacency.col[adjacency.ptr[nodes][row] + positions], len(self))

    def _sample_subgraph_keys(self, items: Tensor) -> Tensor:
        """Return the subgraphs' nodes as keys for `build_induced_adjacency`."""
        first_hop = self._sample_neighbors(items, items)
        second_hop = self._sample_neighbors(items[first_hop.row], first_hop.col)
        first_hop_keys = first_hop.row * len(self) + first_hop.col
        keys = (first_hop.row[second_hop.row] * len(self) + second_hop.col).unique()
        graph_index, node = keys // len(self), keys % len(self)
        sizes = graph_index.bincount()
        if self.max_nodes is None or sizes.max() <= self.max_nodes:
            return keys
        hops = torch.full_like(keys, 2).index_fill_(0, torch.searchsorted(keys, first_hop_keys), 1)
        hops[node == items[graph_index]] = 0
        order = ((graph_index * 3 + hops) << 31 | _hash_pairs(items[graph_index], node)).argsort(stable=True)
        rank = torch.arange(len(keys), device=self.device) - counts_to_ptr(sizes)[graph_index]
        return keys[order[rank < self.max_nodes].sort().values]

    def _iterate_chunks(
        self, items: Tensor, nodes_per_chunk: int
    ) -> Iterator[tuple[Tensor, CSRMatrix, Tensor]]:
        """Yield each chunk's subgraph sizes, adjacency, and node indices in the full graph."""
        first_hop = self._sample_neighbors(items, items)
        counts = self.self_loop_adjacency.counts[first_hop.col].clamp(max=self.max_nodes or len(self))
        for block in items.split(
            split_by_cost(counts_to_ptr(counts)[first_hop.ptr].diff(), MAX_EXPANDED_EDGES)
        ):
            keys = self._sample_subgraph_keys(block)
            sizes = (keys // len(self)).bincount()
            ptr = counts_to_ptr(sizes)
            num_expanded_edges = counts_to_ptr(self._search_adjacency.counts[keys % len(self)])[ptr].diff()
            chunk_lengths = split_by_cost(
                torch.maximum(sizes / nodes_per_chunk, num_expanded_edges / MAX_EXPANDED_EDGES), 1
            )
            chunk_sizes = sizes.split(chunk_lengths)
            for graph_sizes, chunk_keys in zip(
                chunk_sizes, keys.split([int(chunk.sum()) for chunk in chunk_sizes]), strict=True
            ):
                yield graph_sizes, self.build_induced_adjacency(chunk_keys), chunk_keys % len(self)

    def _extract_subgraphs(self, items: Tensor, max_edges: float) -> GraphItems | None:
        """Return the subgraphs of `items`, or None if they have more than `max_edges` edges."""
        sizes, counts, cols, node_indices = [], [], [], []
        num_nodes = num_edges = 0
        for graph_sizes, adjacency, node_index in self._iterate_chunks(items, 3 * NODES_PER_CHUNK):
            sizes.append(graph_sizes)
            counts.append(adjacency.counts)
            cols.append(adjacency.col + num_nodes)
            node_indices.append(node_index)
            num_nodes, num_edges = num_nodes + len(node_index), num_edges + len(adjacency.col)
            if num_edges > max_edges:
                return None
        adjacency = CSRMatrix(
            counts_to_ptr(torch.cat(counts)), torch.cat(cols), num_nodes, None, self.adjacency.symmetric
        )
        graph_sizes, node_index = torch.cat(sizes), torch.cat(node_indices)
        return GraphItems(
            self.x,
            adjacency,
            counts_to_ptr(graph_sizes),
            node_index,
            invert_index(items),
            _find_roots(items, graph_sizes, node_index),
            edge_data=self._select_edge_data(adjacency, node_index),
        )

    def cache_items(self, items: Tensor) -> Items:
        graphs = self._extract_subgraphs(items, MAX_CACHED_EDGES)
        return self if graphs is None else graphs.cache_items(items)

    def batch(self, items: Tensor) -> Batch:
        graphs = self._extract_subgraphs(items, float("inf"))
        assert graphs is not None
        return graphs.batch(items)

    def chunks(self, items: Tensor, nodes_per_chunk: int = NODES_PER_CHUNK) -> Iterator[Batch]:
        for sizes, adjacency, node_index in self._iterate_chunks(items, nodes_per_chunk):
            rows = self.select_features(*node_index.unique(return_inverse=True))
            centers, items = items[: len(sizes)], items[len(sizes) :]
            yield Batch(
                centers,
                rows,
                adjacency,
                counts_to_ptr(sizes),
                edge_data=self._select_edge_data(adjacency, node_index),
                root_index=_find_roots(centers, sizes, node_index),
            )


@dataclass(eq=False)
class SeedNodeItems(NodeItems):
    """Each node is represented by its receptive field of `num_hops` hops in the full graph."""

    num_hops: int

    def batch(self, items: Tensor) -> Batch:
        nodes = items
        for _ in range(self.num_hops):
            nodes = self.self_loop_adjacency.select(nodes).col.unique()
        dtype, adjacency = torch.get_default_dtype(), self.build_induced_adjacency(nodes)
        return SeedNodeBatch(
            items,
            self.select_features(nodes),
            adjacency,
            items.new_tensor([0, len(nodes)]),
            torch.searchsorted(nodes, items),
            self.adjacency.counts[nodes].to(dtype),
            self.self_loop_adjacency.counts[nodes].to(dtype),
            edge_data=self._select_edge_data(adjacency, nodes),
        )

    def chunks(self, items: Tensor, nodes_per_chunk: int = NODES_PER_CHUNK) -> Iterator[Batch]:
        # Neighborhoods overlap, so one batch is cheapest. It is never larger than the graph.
        yield self.batch(items)
