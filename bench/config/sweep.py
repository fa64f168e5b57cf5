"""The schema of a sweep file."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from weakgraph.bench.schemas.protocols import PROTOCOLS, ProtocolName, Shots
from weakgraph.bench.schemas.records import Metric, NoiseModel, Precision, Selection
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import check_names, check_unique

BUILTIN_SWEEPS = {path.stem: path for path in sorted((Path(__file__).parents[1] / "sweeps").glob("*.yaml"))}
MAX_TRIALS = 1_000_000
MAX_FOLDS = 1000
DEFAULT_NUM_SEEDS = 10
COMPOSITION_KEYS = {
    "parts": "Several sweeps with one results directory and one report. Each part inherits the top-level "
    "keys that it omits.",
    "base": "A built-in sweep that supplies every key that this file omits.",
}


def to_list(value: Any) -> Any:
    """Convert a sequence to a list, and wrap any other value in one."""
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _to_lowercase(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _create_integer_validator(keyword: str, minimum: int) -> Callable[[Any], Any]:
    """Return a validator that accepts `keyword` or an integer of at least `minimum`."""

    def validate_value(value: Any) -> Any:
        value = _to_lowercase(value)
        if value != keyword and not (type(value) is int and value >= minimum):
            raise ValueError(f"should be an integer >= {minimum} or {keyword!r}, not {value!r}")
        return value

    return validate_value


type NonEmptyList[T] = Annotated[list[T], BeforeValidator(to_list), Field(min_length=1)]
type Lowercase[T] = Annotated[T, BeforeValidator(_to_lowercase)]
Count = Annotated[int, Field(strict=True, ge=1)]
Seed = Annotated[int, Field(strict=True, ge=0, lt=2**32)]
Noise = Annotated[float, Field(strict=True, ge=0, lt=1)]
CheckedShots = Annotated[Shots, BeforeValidator(_create_integer_validator("all", 1))]
Label = Annotated[str, Field(min_length=1, max_length=100)]


class ConfigModel(BaseModel):
    """A mapping in a sweep file. An unknown key is an error, and a null value means the default."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def check_keys(cls, raw_value: Any) -> Any:
        raw_value = cls.expand_shorthand(raw_value)
        if not isinstance(raw_value, Mapping):
            raise ValueError(
                f"should be a mapping with keys such as `{next(iter(cls.model_fields))}:`, not {raw_value!r}"
            )
        check_names("key", raw_value, cls.model_fields)
        return {key: value for key, value in raw_value.items() if value is not None}

    @classmethod
    def expand_shorthand(cls, raw_value: Any) -> Any:
        """Return the mapping that a shorthand, such as a bare name, stands for."""
        return raw_value


class MethodConfig(ConfigModel):
    """An item of `methods`. A string is shorthand for `name`."""

    name: str = Field(description="Name of the method.")
    label: Label | None = Field(
        default=None,
        description="Name in reports. Required if a method is listed twice. It changes no result.",
    )
    params: dict[str, Any] = Field(
        default={},
        description="Fixed parameters, which are never searched. They override the sweep's `params`.",
    )
    space: dict[str, Any] = Field(
        default={},
        description="Replaces or adds dimensions of the method's search space, even for a parameter in the "
        "sweep's `params`.",
    )

    @classmethod
    def expand_shorthand(cls, raw_value: Any) -> Any:
        return {"name": raw_value} if isinstance(raw_value, str) else raw_value


class EncoderConfig(ConfigModel):
    """An item of `encoders`. A string is shorthand for `checkpoint` or `objective`, by its suffix."""

    objective: str | None = Field(
        default=None,
        description="Pretraining objective, which uses no labels. `random` leaves the encoder untrained.",
    )
    checkpoint: Path | None = Field(
        default=None, description="A `.pth`, `.pt` or `.safetensors` state dict, instead of `objective`."
    )
    label: Label | None = Field(
        default=None, description="Name in reports. By default it is derived from the other keys."
    )
    architecture: str | None = Field(
        default=None, description="GNN architecture. By default `gcn` for nodes and `gin` for graphs."
    )
    width: Annotated[Count, Field(le=16_384)] | None = Field(
        default=None, description="Hidden size. By default 128."
    )
    layers: Annotated[Count, Field(le=100)] | None = Field(
        default=None, description="Number of layers. By default 2 for nodes and 5 for graphs."
    )
    seed: Annotated[int | Literal["each"], BeforeValidator(_create_integer_validator("each", 0))] = Field(
        default=0,
        description="Pretraining seed. With `each`, one encoder is pretrained per seed of the sweep.",
    )
    source: Any = Field(
        default=None,
        description="Dataset to pretrain on, by default the task's. If the two differ in their number of "
        "features, each is reduced by SVD.",
    )
    params: dict[str, Any] = Field(default={}, description="Parameters of the objective, such as `epochs`.")

    @classmethod
    def expand_shorthand(cls, raw_value: Any) -> Any:
        if not isinstance(raw_value, str | Path):
            return raw_value
        return {
            "checkpoint"
            if Path(raw_value).suffix in (".pt", ".pth", ".safetensors")
            else "objective": raw_value
        }

    @model_validator(mode="after")
    def check_weights_source(self) -> Self:
        if (self.objective is None) == (self.checkpoint is None):
            actual = "both" if self.checkpoint else "neither"
            raise ValueError(f"needs either `objective` or `checkpoint`, but has {actual}")
        return self


