"""Storage of a reader's edge features and weights, shared by the readers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.utils.errors import InputError


@contextmanager
def defer_edge_errors(errors: dict[str, str], edge_input: str) -> Iterator[None]:
    """Store an InputError as `errors[edge_input]`, to raise only for a method that uses that input."""
    try:
        yield
    except InputError as error:
        errors[edge_input] = str(error)


def set_edge_features(raw: RawGraphs, features: dict[str, Any]) -> None:
    """Store `features`, which has the feature fields of `RawGraphs` with a row per edge, unless empty."""
    if features["attribute_names"] or features["type_names"]:
        vars(raw).update({f"edge_{name}": value for name, value in features.items()})


def set_edge_weights(raw: RawGraphs, values: Any, subject: str) -> None:
    """Store `values`, a number per edge. Errors name `subject`."""
    weights = torch.as_tensor(values).float()
    validate_finite(weights[:, None], subject)
    if len(negative := (weights < 0).nonzero()):
        raise InputError(
            f"{subject} has a negative value: {float(weights[negative[0]]):g} at edge {int(negative[0])}, "
            "counted from 0."
        )
    raw.edge_weight = weights


def validate_finite(matrix: Tensor, subject: str) -> None:
    """Raise InputError if `matrix`, which has a row per edge, has a NaN or an infinite value."""
    if len(invalid := (~matrix.isfinite()).any(1).nonzero()):
        raise InputError(f"{subject} has a NaN or infinite value at edge {int(invalid[0])}, counted from 0.")
