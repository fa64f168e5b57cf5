"""The inputs of a report: stored sweeps and runs.csv files, and how several are merged."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pandas as pd

from weakgraph.bench.analysis.constant_predictor import fill_constant_accuracy
from weakgraph.bench.analysis.selection import select_best_trials
from weakgraph.bench.schemas.columns import (
    CELL_COLUMNS,
    METADATA_COLUMNS,
    METRICS,
    PROXY_METRIC,
    RUN_COLUMNS,
    RUNS_FILE,
    SETTING_COLUMNS,
    TRIAL_COLUMNS,
)
from weakgraph.bench.schemas.csv_codec import read_csv
from weakgraph.bench.schemas.protocols import PROTOCOLS
from weakgraph.bench.schemas.records import Metric
from weakgraph.bench.schemas.results import StoredSweep, SweepInfo
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.registry import RESERVED_METHODS

CurveLoader = Callable[[str], dict[str, list[float]]]
"""Maps a trial key to the trial's learning curves, by name."""
CONFLICT_NOTE = "Renamed, because an earlier source has this entry with a different definition or results."
CUSTOM_NOTE = "Renamed, because another source has the built-in method of this name."


@dataclass(frozen=True, eq=False)
class ResultSource:
    """The runs and trials of a stored sweep or a runs.csv. Only a stored sweep has the last four fields.

    Attributes:
        name: The name shown in reports.
        runs: One row per finished cell. A cell is failed if all its trials are.
        trials: One row per stored trial.
        unfinished: One row per planned cell that lacks a trial.
        info: The sweep's configuration and datasets.
        provenance: Library versions, commits and hardware.
        load_curves: Loads a trial's learning curves.
        tracebacks: The traceback of each failed trial, by trial key.
    """

    name: str
    runs: pd.DataFrame
    trials: pd.DataFrame
    unfinished: pd.DataFrame
    info: SweepInfo | None = None
    provenance: dict[str, str] = field(default_factory=dict)
    load_curves: CurveLoader | None = None
    tracebacks: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_results(cls, results: StoredSweep) -> Self:
        """Create a source from a stored sweep, by selecting each cell's best trial."""
        runs, trials, unfinished = select_best_trials(results)
        return cls(
            name=results.info.name,
            runs=runs,
            trials=trials,
            unfinished=unfinished,
            info=results.info,
            provenance=results.provenance,
            load_curves=results.curves,
            tracebacks=results.trials.reindex(columns=["traceback"])["traceback"].dropna().to_dict(),
        )

    @classmethod
    def from_csv(cls, path: Path) -> Self:
        """Read a runs.csv, and the trials.csv in the same directory if there is one.

        Args:
            path: The file. Under another name than runs.csv, it is read without trials.

        Returns:
            A source named after the directory of a runs.csv, or else after the file.

        Raises:
            InputError: If the file is malformed or empty, or has two rows for one cell.
        """
        runs = fill_constant_accuracy(read_csv(path, RUN_COLUMNS))
        _validate_runs(runs, path)
        has_default_name = path.name == RUNS_FILE
        trials_path = path.with_name("trials.csv")
        has_trials = has_default_name and trials_path.exists()
        trials = read_csv(trials_path, TRIAL_COLUMNS) if has_trials else runs[TRIAL_COLUMNS][:0]
        return cls(
            name=path.resolve().parent.name if has_default_name else path.stem,
            runs=runs,
            trials=trials.merge(runs[CELL_COLUMNS]),
            unfinished=runs[[*CELL_COLUMNS, *METADATA_COLUMNS]][:0],
        )

    def with_metric(self, metric: Metric | None) -> Self:
        """Return a copy that `metric` ranks wherever there are true test labels. None changes nothing."""
        if metric is None:
            return self
        runs, unfinished = (
            table.assign(metric=table["metric"].where(table["metric"] == PROXY_METRIC, metric))
            for table in (self.runs, self.unfinished)
        )
        return replace(self, runs=runs, unfinished=unfinished)


