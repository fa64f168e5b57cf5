"""Accumulation of nodes, edges and graphs, with their attributes, into string columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from weakgraph.bench.data.validation.limits import check_feature_limits
from weakgraph.bench.utils.errors import InputError

CHUNK_ROWS = 20_000
COLLECTION_TYPES = (list, tuple, set, frozenset)


class ColumnBuilder:
    """Rows of structural keys and attributes. They are converted in chunks, to bound the peak memory."""

    def __init__(self, kind: str, key_names: tuple[str, ...], label: str) -> None:
        self.kind, self.label = kind, label
        self._num_flushed = 0
        self.unused: dict[str, None] = {}
        """The ordered set of attributes that have no column."""
        self._key_chunks: dict[str, list[pa.Array]] = {name: [] for name in key_names}
        self._attribute_chunks: dict[Any, list[pa.Array]] = {}
        self._keys: list[tuple[str | None, ...]] = []
        self._attributes: list[Mapping[Any, Any]] = []

    def __len__(self) -> int:
        return self._num_flushed + len(self._keys)

    def append_row(self, keys: tuple[str | None, ...], attributes: Mapping[Any, Any]) -> None:
        self._keys.append(keys)
        self._attributes.append(attributes)
        if len(self._keys) == CHUNK_ROWS:
            self._flush_rows()

    def build_columns(self) -> tuple[dict[str, pa.ChunkedArray], dict[str, pa.ChunkedArray]]:
        """Return the key columns and the attribute columns, by lower-case name."""
        self._flush_rows()
        attributes = {}
        for name, chunks in self._attribute_chunks.items():
            if str(name) in self.unused:
                continue
            if (header := str(name).strip().lower()) in attributes:
                raise InputError(
                    f"Two {self.kind} attributes are named {header!r}, ignoring case. Rename one."
                )
            attributes[header] = _join_chunks(chunks)
        return {name: _join_chunks(chunks) for name, chunks in self._key_chunks.items()}, attributes

    def _flush_rows(self) -> None:
        names = dict.fromkeys(chain(self._attribute_chunks, chain.from_iterable(self._attributes)))
        check_feature_limits(f"The {self.kind} table", len(self), len(names))
        for index, chunks in enumerate(self._key_chunks.values()):
            chunks.append(pa.array([keys[index] for keys in self._keys], pa.large_string()))
        for name in names:
            if name not in self._attribute_chunks:
                self._attribute_chunks[name] = [pa.nulls(self._num_flushed, pa.large_string())]
            cells = [row.get(name) for row in self._attributes]
            if not set(map(type, cells)) <= {str, type(None)}:
                cells = [self._format_value(str(name), value) for value in cells]
            self._attribute_chunks[name].append(pa.array(cells, pa.large_string()))
        self._num_flushed += len(self._keys)
        self._keys, self._attributes = [], []

    def _format_value(self, name: str, value: Any) -> str | None:
        """Return the cell that a CSV file would have. A nested value makes its attribute unused."""
        if hasattr(value, "tolist"):
            value = value.tolist()
        if value is None or isinstance(value, str):
            return value
        if isinstance(value, int | float):
            return str(value) if value == value else None
        if isinstance(value, COLLECTION_TYPES):
            elements = [element.tolist() if hasattr(element, "tolist") else element for element in value]
            if name.lower() == self.label:
                return _format_candidates(name, elements)
            if isinstance(value, list | tuple) and all(isinstance(item, int | float) for item in elements):
                return str([float(element) for element in elements])
        elif not isinstance(value, Mapping):
            return str(value)
        self.unused[name] = None
        return None


@dataclass(eq=False)
class NetworkRecords:
    """The rows of one or more graphs. The key `graph` is a graph's index."""

    nodes: ColumnBuilder
    edges: ColumnBuilder
    """The key `mirror` is non-empty for an undirected edge."""
    graphs: ColumnBuilder
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_label(cls, label: str) -> NetworkRecords:
        """Return empty records in which a list under the attribute `label` is a candidate set."""
        return cls(
            ColumnBuilder("node", ("graph", "id"), label),
            ColumnBuilder("edge", ("graph", "source", "target", "mirror"), ""),
            ColumnBuilder("graph", ("graph",), label),
        )

    def append_edge(
        self, graph: str, source: str | None, target: str | None, is_directed: bool, data: Mapping[Any, Any]
    ) -> None:
        self.edges.append_row((graph, source, target, "" if is_directed or source == target else "1"), data)


def _join_chunks(chunks: list[pa.Array]) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(pa.chunked_array(chunks, pa.large_string()).fill_null(""))


def _format_candidates(name: str, elements: list[Any]) -> str:
    is_valid = all(isinstance(item, str | int) and not isinstance(item, bool) for item in elements)
    # [1, 0] is the one-hot encoding of two classes; the candidate set of both is written [0, 1].
    if len(elements) > 1 and (not is_valid or len(set(elements)) < len(elements) or elements == [1, 0]):
        raise InputError(
            f"The label {name!r} has the value {str(elements)[:80]}, which may be a one-hot or probability "
            "vector. A label is one class, or a sorted list of distinct candidate classes."
        )
    return "|".join(map(str, elements))


def apply_defaults(data: dict[Any, Any], defaults: Mapping[Any, Any]) -> dict[Any, Any]:
    """Return `data`, followed by the `defaults` that it lacks."""
    return {**data, **defaults, **data} if defaults else data
