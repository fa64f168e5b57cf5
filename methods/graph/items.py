"""A dataset's items as flat tensors with offsets, so that a batch is a few index operations."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from weakgraph.methods.graph.batch import Batch, BatchView
from weakgraph.methods.graph.edge_data import EdgeData, EdgeDataMixin
from weakgraph.methods.graph.pyg import convert_graphs
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.specs import Level

if TYPE_CHECKING:
    from torch_geometric.data import Data

NODES_PER_CHUNK = 4000
"""The approximate number of nodes evaluated at once: few enough for their states to fit the CPU cache."""
MAX_CACHED_BYTES = 600_000_000
"""The approximate cache limit between epochs, for the training items and for each evaluation set."""


def estimate_batch_bytes(num_nodes: int, num_edges: int) -> int:
    """Estimate the memory of a cached batch, with its operators and a first layer's output."""
    return 1000 * num_nodes + 40 * num_edges


def invert_index(items: Tensor) -> Tensor:
    """Return a lookup table from an item's index to its position in `items`."""
    positions = torch.arange(len(items), device=items.device)
    return items.new_zeros(int(items.max()) + 1).index_copy_(0, items, positions)


def compact_features(x: Tensor) -> Tensor | CSRMatrix:
    """Return `x` as a `CSRMatrix` if it is wide and mostly zero, since that multiplies much faster."""
    return CSRMatrix.from_dense(x) if x.shape[1] > 256 and x.count_nonzero() < 0.15 * x.numel() else x