def merge_sources(sources: list[ResultSource]) -> ResultSource:
    """Merge the runs and trials of several sources.

    A cell that is in two sources counts once. An entry that conflicts with an earlier entry of the same name
    is renamed, so that the two are never averaged. So is a plugin or a label with the name of another
    source's built-in method, in every setting.

    Args:
        sources: At least one source. The earliest keeps a conflicting name.

    Returns:
        The only source, or one with the joined names and tables of all.

    Raises:
        InputError: If the sources are ranked by different metrics.
    """
    metrics = {
        name
        for source in sources
        for table in (source.runs, source.unfinished)
        for name in table["metric"].unique()
    }
    if len(metrics := metrics - {PROXY_METRIC}) > 1:
        raise InputError(
            f"The results are ranked by {' and '.join(sorted(metrics))}. Select one with --metric."
        )
    names = [source.name for source in sources]
    sources = _rename_custom_entries(sources)
    merged = sources[0]
    for position, source in enumerate(sources[1:], start=2):
        suffix = f"{source.name} {position}" if names.count(source.name) > 1 else source.name
        conflicts = _find_conflicting_entries(merged, source)
        renamed = _rename_entries(source, conflicts, suffix, CONFLICT_NOTE)
        runs = _concatenate(merged.runs, renamed.runs).drop_duplicates(CELL_COLUMNS, ignore_index=True)
        trials = _concatenate(merged.trials, renamed.trials)
        unfinished = _concatenate(merged.unfinished, renamed.unfinished)
        lacks_run = unfinished.merge(runs[CELL_COLUMNS], how="left", indicator=True)["_merge"] == "left_only"
        merged = ResultSource(
            name=f"{merged.name} + {source.name}",
            runs=runs,
            trials=trials.drop_duplicates([*CELL_COLUMNS, "trial"], ignore_index=True),
            unfinished=unfinished[lacks_run].drop_duplicates(CELL_COLUMNS, ignore_index=True),
        )
    return merged


def _validate_runs(runs: pd.DataFrame, path: Path) -> None:
    if runs.empty:
        raise InputError(f"{path} has no result rows.")
    for column, choices in {"protocol": PROTOCOLS, "status": ("ok", "failed"), "metric": METRICS}.items():
        if invalid := [value for value in runs[column].unique() if value not in choices]:
            raise InputError(f"{path} has unknown {column} {invalid[0]!r}; expected {', '.join(choices)}.")
    if (duplicates := runs[runs.duplicated([*SETTING_COLUMNS, "entry", "seed"])]).size:
        entry, dataset, seed = duplicates.iloc[0][["entry", "dataset", "seed"]]
        raise InputError(f"{path} has two rows for {entry} on {dataset} with seed {seed}.")


def _rename_custom_entries(sources: list[ResultSource]) -> list[ResultSource]:
    """Rename the entries that are named after another source's built-in method, but do not run it."""
    built_in_entries, other_entries = [], []
    for source in sources:
        cells = _concatenate(source.runs, source.unfinished)
        # Earlier releases lack `built_in_method`, and had only the reserved methods.
        is_built_in = (cells["built_in_method"] == cells["method"]) & ~cells["method"].isin(RESERVED_METHODS)
        built_in_entries += list(cells["entry"][is_built_in].unique())
        other_entries.append(set(cells["entry"]) - set(cells["entry"][is_built_in]))
    return [
        _rename_entries(source, entries.intersection(built_in_entries), "custom", CUSTOM_NOTE)
        for source, entries in zip(sources, other_entries, strict=True)
    ]


def _find_conflicting_entries(earlier: ResultSource, later: ResultSource) -> set[str]:
    """Return the entries that both sources have in a setting, with different definitions or results."""
    columns = [*SETTING_COLUMNS, "entry", "entry_key"]
    earlier_entries, later_entries = (
        _concatenate(source.runs[columns], source.unfinished[columns]).drop_duplicates()
        for source in (earlier, later)
    )
    shared = earlier_entries.merge(later_entries, on=[*SETTING_COLUMNS, "entry"])
    redefined = shared["entry"][shared["entry_key_x"] != shared["entry_key_y"]]
    runs = _concatenate(earlier.runs, later.runs).round(6)
    distinct_runs = runs.drop_duplicates([*CELL_COLUMNS, "accuracy", "covering_rate"])
    return {*redefined, *distinct_runs["entry"][distinct_runs.duplicated(CELL_COLUMNS)]}


def _rename_entries(source: ResultSource, entries: set[str], suffix: str, note: str) -> ResultSource:
    if not entries:
        return source

    def rename_rows(table: pd.DataFrame) -> pd.DataFrame:
        is_renamed = table["entry"].isin(entries)
        changes = {"entry": table["entry"].mask(is_renamed, table["entry"] + f" ({suffix})")}
        if "note" in table:
            changes["note"] = table["note"].mask(is_renamed, (f"{note} " + table["note"]).str.strip())
        return table.assign(**changes)

    runs, trials, unfinished = map(rename_rows, (source.runs, source.trials, source.unfinished))
    return replace(source, runs=runs, trials=trials, unfinished=unfinished)


def _concatenate(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    # An empty table's dtypes would otherwise determine the result's.
    return pd.concat([table for table in (first, second) if len(table)] or [first], ignore_index=True)
