"""Scores a method against the true labels, which it never receives."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from weakgraph.bench.tasks.task import SampledTask
from weakgraph.bench.training import scoring
from weakgraph.bench.training.loop import Predictor
from weakgraph.methods.base.method import Method


def score_if_labeled(
    score: Callable[[Tensor, Tensor], float | None], logits: Tensor, labels: Tensor
) -> float | None:
    """Return the score, or None unless every item has a true label."""
    return score(logits, labels) if len(labels) and (labels >= 0).all() else None


def score_disambiguation(confidences: Tensor, sampled_task: SampledTask, labels: Tensor) -> float | None:
    """Return the fraction of training items whose most confident candidate is their true label."""
    among_candidates = confidences.cpu().masked_fill(~sampled_task.candidates[sampled_task.train], -torch.inf)
    return score_if_labeled(scoring.accuracy, among_candidates, labels[sampled_task.train])


def compute_final_scores(
    method: Method, test_predictor: Predictor, sampled_task: SampledTask, labels: Tensor
) -> dict[str, Any]:
    """Return the record's scores of the restored method."""
    train_candidates = sampled_task.candidates[sampled_task.train]
    scores: dict[str, Any] = {"mean_candidates": int(train_candidates.sum()) / len(train_candidates)}
    if (train_candidates.sum(1) > 1).any():
        confidences = method.confidences()
        if confidences is None:
            confidences = Predictor(method, test_predictor.graphs, sampled_task.train, use_cache=False)()
        scores["disambiguation"] = score_disambiguation(confidences, sampled_task, labels)
    if len(sampled_task.test):
        logits, candidates = test_predictor(), sampled_task.candidates[sampled_task.test]
        constant_logits = train_candidates.sum(0).expand_as(logits)
        scores["covering_rate"] = scoring.covering_rate(logits, candidates)
        scores["commonest_candidate"] = scoring.covering_rate(constant_logits, candidates)
        scores["constant_accuracy"] = score_if_labeled(
            scoring.accuracy, constant_logits, labels[sampled_task.test]
        )
        scores["constant_macro_f1"] = score_if_labeled(
            scoring.macro_f1, constant_logits, labels[sampled_task.test]
        )
        for score in (scoring.accuracy, scoring.macro_f1, scoring.auroc):
            scores[score.__name__] = score_if_labeled(score, logits, labels[sampled_task.test])
    return scores