def build_adjacency(edge_index: Tensor, num_nodes: int) -> CSRMatrix:
    """Return the adjacency of PyG's `edge_index`, [2, num_edges], with a row per target node."""
    source, target = edge_index
    incoming, outgoing = (
        (target * num_nodes + source).sort().values,
        (source * num_nodes + target).sort().values,
    )
    adjacency = CSRMatrix.from_entries(incoming // num_nodes, incoming % num_nodes, (num_nodes, num_nodes))
    adjacency.symmetric = torch.equal(incoming, outgoing)
    return adjacency


def build_edge_data(
    edge_index: Tensor, num_nodes: int, edge_attr: Tensor | None, edge_weight: Tensor | None
) -> EdgeData | None:
    """Return the data of PyG's edges in the order of `build_adjacency`, or None if there is none."""
    if edge_attr is None and edge_weight is None:
        return None
    source, target = edge_index
    for name, values, num_dims in (("edge_attr", edge_attr, 2), ("edge_weight", edge_weight, 1)):
        if values is not None and (values.dim() != num_dims or len(values) != len(source)):
            raise ValueError(
                f"{name} must be {num_dims}-dimensional with a row per edge, but it has shape "
                f"{list(values.shape)} for {len(source)} edges."
            )
    return EdgeData(edge_attr, edge_weight, (target * num_nodes + source).argsort(stable=True))


def split_by_cost(costs: Tensor, max_cost: float) -> list[int]:
    """Return the lengths of consecutive chunks that each cost about `max_cost`, or have one element."""
    chunk_index = ((costs.cumsum(0) - costs) / max_cost).long()
    return chunk_index.unique_consecutive(return_counts=True)[1].tolist()


@dataclass(eq=False)
class Items(EdgeDataMixin):
    """The nodes or graphs to classify, indexed from 0, without labels. `len(items)` is their number.

    Args:
        x: Node features, dense or sparse, of shape [num_nodes, num_features].
        adjacency: Shape [num_nodes, num_nodes]. Rows are targets, and columns are sources.
        edge_data: The source of `edge_attr` and `edge_weight`, if the method requests them.
    """

    x: Tensor | CSRMatrix
    adjacency: CSRMatrix
    edge_data: EdgeData | None = field(default=None, kw_only=True)

    is_full_batch = False
    """Whether a batch costs the same for any number of items, so that training ignores `batch_size`."""

    @property
    def level(self) -> Level:
        """Whether an item is a node or a graph."""
        raise NotImplementedError

    @property
    def features(self) -> int:
        """The number of node features."""
        return self.x.shape[1]

    @property
    def device(self) -> torch.device:
        """The device of the tensors."""
        return self.adjacency.ptr.device

    def __len__(self) -> int:
        raise NotImplementedError

    def batch(self, items: Tensor) -> Batch:
        """Return a batch of the items that `items`, of shape [num_items], indexes, in that order."""
        raise NotImplementedError

    def chunks(self, items: Tensor, nodes_per_chunk: int = NODES_PER_CHUNK) -> Iterator[Batch]:
        """Yield the items that `items` indexes, in order, in batches of about `nodes_per_chunk` nodes."""
        raise NotImplementedError

    def cache_items(self, items: Tensor) -> Items:
        """Return a collection with the same indexing that is optimized for batching `items` repeatedly."""
        return self

    def select_edge_inputs(self, names: Collection[str]) -> Items:
        """Return the items with only those of `edge_attr` and `edge_weight` that are in `names`."""
        data = self.edge_data
        if data is None:
            return self
        attr = data.source_attr if "edge_attr" in names else None
        weight = data.source_weight if "edge_weight" in names else None
        is_empty = attr is None and weight is None
        return replace(self, edge_data=None if is_empty else EdgeData(attr, weight, data.index))

    def to_pyg(self) -> Data | list[Data]:
        """Return a node task's graph as one PyG `Data`, or a graph task's graphs as a list."""
        nodes = torch.arange(len(self), device=self.device)
        if self.level == "graph":
            return convert_graphs(self.batch(nodes))
        ptr = nodes.new_tensor([0, len(self)])
        whole_graph = Batch(nodes[:1], Rows(self.x), self.adjacency, ptr, edge_data=self.edge_data)
        return convert_graphs(whole_graph)[0]

    def select_features(self, nodes: Tensor, index: Tensor | None = None) -> Rows:
        """Return the rows `nodes` of `x`. `index`, if passed, maps each node of a batch to one of them."""
        return replace(Rows(self.x).select(nodes), index=index)


@dataclass(eq=False)
class GraphItems(Items):
    """Concatenated graphs: graph g has the nodes ptr[g]:ptr[g + 1]."""

    ptr: Tensor
    feature_index: Tensor | None = None
    """Each node's row of `x`, if graphs have nodes in common."""
    graph_index: Tensor | None = None
    """Each item's graph, if only some items are stored."""
    root_index: Tensor | None = None
    """Each graph's center node, if the graphs are the subgraphs of a node task."""

    @classmethod
    def from_edge_index(
        cls,
        x: Tensor,
        edge_index: Tensor,
        ptr: Tensor,
        *,
        edge_attr: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> GraphItems:
        """Build the collection from the attributes of a PyG batch."""
        edge_data = build_edge_data(edge_index, len(x), edge_attr, edge_weight)
        return cls(compact_features(x), build_adjacency(edge_index, len(x)), ptr, edge_data=edge_data)

    @classmethod
    def from_vectors(cls, x: Tensor | CSRMatrix) -> GraphItems:
        """Build one single-node graph per row of `x`."""
        ptr = torch.arange(x.shape[0] + 1, device=x.device if isinstance(x, Tensor) else x.ptr.device)
        return cls(x, CSRMatrix(torch.zeros_like(ptr), ptr[:0], x.shape[0], symmetric=True), ptr)

    @property
    def level(self) -> Level:
        return "graph"

    def __len__(self) -> int:
        return len(self.ptr) - 1

    @cached_property
    def full_batch(self) -> Batch:
        """All stored graphs as one batch."""
        graphs = torch.arange(len(self), device=self.device)
        return Batch(
            graphs,
            Rows(self.x, self.feature_index, memo={}),
            self.adjacency,
            self.ptr,
            edge_data=self.edge_data,
            root_index=self.root_index,
        )

    def _get_graph_index(self, items: Tensor) -> Tensor:
        return items if self.graph_index is None else self.graph_index[items]

    def batch(self, items: Tensor) -> Batch:
        return BatchView.from_parent(self.full_batch, items, self._get_graph_index(items))

    def chunks(self, items: Tensor, nodes_per_chunk: int = NODES_PER_CHUNK) -> Iterator[Batch]:
        return map(
            self.batch,
            items.split(split_by_cost(self.ptr.diff()[self._get_graph_index(items)], nodes_per_chunk)),
        )

    def cache_items(self, items: Tensor) -> Items:
        graph_index = self._get_graph_index(items)
        num_nodes, num_edges = (
            int(ptr.diff()[graph_index].sum()) for ptr in (self.ptr, self.adjacency.ptr[self.ptr])
        )
        feature_bytes = (
            self.x.element_size() * self.features * min(num_nodes, len(self.x))
            if isinstance(self.x, Tensor)
            else 0
        )
        feature_bytes += 4 * self.num_edge_features * num_edges
        if estimate_batch_bytes(num_nodes, num_edges) + feature_bytes > MAX_CACHED_BYTES:
            return self
        batch = self.batch(items)
        cached = GraphItems(
            batch.x.values,
            batch.adjacency,
            batch.ptr,
            batch.x.index,
            invert_index(items),
            batch.root_index,
            edge_data=batch.edge_data,
        )
        cached.full_batch.is_reused = True
        return cached
