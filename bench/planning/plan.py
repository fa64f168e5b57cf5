"""The output of planning: a validated sweep and its cells."""

from dataclasses import dataclass
from pathlib import Path

from weakgraph.bench.schemas.records import TrialSpec
from weakgraph.bench.schemas.results import CellInfo, SweepInfo
from weakgraph.bench.search.sampler import Search
from weakgraph.bench.training.inputs import InputsPlan


@dataclass(frozen=True, eq=False)
class Cell:
    """An entry on a task: the unit of hyperparameter search.

    Attributes:
        info: The stored description, with the trial keys.
        defaults: The spec of trial 0, with every parameter set.
        search: Samples the parameters of each trial.
        inputs: The dataset and the preparation jobs that the trials need.
        edge_inputs: Those of "edge_attr" and "edge_weight" that any of the trials receives.
    """

    info: CellInfo
    defaults: TrialSpec
    search: Search
    inputs: InputsPlan
    edge_inputs: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Plan:
    """A validated sweep.

    Attributes:
        info: The stored description of the sweep.
        cells: One cell per entry and task.
        plugins: The files that every worker must load.
    """

    info: SweepInfo
    cells: list[Cell]
    plugins: list[Path]

    @property
    def cell_infos(self) -> list[CellInfo]:
        """The `info` of every cell."""
        return [cell.info for cell in self.cells]
