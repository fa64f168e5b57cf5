import pytest

from tests.support.results import create_cells, create_results
from weakgraph.bench.analysis.dataset_ranking import rank_across_datasets
from weakgraph.bench.analysis.leaderboard_view import split_by_setting
from weakgraph.bench.analysis.tables import build_tables
from weakgraph.bench.reporting import overview_text

SCORES = {"high": [0.9, 0.91, 0.92], "low": [0.5, 0.52, 0.51]}
HIGH, LOW, NOISY = [0.9, 0.8, 0.86], [0.4, 0.31, 0.35], [0.95, 0.2, 0.6]


@pytest.mark.parametrize(
    ("pairs", "start", "end"),
    [
        ([([0.9], [0.1])] * 2, "Cannot tell: a has the highest mean in 2 of 2", "significant."),
        ([(HIGH, NOISY)] * 2, "No clear winner: a has", "in any."),
        ([(HIGH, LOW), (HIGH, NOISY), (LOW, HIGH)], "a has the highest mean in 2 of 3", "in 1 (b in 1)."),
        (
            [(HIGH, NOISY)] * 2 + [(LOW, HIGH)],
            "a has",
            "and b is significantly better than all others in 1.",
        ),
    ],
)
def test_format_headline_counts_only_significant_wins(pairs, start, end):
    cells = [
        cell for n, (a, b) in enumerate(pairs) for cell in create_cells({"a": a, "b": b}, dataset=f"d{n}")
    ]
    headline = overview_text.format_headline(split_by_setting(build_tables(create_results(cells))))
    assert headline.startswith(start)
    assert headline.endswith(end)


def test_overview_text_reports_unbeaten_constant_predictor():
    cells = create_cells(SCORES, {"constant_accuracy": 0.95}, dataset="skewed")
    tables = build_tables(create_results(cells + create_cells(SCORES, {"constant_accuracy": 0.2})))
    assert overview_text.format_headline(split_by_setting(tables)).endswith(
        "In 1 setting the top entry does not beat the constant predictor."
    )
    (ranking,) = rank_across_datasets(tables.leaderboard)
    assert overview_text.collect_ranking_notes(ranking)[1].endswith(
        "constant predictor in a setting of skewed."
    )
