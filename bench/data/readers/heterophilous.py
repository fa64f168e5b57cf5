"""The reader of node tasks in the .npz layout of heterophilous-graphs (Platonov et al. 2023)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.utils import to_undirected

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.encoding import encode_labels, from_arrays
from weakgraph.bench.data.readers.masks import MASK_NAMES, build_split
from weakgraph.bench.data.validation.limits import check_feature_limits
from weakgraph.bench.utils.errors import InputError

MASK_ARRAYS = {f"{name}s": name for name in MASK_NAMES.values()}
KNOWN_ARRAYS = {"node_features", "node_labels", "edges", *MASK_ARRAYS}


def read_heterophilous_arrays(
    arrays: Any, file_name: str, has_labels: bool, options: DatasetOptions | None
) -> RawGraphs:
    """Read the `arrays` of an open .npz file. Unless `has_labels`, its labels and masks are not read."""
    for name in ("node_features", "edges", *["node_labels"] * has_labels):
        if name not in arrays:
            raise InputError(f"{file_name} has no array {name!r}. It has: {', '.join(arrays)}.")
    x = arrays["node_features"]
    if x.ndim != 2:
        raise InputError(f"{file_name}: node_features has shape {x.shape}, not (num_nodes, num_features).")
    num_nodes = len(x)
    check_feature_limits(file_name, *x.shape)
    raw = from_arrays(x, _read_edges(arrays["edges"], num_nodes, file_name), np.full(num_nodes, -1))
    if has_labels:
        y = arrays["node_labels"]
        if y.shape != (num_nodes,):
            raise InputError(f"{file_name}: node_labels has shape {y.shape}, not ({num_nodes},).")
        raw.labels, raw.class_names = encode_labels(y, options.unlabeled_values if options else None)
        masks = {
            mask_name: _read_masks(arrays[name], num_nodes, f"{file_name}: {name}")
            for name, mask_name in MASK_ARRAYS.items()
            if name in arrays
        }
        raw.split = build_split(masks, raw.split_notes) if masks else None
    if unused := [name for name in arrays if name not in KNOWN_ARRAYS]:
        raw.notes.append(f"arrays not used: {', '.join(unused)}")
    return raw


def _read_edges(edges: np.ndarray, num_nodes: int, file_name: str) -> Tensor:
    if edges.ndim != 2 or edges.shape[1] != 2:
        raise InputError(f"{file_name}: edges has shape {edges.shape}, not (num_edges, 2).")
    if (is_invalid := (edges < 0) | (edges >= num_nodes) | (edges % 1 != 0)).any():
        raise InputError(
            f"{file_name}: edges has {edges[is_invalid][0]}, which is not a node index from 0 to "
            f"{num_nodes - 1}."
        )
    # The layout lists each edge in one direction.
    return to_undirected(torch.from_numpy(edges.astype(np.int64)).T, num_nodes=num_nodes)


def _read_masks(masks: np.ndarray, num_nodes: int, subject: str) -> Tensor:
    """Return boolean masks of shape [num_nodes, num_splits]."""
    masks = np.atleast_2d(masks)
    if masks.shape[1:] != (num_nodes,) or not len(masks):
        raise InputError(f"{subject} has shape {masks.shape}, not (num_splits, {num_nodes}).")
    if not np.isin(masks, (0, 1)).all():
        raise InputError(f"{subject} must hold only booleans, or 0 and 1.")
    return torch.from_numpy(masks.astype(bool)).T
