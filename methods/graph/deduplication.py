"""Node deduplication: without dropout, a layer maps nodes with equal neighborhoods to equal states.

Subgraphs of one graph repeat its nodes, and molecules repeat their functional groups. Color refinement groups
the equivalent nodes of a batch, and a layer then runs on one representative per group.
"""

import torch
from torch import Tensor

from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.hashing import group_by_key, hash_int64
from weakgraph.methods.ops.lazy_features import Rows

MAX_GROUP_FRACTION = 0.85
"""With more groups than this fraction of the nodes, gathering costs more than deduplication saves."""


class DeduplicatedBatch(Batch):
    """One representative node per group, with edges from its neighbors' groups. It has no readout."""

    def __init__(self, batch: Batch, group_index: Tensor, representative_index: Tensor) -> None:
        self.group_index, self.representative_index, x = group_index, representative_index, batch.x
        # The distinct rows keep their indices, which a feature prompt relies on.
        self.x = (
            x.select(representative_index)
            if x.index is None
            else Rows(x.values, x.index[representative_index], memo={})
        )
        self.degree, self.self_loop_degree = (
            batch.degree[representative_index],
            batch.self_loop_degree[representative_index],
        )
        # An edge within a group is not a self-loop, so the self-loops come from the original batch.
        self.adjacency, self.self_loop_adjacency = (
            edges.select(representative_index).remap_columns(group_index, len(representative_index))
            for edges in (batch.adjacency, batch.self_loop_adjacency)
        )

    @property
    def ptr(self) -> Tensor:  # type: ignore[override]
        raise ValueError("A prompt with `is_local = True` cannot read which graph a node belongs to.")


def _hash_features(x: Rows) -> Tensor:
    """Return a key per node. Equal keys imply equal features."""
    if x.index is not None:
        return x.index
    if isinstance(x.values, CSRMatrix):
        return torch.arange(x.values.shape[0], device=x.values.ptr.device)
    keys = x.values.new_zeros(len(x.values), dtype=torch.long)
    for column in x.values.contiguous().view(torch.int32).T:
        keys = hash_int64(keys) + column
    return keys


def deduplicate_by_layer(batch: Batch, num_layers: int, reads_degrees: bool) -> list[DeduplicatedBatch]:
    """Return a deduplicated batch for each leading layer, until there are too few duplicates.

    Groups are identified by 64-bit hashes, so the probability of a collision is below 10⁻⁹.

    Args:
        batch: The batch to deduplicate.
        num_layers: The maximum length of the result.
        reads_degrees: Whether a layer reads its neighbors' degrees besides their states.
    """
    if batch.edge_data is not None:
        # Equal neighborhoods can differ in their edge data.
        return []
    keys, edges, deduplicated = _hash_features(batch.x), batch.adjacency, []
    degrees = hash_int64(batch.degree.long()) + batch.self_loop_degree.long()
    if reads_degrees:
        keys = hash_int64(keys) + degrees
    for _ in range(num_layers):
        messages = hash_int64(keys)
        keys = hash_int64(messages + degrees).index_add_(0, edges.row, messages.index_select(0, edges.col))
        group_index, representative_index = group_by_key(keys)
        if len(representative_index) > MAX_GROUP_FRACTION * batch.num_nodes:
            break
        deduplicated.append(DeduplicatedBatch(batch, group_index, representative_index))
    return deduplicated
