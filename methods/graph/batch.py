"""A batch of items as one disjoint graph, with lazily built and cached graph operators."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from weakgraph.methods.graph.edge_data import EdgeData, EdgeDataMixin
from weakgraph.methods.graph.pyg import convert_batch
from weakgraph.methods.ops.csr import CSRMatrix, counts_to_ptr, gather_segments
from weakgraph.methods.ops.lazy_features import Rows

if TYPE_CHECKING:
    from torch_geometric.data import Data


@dataclass(eq=False)
class Batch(EdgeDataMixin):
    """A mini-batch of items as one disjoint graph. `len(batch)` is the number of items.

    Args:
        items: The items' indices in the dataset, of shape [num_items].
        x: Node features, of shape [num_nodes, num_features].
        adjacency: A, of shape [num_nodes, num_nodes]. Rows are targets, and columns are sources.
        ptr: Node offsets, of shape [num_items + 1]. Item i has the nodes ptr[i]:ptr[i + 1].
        edge_data: The source of `edge_attr` and `edge_weight`, if the method requests them.
        root_index: On a node task, each item's own node in the batch, of shape [num_items]. It is None in an
            augmented view, which may lack that node.
    """

    items: Tensor
    x: Rows
    adjacency: CSRMatrix
    ptr: Tensor
    edge_data: EdgeData | None = field(default=None, kw_only=True)
    root_index: Tensor | None = field(default=None, kw_only=True)

    is_reused = False
    """Whether the batch persists across epochs, which makes caching and node deduplication worthwhile."""

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def num_nodes(self) -> int:
        """The total number of nodes."""
        return self.adjacency.shape[0]

    @cached_property
    def sizes(self) -> Tensor:
        """The number of nodes in each graph, of shape [num_items]."""
        return self.ptr.diff()

    @cached_property
    def owner(self) -> Tensor:
        """Each node's graph index, of shape [num_nodes]: PyG's `batch` vector."""
        return torch.repeat_interleave(self.sizes, output_size=self.num_nodes)

    @cached_property
    def degree(self) -> Tensor:
        """Each node's in-degree as a float, of shape [num_nodes]."""
        return self.adjacency.counts.to(torch.get_default_dtype())

    @cached_property
    def self_loop_adjacency(self) -> CSRMatrix:
        """A + I, with exactly one self-loop per node."""
        return self.adjacency.add_self_loops()

    @cached_property
    def self_loop_degree(self) -> Tensor:
        """Each node's in-degree in A + I, of shape [num_nodes]."""
        return self.self_loop_adjacency.counts.to(torch.get_default_dtype())

    @cached_property
    def normalised(self) -> CSRMatrix:
        """Â = D^(−1/2) (A + I) D^(−1/2), of shape [num_nodes, num_nodes]."""
        scale = self.self_loop_degree.rsqrt()
        return self.self_loop_adjacency.scale(scale, scale)

    @cached_property
    def neighbour_mean(self) -> CSRMatrix:
        """The matrix, [num_nodes, num_nodes], that averages over each node's neighbors."""
        return self.adjacency.scale(1 / self.degree.clamp(min=1))

    @cached_property
    def sum_readout(self) -> CSRMatrix:
        """The matrix, [num_items, num_nodes], that sums over each graph's nodes."""
        return self.build_pooling(None)

    @cached_property
    def readout(self) -> CSRMatrix:
        """The matrix, [num_items, num_nodes], that averages node embeddings into item embeddings."""
        return self.build_pooling((1 / self.sizes)[self.owner])

    def build_pooling(self, weight: Tensor | None) -> CSRMatrix:
        """Return the matrix that sums over each graph's nodes with `weight`, [num_nodes], or with ones."""
        return CSRMatrix.from_segments(self.ptr, self.owner, weight)

    def compose_readout(self, adjacency: CSRMatrix) -> CSRMatrix:
        """Return readout · adjacency, [num_items, num_nodes], so that a linear last layer can pool first."""
        column_sums = adjacency.T @ self.degree.new_ones(self.num_nodes, 1)
        return self.build_pooling(column_sums[:, 0] / self.sizes[self.owner])

    @cached_property
    def normalized_readout(self) -> CSRMatrix:
        """readout · Â, of shape [num_items, num_nodes]."""
        return self.compose_readout(self.normalised)

    def to_pyg(self) -> Data:
        """Return the batch as a PyG `Batch`.

        It has `x`, `edge_index`, `batch` and `ptr`; `edge_attr` and `edge_weight`, which may be None; and on
        a node task `root_n_id`, which is `root_index`.
        """
        return convert_batch(self)

    def select_subgraph(self, node_mask: Tensor, edge_mask: Tensor | None = None) -> Batch:
        """Return a batch of the same items with a subset of the nodes and edges.

        Args:
            node_mask: The nodes to keep, of shape [num_nodes].
            edge_mask: The edges to keep if both endpoints remain, of shape [num_edges]. Default: all.
        """
        adjacency, new_index = self.adjacency, counts_to_ptr(node_mask)
        is_inside = node_mask[adjacency.row] & node_mask[adjacency.col]
        entry_mask = is_inside if edge_mask is None else is_inside & edge_mask
        filtered = adjacency.filter_entries(entry_mask)
        ptr = counts_to_ptr(filtered.counts[node_mask])
        is_symmetric = adjacency.symmetric and edge_mask is None
        if self.x.index is None:
            x = Rows(self.x.get_distinct_rows()[node_mask], memo={})
        else:
            x = Rows(self.x.values, self.x.index[node_mask], memo={})
        return Batch(
            self.items,
            x,
            CSRMatrix(ptr, new_index[filtered.col], len(ptr) - 1, None, is_symmetric),
            new_index[self.ptr],
            edge_data=self.edge_data and self.edge_data.select(entry_mask),
        )


