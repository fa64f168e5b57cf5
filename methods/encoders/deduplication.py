"""Which nodes each layer runs on: in evaluation, one node of each group with equal neighborhoods."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from torch import Tensor

from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.deduplication import DeduplicatedBatch, deduplicate_by_layer

type Locality = Literal["neighbors", "neighbors-and-degrees"]
"""What a local layer reads besides a node: its neighbors' states, or their states and their degrees."""


@dataclass(frozen=True, eq=False)
class LayerBatch:
    """The nodes that one layer runs on."""

    batch: Batch
    output_index: Tensor | None = None
    """For each node of the next layer's batch, its row of this layer's output. None if they are the same."""


def _deduplicate_layers(batch: Batch, num_layers: int, locality: Locality) -> list[LayerBatch]:
    batches = deduplicate_by_layer(batch, num_layers - 1, locality == "neighbors-and-degrees")
    indices = [
        current.group_index[following.representative_index] for current, following in pairwise(batches)
    ]
    return list(map(LayerBatch, batches, indices + [last.group_index for last in batches[-1:]], strict=True))


def plan_layer_batches(batch: Batch, num_layers: int, locality: Locality | None) -> list[LayerBatch]:
    """Return a `LayerBatch` for each layer. The last, and every one if `locality` is None, holds `batch`."""
    deduplicated = []
    if locality is not None and batch.is_reused:
        key = (DeduplicatedBatch, num_layers, locality)
        deduplicated = batch.x.constant(key, lambda: _deduplicate_layers(batch, num_layers, locality))
    return deduplicated + [LayerBatch(batch)] * (num_layers - len(deduplicated))
