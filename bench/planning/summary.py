"""Formats a plan for printing before it runs, so that a misread file is noticed early."""

import re
from itertools import groupby

from weakgraph.bench.planning.plan import Plan
from weakgraph.bench.schemas.results import DatasetInfo, list_plan_notes
from weakgraph.bench.utils.text import format_list

MAX_FEATURE_NAMES = 40
MIN_RANGE_LENGTH = 6


def format_plan(plan: Plan) -> str:
    """Return a multi-line summary of the datasets, entries, trial count and notes of `plan`."""
    cells = [cell.info for cell in plan.cells]
    entries = dict.fromkeys(cell.entry for cell in cells)
    settings = {(cell.dataset, cell.shots, cell.noise) for cell in cells}
    seeds = {cell.seed for cell in cells}
    trials = {key for cell in cells for key in cell.trial_keys}
    is_full_product = len(cells) == len(settings) * len(entries) * len(seeds)
    axes = [
        _format_count(len(settings), "setting"),
        _format_count(len(entries), "entry", "entries"),
        _format_count(len(seeds), "seed"),
    ]
    splits = {cell.dataset: cell.split for cell in cells}
    lines = [
        f"Sweep {plan.info.name}, protocol {cells[0].protocol}",
        *(line for dataset in plan.info.datasets for line in _format_dataset(dataset, splits[dataset.name])),
        f"  Entries: {', '.join(entries)}",
        f"  {' × '.join(axes) + ' =' if is_full_product else ', '.join(axes) + ':'} "
        f"{_format_count(len(cells), 'cell')}, {_format_count(len(trials), 'trial')}",
        *(f"  Note: {note}" for note in list_plan_notes(plan.info, cells)),
    ]
    return "\n".join(lines)


def format_dataset_info(dataset: DatasetInfo) -> str:
    """Return a one-line summary of the size and labels of `dataset`."""
    return (
        f"{dataset.name}: {_format_count(dataset.items, dataset.level)}, {dataset.classes:,} classes, "
        f"{_format_count(dataset.features, 'feature')}, {100 * dataset.labelled_share:.3g}% labelled, "
        f"{dataset.mean_candidates:.2f} candidates per label"
    )


def _format_dataset(dataset: DatasetInfo, split: str) -> list[str]:
    """Consecutively numbered feature names are shown as a range, such as `x0 to x63`."""

    def get_range_key(item: tuple[int, str]) -> object:
        match = re.fullmatch(r"(.*?)(\d+)(\]?)", item[1])
        return (match[1], int(match[2]) - item[0], match[3]) if match else item

    entries = []
    for _, group in groupby(enumerate(dataset.feature_names), get_range_key):
        names = [name for _, name in group]
        entries += [f"{names[0]} to {names[-1]}"] if len(names) >= MIN_RANGE_LENGTH else names
    features = [f"    Feature columns: {format_list(entries, MAX_FEATURE_NAMES)}"] if entries else []
    return [f"  {format_dataset_info(dataset)}" + (f", {split} split" if split else ""), *features]


def _format_count(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
