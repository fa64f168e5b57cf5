from dataclasses import replace

import pytest

from tests.support.reports import create_view
from tests.support.results import create_results_from_scores
from weakgraph.bench.analysis.leaderboard_view import split_by_setting
from weakgraph.bench.analysis.tables import build_tables
from weakgraph.bench.reporting import leaderboard_text
from weakgraph.bench.reporting.labels import format_title

SCORES = {"high": [0.9, 0.91, 0.92], "low": [0.5, 0.52, 0.51]}


@pytest.mark.parametrize(
    ("constant_accuracy", "start", "end"),
    [
        (0.3, "high is best", "The constant predictor scores 30.0%."),
        (0.905, "high is best", "scores 90.5%, and high is not significantly better than it."),
        (0.91, "The top entry does not beat the constant predictor (91.0%).", "ranked entry's."),
        (None, "high is best", "The constant predictor's accuracy was not recorded."),
    ],
)
def test_format_summary_compares_with_constant_predictor(constant_accuracy, start, end):
    (view,) = split_by_setting(
        build_tables(create_results_from_scores(SCORES, {"constant_accuracy": constant_accuracy}))
    )
    assert leaderboard_text.format_summary(view).startswith(start)
    assert leaderboard_text.format_summary(view).endswith(end)


def test_format_seed_advice_reports_min_wilcoxon_seeds():
    view = create_view({"a": [0.9, 0.8, 0.95, 0.85, 0.7], "b": [0.1, 0.2, 0.1, 0.15, 0.3]}, "wilcoxon")
    assert leaderboard_text.format_summary(view).startswith("Cannot tell")
    assert "fewer than 6 shared seeds" in leaderboard_text.format_seed_advice(view)


@pytest.mark.parametrize(("size", "is_real"), [(1.0, False), (1.8, True)])
def test_leaderboard_text_reports_real_candidates_with_exact_test_labels(size, is_real):
    view = create_view({"a": [0.5]}, record={"mean_candidates": size})
    assert format_title(view).endswith("real candidate sets") == is_real
    assert ("Candidate sets contain" in leaderboard_text.format_label_budget(view)) == is_real
    assert any("proxy" in note for note in leaderboard_text.collect_warnings(view)) == is_real


def test_format_seed_scope_handles_fixed_split():
    view = create_view({"a": [0.5]})
    assert leaderboard_text.format_seed_scope(view).startswith("Seeds vary the split")
    fixed = leaderboard_text.format_seed_scope(replace(view, rows=view.rows.assign(fixed_split=True)))
    assert "the split" not in fixed and fixed.endswith("the dataset or the test set.")


@pytest.mark.parametrize(
    ("changes", "factor", "is_varying"),
    [
        ({}, "the split", True),
        ({"protocol": "prism-paper"}, "the split", False),
        ({"encoder": "graphcl"}, "the pretrained encoder", False),
        ({"encoder": "graphcl", "encoder_varies": True}, "the pretrained encoder", True),
    ],
)
def test_format_seed_scope_lists_what_varies(changes, factor, is_varying):
    covered, uncovered = leaderboard_text.format_seed_scope(create_view({"a": [0.5]}, **changes)).split(
        "They do not cover"
    )
    assert (factor in covered, factor in uncovered) == (is_varying, not is_varying)


@pytest.mark.parametrize(
    ("changes", "is_proxy"),
    [
        ({"noise": 0.3}, False),
        ({"noise": 0.3, "noise_model": "pair"}, True),
        ({"noise": 0.0, "noise_model": "pair"}, False),
        ({"noise": 0.3, "noise_model": "pair", "protocol": "prism-paper"}, False),
    ],
)
def test_collect_warnings_flags_proxy_without_uniform_noise(changes, is_proxy):
    assert (
        any(
            "proxy" in note
            for note in leaderboard_text.collect_warnings(create_view({"a": [0.5]}, **changes))
        )
        == is_proxy
    )
