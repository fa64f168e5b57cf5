"""Conventions that make a matrix decomposition independent of the LAPACK build that computed it."""

import torch
from torch import Tensor


def _get_tolerance(tensor: Tensor) -> float:
    """Return the relative difference below which two computed values count as equal."""
    return torch.finfo(tensor.dtype).eps ** 0.5


def canonicalize_signs(basis: Tensor) -> Tensor:
    """Return `basis` with each column's largest entry positive. Of tied entries, the first decides."""
    magnitudes = basis.abs()
    is_largest = magnitudes >= (1 - _get_tolerance(basis)) * magnitudes.amax(0, keepdim=True)
    return basis * basis.gather(0, is_largest.byte().argmax(0, keepdim=True)).sign()


def canonicalize_basis(basis: Tensor, singular_values: Tensor) -> Tensor:
    """Return the same singular vectors for every valid SVD of one matrix.

    An SVD determines only the subspace of a repeated singular value, and each vector only up to sign.
    Columns whose singular value is zero are arbitrary, and become zero.

    Args:
        basis: Orthonormal singular vectors, of shape [num_features, num_components].
        singular_values: In descending order, of shape [num_components].
    """
    tolerance = _get_tolerance(basis) * singular_values[0]
    group_starts = (-singular_values.diff() > tolerance).nonzero()[:, 0] + 1
    generator = torch.Generator().manual_seed(0)
    probes = torch.randn(basis.shape, generator=generator, dtype=basis.dtype).to(basis.device)
    # Gram-Schmidt on the projections of fixed vectors depends on the subspace alone.
    groups = [
        group @ torch.linalg.qr(group.T @ probes[:, : group.shape[1]]).Q
        for group in basis.tensor_split(group_starts.tolist(), 1)
    ]
    return canonicalize_signs(torch.cat(groups, 1)) * (singular_values > tolerance)
