"""Edge features and weights, gathered only when they are read."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor


@dataclass(frozen=True, eq=False)
class EdgeData:
    """The features and weights of an adjacency's entries, as an index into those of the dataset.

    Args:
        source_attr: Features, of shape [num_source_edges, num_edge_features], or None.
        source_weight: Weights, of shape [num_source_edges], or None.
        index: Each entry's row of those tensors, of shape [num_edges].
    """

    source_attr: Tensor | None
    source_weight: Tensor | None
    index: Tensor

    @cached_property
    def attr(self) -> Tensor | None:
        return None if self.source_attr is None else self.source_attr.index_select(0, self.index)

    @cached_property
    def weight(self) -> Tensor | None:
        return None if self.source_weight is None else self.source_weight.index_select(0, self.index)

    def select(self, entries: Tensor) -> EdgeData:
        """Return the data of `entries`, which is an index or a mask."""
        return EdgeData(self.source_attr, self.source_weight, self.index[entries])


class EdgeDataMixin:
    """The accessors that `Items` and `Batch` share."""

    edge_data: EdgeData | None

    @property
    def edge_attr(self) -> Tensor | None:
        """A row of features per entry of `adjacency`, [num_edges, num_edge_features], or None."""
        return None if self.edge_data is None else self.edge_data.attr

    @property
    def edge_weight(self) -> Tensor | None:
        """A weight per entry of `adjacency`, [num_edges], or None. The graph operators are unweighted."""
        return None if self.edge_data is None else self.edge_data.weight

    @property
    def num_edge_features(self) -> int:
        """The number of edge features, which is 0 if `edge_attr` is None."""
        attr = None if self.edge_data is None else self.edge_data.source_attr
        return 0 if attr is None else attr.shape[1]
