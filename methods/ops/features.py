"""Operations on a node feature matrix, which is a dense tensor or, if wide and sparse, a `CSRMatrix`."""

import torch
from torch import Tensor

from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.layers import dropout

type Features = Tensor | CSRMatrix


def _get_values(x: CSRMatrix) -> Tensor:
    return torch.ones_like(x.col, dtype=torch.get_default_dtype()) if x.weight is None else x.weight


def dropout_features(x: Features, rate: float, training: bool) -> Features:
    """Apply dropout to `x`. A `CSRMatrix` stays sparse, and only its stored entries are sampled."""
    if isinstance(x, Tensor):
        return dropout(x, rate, training)
    return x.replace_weights(dropout(_get_values(x), rate, training)) if training and rate else x


def normalize_rows(x: Features) -> Features:
    """Scale each row of `x` to unit L1 norm. A row of zeros stays zero."""
    if isinstance(x, Tensor):
        norms = x.abs().sum(1, keepdim=True)
        return x / norms.masked_fill(norms == 0, 1)
    values = _get_values(x)
    norms = (x.replace_weights(values.abs()) @ values.new_ones(x.shape[1], 1))[:, 0]
    return x.replace_weights(values / norms.masked_fill(norms == 0, 1)[x.row])


def is_bag_of_words(x: Features) -> bool:
    """Return whether `x` is sparse and nonnegative, so that `normalize_rows` yields term frequencies."""
    return isinstance(x, CSRMatrix) and bool((_get_values(x) >= 0).all())


def should_normalize_rows(x: Features, feature_norm: str) -> bool:
    """Resolve a method's `feature_norm`: "l1", "none", or "auto", which normalizes word counts."""
    return feature_norm == "l1" or (feature_norm == "auto" and is_bag_of_words(x))
