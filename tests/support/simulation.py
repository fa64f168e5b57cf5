"""Simulated leaderboards with known true means, for measuring the error rates of the tests and intervals."""

import numpy as np
import pandas as pd
from scipy import stats

from tests.support.results import create_results_from_scores
from weakgraph.bench.analysis.leaderboard import rank_entries
from weakgraph.bench.analysis.sources import ResultSource

NUM_LEADERBOARDS, NUM_SEEDS, TRUE_MEAN, NOISE_STD = 4000, 10, 0.7, 0.02


def simulate_leaderboards(gains, test="t"):
    """Rank one leaderboard per simulated dataset. Entries share a seed effect, as they share a split."""
    rng = np.random.default_rng(0)
    template = ResultSource.from_results(
        create_results_from_scores({f"m{entry}": [0.0] * NUM_SEEDS for entry in range(len(gains))})
    )
    scores = rng.normal(TRUE_MEAN, 0.03, (NUM_LEADERBOARDS, 1, NUM_SEEDS)) + np.array(gains)[:, None]
    scores += rng.normal(0, NOISE_STD, scores.shape)
    runs = pd.concat([template.runs] * NUM_LEADERBOARDS, ignore_index=True)
    runs = runs.assign(
        dataset=np.repeat(np.arange(NUM_LEADERBOARDS), len(template.runs)), accuracy=scores.ravel()
    )
    return rank_entries(runs, template.unfinished, test)


def compute_rejection_rate(pairwise):
    return (pairwise["p_adjusted"] < 0.05).groupby(pairwise["dataset"]).any().mean()


def compute_coverage(table, truth):
    return ((table["ci_low"] < truth) & (truth < table["ci_high"])).mean()


def compute_theoretical_power(gain):
    critical, shift = stats.t.isf(0.025, NUM_SEEDS - 1), gain / (NOISE_STD * np.sqrt(2)) * np.sqrt(NUM_SEEDS)
    return stats.nct.sf(critical, NUM_SEEDS - 1, shift)


def compute_tolerance(rate):
    """Return three standard errors of `rate`."""
    return 3 * np.sqrt(rate * (1 - rate) / NUM_LEADERBOARDS)
