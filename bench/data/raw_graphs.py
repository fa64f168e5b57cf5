"""The output of a reader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from torch import Tensor

from weakgraph.methods.specs import Level

EDGE_INPUTS = {"edge_attr": "edge features", "edge_weight": "edge weights"}
"""The edge data that a method can request, and its name in messages."""


@dataclass(eq=False)
class RawGraphs:
    """Graphs in source order, before preprocessing. Fields that `Dataset` also has mean the same there."""

    level: Level
    attributes: Tensor
    """Float32 numeric features [num_nodes, num_attributes], NaN if missing, grouped by graph."""
    attribute_names: Sequence[str]
    edge_index: Tensor
    ptr: Tensor
    labels: Tensor
    class_names: Sequence[str]
    types: Tensor | None = None
    """Boolean one-hot categorical features [num_nodes, num_categories]."""
    type_names: Sequence[Sequence[str]] = ()
    """The (source column, category) pair of each column of `types`."""
    candidates: Tensor | None = None
    split: Tensor | None = None
    ids: Sequence[str] = ()
    """The item ids, if the source has any."""
    notes: list[str] = field(default_factory=list)
    split_notes: list[str] = field(default_factory=list)
    test_only: Tensor | None = None
    edge_attributes: Tensor | None = None
    """This and the next three fields are like those of the nodes, with a row per column of `edge_index`."""
    edge_attribute_names: Sequence[str] = ()
    edge_types: Tensor | None = None
    edge_type_names: Sequence[Sequence[str]] = ()
    edge_weight: Tensor | None = None
    edge_errors: dict[str, str] = field(default_factory=dict)
    edge_notes: list[str] = field(default_factory=list)
    skipped_items: Sequence[tuple[int, str]] = ()

    @property
    def num_nodes(self) -> int:
        return len(self.attributes)

    def view_edge_features(self) -> RawGraphs:
        """Return a copy with the edge features in the node features' fields, to apply the same rules."""
        assert self.edge_attributes is not None
        return replace(
            self,
            attributes=self.edge_attributes,
            attribute_names=self.edge_attribute_names,
            types=self.edge_types,
            type_names=self.edge_type_names,
        )


@dataclass(frozen=True)
class SourceSchema:
    """The columns and files in which a reader found the labels and features, for error messages."""

    label_column: str
    label_file: str = ""
    other_columns: Sequence[str] = ()
    """The columns that `columns: {label: ...}` could select instead."""
    feature_files: Mapping[str, str] = field(default_factory=dict)
    """The file of each feature column. It is empty for objects in memory."""

    def describe_label(self) -> str:
        return _prefix_file(self.label_file, f"the label column {self.label_column!r}")

    def describe_features(self, columns: Sequence[str]) -> str:
        subject = f"column{'s' * (len(columns) > 1)} {', '.join(map(repr, columns))}"
        return _prefix_file(self.feature_files.get(columns[0], ""), subject)


def _prefix_file(file_name: str, text: str) -> str:
    return f"{file_name}: {text}" if file_name else text
