import numpy as np
import pytest
from scipy import stats

from tests.support.results import create_cells, create_results, create_search_results
from weakgraph.bench.analysis.dataset_ranking import rank_across_datasets
from weakgraph.bench.analysis.tables import build_tables
from weakgraph.bench.reporting import overview_text

SCORES = np.random.default_rng(0).normal([0.8, 0.77, 0.7, 0.69], 0.03, (8, 4))


def create_leaderboard(scores, noise=(0.0,)):
    cells = [
        cell
        for index, row in enumerate(scores)
        for level in noise
        for cell in create_cells({f"m{k}": [s] for k, s in enumerate(row)}, dataset=f"d{index}", noise=level)
    ]
    return build_tables(create_results(cells)).leaderboard


def test_rank_across_datasets_matches_reference_tests():
    (ranking,) = rank_across_datasets(create_leaderboard(SCORES))
    ranks = stats.rankdata(-SCORES, axis=1).mean(axis=0)
    assert ranking.ranks.sort_index().tolist() == pytest.approx(ranks)
    assert ranking.p_value == pytest.approx(stats.friedmanchisquare(*SCORES.T).pvalue)
    standard_error = np.sqrt(4 * 5 / (6 * 8))
    assert ranking.critical_difference == pytest.approx(2.569 * standard_error, abs=1e-3)
    q = (ranks[3] - ranks[0]) / standard_error * np.sqrt(2)
    assert ranking.posthoc_p_values.loc["m0", "m3"] == pytest.approx(stats.studentized_range.sf(q, 4, np.inf))
    assert "m0 ranks above" in overview_text.format_ranking_summary(ranking)


def test_rank_across_datasets_counts_each_dataset_once():
    (once,) = rank_across_datasets(create_leaderboard(SCORES[:2]))
    (repeated,) = rank_across_datasets(create_leaderboard(SCORES[:2], noise=(0, 0.1, 0.2, 0.3, 0.4)))
    assert repeated.p_value == once.p_value
    assert overview_text.format_ranking_summary(repeated).startswith("Cannot tell")
    assert not rank_across_datasets(
        build_tables(create_search_results("ab", shots=(1, 5), noise=(0, 0.3))).leaderboard
    )


def test_rank_across_datasets_excludes_leaks_duplicates_and_incomplete_entries():
    scores = SCORES.tolist()
    scores[5][0] = "failed"
    leaderboard = create_leaderboard(scores)
    leaderboard.loc[leaderboard["dataset"] == "d0", "known_leak"] = "Duplicates."
    leaderboard.loc[leaderboard["dataset"].isin(["d1", "d2"]), "fingerprint"] = "the same data"
    (ranking,) = rank_across_datasets(leaderboard)
    assert list(ranking.scores.index) == ["d1", "d3", "d4", "d5", "d6", "d7"]
    assert (ranking.leaky_datasets, ranking.incomplete_entries) == (["d0"], ["m0"])


def test_rank_across_datasets_separates_protocols():
    leaderboard = create_leaderboard(SCORES)
    leaderboard.loc[leaderboard["dataset"] < "d3", "protocol"] = "prism-paper"
    assert [len(ranking.scores) for ranking in rank_across_datasets(leaderboard)] == [3, 5]


@pytest.mark.parametrize(("row", "p"), [([0.5, 0.5, 0.5], 1), ([0.5, 0.5], 1), ([0.4, 0.6], 2 / 2**6)])
def test_rank_across_datasets_handles_ties_and_two_entries(row, p):
    (ranking,) = rank_across_datasets(create_leaderboard([row] * 6))
    assert ranking.p_value == pytest.approx(p)
    assert ranking.tied_with_best.all() == (p == 1)
