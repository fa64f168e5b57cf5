"""Leaderboards that macro-F1 or AUROC ranks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from tests.support.reports import add_notes, read_report_file, write_runs_csv
from tests.support.results import create_cell_info, create_cells, create_record, create_results
from weakgraph.bench import InputError
from weakgraph.bench.analysis.dataset_ranking import rank_across_datasets
from weakgraph.bench.analysis.leaderboard_view import split_by_setting
from weakgraph.bench.analysis.tables import build_tables
from weakgraph.bench.api.reports import rebuild_reports
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.reporting import leaderboard_text, overview_text
from weakgraph.bench.reporting.table_columns import build_leaderboard_columns

SCORES = {"a": [0.9, 0.8, 0.85], "b": [0.7, 0.68, 0.6]}
"""Accuracies. The other metrics reverse their order."""
METRICS = {"macro_f1": lambda accuracy: 1 - accuracy, "auroc": lambda accuracy: 1 - accuracy**2 / 2}


def create_metric_results(metric, datasets=("toy",), undefined_seeds=(), **dataset_changes):
    cells = []
    for dataset in datasets:
        for entry, scores in SCORES.items():
            for seed, score in enumerate(scores):
                record = create_record(score, constant_accuracy=0.25)
                if dataset != datasets[-1] or seed not in undefined_seeds:
                    record |= {name: compute(score) for name, compute in METRICS.items()}
                cells.append((create_cell_info(entry, seed, dataset=dataset, published=0.8), [record]))
    results = create_results(cells, **dataset_changes)
    return replace(results, info=results.info.model_copy(update={"sweep": {"metric": metric}}))


@pytest.mark.parametrize("metric", METRICS)
def test_build_tables_ranks_and_tests_by_metric(metric):
    tables = build_tables(create_metric_results(metric, ("toy", "other")))
    view, (first, second) = split_by_setting(tables)[0], METRICS[metric](np.array([*SCORES.values()]))
    assert view.rows["entry"].tolist() == ["b", "a"]
    assert view.rows["mean"].tolist() == pytest.approx([second.mean(), first.mean()])
    assert view.pairwise["p"].iloc[0] == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert view.rows[["published", "gap"]].isna().all(axis=None)
    headings = [column.heading for column in build_leaderboard_columns(view)]
    assert [headings.count(name) for name in ("Accuracy", "Macro-F1", "AUROC")] == [1, 1, 1]
    (ranking,) = rank_across_datasets(tables.leaderboard)
    assert ranking.ranks.to_dict() == {"b": 1, "a": 2}
    assert overview_text.format_ranking_title(ranking).endswith(f"by {view.metric_name})")


def test_build_tables_derives_constant_scores():
    labels = [0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5]
    expected = {"macro_f1": f1_score(labels, [0] * 12, average="macro"), "auroc": 0.5}
    for metric, score in expected.items():
        actual = build_tables(create_metric_results(metric)).leaderboard["constant_score"]
        assert actual.tolist() == pytest.approx([score] * 2)


@pytest.mark.parametrize("note", ["the test set has 0 items of class 'x'", "no test item is of class 'x'"])
def test_build_tables_omits_constant_macro_f1_if_test_set_lacks_a_class(note):
    results = add_notes(create_metric_results("macro_f1"), [f"toy: {note}."])
    assert build_tables(results).leaderboard["constant_score"].isna().all()


def test_build_tables_skips_seeds_with_undefined_auroc():
    (view,) = split_by_setting(build_tables(create_metric_results("auroc", undefined_seeds=[0])))
    assert view.rows[["seeds", "undefined", "constant_score"]].values.tolist() == [[2, 1, 0.5]] * 2
    assert "AUROC is undefined on 1 seed, because" in leaderboard_text.collect_warnings(view)[0]


def test_rebuild_reports_names_dataset_without_auroc(tmp_path):
    results = create_metric_results("auroc", ("x", "y", "z"), undefined_seeds=[0, 1, 2])
    tables, out = rebuild_reports([write_runs_csv(tmp_path / "a.csv", results)], tmp_path / "out", "t")
    assert tables.leaderboard.query("dataset == 'z'")[["rank", "constant_score"]].isna().all(axis=None)
    for name in ("leaderboard.md", "report.html"):
        assert "Cannot tell: AUROC is undefined" in read_report_file(out, name)
        assert "excluded because AUROC is undefined on them: z." in read_report_file(out, name)


def test_build_tables_uses_covering_rate_without_ground_truth():
    results = create_metric_results("auroc", ("x", "y", "z"))
    datasets = results.info.datasets
    datasets[0] = datasets[0].model_copy(update={"has_ground_truth": False})
    leaderboard = build_tables(results).leaderboard
    assert leaderboard[["entry", "metric"]].values.tolist()[0] == ["a", "covering_rate"]
    (ranking,) = rank_across_datasets(leaderboard)
    assert (list(ranking.scores.index), ranking.unscored_datasets) == (["y", "z"], ["x"])


def test_rebuild_reports_ranks_stored_runs_again(tmp_path):
    old = write_runs_csv(tmp_path / "old.csv", create_metric_results("accuracy"), ["constant_macro_f1"])
    tables, out = rebuild_reports([old], tmp_path / "out", "t", "macro_f1")
    assert tables.leaderboard["entry"].tolist() == ["b", "a"]
    assert "The constant predictor's macro-F1 was not recorded." in read_report_file(out, "leaderboard.md")
    assert "Entry & Macro-F1 &" in read_report_file(out, "leaderboard.tex")
    with pytest.raises(InputError, match=r"ranked by accuracy and macro_f1\. Select one with --metric"):
        rebuild_reports([old, out], tmp_path / "both", "t")
    restored, _ = rebuild_reports([out, old], tmp_path / "both", "t", "accuracy")
    assert restored.leaderboard["gap"].tolist() == pytest.approx([0.05, -0.14])


def test_build_tables_omits_published_accuracy_beside_covering_rate():
    results = create_results(create_cells(SCORES, published=0.8), has_ground_truth=False)
    assert pd.isna(build_tables(results).leaderboard["gap"]).all()


def test_create_plan_keeps_trial_keys_when_metric_changes():
    sweep = {"datasets": "digits", "methods": "smoothed-features", "seeds": 1}
    plan = create_plan(sweep | {"metric": "AUROC"})
    assert plan.cell_infos == create_plan(sweep).cell_infos and plan.info.sweep["metric"] == "auroc"
    with pytest.raises(InputError, match="All parts must have the same `metric`"):
        create_plan(sweep | {"parts": [{"shots": 1}, {"shots": 2, "metric": "auroc"}]})