class SearchConfig(ConfigModel):
    """The value of `search`: the hyperparameter search of every cell."""

    trials: Annotated[Count, Field(le=MAX_TRIALS)] = Field(
        description="Trials per cell, the same for every entry. Trial 0 uses the defaults, even if they lie"
        " outside the space."
    )
    sampler: Lowercase[Literal["tpe", "random", "grid"]] = Field(
        default="tpe", description="`tpe`, `random` or `grid`."
    )
    only: NonEmptyList[str] | None = Field(
        default=None,
        description="Search only these parameters of the methods' default spaces. An entry's `space` is "
        "always searched.",
    )


class PublishedScores(ConfigModel):
    """An item of `published`: a paper's accuracies on one dataset."""

    dataset: str = Field(description="Name of the dataset.")
    shots: CheckedShots | None = Field(
        default=None, description="The `shots` value that the scores apply to. By default all."
    )
    noise: Noise | None = Field(
        default=None, description="The `noise` value that the scores apply to. By default all."
    )
    percent: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field(
        description="Accuracy in percent, by entry label."
    )


class FoldsConfig(ConfigModel):
    """The value of `split` for cross-validation."""

    folds: Annotated[int, Field(strict=True, ge=2, le=MAX_FOLDS)] = Field(description="Number of folds.")


def _parse_split(value: Any) -> Any:
    """Select the member of the union here, so that an invalid value is reported once."""
    if isinstance(value, Mapping | FoldsConfig):
        return FoldsConfig.model_validate(value)
    if _to_lowercase(value) not in ("public", "random"):
        raise ValueError(f"should be `public`, `random` or a mapping such as {{folds: 10}}, not {value!r}")
    return value.lower()


type SplitConfig = Literal["public", "random"] | FoldsConfig


