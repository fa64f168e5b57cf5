"""Losses that methods share. Each is a mean over the batch."""

import torch
from torch import Tensor
from torch.nn import functional as F


def normalise(weights: Tensor) -> Tensor:
    """Scale each row to sum to one. A row of zeros stays zero.

    Args:
        weights: Nonnegative, of shape [num_items, num_classes].

    Returns:
        A tensor of the same shape. For a candidate matrix, the uniform label confidence U.
    """
    return weights / weights.sum(1, keepdim=True).clamp(min=torch.finfo(weights.dtype).tiny)


def among_candidates(logits: Tensor, candidates: Tensor) -> Tensor:
    """Return the predicted probabilities, restricted to the candidates and renormalized.

    Args:
        logits: Shape [num_items, num_classes], as is the result.
        candidates: 1 for a candidate class and otherwise 0, of the same shape.
    """
    return (logits + candidates.log()).softmax(1)


def candidate_loss(logits: Tensor, weights: Tensor) -> Tensor:
    """Return the mean of −log Σ_c weights_c · P_c, which is the cross-entropy for one-hot weights.

    Args:
        logits: Shape [num_items, num_classes]. P is their softmax.
        weights: A candidate matrix or label confidences, of the same shape.
    """
    return -(logits.log_softmax(1) + weights.log()).logsumexp(1).mean()


def contrastive_loss(anchors: Tensor, views: Tensor, temperature: float) -> Tensor:
    """Return GraphCL's loss, which excludes each anchor's positive view from the denominator.

    Args:
        anchors: Embeddings, of shape [num_items, width].
        views: Embeddings of the same shape. Row i is the positive of anchor i, and a negative of the others.
        temperature: Divides the cosine similarities.

    Returns:
        The mean over the anchors, or zero if there is only one.
    """
    similarity = F.normalize(anchors) @ F.normalize(views).T / temperature
    if len(anchors) == 1:
        return similarity.sum() * 0
    is_positive = torch.eye(len(anchors), dtype=torch.bool, device=anchors.device)
    return (similarity.masked_fill(is_positive, -torch.inf).logsumexp(1) - similarity.diagonal()).mean()
