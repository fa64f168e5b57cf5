"""The selection of one trial per cell, by validation score only."""

import json

import pandas as pd

from weakgraph.bench.analysis.constant_predictor import derive_constant_macro_f1, fill_constant_accuracy
from weakgraph.bench.analysis.environments import get_environments, merge_environments
from weakgraph.bench.schemas.columns import (
    CELL_COLUMNS,
    ENVIRONMENT,
    MEASUREMENT_COLUMNS,
    METADATA_COLUMNS,
    PROXY_METRIC,
    RUN_COLUMNS,
    TRIAL_COLUMNS,
)
from weakgraph.bench.schemas.results import StoredSweep, SweepInfo


def select_best_trials(results: StoredSweep) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Select each cell's trial with the highest validation score. Ties go to the earliest trial.

    A cell that lacks a trial has no result, because its search is smaller than the others'.

    Returns:
        The `runs`, `trials` and `unfinished` tables.
    """
    cells = _tabulate_planned_cells(results)
    stored = results.trials.reindex(columns=["status", "params", "error", *MEASUREMENT_COLUMNS])
    stored = stored.astype(dict.fromkeys(MEASUREMENT_COLUMNS, float)).assign(
        error=stored["error"].astype(object)
    )
    stored = stored.join(get_environments(results.trials))
    planned = cells.explode("key").rename_axis("cell").reset_index()
    planned["trial"] = planned.groupby("cell").cumcount()
    trials = planned[planned["key"].isin(stored.index)].join(
        stored.set_axis(stored.index.astype(str)), on="key"
    )
    trials["error"] = trials["error"].fillna("")

    is_failed = trials["status"] == "failed"
    trials["failed_trials"] = is_failed.groupby(trials["cell"]).transform("sum")
    is_finished = trials.groupby("cell")["trial"].transform("size") == trials["trials"]
    sorted_trials = trials.assign(failed=is_failed)[is_finished].sort_values(
        ["cell", "failed", "validation", "trial"], ascending=[True, True, False, True]
    )
    # Every trial of a cell takes part in the selection, so the cell lists the environments of all.
    runs = sorted_trials.drop_duplicates("cell").drop(columns=ENVIRONMENT)
    runs = fill_constant_accuracy(runs.join(merge_environments(trials, "cell"), on="cell"))
    runs["constant_macro_f1"] = runs["constant_macro_f1"].fillna(derive_constant_macro_f1(runs, results.info))
    return (
        runs[RUN_COLUMNS].reset_index(drop=True),
        trials[TRIAL_COLUMNS].reset_index(drop=True),
        cells.drop(runs["cell"])[[*CELL_COLUMNS, *METADATA_COLUMNS]].reset_index(drop=True),
    )


def _tabulate_planned_cells(results: StoredSweep) -> pd.DataFrame:
    datasets = {dataset.name: dataset for dataset in results.info.datasets}
    plan_notes = {name: _encode_plan_notes(results.info, name) for name in datasets}
    metric = results.info.parts[0].get("metric", "accuracy")
    cells = pd.DataFrame(
        {
            **dict(cell),
            "key": cell.trial_keys,
            "trials": len(cell.trial_keys),
            "searched": " ".join(cell.searched),
            "fingerprint": datasets[cell.dataset].fingerprint,
            "fixed_split": datasets[cell.dataset].fixed_split,
            "known_leak": datasets[cell.dataset].known_leak,
            "credit": datasets[cell.dataset].credit,
            "metric": metric if datasets[cell.dataset].has_ground_truth else PROXY_METRIC,
            "plan_notes": plan_notes[cell.dataset],
        }
        for cell in results.cells
    )
    return cells.astype({"shots": object, "published": float})


def _encode_plan_notes(info: SweepInfo, dataset_name: str) -> str:
    """Return the plan's notes, except those on other datasets, as a JSON list. Empty if there are none."""
    other_names = [dataset.name for dataset in info.datasets if dataset.name != dataset_name]
    notes = [
        note
        for note in info.notes
        if _is_about_dataset(note, dataset_name)
        or not any(_is_about_dataset(note, name) for name in other_names)
    ]
    return json.dumps(notes, ensure_ascii=False) if notes else ""


def _is_about_dataset(note: str, name: str) -> bool:
    return note.startswith(f"{name}: ") or f" on {name}: " in note or f" on {name} does not " in note
