"""The reader of node tasks in .npz files, and the layout of gnn-benchmark (Shchur et al. 2018)."""

from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from scipy.sparse import csr_array

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.edge_data import defer_edge_errors, set_edge_weights
from weakgraph.bench.data.readers.encoding import encode_labels, from_arrays
from weakgraph.bench.data.readers.heterophilous import read_heterophilous_arrays
from weakgraph.bench.data.validation.limits import check_feature_limits, check_limit
from weakgraph.bench.utils.errors import InputError

KNOWN_ARRAYS = {
    *(f"{matrix}_{part}" for matrix in ("adj", "attr") for part in ("data", "indices", "indptr", "shape")),
    *("attr_matrix", "labels", "node_names", "class_names"),
}


def read_npz(path: Path, has_labels: bool = True, options: DatasetOptions | None = None) -> RawGraphs:
    with ZipFile(path) as archive:
        check_limit(
            f"The uncompressed {path.name}", "bytes", sum(member.file_size for member in archive.infolist())
        )
    with np.load(path, allow_pickle=False) as arrays:
        if "adj_data" not in arrays and ("edges" in arrays or "node_features" in arrays):
            return read_heterophilous_arrays(arrays, path.name, has_labels, options)
        for name in ("adj_data", "adj_indices", "adj_indptr", "adj_shape", *["labels"] * has_labels):
            if name not in arrays:
                raise InputError(f"{path.name} has no array {name!r}. It has: {', '.join(arrays)}.")
        num_nodes = int(arrays["adj_shape"][0])
        check_feature_limits(path.name, num_nodes, int(arrays.get("attr_shape", (0, 0))[1]))
        adjacency = _read_csr_matrix(arrays, "adj")
        x = arrays.get("attr_matrix", np.empty((num_nodes, 0)))
        if "attr_data" in arrays:
            x = _read_csr_matrix(arrays, "attr").astype(np.float32).toarray()
        y = arrays["labels"] if has_labels else np.full(num_nodes, -1)
        if (
            adjacency.shape != (num_nodes, num_nodes)
            or x.ndim != 2
            or len(x) != num_nodes
            or y.shape != (num_nodes,)
        ):
            raise InputError(
                f"{path.name}: the shapes of the adjacency {adjacency.shape}, the attributes {x.shape} "
                f"and the labels {y.shape} do not agree."
            )
        raw = from_arrays(x, np.stack(adjacency.nonzero()), np.full(num_nodes, -1))
        if has_labels:
            raw.labels, raw.class_names = encode_labels(y, options.unlabeled_values if options else None)
        if unused := [name for name in arrays if name not in KNOWN_ARRAYS]:
            raw.notes.append(f"arrays not used: {', '.join(unused)}")
        if ((weights := adjacency.data[adjacency.data != 0]) != 1).any():
            with defer_edge_errors(raw.edge_errors, "edge_weight"):
                set_edge_weights(raw, weights.astype(np.float32), f"{path.name}: adj_data")
        raw.ids = _read_names(arrays, "node_names", np.arange(num_nodes), raw)
        classes = np.array(raw.class_names, dtype=int)
        if (classes >= 0).all():
            raw.class_names = _read_names(arrays, "class_names", classes, raw)
        elif "class_names" in arrays:
            raw.notes.append("class_names is not used, since a class number is negative")
    return raw


def _read_csr_matrix(arrays: Any, prefix: str) -> csr_array:
    parts = tuple(arrays[f"{prefix}_{part}"] for part in ("data", "indices", "indptr"))
    matrix = csr_array(parts, shape=tuple(arrays[f"{prefix}_shape"]))
    matrix.check_format()
    return matrix


def _read_names(arrays: Any, name: str, indices: np.ndarray, raw: RawGraphs) -> list[str]:
    """Return the names at `indices`, or the indices as strings if the array is absent or pickled."""
    try:
        return (arrays[name][indices] if name in arrays else indices).astype(str).tolist()
    except ValueError:
        raw.notes.append(f"{name} is pickled and is not loaded; indices are used as names")
        return indices.astype(str).tolist()
