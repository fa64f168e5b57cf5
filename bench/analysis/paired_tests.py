"""Confidence intervals and paired tests on [num_rows, num_seeds] matrices, where NaN is a missing score."""

import gc
from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy import stats
from statsmodels.stats.multitest import multipletests

PairedTest = Literal["t", "wilcoxon"]
ALPHA = 0.05
POWER = 0.8
MAX_SEEDS = 1000
# Scores are ratios of counts: differences that agree to this many decimals are treated as equal.
DECIMALS = 12
# Up to this many seeds, scipy's Wilcoxon test enumerates the signs when there are ties.
MAX_ENUMERATED_SEEDS = 13
PERMUTATION_BATCH_ROWS = 200_000


def summarize_scores(scores: np.ndarray, ratios: np.ndarray | float = 0.0) -> dict[str, np.ndarray]:
    """Return each row's seed count, mean, sample standard deviation and 95% Student's t interval.

    `ratios` holds each row's n_test / n_train if its seeds are folds, and otherwise 0.
    """
    ratios = np.broadcast_to(ratios, len(scores))
    mean, std, margin = np.full((3, len(scores)), np.nan)
    for rows, block in _group_by_seed_count(scores):
        num_seeds = block.shape[1]
        mean[rows] = block.mean(axis=1)
        if num_seeds > 1:
            std[rows] = np.where(_has_variance(block), block.std(axis=1, ddof=1), 0.0)
            margin[rows] = stats.t.ppf(1 - ALPHA / 2, num_seeds - 1) * std[rows] / np.sqrt(num_seeds)
            margin[rows] *= _compute_error_inflation(num_seeds, ratios[rows])
    seed_counts = np.isfinite(scores).sum(axis=1)
    return {"seeds": seed_counts, "mean": mean, "std": std, "ci_low": mean - margin, "ci_high": mean + margin}


def compute_p_values(
    differences: np.ndarray, test: PairedTest, ratios: np.ndarray | float = 0.0
) -> np.ndarray:
    """Return each row's two-sided p-value, or NaN if it has fewer than two seeds.

    A row with a positive n_test / n_train in `ratios` gets the corrected t test, whatever `test` is:
    Wilcoxon's test has no such correction.
    """
    ratios = np.broadcast_to(ratios, len(differences))
    p = np.full(len(differences), np.nan)
    for rows, block in _group_by_seed_count(differences):
        num_seeds = block.shape[1]
        if num_seeds < 2:
            continue
        has_variance = _has_variance(block)
        # With no variance t is undefined, so the sign test is used.
        sign_test_p = stats.binom.pmf(num_seeds, num_seeds, 0.5) * 2
        p[rows] = np.where(block[:, 0].round(DECIMALS) == 0, 1.0, sign_test_p)
        uses_t_test = (ratios[rows] > 0) | (test == "t")
        if (mask := has_variance & uses_t_test).any():
            p[rows[mask]] = _run_t_test(block[mask], ratios[rows[mask]])
        if (mask := has_variance & ~uses_t_test).any():
            p[rows[mask]] = _run_wilcoxon_test(block[mask])
    return p


def apply_holm_correction(p: np.ndarray) -> np.ndarray:
    """Return Holm-adjusted p-values. NaN values do not count as tests."""
    adjusted = p.copy()
    is_tested = ~np.isnan(p)
    # statsmodels collects garbage on every call, which takes a third of a second once torch is loaded.
    gc.freeze()
    try:
        adjusted[is_tested] = multipletests(p[is_tested], method="holm")[1]
    finally:
        gc.unfreeze()
    return adjusted


def compute_min_seeds(test: PairedTest, num_pairs: int) -> int:
    """Return the minimum number of seeds at which any of `num_pairs` tests can be significant."""
    return 2 if test == "t" else int(np.floor(np.log2(num_pairs / ALPHA))) + 2


def estimate_required_seeds(effect_size: float, num_pairs: int, ratio: float = 0.0) -> int | None:
    """Return the seeds needed for 80% t test power at Holm's strictest level, or None above `MAX_SEEDS`."""
    from statsmodels.stats.power import ttest_power

    seed_counts = np.arange(2, MAX_SEEDS + 1)
    effect_sizes = abs(effect_size) / _compute_error_inflation(seed_counts, ratio)
    power = ttest_power(effect_sizes, seed_counts, ALPHA / 2 / num_pairs, alternative="larger")
    sufficient_counts = seed_counts[power >= POWER]
    return int(sufficient_counts[0]) if len(sufficient_counts) else None


def _compute_error_inflation(num_seeds: np.ndarray | int, ratios: np.ndarray | float) -> np.ndarray:
    """Return the factor on a standard error when Nadeau and Bengio's 1/n + n_test/n_train replaces 1/n."""
    return np.sqrt(1 + num_seeds * np.asarray(ratios))


def _run_t_test(differences: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    num_seeds = differences.shape[1]
    t = stats.ttest_1samp(differences, 0.0, axis=1).statistic / _compute_error_inflation(num_seeds, ratios)
    return 2 * stats.t.sf(np.abs(t), num_seeds - 1)


def _run_wilcoxon_test(differences: np.ndarray) -> np.ndarray:
    differences = differences.round(DECIMALS)
    if differences.shape[1] > MAX_ENUMERATED_SEEDS:
        return np.array([stats.wilcoxon(row).pvalue for row in differences])
    # The same p-values as `stats.wilcoxon`, which takes up to seconds a pair when there are ties.
    magnitudes = np.where(differences == 0, np.nan, np.abs(differences))
    signed_ranks = np.nan_to_num(stats.rankdata(magnitudes, axis=1, nan_policy="omit")) * np.sign(differences)
    return stats.permutation_test(
        (signed_ranks,),
        np.sum,
        permutation_type="samples",
        axis=1,
        batch=1 + PERMUTATION_BATCH_ROWS // len(differences),
    ).pvalue


def _has_variance(block: np.ndarray) -> np.ndarray:
    return np.ptp(block, axis=1) > 10.0**-DECIMALS


def _group_by_seed_count(matrix: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the indices and finite values of rows with equal seed counts, for vectorized scipy calls."""
    is_finite = np.isfinite(matrix)
    seed_counts = is_finite.sum(axis=1)
    for num_seeds in np.unique(seed_counts[seed_counts > 0]):
        rows = np.flatnonzero(seed_counts == num_seeds)
        yield rows, matrix[rows][is_finite[rows]].reshape(len(rows), num_seeds)
