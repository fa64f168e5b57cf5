"""Tests and intervals on folds, on a fixed split, and across splits."""

import numpy as np
import pytest
from scipy import stats

from tests.support.reports import create_view
from tests.support.results import create_cells, create_results
from tests.support.simulation import compute_tolerance
from weakgraph.bench.analysis.dataset_ranking import rank_across_datasets
from weakgraph.bench.analysis.leaderboard_view import split_by_setting
from weakgraph.bench.analysis.paired_tests import compute_p_values, estimate_required_seeds
from weakgraph.bench.analysis.tables import build_tables
from weakgraph.bench.reporting import leaderboard_text, overview_text
from weakgraph.bench.reporting.labels import format_title
from weakgraph.bench.reporting.latex import render_latex

FOLD_SCORES = {
    "a": [0.80, 0.76, 0.83, 0.79, 0.74, 0.81, 0.78, 0.85, 0.77, 0.82],
    "b": [0.77, 0.77, 0.78, 0.78, 0.70, 0.82, 0.75, 0.80, 0.78, 0.79],
}
DETERMINISTIC_SCORES = {"a": [0.72] * 10, "b": [0.71] * 10}


def compute_corrected_error(values, num_test, num_train):
    return np.sqrt((1 / len(values) + num_test / num_train) * np.var(values, ddof=1))


def create_fixed_split_view(scores, **changes):
    cells = create_cells(scores, {"constant_accuracy": 0.3}, split="public", **changes)
    return split_by_setting(build_tables(create_results(cells, fixed_split=True)))[0]


@pytest.mark.parametrize("test", ["t", "wilcoxon"])
@pytest.mark.parametrize("num_folds", [5, 10])
def test_rank_entries_applies_nadeau_bengio_formula(num_folds, test):
    view = create_view(FOLD_SCORES, test, split=f"{num_folds}-fold", record={"constant_accuracy": 0.77})
    first, second = map(np.array, FOLD_SCORES.values())
    row, pair = view.rows.iloc[0], view.pairwise.iloc[0]
    for values, actual in ((first, row), (first - second, pair)):
        error = compute_corrected_error(values, 1, num_folds - 1)
        expected = stats.t.interval(0.95, 9, values.mean(), error)
        assert (actual["ci_low"], actual["ci_high"]) == pytest.approx(expected)
    for values, actual in ((first - second, pair["p"]), (first - 0.77, row["constant_p"])):
        statistic = values.mean() / compute_corrected_error(values, 1, num_folds - 1)
        assert actual == pytest.approx(stats.f.sf(statistic**2, 1, 9))
    assert pair["test"] == "t" and view.rows["tied_with_best"].all()
    assert f"1/n + 1/{num_folds - 1}" in leaderboard_text.format_methodology(view)
    assert not create_view(FOLD_SCORES).rows["tied_with_best"].all()


def test_compute_p_values_has_nominal_error_rate_on_correlated_folds():
    rng = np.random.default_rng(0)
    differences = np.sqrt(0.1) * rng.normal(size=(4000, 1)) + np.sqrt(0.9) * rng.normal(size=(4000, 10))
    corrected, uncorrected = ((compute_p_values(differences, "t", r) < 0.05).mean() for r in (1 / 9, 0.0))
    assert corrected == pytest.approx(0.05, abs=compute_tolerance(0.05))
    assert uncorrected > 0.12


def test_compute_p_values_controls_error_rate_in_repeated_cross_validation():
    """Two nearest-centroid classifiers use one feature each. The features are equally informative."""
    rng = np.random.default_rng(0)
    labels = np.tile([-1, 1], 100)
    features = 0.5 * labels + rng.normal(size=(2, 4000, 200))
    differences = []
    for _ in range(5):
        folds = np.repeat(rng.permutation(100) % 10, 2)
        for fold in range(10):
            is_test = folds == fold
            positive, negative = (
                features[..., ~is_test & (labels == label)].mean(-1, keepdims=True) for label in (1, -1)
            )
            predicted = np.sign((features[..., is_test] - (positive + negative) / 2) * (positive - negative))
            differences.append(np.subtract(*(predicted == labels[is_test]).mean(-1)))
    matrix = np.stack(differences, axis=1)
    corrected, uncorrected = ((compute_p_values(matrix, "t", r) < 0.05).mean() for r in (1 / 9, 0.0))
    assert 0.02 < corrected < 0.05 + compute_tolerance(0.05)
    assert uncorrected > 0.3


