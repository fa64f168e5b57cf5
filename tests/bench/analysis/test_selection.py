import pandas as pd

from tests.support.reports import add_notes
from tests.support.results import FAILED, create_cell_info, create_cells, create_record, create_results
from weakgraph.bench.analysis.tables import build_tables


def build_cell_tables(*trials, planned=None, **changes):
    return build_tables(
        create_results([(create_cell_info("a", 0, planned or len(trials), **changes), trials)])
    )


def test_select_best_trials_ignores_test_score():
    tables = build_cell_tables(
        create_record(0.9, validation=0.5),
        create_record(0.1, validation=0.7),
        create_record(1.0, validation=0.6),
    )
    assert tables.runs[["trial", "accuracy", "trials"]].values.tolist() == [[1, 0.1, 3]]
    assert tables.trials["validation"].tolist() == [0.5, 0.7, 0.6]


def test_select_best_trials_breaks_ties_by_earliest_trial():
    tied = [
        create_record(0.2, validation=0.4),
        *(create_record(score, validation=0.7) for score in (0.3, 0.9, 0.1)),
    ]
    assert build_cell_tables(*tied).runs["accuracy"].tolist() == [0.3]


def test_select_best_trials_accepts_missing_validation_score():
    runs = build_cell_tables(
        create_record(0.6, validation=None), protocol="srp-paper", selection="test-accuracy"
    ).runs
    assert runs[["status", "accuracy"]].values.tolist() == [["ok", 0.6]]


def test_select_best_trials_fails_cell_only_if_all_trials_fail():
    recovered_run = build_cell_tables(FAILED, create_record(0.4, validation=0.0)).runs.iloc[0]
    assert recovered_run[["status", "accuracy", "failed_trials"]].tolist() == ["ok", 0.4, 1]
    failed = build_cell_tables(FAILED, FAILED).runs.iloc[0]
    assert failed[["status", "error"]].tolist() == ["failed", "The loss diverged"]
    assert pd.isna(failed["accuracy"])


def test_select_best_trials_skips_unfinished_cell():
    tables = build_cell_tables(create_record(0.9), planned=3)
    assert (len(tables.runs), len(tables.trials), len(tables.unfinished)) == (0, 1, 1)
    assert tables.leaderboard["mean"].isna().all()


def test_select_best_trials_shares_trials_and_ignores_unplanned_ones():
    first, dropped = create_cell_info("a", 0), create_cell_info("old", 0)
    results = create_results([(first, [create_record(0.5)]), (dropped, [create_record(0.9)])])
    results.cells[1] = first.model_copy(update={"entry": "b"})
    assert build_tables(results).runs[["entry", "accuracy"]].values.tolist() == [["a", 0.5], ["b", 0.5]]


def test_build_tables_omits_entry_notes_on_other_datasets():
    cells = [cell for name in ("x", "y") for cell in create_cells({"a": [0.5]}, dataset=name)]
    runs = build_tables(add_notes(create_results(cells), ["a on x does not use `epochs`."])).runs
    assert runs["plan_notes"].tolist() == ['["a on x does not use `epochs`."]', ""]
