"""The items of a node task for models that read the whole graph at once."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import torch
from torch import Tensor

from weakgraph.methods.graph.batch import Batch, SeedNodeBatch
from weakgraph.methods.graph.items import NODES_PER_CHUNK, Items
from weakgraph.methods.graph.subgraphs import NodeItems
from weakgraph.methods.ops.lazy_features import Rows


@dataclass(eq=False)
class WholeGraphItems(NodeItems):
    """Every batch holds all nodes, in their original order, and `batch.items` selects the outputs."""

    is_full_batch = True

    @cached_property
    def _features(self) -> Rows:
        return Rows(self.x, memo={})

    def batch(self, items: Tensor) -> Batch:
        dtype = torch.get_default_dtype()
        return SeedNodeBatch(
            items,
            self._features,
            self.adjacency,
            items.new_tensor([0, len(self)]),
            items,
            self.adjacency.counts.to(dtype),
            self.self_loop_adjacency.counts.to(dtype),
            edge_data=self.edge_data,
        )

    def chunks(self, items: Tensor, nodes_per_chunk: int = NODES_PER_CHUNK) -> Iterator[Batch]:
        yield self.batch(items)


def use_whole_graph(graphs: Items) -> Items:
    """Return a node task's items as `WholeGraphItems`, and a graph task's unchanged."""
    if graphs.level == "graph":
        return graphs
    return WholeGraphItems(**{field.name: getattr(graphs, field.name) for field in fields(Items)})
