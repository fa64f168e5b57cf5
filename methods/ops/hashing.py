"""Hashing and grouping of integer keys."""

import torch
from torch import Tensor


def hash_int64(keys: Tensor) -> Tensor:
    """Return a 64-bit hash of each element of the int64 tensor `keys`."""
    keys = keys + 0x1E3779B97F4A7C15
    for multiplier in (0x2545F4914F6CDD1D, 0x5851F42D4C957F2D):
        keys = (keys ^ (keys >> 29 & 2**35 - 1)) * multiplier
    return keys ^ (keys >> 32 & 2**32 - 1)


def group_by_key(keys: Tensor) -> tuple[Tensor, Tensor]:
    """Group equal elements of `keys`, of shape [num_keys].

    Returns:
        Each key's group index, [num_keys], and the index of each group's last key, [num_groups].
    """
    unique_keys, group_index = keys.unique(return_inverse=True)
    positions = torch.arange(len(keys), device=keys.device)
    return group_index, torch.zeros_like(unique_keys).scatter_reduce_(0, group_index, positions, "amax")
