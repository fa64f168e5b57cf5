"""Ties a cached value to the weights that it was computed from.

Weights are compared by value. Version counters miss updates through `.data` and by fused optimizers.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import has_torch_function

from weakgraph.methods.ops.lazy_features import Rows

_MIN_MEMCMP_ELEMENTS = 4096
"""From this size on, comparing bytes is faster than `torch.equal` on a CPU."""

_trusted_snapshots: ContextVar[set[WeightSnapshot] | None]
_trusted_snapshots = ContextVar("trusted_snapshots", default=None)


@contextmanager
def assume_weights_unchanged() -> Iterator[None]:
    """Within this context, trust each snapshot after its first successful validation.

    That saves a comparison at every step, and on a GPU a synchronization. The caller guarantees that no
    weight in a snapshot is modified, moved or unfrozen meanwhile, so only built-in code may run inside.
    """
    token = _trusted_snapshots.set(set())
    try:
        yield
    finally:
        _trusted_snapshots.reset(token)


def list_weights(modules: Iterable[nn.Module]) -> list[Tensor]:
    """Return the parameters and buffers that `modules` own directly."""
    # Several times faster than `parameters()` and `buffers()`, and this runs at every step.
    return [
        tensor
        for module in modules
        for tensors in (module._parameters, module._buffers)
        for tensor in tensors.values()
        if tensor is not None
    ]


class _TensorCopy:
    """A tensor's values at one time."""

    def __init__(self, tensor: Tensor) -> None:
        self.metadata = (tensor.dtype, tensor.device, tensor.shape)
        self.values: Tensor | bytearray = tensor.detach().clone()
        self.is_column_major = tensor.dim() == 2 and not tensor.is_contiguous()
        if tensor.numel() >= _MIN_MEMCMP_ELEMENTS and tensor.is_cpu and tensor.dtype == torch.float32:
            self.values = bytearray(self._view_bytes(tensor.detach()))

    def _view_bytes(self, tensor: Tensor) -> memoryview:
        array = tensor.numpy()
        return np.ascontiguousarray(array.T if self.is_column_major else array).data

    def matches(self, tensor: Tensor) -> bool:
        if tensor.requires_grad or (tensor.dtype, tensor.device, tensor.shape) != self.metadata:
            return False
        if isinstance(self.values, bytearray):
            return self.values == self._view_bytes(tensor)
        return torch.equal(tensor, self.values)


class WeightSnapshot:
    """A private copy of some weights, which identifies the values that were computed from them."""

    def __init__(self, weights: Iterable[Tensor]) -> None:
        self._copies = list(map(_TensorCopy, weights))

    @property
    def is_trusted(self) -> bool:
        """Whether the snapshot has been validated within the current `assume_weights_unchanged`."""
        return self in (_trusted_snapshots.get() or ())

    def validate(self, weights: Sequence[Tensor]) -> WeightSnapshot | None:
        """Return the snapshot if `weights` equal it and none requires a gradient, and otherwise None."""
        if self.is_trusted:
            return self
        if len(weights) != len(self._copies):
            return None
        if not all(map(_TensorCopy.matches, self._copies, weights, strict=True)):
            return None
        if (trusted := _trusted_snapshots.get()) is not None:
            trusted.add(self)
        return self


class _CacheEntry(NamedTuple):
    snapshot: WeightSnapshot
    is_full_precision: bool
    value: Any


def _is_full_precision(tensor: Tensor) -> bool:
    """Return False under autocast, or under a torch function mode such as `BFloat16Products`."""
    return not (has_torch_function((tensor,)) or torch.is_autocast_enabled(tensor.device.type))


def compute_cached[T](
    rows: Rows, key: Hashable, snapshot: WeightSnapshot | None, compute: Callable[[], T]
) -> T:
    """Return `compute()`, cached on `rows` for as long as the same `snapshot` is passed.

    Args:
        rows: The input of `compute`. Nothing is cached unless they are a batch's input features.
        key: Identifies the computation.
        snapshot: The validated snapshot of all weights that `compute` reads. None disables the cache.
        compute: A deterministic function. Its result in reduced precision is never reused in full precision.
    """
    if snapshot is None or rows.memo is None:
        return compute()
    is_full_precision = _is_full_precision(
        rows.values if isinstance(rows.values, Tensor) else rows.values.ptr
    )
    entry = rows.memo.get(key)
    if entry is None or entry.snapshot is not snapshot or (is_full_precision and not entry.is_full_precision):
        entry = rows.memo[key] = _CacheEntry(snapshot, is_full_precision, compute())
    return entry.value
