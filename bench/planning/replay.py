"""Reads the parameters that an earlier sweep selected from its runs.csv."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.utils.errors import InputError

TASK_FIELDS = [name for name in TaskSpec.model_fields if name != "folds"]
"""The `split` column records `folds`."""


class Replay:
    """The selected parameters in the runs.csv at `path`, indexed by cell."""

    def __init__(self, path: Path) -> None:
        from weakgraph.bench.schemas.csv_codec import read_csv

        self.path = path
        runs = read_csv(path, ["dataset", "split", "entry", *TASK_FIELDS, "params", "budget"])
        self._selections: dict[tuple, set[tuple]] = defaultdict(set)
        for row in runs.itertuples(index=False):
            self._selections[row[:-2]].add(row[-2:])

    def get_selection(
        self, dataset: str, split: str, entry: str, task: TaskSpec
    ) -> tuple[dict[str, Any], int]:
        """Return the cell's parameters, and the budget of the search that selected them."""
        key = (entry, *(getattr(task, name) for name in TASK_FIELDS))
        rows = self._selections[dataset, split, *key]
        if not rows and split == "random":  # Release 0.3.0 recorded no `split`.
            rows = self._selections[dataset, "", *key]
        if len(rows) != 1:
            raise InputError(
                f"{self.path} has {'conflicting rows' if rows else 'no row'} with protocol {task.protocol}, "
                f"{f'split {split}, ' if split else ''}"
                f"shots {task.shots}, {task.noise_model} noise {task.noise:g} and seed {task.seed}."
            )
        ((params, budget),) = rows
        try:
            return dict(json.loads(params)), budget
        except TypeError, ValueError:
            raise InputError(
                f"{self.path}: params of seed {task.seed} must be a JSON object, not {params!r}."
            ) from None
