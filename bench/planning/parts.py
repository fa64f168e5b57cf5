"""Deduplicates the datasets and rows of the parts of a sweep, and detects conflicts between parts."""

from operator import attrgetter
from pathlib import Path

from weakgraph.bench.config.sweep import SweepConfig
from weakgraph.bench.planning.datasets import PlannedDataset, plan_dataset
from weakgraph.bench.planning.plan import Cell
from weakgraph.bench.schemas.results import CellInfo
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import check_unique


def plan_part_datasets(
    parts: list[SweepConfig], base_directory: Path
) -> tuple[list[PlannedDataset], list[list[PlannedDataset]]]:
    """Return the distinct datasets of the sweep, and the list for each part."""
    hint = " Name your own data with {name: ..., data: ...}."
    datasets: dict[str, PlannedDataset] = {}
    by_part = []
    for part in parts:
        part_datasets = [
            plan_dataset(value, base_directory, part.protocol, part.split) for value in part.datasets
        ]
        check_unique("dataset", [data.source.name for data in part_datasets], hint)
        by_part.append([datasets.setdefault(data.source.name, data) for data in part_datasets])
        for data, first in zip(part_datasets, by_part[-1], strict=True):
            if data.config != first.config or data.source.data is not first.source.data:
                raise InputError(
                    f"Two parts use the dataset name {data.source.name!r} for different data.{hint}"
                )
            if data.split != first.split:
                raise InputError(f"All parts that use {data.source.name} must have the same `split`.")
    return list(datasets.values()), by_part


def drop_repeated_rows(cells: list[Cell], earlier_cells: list[Cell]) -> list[Cell]:
    """Return the `cells` of new leaderboard rows. A file's keys can make two parts of its base overlap."""
    get_row = attrgetter("info.dataset", "info.shots", "info.noise", "info.entry")
    earlier_rows = set(map(get_row, earlier_cells))
    return [cell for cell in cells if get_row(cell) not in earlier_rows]


def check_part_conflicts(cells: list[CellInfo]) -> None:
    """Raise InputError if two parts share a leaderboard row, or a leaderboard with unequal budgets."""
    budgets: dict[tuple, int] = {}
    entry_keys: dict[tuple, str] = {}
    seen_cells = set()
    for cell in cells:
        setting = (cell.dataset, cell.shots, cell.noise)
        setting_name = f"{cell.dataset} with shots {cell.shots} and noise {cell.noise:g}"
        row = (*setting, cell.entry)
        if (row, cell.seed) in seen_cells or entry_keys.setdefault(row, cell.entry_key) != cell.entry_key:
            raise InputError(
                f"Two parts run {cell.entry} on {setting_name}. Remove one, or give it a `label`."
            )
        seen_cells.add((row, cell.seed))
        if budgets.setdefault(setting, cell.budget) != cell.budget:
            raise InputError(
                f"Two parts set `search.trials` to {budgets[setting]} and {cell.budget} on {setting_name}. "
                "Entries need equal budgets."
            )
