"""The reader of a user's files in the TU text format.

PyG's reader drops a last line with no newline, prefers regression targets to labels, and lets edges cross
graphs, all silently. That is harmless for the published sets, but not for handwritten files.
"""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.edge_data import defer_edge_errors, set_edge_features, validate_finite
from weakgraph.bench.data.readers.encoding import from_arrays
from weakgraph.bench.data.validation.limits import check_feature_limits, check_limit
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list
from weakgraph.methods.ops.csr import counts_to_ptr

# Their first attribute marks the nodes that the label counts.
DATASETS_WITH_LEAKING_ATTRIBUTE = {"colors-3", "triangles"}


def read_tu_directory(files: Mapping[str, Path], prefix: str, has_labels: bool = True) -> RawGraphs:
    """Read the TU dataset in `files`, keyed by file name. The keys and `prefix` are in lower case."""
    parts = {name.removeprefix(f"{prefix}_").removesuffix(".txt"): path for name, path in files.items()}
    if "graph_indicator" not in parts:
        raise InputError(f"There is no _graph_indicator.txt file beside {parts['a'].name}.")
    graph_index = _read_matrix(parts["graph_indicator"], np.int64, num_columns=1)[:, 0]
    if not len(graph_index) or graph_index[0] < 1 or (np.diff(graph_index) < 0).any():
        raise InputError(f"{parts['graph_indicator'].name} must number the graphs 1, 2, 3, ... in order.")
    graph_ids, sizes = np.unique(graph_index, return_counts=True)
    num_nodes = len(graph_index)
    x = np.empty((num_nodes, 0), np.float32)
    if "node_attributes" in parts:
        x = _read_matrix(parts["node_attributes"], np.float32, num_rows=num_nodes)
    edge_index, ptr = _read_edges(parts["a"], graph_index), counts_to_ptr(torch.from_numpy(sizes))
    raw = from_arrays(x, edge_index, np.full(len(graph_ids), -1), ptr)
    add_tu_annotations(raw, prefix, parts, graph_ids, has_labels)
    add_tu_edge_features(raw, parts)
    return raw


def add_tu_edge_features(raw: RawGraphs, parts: Mapping[str, Path], edge_file: Path | None = None) -> None:
    """Add the edge attributes and one-hot edge labels to `raw` in place.

    Pass `edge_file` if `raw` has its edges in another order. An edge then has the features of its first line.
    """
    if not (raw.edge_index.numel() and parts.keys() & {"edge_attributes", "edge_labels"}):
        return
    with defer_edge_errors(raw.edge_errors, "edge_attr"):
        num_lines, lines = raw.edge_index.shape[1], torch.arange(raw.edge_index.shape[1])
        if edge_file:
            listed = _read_matrix(edge_file, np.int64, num_columns=2).T - 1
            keys, first_lines = np.unique(listed[0] * raw.num_nodes + listed[1], return_index=True)
            positions = keys.searchsorted((raw.edge_index[0] * raw.num_nodes + raw.edge_index[1]).numpy())
            num_lines, lines = listed.shape[1], torch.from_numpy(first_lines[positions])
        attributes, types, type_names = torch.empty(num_lines, 0), None, list[tuple[str, str]]()
        if path := parts.get("edge_attributes"):
            attributes = torch.from_numpy(_read_matrix(path, np.float32, num_rows=num_lines))
            validate_finite(attributes, path.name)
        if path := parts.get("edge_labels"):
            types, type_names = _read_types(path, num_lines, "edge")
        width = attributes.shape[1]
        features = {
            "attributes": attributes[lines],
            "attribute_names": ["edge_attr"] if width == 1 else [f"edge_attr[{i}]" for i in range(width)],
            "types": None if types is None else types[lines],
            "type_names": type_names,
        }
        set_edge_features(raw, features)