def test_estimate_required_seeds_accounts_for_shared_training_data():
    def compute_power(n):
        return stats.nct.sf(stats.t.isf(0.025, n - 1), n - 1, 1.2 / np.sqrt(1 / n + 1 / 9))

    num_seeds = estimate_required_seeds(1.2, 1, 1 / 9)
    assert compute_power(num_seeds - 1) < 0.8 <= compute_power(num_seeds)
    # The effect size is 0.87, and no number of folds detects one below 2.8 / 3.
    advice = leaderboard_text.format_seed_advice(create_view(FOLD_SCORES, split="10-fold"))
    assert advice.endswith("over 1,000 seeds, with the Nadeau-Bengio correction.")


def test_rank_entries_does_not_test_repeats_of_one_measurement():
    view = create_fixed_split_view(DETERMINISTIC_SCORES)
    assert view.pairwise[["p", "ci_low"]].isna().all(axis=None)
    assert view.rows[["ci_low", "constant_p"]].isna().all(axis=None)
    assert view.rows["tied_with_best"].all() and view.rows["rank"].tolist() == [1, 2]
    assert "but seeds cannot test its lead over b." in leaderboard_text.format_summary(view)
    assert leaderboard_text.format_seed_advice(view) == ""
    assert any("one measurement" in warning for warning in leaderboard_text.collect_warnings(view))


@pytest.mark.parametrize("changes", [{"shots": 5}, {"noise": 0.2}])
def test_rank_entries_tests_constant_scores_if_training_labels_vary(changes):
    assert create_fixed_split_view(DETERMINISTIC_SCORES, **changes).pairwise["p"][0] == pytest.approx(2**-9)


def test_rank_entries_tests_random_entry_against_deterministic_entry():
    view = create_fixed_split_view({"a": FOLD_SCORES["a"], "b": [0.71] * 10})
    assert view.pairwise["p"][0] == pytest.approx(stats.ttest_1samp(FOLD_SCORES["a"], 0.71).pvalue)
    assert leaderboard_text.format_summary(view).startswith("a is best on this split")
    assert "Seeds vary initialization and batch order;" in render_latex([view], [])


@pytest.mark.parametrize(
    ("changes", "title", "cause"),
    [
        ({"split": "10-fold"}, "toy, 10-fold CV, all labels, noise 0", "split"),
        ({"split": "public"}, "toy, public split, all labels, noise 0", "split"),
        ({"noise_model": "flip"}, "toy, all labels, flip noise 0", "noise model"),
    ],
)
def test_tables_separate_splits_and_noise_models(changes, title, cause):
    cells = [
        cell
        for dataset in ("toy", "other")
        for scores, keys in (({"a": [0.9], "b": [0.1]}, {}), ({"a": [0.4], "b": [0.5]}, changes))
        for cell in create_cells(scores, dataset=dataset, **keys)
    ]
    tables = build_tables(create_results(cells))
    views, rankings = split_by_setting(tables), rank_across_datasets(tables.leaderboard)
    assert tables.pairwise["difference"].tolist() == pytest.approx([0.8, 0.1] * 2)
    assert format_title(views[1]) == title
    assert f"toy differ in {cause}, so" in overview_text.collect_separation_notes(views)[0]
    assert [ranking.ranks.to_dict() for ranking in rankings] == [{"a": 1, "b": 2}, {"b": 1, "a": 2}]
    assert len(set(map(overview_text.format_ranking_title, rankings))) == 2
    assert render_latex(views, rankings).count("Across 2 datasets") == 2


def test_rank_across_datasets_counts_folds_as_one_dataset():
    cells = create_cells(FOLD_SCORES, split="10-fold")
    assert rank_across_datasets(build_tables(create_results(cells)).leaderboard) == []
    cells += create_cells(FOLD_SCORES, dataset="other", split="public")
    (ranking,) = rank_across_datasets(build_tables(create_results(cells)).leaderboard)
    assert (len(ranking.scores), ranking.p_value) == (2, 0.5)
