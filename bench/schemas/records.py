"""The input and output of a trial. Both are small and JSON-serializable."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from weakgraph.bench.schemas.protocols import ProtocolName, Shots

NoiseModel = Literal["uniform", "instance", "pair", "missing", "flip"]
Selection = Literal["covering-rate", "approximated-accuracy", "accuracy"]
Metric = Literal["accuracy", "macro_f1", "auroc"]
Precision = Literal["float32", "bfloat16"]


class FrozenModel(BaseModel):
    """An immutable model that rejects unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class FormatHeader(BaseModel):
    """The field that the manifests and saved models of all releases share."""

    format: int


class TaskSpec(FrozenModel):
    """The parameters that, with a dataset, determine the split and the candidate sets.

    Attributes:
        protocol: The name of the evaluation protocol.
        shots: The number of labeled items per class, or "all".
        noise: The probability that each wrong class joins an item's candidate set or, under "flip", that
            a wrong class replaces its label.
        noise_model: How the wrong classes are sampled.
        seed: The seed of the split, the candidate sets and training.
        folds: The number of cross-validation folds, or None for a single test set. Seed s tests on fold
            `s % folds` of repetition `s // folds`.
    """

    protocol: ProtocolName = "strict"
    shots: Shots = "all"
    noise: float = 0.0
    noise_model: NoiseModel = "uniform"
    seed: int = 0
    # Not serialized at its default, so that it changes the trial keys of cross-validation only.
    folds: int | None = Field(default=None, ge=2, exclude_if=lambda folds: folds is None)

    @property
    def flips_labels(self) -> bool:
        """Whether the noise makes some labels wrong, and leaves each a single class."""
        return self.noise > 0 and self.noise_model == "flip"

    @property
    def adds_candidates(self) -> bool:
        """Whether the noise makes some labels ambiguous."""
        return self.noise > 0 and not self.flips_labels


class TrialSpec(FrozenModel):
    """The input of a trial. Every field is hashed into the trial key.

    Attributes:
        task: The task to sample.
        method: The method's registered name.
        params: The method's parameters. Omitted ones take their defaults.
        selection: The validation score that selects the epoch.
        precision: The dtype of large matrix products.
        audit: Whether to also score the test set at every evaluation. It affects no selection.
    """

    task: TaskSpec = TaskSpec()
    method: str
    params: dict[str, Any] = {}
    selection: Selection = "covering-rate"
    precision: Precision = "float32"
    audit: bool = False


class TrialRecord(FrozenModel):
    """The output of a trial. Scores are fractions at the selected epoch, or None if not applicable."""

    status: Literal["ok", "failed"]
    train_seconds: float
    validation: float | None = None
    accuracy: float | None = None
    covering_rate: float | None = None
    macro_f1: float | None = None
    auroc: float | None = None
    disambiguation: float | None = None
    """The fraction of training items whose most confident candidate is their true class."""
    test_chosen_accuracy: float | None = None
    """The best test accuracy of any epoch, recorded with `audit` and under `srp-paper`."""
    commonest_candidate: float | None = None
    """The test covering rate of always predicting the training set's most frequent candidate."""
    constant_accuracy: float | None = None
    """The test accuracy of that constant predictor."""
    constant_macro_f1: float | None = None
    """The test macro-F1 of that constant predictor."""
    mean_candidates: float | None = None
    train_items: int | None = None
    validation_items: int | None = None
    test_items: int | None = None
    epoch: int | None = None
    trainable_parameters: int | None = None
    curves: dict[str, list[float]] = {}
    """Series of equal length, one point per evaluation: `epoch`, `loss` and, where they apply,
    `validation`, `disambiguation` and `test_accuracy`."""
    error: str | None = None
    traceback: str | None = None
