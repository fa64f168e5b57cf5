import pandas as pd
import pytest

from tests.support.reports import write_csv_directory, write_runs_csv
from tests.support.results import (
    create_cells,
    create_results,
    create_results_from_scores,
    create_search_results,
)
from weakgraph.bench.analysis.leaderboard_view import split_by_setting
from weakgraph.bench.analysis.sources import ResultSource, merge_sources
from weakgraph.bench.analysis.tables import Tables, build_tables
from weakgraph.bench.reporting import overview_text
from weakgraph.bench.reporting.labels import format_title
from weakgraph.bench.schemas.columns import OPTIONAL_COLUMNS
from weakgraph.bench.schemas.csv_codec import to_csv
from weakgraph.bench.utils.errors import InputError

SCORES = {"high": [0.9, 0.91, 0.92], "low": [0.5, 0.52, 0.51]}
OLD_SCORES = {"old": [0.5, 0.6, 0.7]}


def merge_results(*results):
    return Tables.from_source(merge_sources(list(map(ResultSource.from_results, results))))


@pytest.mark.parametrize("shots", [(5,), (5, "all")])
def test_from_csv_reproduces_stored_leaderboard(tmp_path, shots):
    names = ["=1+1", "'=x", "NA", "007", "-1", "'-1", 'é,"\n']
    results = create_search_results(names, datasets=["-1e5"], shots=shots, noise=(0.1,), trials=2)
    actual = Tables.from_source(ResultSource.from_csv(write_csv_directory(results, tmp_path / "a")))
    expected = build_tables(results)
    pd.testing.assert_frame_equal(actual.leaderboard, expected.leaderboard, check_exact=True)
    assert to_csv(actual.trials) == to_csv(expected.trials)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: "", "Cannot read"),
        (lambda text: text.splitlines()[0], "has no result rows"),
        (lambda text: text.replace("fingerprint", "x"), "lacks the columns fingerprint"),
        (lambda text: text.replace("strict", "lax"), "unknown protocol 'lax'"),
        (lambda text: text.replace(",0.6,", ",high,"), "'high'"),
        (lambda text: text + text.splitlines()[1], "two rows for old on toy with seed 0"),
    ],
)
def test_from_csv_rejects_invalid_file(tmp_path, edit, message):
    path = write_csv_directory(create_results_from_scores(OLD_SCORES), tmp_path / "a")
    path.write_text(edit(path.read_text()))
    with pytest.raises(InputError, match=message):
        ResultSource.from_csv(path)


@pytest.mark.parametrize(
    ("noise", "mean_candidates", "expected"), [(0, 1, 0.4), (0.3, 2, None), (0, 2, None)]
)
def test_from_csv_derives_constant_accuracy_only_for_exact_labels(tmp_path, noise, mean_candidates, expected):
    results = create_results_from_scores(
        SCORES, {"commonest_candidate": 0.4, "mean_candidates": mean_candidates}, noise=noise
    )
    source = ResultSource.from_csv(write_runs_csv(tmp_path / "old.csv", results, OPTIONAL_COLUMNS))
    for tables in (Tables.from_source(source, "t"), build_tables(results)):
        assert tables.leaderboard["constant_score"].dropna().tolist() == pytest.approx(
            [expected] * 2 if expected else []
        )


def test_from_csv_rejects_malformed_plan_notes(tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text(to_csv(build_tables(create_results_from_scores(SCORES)).runs.assign(plan_notes="[1]")))
    with pytest.raises(InputError, match="plan_notes must be a JSON list of strings"):
        ResultSource.from_csv(path)


def test_merge_sources_compares_new_entry_with_published(tmp_path):
    published = ResultSource.from_csv(
        write_csv_directory(create_results_from_scores(OLD_SCORES), tmp_path / "a")
    )
    new = ResultSource.from_results(create_results_from_scores(OLD_SCORES | {"new": [0.61, 0.7, 0.8]}))
    tables = Tables.from_source(merge_sources([published, new]), "t")
    assert tables.leaderboard[["entry", "seeds", "tied_with_best"]].values.tolist() == [
        ["new", 3, True],
        ["old", 3, False],
    ]


def test_merge_sources_joins_seeds_of_same_entry():
    tables = merge_results(
        create_results_from_scores({"old": [0.5, 0.6, None]}),
        create_results_from_scores({"old": [None, None, 0.7, 0.8]}),
    )
    assert tables.leaderboard[["entry", "seeds", "unfinished"]].values.tolist() == [["old", 4, 0]]


@pytest.mark.parametrize(
    "cells",
    [create_cells({"old": [0.5, 0.6, 0.9]}), create_cells({"old": [0.9] * 6}, entry_key="other params")[3:]],
)
def test_merge_sources_renames_conflicting_entry(cells):
    rows = merge_results(
        create_results_from_scores(OLD_SCORES), create_results(cells, name="mine")
    ).leaderboard.set_index("entry")
    assert rows["seeds"].to_dict() == {"old (mine)": 3, "old": 3}
    assert "an earlier source has this entry" in rows.loc["old (mine)", "note"]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (create_results_from_scores({"new": [0.9] * 3}, protocol="prism-paper"), "protocol"),
        (create_results_from_scores({"new": [0.9] * 3}, selection="approximated-accuracy"), "selection rule"),
        (create_results_from_scores({"new": [0.9] * 3}, budget=20), "search budget"),
        (create_results(create_cells({"new": [0.9] * 3}), fingerprint="edited"), "data"),
    ],
)
def test_merge_sources_separates_protocols_budgets_and_data(other, cause):
    tables = merge_results(create_results_from_scores(OLD_SCORES), other)
    views = split_by_setting(tables)
    assert tables.pairwise.empty
    assert len({format_title(view) for view in views}) == 2
    assert f"differ in {cause}," in overview_text.collect_separation_notes(views)[0]


@pytest.mark.parametrize("order", [1, -1])
def test_merge_sources_separates_plugin_from_built_in_method_across_datasets(order):
    def create_source(dataset, built_in_names):
        cells = [
            cell
            for name in ("gcn", "srp")
            for cell in create_cells(
                {name: [0.5]}, dataset=dataset, built_in_method=name * (name in built_in_names)
            )
        ]
        return ResultSource.from_results(create_results(cells, dataset))

    sources = [create_source("a", []), create_source("b", ["gcn", "srp"]), create_source("c", ["gcn"])]
    runs = merge_sources(sources[::order]).runs
    assert runs.groupby("entry")["dataset"].agg(set).to_dict() == {
        "gcn (custom)": {"a"},
        "gcn": {"b", "c"},
        "srp": {"a", "b", "c"},
    }
