from tests.support.reports import add_notes
from tests.support.results import create_cells, create_results
from weakgraph.bench.analysis.leaderboard_view import split_by_setting
from weakgraph.bench.analysis.tables import build_tables

SCORES = {"high": [0.9, 0.91, 0.92], "low": [0.5, 0.52, 0.51]}
NOTES = ["toy: columns not used: title", "The key space has no effect.", "other: a class is rare"]


def test_split_by_setting_limits_plan_notes_to_their_dataset():
    results = add_notes(create_results(create_cells(SCORES) + create_cells(SCORES, dataset="other")), NOTES)
    assert [view.plan_notes for view in split_by_setting(build_tables(results))] == [NOTES[:2], NOTES[1:]]