class SweepConfig(ConfigModel):
    """A sweep, or one of its parts, after `base` and `parts` have been expanded."""

    datasets: NonEmptyList[Any] = Field(
        description="Built-in dataset names in any letter case, or paths to your own data."
    )
    methods: NonEmptyList[MethodConfig] = Field(
        description="Method names, or mappings with the keys of a method."
    )
    split: Annotated[SplitConfig, BeforeValidator(_parse_split)] | None = Field(
        default=None,
        description="`public` is the dataset's published split, `random` samples one per seed, and "
        "`{folds: 10}` is stratified cross-validation. By default the `split` column or masks in your data, "
        "otherwise `random`.",
    )
    shots: NonEmptyList[CheckedShots] | None = Field(
        default=None,
        description="Labeled items per class, or `all`. By default `all`; under `srp-paper`, 5 for nodes "
        "and 50 for graphs.",
    )
    noise: NonEmptyList[Noise] = Field(
        default=[0.0],
        description="Probability, below 1, that each wrong class joins an item's candidate set. Under "
        "`flip`, that a wrong class replaces its label.",
    )
    noise_model: Lowercase[NoiseModel] = Field(
        default="uniform", description="`uniform`, `instance`, `pair`, `missing` or `flip`."
    )
    encoders: NonEmptyList[EncoderConfig] = Field(
        default=[EncoderConfig(objective="graphcl")],
        description="Encoders for the methods that adapt a pretrained one: names, checkpoint paths, or "
        "mappings with the keys of an encoder.",
    )
    seeds: NonEmptyList[Seed] = Field(
        default=list(range(DEFAULT_NUM_SEEDS)),
        description="A count (10 means seeds 0 to 9) or a list of seeds. With `folds`, each seed is one "
        "fold, and the default is rounded up to whole repetitions.",
    )
    protocol: Lowercase[ProtocolName] = Field(
        default="strict", description="`strict`, `srp-paper` or `prism-paper`."
    )
    selection: Lowercase[Selection] = Field(
        default="covering-rate",
        description="Validation score under `strict`: `covering-rate`, `approximated-accuracy` or, if "
        "every validation label is a single class, `accuracy`.",
    )
    metric: Lowercase[Metric] = Field(
        default="accuracy",
        description="Test score that ranks the leaderboards: `accuracy`, `macro_f1` or `auroc`. It changes "
        "neither the trials nor their selection on validation.",
    )
    audit: bool = Field(
        default=False,
        description="Also score the test set at every epoch, to show what selecting on test would add. It "
        "affects no selection.",
    )
    precision: Lowercase[Precision] = Field(
        default="float32",
        description="`float32`, or `bfloat16` for the large matrix products of every trial.",
    )
    search: SearchConfig | None = Field(
        default=None, description="Hyperparameter search. Without it, each entry runs its defaults once."
    )
    replay: Path | None = Field(
        default=None, description="A `runs.csv` whose selected parameters replace the search."
    )
    params: dict[str, Any] = Field(default={}, description="Fixed parameters for every method that has them.")
    plugins: Annotated[list[Path], BeforeValidator(to_list)] = Field(
        default=[], description="Python files that register your own methods."
    )
    published: Annotated[list[PublishedScores], BeforeValidator(to_list)] = Field(
        default=[], description="A paper's accuracies, which reports show beside the sweep's."
    )
    _inherited_keys: frozenset[str] = frozenset()

    def inherits(self, key: str) -> bool:
        """Return whether the value of `key` comes from `base` rather than from the user's file."""
        return key in self._inherited_keys

    @field_validator("seeds", mode="before")
    @classmethod
    def expand_seed_count(cls, seeds: Any) -> Any:
        if isinstance(seeds, list | tuple | range):
            return seeds
        if isinstance(seeds, str):
            raise ValueError(
                f"should be a count such as 10 or a list such as [0, 1], not the string {seeds!r}"
            )
        if type(seeds) is not int or not 1 <= seeds <= MAX_TRIALS:
            raise ValueError(f"should be a count from 1 to {MAX_TRIALS:,} or a list, not {seeds!r}")
        return range(seeds)

    @model_validator(mode="after")
    def check_consistency(self) -> Self:
        check_unique("seed", self.seeds)
        check_unique("noise", self.noise)
        check_unique("shots value", self.shots or [])
        if self.split not in (None, "random") and not PROTOCOLS[self.protocol].supports_standard_splits:
            value = f"{{folds: {self.folds}}}" if self.folds else self.split
            raise InputError(
                f"`split: {value}` conflicts with `protocol: {self.protocol}`, which reproduces its paper's "
                "split. Remove `split`, or use `protocol: strict`."
            )
        if self.noise_model == "flip" and not PROTOCOLS[self.protocol].supports_label_flips:
            raise InputError(
                f"`noise_model: flip` conflicts with `protocol: {self.protocol}`, which selects the epoch on "
                "true labels. Use `protocol: strict`."
            )
        validation_labels = PROTOCOLS[self.protocol].validation_labels
        if self.search and validation_labels == "none":
            raise InputError(
                f"`protocol: {self.protocol}` has no validation set to search on. Remove `search`."
            )
        if self.selection != "covering-rate" and validation_labels != "candidates":
            raise InputError(
                f"`selection: {self.selection}` conflicts with `protocol: {self.protocol}`, "
                f"which selects the epoch by {PROTOCOLS[self.protocol].fixed_selection}. Remove `selection`."
            )
        return self

    @model_validator(mode="wrap")
    @classmethod
    def round_default_seeds(cls, raw_value: Any, validate: Callable[[Any], Self]) -> Self:
        sweep = validate(raw_value)
        if not sweep.folds or "seeds" in sweep.model_fields_set:
            return sweep
        num_repetitions = math.ceil(DEFAULT_NUM_SEEDS / sweep.folds)
        return sweep.model_copy(update={"seeds": list(range(num_repetitions * sweep.folds))})

    @property
    def folds(self) -> int | None:
        """The number of cross-validation folds, or None."""
        return self.split.folds if isinstance(self.split, FoldsConfig) else None

    @property
    def budget(self) -> int:
        """The maximum number of trials per cell."""
        return self.search.trials if self.search else 1


def resolve_path(path: Path, base_directory: Path, kind: str) -> Path:
    """Resolve a path in a sweep.

    Args:
        path: An absolute path, or one relative to `base_directory`.
        base_directory: The directory of the sweep file.
        kind: The file's role, such as "plugin", for the error message.

    Returns:
        The absolute path.

    Raises:
        InputError: If the path is not an existing file.
    """
    resolved = (base_directory / path.expanduser()).resolve()
    if not resolved.is_file():
        raise InputError(f"There is no {kind} file {resolved}.")
    return resolved
