"""The note that reports a refitted model's training labels and test score."""

from weakgraph.bench.schemas.records import TrialSpec
from weakgraph.bench.tasks.task import SampledTask
from weakgraph.bench.training.trial import TrainingResult

COVERING_RATE_CAVEAT = (
    "With no ground truth, covering rate is only a proxy for accuracy: any of an item's candidates counts."
)


def describe_training(spec: TrialSpec, task: SampledTask, result: TrainingResult) -> str:
    """Return the label counts, the selected epoch, and the test score beside the constant predictor's."""
    num_ambiguous = int((task.candidates[task.train].sum(1) > 1).sum())
    noise = f" (the sweep has noise={spec.task.noise:g})" if spec.task.noise else ""
    quality = f"{num_ambiguous:,} of them ambiguous{noise}"
    if spec.task.flips_labels:
        quality = f"which the sweep flipped, like the validation labels, with probability {spec.task.noise:g}"
    record = result.record
    text = (
        f"Trained on {len(task.train):,} labels, {quality}; "
        f"{len(task.validation):,} validation labels selected epoch {record.epoch}."
    )
    if record.covering_rate is None:
        return f"{text} No labels remain for testing."
    metric, score, constant_score = "covering rate", record.covering_rate, record.commonest_candidate
    if record.accuracy is not None:
        metric, score, constant_score = "accuracy", record.accuracy, record.constant_accuracy
    assert constant_score is not None
    comparison = "against" if score > constant_score else "which does not beat"
    text += (
        f" On {len(task.test):,} held-out labels its {metric} is {score:.1%}, "
        f"{comparison} the constant predictor's {constant_score:.1%}."
    )
    return f"{text} {COVERING_RATE_CAVEAT}" if record.accuracy is None else text
