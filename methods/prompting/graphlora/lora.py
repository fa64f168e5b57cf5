"""The low-rank factors and pairwise losses shared by both GraphLoRA methods."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.ops.csr import CSRMatrix

TEMPERATURE = 0.5
SAME_CLASS_WEIGHT = 0.2


class LowRankFactors(nn.Module):
    """The low-rank product A B, initialized to zero."""

    def __init__(self, in_channels: int, rank: int, out_channels: int) -> None:
        super().__init__()
        self.a = nn.Parameter(nn.init.kaiming_normal_(torch.empty(in_channels, rank), mode="fan_out"))
        self.b = nn.Parameter(torch.zeros(rank, out_channels))


def _normalize_rows(vectors: Tensor) -> Tensor:
    """Normalize rows. A zero row gets no gradient; F.normalize's 10¹² would corrupt Adam's moments."""
    norms = vectors.norm(dim=1, keepdim=True)
    return vectors / norms.where(norms > 0, torch.inf)


def branch_contrastive_loss(frozen: Tensor, low_rank: Tensor, label_confidence: Tensor) -> Tensor:
    """L_cl: attract each row of one branch to the other branch's same row and rows of its class.

    Args:
        frozen: The frozen layer's output, `[num_items, width]`.
        low_rank: The low-rank branch's output, `[num_items, width]`.
        label_confidence: U, `[num_items, num_classes]`, with zero rows for unlabeled items.
    """
    u, v = (_normalize_rows(vectors) / TEMPERATURE**0.5 for vectors in (frozen, low_rank))
    between, diagonal = (u @ v.T).exp_(), torch.linalg.vecdot(u, v).exp()
    sum_weights = F.pad(label_confidence, (0, 1), value=1.0)
    loss = diagonal.new_zeros(())
    for anchors, sums in ((u, between @ sum_weights), (v, (sum_weights.T @ between).T)):
        same_class = (
            torch.linalg.vecdot(sums[:, :-1], label_confidence) - label_confidence.square().sum(1) * diagonal
        )
        within = (anchors @ anchors.T).exp_().sum(1) - anchors.square().sum(1).exp()
        loss = loss - ((diagonal + SAME_CLASS_WEIGHT * same_class) / (within + sums[:, -1])).log().mean()
    return loss / 2


def get_unique_edges(adjacency: CSRMatrix) -> tuple[Tensor, Tensor]:
    keys = (adjacency.row * adjacency.shape[1] + adjacency.col).unique()
    return keys // adjacency.shape[1], keys % adjacency.shape[1]


def compute_edge_logits(p: Tensor, edges: tuple[Tensor, Tensor]) -> Tensor:
    return torch.linalg.vecdot(*(p.index_select(0, endpoint) for endpoint in edges))


def balanced_structure_loss(p: Tensor, adjacency: CSRMatrix, edge_weight_ratio: float = 1.0) -> Tensor:
    """L_str: the mean of BCE(σ(P_i · P_j), A_ij), where A includes self-loops.

    The total weight of the edges is `edge_weight_ratio` times that of the non-edges.
    """
    num_pairs, edge_logits = len(p) ** 2, compute_edge_logits(p, get_unique_edges(adjacency))
    weight = edge_weight_ratio * (num_pairs - len(edge_logits)) / len(edge_logits)
    # Every pair is first scored as a non-edge, so that no dense A is built.
    return (
        F.softplus(p @ p.T).sum() + (weight * F.softplus(-edge_logits) - F.softplus(edge_logits)).sum()
    ) / num_pairs
