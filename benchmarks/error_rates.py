"""The error rates of the report's tests and intervals on simulated leaderboards.

Run from the repository's root: python -m benchmarks.error_rates
"""

from tests.support.simulation import (
    NUM_LEADERBOARDS,
    NUM_SEEDS,
    TRUE_MEAN,
    compute_coverage,
    compute_rejection_rate,
    compute_theoretical_power,
    simulate_leaderboards,
)

if __name__ == "__main__":
    print(f"{NUM_LEADERBOARDS:,} leaderboards of {NUM_SEEDS} seeds each")
    for test in ("wilcoxon", "t"):
        leaderboard, pairwise = simulate_leaderboards([0.0] * 5, test)
        print(f"five equal methods, any pair significant, {test}: {compute_rejection_rate(pairwise):.2%}")
    print(f"intervals that cover the mean: {compute_coverage(leaderboard, TRUE_MEAN):.2%}")
    print(f"intervals that cover the difference: {compute_coverage(pairwise, 0.0):.2%}")
    for gain in (0.015, 0.025, 0.035):
        power = compute_rejection_rate(simulate_leaderboards([0.0, gain])[1])
        print(f"a gain of {gain:.1%} detected: {power:.1%}; theory: {compute_theoretical_power(gain):.1%}")
