"""Leaderboards against direct scipy calls, and in degenerate cases."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support.reports import create_view
from tests.support.results import (
    create_cell_info,
    create_cells,
    create_record,
    create_results,
    create_results_from_scores,
)
from weakgraph.bench.analysis.leaderboard_view import split_by_setting
from weakgraph.bench.analysis.sources import ResultSource, merge_sources
from weakgraph.bench.analysis.tables import Tables, build_tables
from weakgraph.bench.reporting import leaderboard_text

SCORES = {"high": [0.9, 0.91, 0.92], "low": [0.5, 0.52, 0.51]}


def sample_correct_counts(seeds):
    """Sample counts out of 40, so that differences include ties and zeros, as real ones do."""
    rng = np.random.default_rng(seeds)
    return {name: rng.binomial(40, level, seeds) for name, level in {"a": 0.8, "b": 0.75, "c": 0.5}.items()}


@pytest.mark.parametrize("seeds", [4, 7, 20])
@pytest.mark.parametrize("test", ["t", "wilcoxon"])
def test_rank_entries_p_values_match_scipy_with_holm(test, seeds):
    counts = sample_correct_counts(seeds)
    pairs = create_view({name: list(correct / 40) for name, correct in counts.items()}, test).pairwise
    reference_test = stats.ttest_rel if test == "t" else stats.wilcoxon
    p = np.array(
        [reference_test(counts[a], counts[b]).pvalue for a, b in zip(pairs["a"], pairs["b"], strict=True)]
    )
    np.testing.assert_allclose(pairs["p"], p)
    holm = np.minimum(1, np.maximum.accumulate(np.sort(p) * [3, 2, 1]))
    np.testing.assert_allclose(pairs["p_adjusted"].to_numpy()[np.argsort(p)], holm)


def test_rank_entries_intervals_and_effect_sizes_match_scipy():
    scores = {name: correct / 40 for name, correct in sample_correct_counts(7).items()}
    view = create_view({name: list(values) for name, values in scores.items()})
    for row in view.records:
        values = scores[row["entry"]]
        expected = [values.mean(), stats.tstd(values), *stats.ttest_1samp(values, 0).confidence_interval()]
        assert [row[name] for name in ("mean", "std", "ci_low", "ci_high")] == pytest.approx(expected)
    for pair in view.pairwise.itertuples():
        result = stats.ttest_rel(scores[pair.a], scores[pair.b])
        assert (pair.ci_low, pair.ci_high) == pytest.approx(result.confidence_interval())
        assert pair.effect_size == pytest.approx(result.statistic / np.sqrt(7))


def test_rank_entries_detects_small_paired_difference():
    base = np.array([0.2, 0.8, 0.5, 0.35, 0.65])
    view = create_view({"low": list(base), "high": list(base + np.array([10, 11, 12, 9, 10]) / 1000)})
    assert view.rows[["entry", "rank", "tied_with_best"]].values.tolist() == [
        ["high", 1, True],
        ["low", 2, False],
    ]
    assert leaderboard_text.format_summary(view).startswith("high is best")


@pytest.mark.parametrize("test", ["t", "wilcoxon"])
def test_rank_entries_ties_identical_scores(test):
    view = create_view({"a": [0.1, 0.2, 0.3] * 2, "b": [0.1, 0.2, 0.3] * 2}, test)
    assert view.rows["rank"].tolist() == [1, 1]
    assert view.pairwise["p"].tolist() == [1]
    assert leaderboard_text.format_summary(view).startswith("No clear winner: a and b share")


def test_rank_entries_uses_sign_test_for_constant_difference():
    few = create_view({"a": [0.7, 0.6], "b": [0.6, 0.5]})
    assert few.pairwise["p"].tolist() == pytest.approx([0.5])
    assert few.rows["tied_with_best"].all()
    many = create_view({"a": [0.7] * 10, "b": [0.6] * 10})
    assert many.rows["tied_with_best"].tolist() == [True, False]


def test_rank_entries_ties_all_with_one_seed():
    view = create_view({"a": [0.9], "b": [0.1]})
    assert view.rows[["std", "ci_low"]].isna().all(axis=None)
    assert view.rows["tied_with_best"].all()
    assert leaderboard_text.format_summary(view).startswith("Cannot tell")


def test_rank_entries_tests_shared_seeds():
    a, b = [0.5, 0.62, 0.71, 0.1, 0.2], [0.4, 0.55, 0.58]
    view = create_view({"a": a, "b": b})
    pair = view.pairwise.iloc[0]
    assert (pair["a"], pair["seeds"], pair["p"]) == ("b", 3, pytest.approx(stats.ttest_rel(a[:3], b).pvalue))
    # b has the higher mean only because it lacks the hard seeds.
    assert pair["p"] < 0.05
    assert view.rows["tied_with_best"].all()
    assert any("differ in their seeds" in note for note in leaderboard_text.collect_warnings(view))


def test_rank_entries_excludes_entry_with_failed_seed():
    view = create_view({"fragile": [0.99, "failed", 0.98], "steady": [0.6, 0.5, 0.7], "absent": [None] * 3})
    rows = view.rows.set_index("entry")
    assert list(view.ranked_rows["entry"]) == ["steady"]
    assert rows["tied_with_best"].to_dict() == {"steady": True, "fragile": False, "absent": False}
    assert rows.loc["fragile", ["seeds", "failed"]].tolist() == [2, 1]
    assert pd.isna(rows.loc["absent", "mean"])
    assert view.pairwise["p"].isna().all()
    assert not any("differ in their seeds" in note for note in leaderboard_text.collect_warnings(view))


def test_rank_entries_uses_covering_rate_without_ground_truth():
    cells = [
        (cell, [trial | {"accuracy": None, "commonest_candidate": 0.42} for trial in trials])
        for cell, trials in create_cells({"a": [0.5, 0.6], "b": [0.8, 0.9]})
    ]
    (view,) = split_by_setting(build_tables(create_results(cells, has_ground_truth=False)))
    assert view.rows[["entry", "metric"]].values.tolist() == [["b", "covering_rate"], ["a", "covering_rate"]]
    (note,) = leaderboard_text.collect_warnings(view)
    assert "only a proxy" in note
    assert "42.0%" in note


def test_rank_entries_uses_constant_covering_rate_without_ground_truth():
    results = create_results(create_cells(SCORES, {"commonest_candidate": 0.6}), has_ground_truth=False)
    rows = build_tables(results).leaderboard
    assert rows["constant_score"].tolist() == pytest.approx([0.6, 0.6])
    assert rows["beats_constant"].tolist() == [True, False]


def test_rank_entries_shares_constant_score_on_same_seeds():
    old = create_results_from_scores({"same seeds": [0.5, 0.6], "more seeds": [0.1, 0.2, 0.3]})
    new = create_results_from_scores({"new": [0.8, 0.9]}, {"constant_accuracy": 0.4})
    rows = Tables.from_source(
        merge_sources([ResultSource.from_results(old), ResultSource.from_results(new)]), "t"
    ).leaderboard.set_index("entry")
    assert rows["constant_score"].dropna().to_dict() == {"new": 0.4, "same seeds": 0.4}


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("numpy", "These results come from different versions of numpy: 1, 2."),
        ("weakgraph", "These results come from different releases of weakgraph: 1, 2."),
        ("processor", "These results come from different processors: 1, 2."),
        ("commit", ""),
    ],
)
def test_rank_entries_reports_environment_of_unselected_trial(tag, expected):
    trials = [create_record(0.5, device="cpu", torch="2.13", **{tag: value}) for value in "12"]
    tables = build_tables(create_results([(create_cell_info("a", 0, trials=2), trials)]))
    assert tables.leaderboard["environment_note"].tolist() == [expected]