class BatchView(Batch):
    """Some graphs of a parent batch. The adjacency is extracted only if a layer reads it.

    If the parent is reused, constants are computed once on the parent, and the view selects its rows.
    """

    parent: Batch
    node_index: Tensor
    """Each node's index in the parent, of shape [num_nodes]."""
    _graph_index: Tensor
    _parent_x: Rows | None = None

    @classmethod
    def from_parent(cls, parent: Batch, items: Tensor, graph_index: Tensor) -> BatchView:
        """Return a view of the graphs `graph_index` of `parent`, whose dataset indices are `items`."""
        # Skip `__init__`, which needs the adjacency. `dataclasses.replace` calls it, and shares no cache.
        view = cls.__new__(cls)
        view.parent, view.items, view._graph_index = parent, items, graph_index
        if parent.num_nodes == len(parent):
            view.ptr, view.node_index = (
                torch.arange(len(graph_index) + 1, device=graph_index.device),
                graph_index,
            )
        else:
            view.ptr, view.owner, view.node_index = gather_segments(parent.ptr, graph_index)
        view.x = parent.x.select(view.node_index)
        view.num_nodes, view._parent_x = len(view.node_index), view.x if parent.is_reused else None
        return view

    @property
    def uses_parent_cache(self) -> bool:
        """Whether the parent is reused and `x` has not been replaced."""
        return self.x is self._parent_x

    @cached_property
    def adjacency(self) -> CSRMatrix:  # type: ignore[override]
        return self.parent.adjacency.extract_diagonal_blocks(self.node_index)

    @cached_property
    def edge_data(self) -> EdgeData | None:  # type: ignore[override]
        data = self.parent.edge_data
        return data and data.select(gather_segments(self.parent.adjacency.ptr, self.node_index)[2])

    @cached_property
    def root_index(self) -> Tensor | None:  # type: ignore[override]
        if self.parent.root_index is None:
            return None
        return self.parent.root_index[self._graph_index] - self.parent.ptr[self._graph_index] + self.ptr[:-1]

    @cached_property
    def normalised(self) -> CSRMatrix:
        return (
            self.parent.normalised.extract_diagonal_blocks(self.node_index)
            if self.uses_parent_cache
            else super().normalised
        )

    @cached_property
    def normalized_readout(self) -> CSRMatrix:
        if not self.uses_parent_cache:
            return super().normalized_readout
        weight = self.parent.normalized_readout.weight
        assert weight is not None
        return self.build_pooling(weight.index_select(0, self.node_index))


@dataclass(eq=False)
class SeedNodeBatch(Batch):
    """One graph that contains the seed nodes' receptive fields. The readout selects the seed nodes.

    Degrees are those of the full graph, so the seed nodes' embeddings equal those in the full graph.
    """

    seed_index: Tensor
    global_degree: Tensor
    global_self_loop_degree: Tensor

    def __post_init__(self) -> None:
        self.degree, self.self_loop_degree = self.global_degree, self.global_self_loop_degree
        self.root_index = self.seed_index

    @cached_property
    def readout(self) -> CSRMatrix:
        return CSRMatrix(torch.arange(len(self) + 1, device=self.ptr.device), self.seed_index, self.num_nodes)

    def compose_readout(self, adjacency: CSRMatrix) -> CSRMatrix:
        return adjacency.select(self.seed_index)
