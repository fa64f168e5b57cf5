"""Metrics of logits of shape [num_items, num_classes], as fractions. Their names are record fields."""

import torch
from torch import Tensor


def accuracy(logits: Tensor, labels: Tensor) -> float:
    return int((logits.argmax(1) == labels).sum()) / len(labels)


def covering_rate(logits: Tensor, candidates: Tensor) -> float:
    """Return the fraction of predictions that are candidates. With exact labels it equals the accuracy."""
    return int(candidates.gather(1, logits.argmax(1, keepdim=True)).sum()) / len(candidates)


def approximated_accuracy(logits: Tensor, candidates: Tensor) -> float:
    """Return the covering rate, with each prediction weighted by its probability among the candidates."""
    probabilities = logits.double().masked_fill(~candidates, -torch.inf).softmax(1)
    return float(probabilities.gather(1, logits.argmax(1, keepdim=True)).mean())


def macro_f1(logits: Tensor, labels: Tensor) -> float:
    """Return the mean F1 score over the classes that occur or are predicted."""
    num_classes, predicted = logits.shape[1], logits.argmax(1)
    true_positives = labels[predicted == labels].bincount(minlength=num_classes).double()
    true_and_predicted = labels.bincount(minlength=num_classes) + predicted.bincount(minlength=num_classes)
    return float((2 * true_positives / true_and_predicted)[true_and_predicted > 0].mean())


def auroc(logits: Tensor, labels: Tensor) -> float | None:
    """Return the mean one-versus-rest AUROC over the classes that occur, or None if only one does."""
    areas = []
    for label, scores in enumerate(logits.double().softmax(1).T):
        positives, negatives = scores[labels == label], scores[labels != label].sort().values
        if len(positives) and len(negatives):
            twice_rank = torch.searchsorted(negatives, positives) + torch.searchsorted(
                negatives, positives, right=True
            )
            areas.append(int(twice_rank.sum()) / (2 * len(positives) * len(negatives)))
    return sum(areas) / len(areas) if areas else None
