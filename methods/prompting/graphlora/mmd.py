"""GraphLoRA's structure-aware maximum mean discrepancy (MMD) and its PageRank weights."""

import torch
from torch import Tensor
from torch.nn import functional as F

from weakgraph.methods.ops.csr import CSRMatrix

BLOCK_SIZE = 128
TELEPORT = 0.05
PAGERANK_STEPS = 200
"""The truncated tail of the series has mass 0.95²⁰⁰, about 0.004%."""


def compute_pair_weights(adjacency: CSRMatrix, num_nodes: int) -> Tensor:
    """Return γ between each of the first `num_nodes` nodes and its block, `[num_nodes, BLOCK_SIZE]`.

    γ_ij ∝ log(1 + 1 / Π_ij), where Π is personalized PageRank. Each full row of γ has mean 1.
    """
    adjacency = adjacency.add_self_loops()
    scale = adjacency.counts.double().rsqrt()
    transition = adjacency.scale(scale, scale).T
    block_ranks, totals, unreachable_counts, minima = [], [], [], []
    for block in torch.arange(num_nodes, device=scale.device).split(BLOCK_SIZE):
        rank = restart = TELEPORT * (torch.arange(len(scale), device=scale.device)[:, None] == block).double()
        for _ in range(PAGERANK_STEPS):
            rank = (transition @ rank).mul_(1 - TELEPORT).add_(restart)
        block_ranks.append(F.pad(rank[block].T, (0, BLOCK_SIZE - len(block))))
        totals.append(rank.reciprocal().log1p_().masked_fill_(rank == 0, 0).sum(0))
        unreachable_counts.append((rank == 0).sum(0))
        minima.append(rank[rank > 0].min())
    # Disconnected pairs get the smallest PageRank of any connected pair.
    min_rank = torch.stack(minima).min()
    means = (torch.cat(totals) + torch.cat(unreachable_counts) * min_rank.reciprocal().log1p()) / len(scale)
    gamma = torch.cat(block_ranks).clamp(min=min_rank).reciprocal().log1p() / means[:, None]
    return gamma.to(torch.get_default_dtype())


def _compute_kernel(points: Tensor) -> Tensor:
    """Sum five Gaussian kernels, with bandwidths from 1/4 to 4 times the mean squared distance."""
    squared_norms = points.square().sum(1)
    squared = torch.addmm(squared_norms + squared_norms[:, None], points, points.T, alpha=-2)
    bandwidth = (squared.detach().sum() / (len(points) ** 2 - len(points))).clamp(min=1e-12)
    total = gaussian = (squared / (-4 * bandwidth)).exp_()
    for _ in range(4):
        gaussian = gaussian * gaussian
        total = total + gaussian
    return total


def structure_aware_mmd_loss(target: Tensor, source: Tensor, gamma: Tensor) -> Tensor:
    """L_smmd: the mean MMD between each block of `target` and up to `BLOCK_SIZE` random `source` rows."""
    discrepancies = []
    for block, weights in zip(target.split(BLOCK_SIZE), gamma.split(BLOCK_SIZE), strict=True):
        size, sampled = len(block), source[torch.randperm(len(source))[:BLOCK_SIZE]]
        signs = torch.cat(
            [block.new_full((size,), 1 / size), block.new_full((len(sampled),), -1 / len(sampled))]
        )
        coefficients = signs.outer(signs)
        coefficients[:size, :size] *= weights[:, :size]
        discrepancies.append((_compute_kernel(torch.cat([block, sampled])) * coefficients).sum())
    return torch.stack(discrepancies).mean()
