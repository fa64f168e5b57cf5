"""Matches a paper's accuracies to the cells of a sweep."""

from weakgraph.bench.config.sweep import PublishedScores
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.schemas.results import CellInfo
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import add_error_context, check_names, resolve_name


def get_published_score(
    tables: list[PublishedScores], dataset: str, setting: TaskSpec, entry: str
) -> float | None:
    """Return the published accuracy of `entry` as a fraction, or None if there is none."""
    percents = [
        table.percent[entry]
        for table in tables
        if entry in table.percent and _matches_setting(table, dataset, setting)
    ]
    if len(percents) > 1:
        raise InputError(f"`published` has more than one value for {entry!r}: {percents}.")
    return round(percents[0] / 100, 10) if percents else None


def narrow_published(tables: list[PublishedScores], cells: list[CellInfo]) -> list[PublishedScores]:
    """Return `tables` with only the values of the entries and settings that `cells` contain."""
    narrowed = []
    for table in tables:
        entries = {cell.entry for cell in cells if _matches_setting(table, cell.dataset, cell)}
        if percent := {entry: value for entry, value in table.percent.items() if entry in entries}:
            narrowed.append(table.model_copy(update={"percent": percent}))
    return narrowed


def check_published(tables: list[PublishedScores], cells: list[CellInfo]) -> None:
    """Raise InputError if a value in `tables` matches none of `cells`."""
    with add_error_context("published"):
        for table in tables:
            resolve_name("dataset", table.dataset, {cell.dataset for cell in cells})
            entries = {cell.entry for cell in cells if _matches_setting(table, cell.dataset, cell)}
            if not entries:
                setting = table.model_dump(include={"shots", "noise"}, exclude_none=True)
                values = " and ".join(f"`{key}: {value}`" for key, value in setting.items())
                raise InputError(f"The sweep does not run {table.dataset} with {values}.")
            check_names("entry", table.percent, entries)


def _matches_setting(table: PublishedScores, dataset: str, setting: TaskSpec | CellInfo) -> bool:
    return (
        table.dataset.lower() == dataset.lower()
        and table.shots in (None, setting.shots)
        and table.noise in (None, setting.noise)
    )
