"""The preprocessed dataset that trials receive."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from torch import Tensor

from weakgraph.bench.data.raw_graphs import EDGE_INPUTS
from weakgraph.bench.data.split_codes import TEST
from weakgraph.bench.utils.errors import InputError, create_unknown_name_error


@dataclass(frozen=True, eq=False)
class Dataset:
    """Graphs as flat tensors, with shuffled items. An item is a node or a graph, depending on `level`."""

    name: str
    level: Literal["node", "graph"]
    x: Tensor
    """Float32 features of shape [num_nodes, num_features]."""
    edge_index: Tensor
    """Source and target node indices, of shape [2, num_edges]."""
    ptr: Tensor
    """Shape [num_graphs + 1]: graph g has the nodes ptr[g]:ptr[g + 1]. A node task has one graph."""
    labels: Tensor
    """Each item's true class, or -1 if it is unknown. Shape [num_items]."""
    class_names: tuple[str, ...]
    origin: Tensor
    """Each item's index in the source files, which are often sorted by class."""
    fingerprint: str
    """A hash of the fields that can affect a result, which exclude `name`, except for the edge data."""
    candidates: Tensor | None = None
    """Boolean candidate sets [num_items, num_classes], if any label is ambiguous. Empty if unlabeled."""
    split: Tensor | None = None
    """The predefined split, as codes from `split_codes`, of shape [num_items] or [num_items, num_splits]."""
    notes: tuple[str, ...] = ()
    """Messages on how reading and preprocessing changed the data."""
    split_notes: tuple[str, ...] = ()
    """Messages that apply only while `split` is in use."""
    feature_names: tuple[str, ...] = ()
    """For a user's data, the source columns that `x` was computed from."""
    original: Dataset | None = None
    """If `x` follows another protocol's feature rule, the dataset before that; noise is sampled from it."""
    test_only: Tensor | None = None
    """A mask of the items whose label may score a model, and never train or validate one."""
    first_copy: Tensor | None = None
    """If some labeled graphs are duplicates, the index of each graph's first copy."""
    groups: Tensor | None = None
    """A group index per item. A sampled split keeps each group on one side."""
    edge_attr: Tensor | None = None
    """Float32 edge features of shape [num_edges, num_edge_features]."""
    edge_weight: Tensor | None = None
    """Nonnegative float32 edge weights of shape [num_edges]."""
    edge_feature_names: tuple[str, ...] = ()
    """The source columns that `edge_attr` was computed from."""
    edge_errors: dict[str, str] = field(default_factory=dict)
    """Why the source's "edge_attr" or "edge_weight" is invalid. Only a method that requests it fails."""
    edge_notes: tuple[str, ...] = ()
    """Messages that apply only while the edge data is in use."""
    skipped_items: Sequence[tuple[int, str]] = ()
    """The row index and the id of each source row that could not be read, and so is not an item."""

    @property
    def edge_inputs(self) -> list[str]:
        """Those of "edge_attr" and "edge_weight" that the source has, valid or not."""
        return [name for name in EDGE_INPUTS if getattr(self, name) is not None or name in self.edge_errors]

    def resolve_edge_inputs(self, requested: Collection[str]) -> frozenset[str]:
        """Return the `requested` edge inputs that are present. Raise InputError if one is invalid."""
        for name in sorted(requested):
            if name not in EDGE_INPUTS:
                raise create_unknown_name_error("edge input", name, EDGE_INPUTS)
            if name in self.edge_errors:
                raise InputError(
                    f"The method uses {EDGE_INPUTS[name]}, and those of {self.name} cannot be used. "
                    f"{self.edge_errors[name]}"
                )
        return frozenset(requested).intersection(self.edge_inputs)

    @property
    def num_items(self) -> int:
        return len(self.labels)

    @property
    def num_classes(self) -> int:
        return len(self.class_names)

    @property
    def labeled_mask(self) -> Tensor:
        """A mask of the items that have an exact or ambiguous label."""
        return self.labels >= 0 if self.candidates is None else self.candidates.any(1)

    @property
    def trainable_mask(self) -> Tensor:
        """A mask of the items whose label may be used for training or validation."""
        return self.labeled_mask if self.test_only is None else self.labeled_mask & ~self.test_only

    @property
    def strata(self) -> Tensor:
        """Each item's stratum in a sampled split: its class, or 0 if there are real candidate sets."""
        return self.labels if self.candidates is None else self.labels.new_zeros(self.num_items)

    @property
    def split_columns(self) -> tuple[Tensor, ...]:
        """The predefined splits, each of shape [num_items]."""
        return () if self.split is None else self.split.reshape(self.num_items, -1).unbind(1)

    @property
    def has_ground_truth(self) -> bool:
        """Whether every item that can be in a test set has a true class."""
        is_testable = self.labeled_mask
        if self.split is not None:
            is_testable = is_testable & (self.split.reshape(self.num_items, -1) == TEST).any(1)
        return bool((self.labels[is_testable] >= 0).all())
