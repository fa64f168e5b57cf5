"""Validates during training, and restores the best epoch."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from torch import Tensor

from weakgraph.bench.schemas.protocols import PROTOCOLS
from weakgraph.bench.schemas.records import TrialSpec
from weakgraph.bench.tasks.task import SampledTask
from weakgraph.bench.training import scoring
from weakgraph.bench.training.checkpoint import Checkpointer, State, check_restored_logits
from weakgraph.bench.training.evaluation import score_disambiguation, score_if_labeled
from weakgraph.bench.training.loop import Predictor, train_epochs
from weakgraph.methods.base.method import Method, Task

_SELECTION_METRICS = {
    "covering-rate": scoring.covering_rate,
    "approximated-accuracy": scoring.approximated_accuracy,
    # Scored on single-class candidate sets: the true labels are hidden under label noise.
    "accuracy": scoring.covering_rate,
}


def scores_test_every_epoch(spec: TrialSpec) -> bool:
    """Return whether the trial is an audit, or selects its epoch on the test set."""
    return spec.audit or not PROTOCOLS[spec.task.protocol].has_validation_set


def _filter_evaluation_epochs(
    epochs: Iterator[tuple[int, float | None]], interval: int
) -> Iterator[tuple[int, float | None]]:
    """Yield the epochs to evaluate: every multiple of `interval`, and the last."""
    epoch, loss = 0, None
    for epoch, loss in epochs:
        if epoch % interval == 0:
            yield epoch, loss
    if epoch % interval:
        yield epoch, loss


def train_and_restore_best_epoch(
    spec: TrialSpec,
    method: Method,
    task: Task,
    test_predictor: Predictor,
    sampled_task: SampledTask,
    labels: Tensor,
) -> tuple[dict[str, Any], State]:
    """Train, and restore the best epoch. `labels` affect the selection only without a validation set.

    Returns:
        The record's fields that describe the selection, and the selected state.
    """
    protocol = PROTOCOLS[spec.task.protocol]
    selects_on_test = not protocol.has_validation_set
    selection_metric = (
        _SELECTION_METRICS[spec.selection]
        if protocol.validation_labels == "candidates"
        else scoring.covering_rate
    )
    validation_predictor = Predictor(
        method, test_predictor.graphs, sampled_task.validation, num_classes=task.classes
    )
    is_ambiguous = bool((task.candidates.sum(1) > 1).any())
    curves: dict[str, list[float]] = defaultdict(list)
    checkpointer = Checkpointer(method)
    best_score, best_epoch, best_state = -1.0, 0, {}
    logits = best_logits = None
    for epoch, loss in _filter_evaluation_epochs(train_epochs(method, task), protocol.evaluate_every):
        point: dict[str, float | None] = {"epoch": epoch, "loss": loss}
        if scores_test_every_epoch(spec) and len(sampled_task.test):
            logits = test_predictor()
            point["test_accuracy"] = score_if_labeled(scoring.accuracy, logits, labels[sampled_task.test])
        if len(sampled_task.validation):
            logits = validation_predictor()
            point["validation"] = selection_metric(logits, sampled_task.candidates[sampled_task.validation])
        if is_ambiguous and (confidences := method.confidences()) is not None:
            point["disambiguation"] = score_disambiguation(confidences, sampled_task, labels)
        for name, value in point.items():
            if value is not None:
                curves[name].append(value)
        score = point.get("test_accuracy" if selects_on_test else "validation") or 0.0
        if score >= best_score:
            best_score, best_epoch, best_state, best_logits = score, epoch, checkpointer.capture(), logits
    checkpointer.restore(best_state)
    if checkpointer.has_own_fit and best_logits is not None:
        predictor = validation_predictor if len(sampled_task.validation) else test_predictor
        check_restored_logits(predictor(), best_logits, f"after epoch {best_epoch} was restored")
    selection = {
        "epoch": best_epoch,
        # A value that only some stages of `fit` report has no curve.
        "curves": {name: values for name, values in curves.items() if len(values) == len(curves["epoch"])},
        "validation": best_score if "validation" in curves else None,
        "test_chosen_accuracy": max(curves.get("test_accuracy", ()), default=None),
    }
    return selection, best_state