def add_tu_annotations(
    raw: RawGraphs, name: str, parts: Mapping[str, Path], graph_ids: np.ndarray, has_labels: bool = True
) -> None:
    """Add ids, node types and classes to `raw` in place, keeping their original values as names.

    `graph_ids` are the 1-based ids of the graphs in `raw`. Any other graph has no nodes.
    """
    raw.ids = [str(graph) for graph in graph_ids]
    num_graphs = int(graph_ids[-1])
    check_limit(name, "nodes", num_graphs)
    if name.lower() in DATASETS_WITH_LEAKING_ATTRIBUTE:
        raw.attributes, raw.attribute_names = raw.attributes[:, 1:], raw.attribute_names[1:]
        raw.notes.append("the first attribute leaks the label, and is dropped")
    if "node_labels" in parts:
        raw.types, raw.type_names = _read_types(parts["node_labels"], raw.num_nodes, "node")
    if has_labels:
        if not (path := parts.get("graph_labels") or parts.get("graph_attributes")):
            raise InputError(f"{name} has no _graph_labels.txt file.")
        targets = _read_matrix(path, np.float64)
        # Extra lines label empty graphs at the end, unless there is a line per node.
        if len(targets) < num_graphs or num_graphs < len(targets) == raw.num_nodes:
            _validate_row_count(path, targets, num_graphs)
        num_graphs, targets = len(targets), targets[graph_ids - 1]
        if targets.shape[1] != 1 or (targets % 1).any():
            raise InputError(f"{path.name} has numeric targets, not one class per graph.")
        classes, labels = np.unique(targets[:, 0].astype(np.int64), return_inverse=True)
        raw.labels, raw.class_names = torch.from_numpy(labels), [str(number) for number in classes]
    if empty_ids := np.setdiff1d(np.arange(1, num_graphs + 1), graph_ids).tolist():
        raw.notes.append(
            f"graphs with no nodes, dropped: {len(empty_ids):,} "
            f"(ids {format_list(list(map(str, empty_ids)), 3)})"
        )


def _read_matrix(
    path: Path, dtype: Any, num_rows: int | None = None, num_columns: int | None = None
) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy warns of an empty file.
            matrix = np.loadtxt(path, dtype, delimiter=",", encoding="utf-8-sig", ndmin=2)
    except ValueError as error:
        raise InputError(f"{path.name}: {str(error).split(';')[0].rstrip('.')}.") from error
    if num_rows is not None:
        _validate_row_count(path, matrix, num_rows)
    if len(matrix) and num_columns not in (None, matrix.shape[1]):
        raise InputError(f"{path.name} has {matrix.shape[1]} numbers on a line, and needs {num_columns}.")
    return matrix


def _validate_row_count(path: Path, matrix: np.ndarray, num_rows: int) -> None:
    if len(matrix) != num_rows:
        is_per_edge = path.stem.lower().endswith(("_edge_labels", "_edge_attributes"))
        reference = "the edges" if is_per_edge else "the graph indicator"
        raise InputError(
            f"{path.name} has {len(matrix):,} lines, and needs {num_rows:,} to match {reference}."
        )


def _read_edges(path: Path, graph_index: np.ndarray) -> np.ndarray:
    edges = _read_matrix(path, np.int64, num_columns=2).reshape(-1, 2) - 1
    if len(invalid := np.flatnonzero(((edges < 0) | (edges >= len(graph_index))).any(1))):
        raise InputError(
            f"{path.name}, edge {invalid[0] + 1}: nodes are numbered from 1 to {len(graph_index)}."
        )
    if len(invalid := np.flatnonzero(graph_index[edges[:, 0]] != graph_index[edges[:, 1]])):
        raise InputError(f"{path.name}, edge {invalid[0] + 1}: its endpoints are in different graphs.")
    return edges.T


def _read_types(path: Path, num_rows: int, level: str) -> tuple[Tensor, list[tuple[str, str]]]:
    """One-hot encode every integer from the minimum to the maximum, as the published encoders expect."""
    columns = torch.from_numpy(_read_matrix(path, np.int64, num_rows=num_rows)).T
    value_ranges = [range(int(column.min()), int(column.max()) + 1) for column in columns]
    check_limit(path.name, "categories", max(map(len, value_ranges)))
    check_feature_limits(path.name, num_rows, sum(map(len, value_ranges)))
    one_hot = [
        column[:, None] == torch.tensor(values) for column, values in zip(columns, value_ranges, strict=True)
    ]
    names = [
        (f"{level} label {k}", str(value)) for k, values in enumerate(value_ranges, 1) for value in values
    ]
    return torch.cat(one_hot, 1), names
