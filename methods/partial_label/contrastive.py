"""Parameters, augmentations and losses shared by DEER, PiCO and GraphACL."""

import torch
from pydantic import Field
from torch import Tensor

from weakgraph.methods.base.network import NetworkParams
from weakgraph.methods.graph.augmentations import Augmentation

AUGMENTATIONS: list[Augmentation] = ["drop-nodes", "drop-edges", "mask-features", "subgraph"]


class ContrastiveParams(NetworkParams):
    augmentation: float = Field(
        0.1, ge=0, lt=1, description="Fraction of a graph's nodes or edges that an augmented view changes."
    )


def supervised_contrastive_loss(
    anchors: Tensor, pool: Tensor, positive_mask: Tensor, temperature: float
) -> Tensor:
    """Return −log softmax(anchor · pool / τ), averaged over each anchor's positives, then over the anchors.

    Args:
        anchors: Shape `[num_anchors, width]`.
        pool: Shape `[pool_size, width]`. Its first rows are the anchors; each anchor is excluded from its
            own positives and denominator.
        positive_mask: Boolean, shape `[num_anchors, pool_size]`.
        temperature: τ.
    """
    similarity = anchors / temperature @ pool.T
    weights = positive_mask.to(similarity.dtype).fill_diagonal_(0)
    positive_similarity = (similarity * weights).sum(1) / weights.sum(1)
    return (similarity.clone().fill_diagonal_(-torch.inf).logsumexp(1) - positive_similarity).mean()


def info_nce_loss(anchors: Tensor, positives: Tensor, negatives: Tensor, temperature: float) -> Tensor:
    """Return the InfoNCE loss. `positives` has a row per anchor, and `negatives` a column per negative."""
    similarity = torch.cat([(anchors * positives).sum(1, keepdim=True), anchors @ negatives], 1)
    return -(similarity / temperature).log_softmax(1)[:, 0].mean()
