"""Encoding of arrays, labels and category names, shared by the readers."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.utils.errors import InputError

_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def from_arrays(x: Any, edge_index: Any, y: Any, ptr: Any = None, **fields: Any) -> RawGraphs:
    """Build graphs from unnamed features and integer labels. Without `ptr`, they are a node task."""
    attributes = torch.as_tensor(x).float()
    labels, class_names = encode_labels(y)
    return RawGraphs(
        level="node" if ptr is None else "graph",
        attributes=attributes,
        attribute_names=[f"x{column}" for column in range(attributes.shape[1])],
        edge_index=torch.as_tensor(edge_index).long(),
        ptr=torch.tensor([0, len(attributes)]) if ptr is None else torch.as_tensor(ptr).long(),
        labels=labels,
        class_names=class_names,
        **fields,
    )


def encode_labels(y: Any, unlabeled_values: Sequence[str] | None = None) -> tuple[Tensor, list[str]]:
    """Return each item's class index, or -1 where `find_unlabeled` is true, and the class names."""
    y = torch.as_tensor(y).double()
    is_unlabeled = find_unlabeled(y, unlabeled_values)
    if (is_fractional := ~is_unlabeled & (y % 1 != 0)).any():
        raise InputError(f"The labels must be integer classes, not {float(y[is_fractional][0]):g}.")
    classes, indices = y[~is_unlabeled].long().unique(return_inverse=True)
    labels = torch.full(y.shape, -1).masked_scatter(~is_unlabeled, indices)
    return labels, [str(number) for number in classes.tolist()]


def find_unlabeled(y: Tensor, unlabeled_values: Sequence[str] | None) -> Tensor:
    """Mask NaN and `unlabeled_values`. These default to the negative values, unless y is only -1 and 1."""
    is_missing = y.isnan()
    if unlabeled_values is None:
        return is_missing if y[~is_missing].unique().tolist() == [-1, 1] else is_missing | (y < 0)
    numbers = [float(value) for value in unlabeled_values if _NUMBER.fullmatch(value)]
    return is_missing | torch.isin(y, torch.tensor(numbers, dtype=y.dtype))


def encode_candidate_sets(sets: Tensor) -> dict[str, Any]:
    """Return the `labels` and `candidates` fields for boolean `sets` of shape [num_items, num_classes].

    A singleton is an exact label. If no set is larger, `candidates` is None.
    """
    sizes = sets.sum(1)
    labels = torch.full((len(sets),), -1)
    labels[sizes == 1] = sets[sizes == 1].nonzero()[:, 1]
    return {"labels": labels, "candidates": sets if (sizes > 1).any() else None}


def sort_naturally(names: Iterable[str]) -> list[str]:
    """Sort numbers by value, followed by the other names in alphabetical order."""
    return sorted(names, key=lambda name: (float(name) if _NUMBER.fullmatch(name) else torch.inf, name))
