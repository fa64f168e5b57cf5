"""The `Store` interface, which `sqlite_store` and `mlflow_store` implement, and its value types."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from weakgraph.bench.utils.provenance import PROVENANCE_TAGS

KEY_TAG = "weakgraph.key"
PARAMS_TAG = "weakgraph.params"
RECORD_TAG = "weakgraph.record"
CHOSEN_TAG = "chosen"
ERROR_TAG = "error"
TRACEBACK_TAG = "traceback"
READ_TAGS = (KEY_TAG, PARAMS_TAG, RECORD_TAG, CHOSEN_TAG, ERROR_TAG, TRACEBACK_TAG, *PROVENANCE_TAGS)
SUMMARY_KEY = "summary"


class StoreError(OSError):
    """The store cannot be reached or written. Its existing runs are intact."""


class RequestRejectedError(StoreError):
    """The tracking server answered with a client error, so a retry would fail too."""


class Experiment(NamedTuple):
    id: str
    name: str
    creation_time: int | None
    is_deleted: bool = False


class MetricPoint(NamedTuple):
    metric: str
    value: float
    step: int = 0


@dataclass(frozen=True)
class NewRun:
    """A run that has not been stored yet."""

    name: str
    tags: dict[str, str]
    failed: bool = False
    seconds: float = 0.0
    params: dict[str, str] = field(default_factory=dict)
    metrics: list[MetricPoint] = field(default_factory=list)
    artifacts: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """A stored run. `tags` is limited to `READ_TAGS`."""

    id: str
    tags: dict[str, str]

    @cached_property
    def params(self) -> dict[str, Any]:
        return json.loads(self.tags[PARAMS_TAG])

    @cached_property
    def record(self) -> dict[str, Any]:
        """A trial's record, without its curves."""
        return json.loads(self.tags[RECORD_TAG]) | {
            name: self.tags.get(name) for name in (ERROR_TAG, TRACEBACK_TAG)
        }


class Store(Protocol):
    """An MLflow store. Runs are read from, and added to, the experiment `experiment_id`."""

    experiment_id: str | None

    def list_experiments(self) -> list[Experiment]:
        """Return all experiments, including deleted ones."""

    def filter_experiments(self, experiments: list[Experiment], trial_keys: list[str]) -> list[Experiment]:
        """Return the experiments that have a run, deleted or not, with one of `trial_keys`."""

    def create_experiment(self, name: str) -> Experiment: ...

    def list_runs(self) -> list[Run]:
        """Return the completely written runs, oldest first."""

    def add_run(self, run: NewRun) -> str:
        """Store `run` and return its id. If this is interrupted, `list_runs` never returns the run."""

    def update_runs(self, updates: dict[str, tuple[dict[str, str], list[MetricPoint]]]) -> None:
        """Add tags and metrics to runs. `updates` is keyed by run id."""

    def log_artifacts(self, run_id: str, artifacts: dict[str, bytes]) -> None: ...

    def read_artifact(self, run_id: str, name: str) -> bytes | None:
        """Return the content of a run's artifact, or None if it does not exist."""

    def repair_store(self) -> None:
        """Repair the effects of a killed driver or a moved directory."""


def index_runs_by_key(runs: Iterable[Run]) -> dict[str, Run]:
    """Return the latest run of each trial key, oldest first. A retry supersedes the earlier runs."""
    latest: dict[str, Run] = {}
    for run in runs:
        if KEY_TAG in run.tags:
            latest.pop(run.tags[KEY_TAG], None)
            latest[run.tags[KEY_TAG]] = run
    return latest


def get_time_ms() -> int:
    return int(time.time() * 1000)
