"""The reader of MATLAB files in the layout of the public partial-label sets, such as Lost and MSRCv2."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError
from scipy.sparse import issparse
from torch import Tensor

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.encoding import encode_candidate_sets, from_arrays
from weakgraph.bench.data.validation.limits import check_feature_limits, check_label_limits
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list

LABEL_VARIABLES = ("partial_target", "target")
NUMERIC_CLASSES = {"double", "single", "logical", "sparse"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def read_mat(path: Path, has_labels: bool, options: DatasetOptions) -> RawGraphs:
    """Read `data` as a node task without edges, `partial_target` as candidates and `target` as truth."""
    shapes = _read_shapes(path, ("data", *LABEL_VARIABLES) if has_labels else ("data",))
    for name in ("data", "partial_target") if has_labels else ("data",):
        if name not in shapes:
            variables = format_list(list(shapes), 20) or "none"
            raise InputError(f"{path.name} has no variable {name!r}. It has: {variables}.")
    num_items, num_features = shapes["data"]
    check_feature_limits(path.name, num_items, num_features)
    label_names = [name for name in LABEL_VARIABLES if has_labels and name in shapes]
    for name in label_names:
        if num_items not in shapes[name]:
            raise InputError(
                f"{path.name}: {name} has shape {shapes[name]}, but data has {num_items:,} rows."
            )
        check_label_limits(f"{path.name}: {name}", num_items, math.prod(shapes[name]) // max(num_items, 1))
    variables = loadmat(path, variable_names=["data", *label_names], spmatrix=False)
    x = _to_dense(variables["data"], f"{path.name}: data")
    raw = from_arrays(x, np.empty((2, 0)), np.full(num_items, -1))
    if has_labels:
        options.validate_keys(set(DatasetOptions.model_fields) - {"unlabeled_values"}, "a .mat file")
        masks = [_to_class_mask(variables[name], num_items, f"{path.name}: {name}") for name in label_names]
        _set_labels(raw, path.name, *masks)
    if unused := [name for name in shapes if name not in ("data", *LABEL_VARIABLES)]:
        raw.notes.append(f"variables not used: {format_list(unused)}")
    return raw


def _read_shapes(path: Path, matrix_names: tuple[str, ...]) -> dict[str, tuple[int, ...]]:
    """Return every variable's shape, without loading its values. `matrix_names` must be numeric matrices."""
    try:
        headers = whosmat(path)
    except NotImplementedError as error:
        raise InputError(f"{path.name} is a MATLAB 7.3 file. Save it with `save -v7`.") from error
    except MatReadError as error:
        raise InputError(f"Could not read {path.name}: {error}.") from error
    for name, shape, matlab_class in headers:
        if name in matrix_names and (matlab_class not in NUMERIC_CLASSES or len(shape) != 2):
            raise InputError(
                f"{path.name}: {name} must be a numeric matrix, not a {matlab_class} array of shape {shape}."
            )
    return {name: shape for name, shape, _ in headers}


def _to_dense(matrix: Any, subject: str) -> np.ndarray:
    if np.iscomplexobj(matrix):
        raise InputError(f"{subject} has complex values.")
    if issparse(matrix):
        # SciPy's conversions do not check the indices.
        matrix.check_format()
        matrix = matrix.astype(np.float32).toarray()
    return np.ascontiguousarray(matrix, np.float32)


def _to_class_mask(matrix: Any, num_items: int, subject: str) -> Tensor:
    """Return a mask [num_items, num_classes]. A square `matrix` has a row per class, as the layout does."""
    values = _to_dense(matrix, subject)
    values = values.T if values.shape[1] == num_items else values
    is_member = values == 1
    if not (is_member | (values == 0)).all() and not (is_member | (values == -1)).all():
        distinct = format_list([f"{value:g}" for value in np.unique(values)[:20]])
        raise InputError(f"{subject} must hold only 0 and 1, or only -1 and 1. It has {distinct}.")
    return torch.from_numpy(is_member).contiguous()


def _set_labels(raw: RawGraphs, file_name: str, candidates: Tensor, truth: Tensor | None = None) -> None:
    raw.class_names = [str(index) for index in range(candidates.shape[1])]
    if truth is None or torch.equal(truth, candidates):
        vars(raw).update(encode_candidate_sets(candidates))
    if truth is None:
        return
    if truth.shape != candidates.shape:
        raise InputError(
            f"{file_name}: target has {truth.shape[1]:,} classes, and partial_target {candidates.shape[1]:,}."
        )
    if len(items := (truth.sum(1) > 1).nonzero()):
        raise InputError(f"{file_name}: target has several classes for item {int(items[0])}, counted from 0.")
    if not torch.equal(truth, candidates):
        raw.labels, raw.candidates = encode_candidate_sets(truth)["labels"], candidates
    if unlabeled_count := int((truth.any(1) & ~candidates.any(1)).sum()):
        raw.notes.append(
            f"items with a true class and no candidate, which are unlabeled: {unlabeled_count:,}"
        )
