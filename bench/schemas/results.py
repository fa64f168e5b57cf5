"""A sweep's stored plan and trials, which are the only input of reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from weakgraph.bench.schemas.protocols import ProtocolName, Shots
from weakgraph.bench.schemas.records import FrozenModel, NoiseModel


class DatasetInfo(FrozenModel):
    """Summary statistics of a dataset. `items`, `classes` and `features` are counts."""

    name: str
    level: Literal["node", "graph"]
    items: int
    classes: int
    features: int
    labelled_share: float
    mean_candidates: float
    has_ground_truth: bool
    fingerprint: str
    credit: str = ""
    fixed_split: bool = False
    """Whether the data has a predefined split, so that every seed has the same test set."""
    known_leak: str = ""
    """Why scores on this dataset mislead. If set, it is flagged and excluded from cross-dataset ranks."""
    feature_names: list[str] = Field(default_factory=list)
    """The columns of a user's data that the features come from."""


class CellInfo(FrozenModel):
    """The stored description of a cell: an entry on a task."""

    protocol: ProtocolName
    selection: str
    """Selects the epoch: the sweep's `selection`, or the protocol's `fixed_selection`."""
    dataset: str
    shots: Shots
    noise_model: NoiseModel
    noise: float
    entry: str
    method: str
    """The entry's label if it has one, else its method's name."""
    encoder: str
    """Empty for a method that uses none."""
    seed: int
    budget: int
    """The maximum number of trials, equal for every entry on a leaderboard."""
    trial_keys: list[str]
    """The store's key for each trial, in order. Identical trials of different cells share a key."""
    split: str = ""
    """Either "public", "random" or "K-fold", such as "10-fold". Empty for the dataset's default split."""
    entry_key: str = ""
    """A hash of the entry's config without the seed. Distinguishes same-named entries of two sweeps."""
    built_in_method: str = ""
    """The name of the entry's method if it is built in. Empty for a plugin's, and before release 0.4.0."""
    encoder_varies: bool = False
    """Whether the encoder is pretrained separately for each seed."""
    searched: list[str] = Field(default_factory=list)
    note: str = ""
    """A caveat for this entry's row, such as features that differ from the task's."""
    published: float | None = None
    """The accuracy that a paper reports for this entry and setting, as a fraction."""


class SweepInfo(FrozenModel):
    """The stored description of a sweep."""

    name: str
    sweep: dict[str, Any]
    """The validated sweep config, including defaults."""
    datasets: list[DatasetInfo]
    notes: list[str] = Field(default_factory=list)
    """The planner's warnings, such as a class with too few items for `shots`."""

    @property
    def parts(self) -> list[dict[str, Any]]:
        """The complete config of each part; a sweep without `parts` has one."""
        return self.sweep.get("parts", [self.sweep])


def list_plan_notes(info: SweepInfo, cells: Iterable[CellInfo]) -> list[str]:
    """Return the notes on the sweep, then those on single entries."""
    entry_notes = dict.fromkeys(f"{cell.entry} on {cell.dataset}: {cell.note}" for cell in cells if cell.note)
    return [*info.notes, *entry_notes]


@dataclass(frozen=True, eq=False)
class StoredSweep:
    """The plan and the stored trials of a sweep."""

    info: SweepInfo
    cells: list[CellInfo]
    """Every planned cell, finished or not."""
    trials: pd.DataFrame
    """One row per stored trial, indexed by its key: `params` (JSON text of every parameter) and
    each field of `TrialRecord` except `curves`, and each of `PROVENANCE_TAGS`."""
    curves: Callable[[str], dict[str, list[float]]]
    """Loads the learning curves of the trial with this key."""
    provenance: dict[str, str]
    """Library versions, commit and hardware: every value that a planned trial has, separated by commas."""
