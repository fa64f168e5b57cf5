"""Tracks which trials remain and which may start now. It is independent of Ray."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from weakgraph.bench.planning.plan import Cell
from weakgraph.bench.search.sampler import MAX_CONCURRENT_TRIALS
from weakgraph.bench.tracking.store import Run

CELL_BLOCK_SIZE = 16
"""Cells run in blocks, so that complete results arrive early and the last trials still run in parallel."""


@dataclass(frozen=True, eq=False)
class Trial:
    cell: Cell
    index: int
    params: dict[str, Any]

    @property
    def key(self) -> str:
        return self.cell.info.trial_keys[self.index]


@dataclass(eq=False)
class _Study:
    cell: Cell
    priority: tuple[int, int]
    """The dataset index and the block index. Lower values run first."""
    cell_index: int
    first_incomplete: int = 0
    """All trials before this index have completed."""
    first_unqueued: int = 0
    """All trials before this index are completed, running or ready."""


class Schedule:
    """The order of a sweep's trials, in which no suggestion depends on the worker count or on timing.

    Args:
        cells: The planned cells.
        stored_runs: The stored run of each trial key, oldest first.
        retry_failed: Whether stored failures run again.
    """

    def __init__(
        self, cells: Sequence[Cell], stored_runs: dict[str, Run], retry_failed: bool = False
    ) -> None:
        planned_keys = {key for cell in cells for key in cell.info.trial_keys}
        self.total_count = len(planned_keys)
        self._completed_runs = {
            key: run
            for key, run in stored_runs.items()
            if key in planned_keys and not (retry_failed and run.record["status"] == "failed")
        }
        self._stale_runs = {
            key: self._completed_runs.pop(key) for key in _find_stale_keys(cells, self._completed_runs)
        }
        self._ready: list[tuple[tuple[int, int], int, int]] = []
        self._waiting: dict[str, list[_Study]] = defaultdict(list)
        dataset_indices: dict[object, int] = {}
        self._studies = []
        for cell_index, cell in enumerate(cells):
            # Blocks are counted from the end, so that the last one is full.
            block = (cell_index - len(cells)) // CELL_BLOCK_SIZE
            self._studies.append(
                _Study(
                    cell,
                    (dataset_indices.setdefault(cell.inputs.dataset, len(dataset_indices)), block),
                    cell_index,
                )
            )
        for study in self._studies:
            self._queue_ready_trials(study)

    @property
    def remaining_count(self) -> int:
        """The number of trials that have not completed."""
        return self.total_count - len(self._completed_runs)

    def count_remaining_by_cell(self) -> dict[Cell, int]:
        """Return each cell's remaining trial count. A shared trial counts for its first cell."""
        owners = {
            key: study.cell
            for study in reversed(self._studies)
            for key in study.cell.info.trial_keys
            if key not in self._completed_runs
        }
        return Counter(reversed(owners.values()))

    def get_max_concurrency(self) -> int:
        """Return the maximum number of trials that could run at once."""
        return sum(min(count, MAX_CONCURRENT_TRIALS) for count in self.count_remaining_by_cell().values())

    def pop_trial(self) -> Trial | None:
        """Return the next ready trial, one dataset at a time so that workers reuse their cached data."""
        if not self._ready:
            return None
        _, index, cell_index = heapq.heappop(self._ready)
        return self._suggest_trial(self._studies[cell_index].cell, index)

    def complete_trial(self, key: str, run: Run) -> None:
        """Mark the trial `key` as completed, and queue the trials that waited for it."""
        self._completed_runs[key] = run
        for study in self._waiting.pop(key):
            self._queue_ready_trials(study)

    def _queue_ready_trials(self, study: _Study) -> None:
        keys = study.cell.info.trial_keys
        while study.first_unqueued < len(keys):
            while (
                study.first_incomplete < study.first_unqueued
                and keys[study.first_incomplete] in self._completed_runs
            ):
                study.first_incomplete += 1
            if study.first_unqueued - study.first_incomplete >= MAX_CONCURRENT_TRIALS:
                return
            key = keys[study.first_unqueued]
            stale_run = self._stale_runs.pop(key, None)
            if stale_run and stale_run.params == self._suggest_trial(study.cell, study.first_unqueued).params:
                self._completed_runs[key] = stale_run
            if key not in self._completed_runs:
                if key not in self._waiting:
                    heapq.heappush(self._ready, (study.priority, study.first_unqueued, study.cell_index))
                self._waiting[key].append(study)
            study.first_unqueued += 1

    def _suggest_trial(self, cell: Cell, index: int) -> Trial:
        runs = [
            self._completed_runs[key]
            for key in cell.info.trial_keys[: max(0, index - MAX_CONCURRENT_TRIALS + 1)]
        ]
        history = [(run.params, run.record.get("validation")) for run in runs]
        return Trial(cell, index, cell.search.suggest_params(index, history))


def _find_stale_keys(cells: Sequence[Cell], completed_runs: dict[str, Run]) -> set[str]:
    """Return the stored trials whose history changed after they were suggested, as by a retried failure.

    Such a trial is reused only if the sampler suggests the same parameters again.
    """
    positions = {key: position for position, key in enumerate(completed_runs)}
    stale_keys = set()
    for cell in cells:
        keys, newest_history_position = cell.info.trial_keys, -1
        for history_key, key in zip(keys, keys[MAX_CONCURRENT_TRIALS:], strict=False):
            newest_history_position = max(
                newest_history_position,
                len(positions) if history_key in stale_keys else positions.get(history_key, len(positions)),
            )
            if key in positions and positions[key] < newest_history_position:
                stale_keys.add(key)
    return stale_keys
