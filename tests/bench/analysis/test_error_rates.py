"""Error rates on simulated leaderboards, against their theoretical values."""

import pytest

from tests.support.simulation import (
    TRUE_MEAN,
    compute_coverage,
    compute_rejection_rate,
    compute_theoretical_power,
    compute_tolerance,
    simulate_leaderboards,
)


@pytest.fixture(scope="module")
def five_equal_methods():
    return simulate_leaderboards([0.0] * 5)


def test_rank_entries_controls_familywise_error_rate(five_equal_methods):
    _, pairwise = five_equal_methods
    assert 0.01 < compute_rejection_rate(pairwise) < 0.05 + compute_tolerance(0.05)
    # Without the correction the error rate would be far higher.
    assert compute_rejection_rate(pairwise.assign(p_adjusted=pairwise["p"])) > 0.2


def test_rank_entries_intervals_cover_95_percent(five_equal_methods):
    leaderboard, pairwise = five_equal_methods
    assert compute_coverage(leaderboard, TRUE_MEAN) == pytest.approx(0.95, abs=compute_tolerance(0.05))
    assert compute_coverage(pairwise, 0.0) == pytest.approx(0.95, abs=compute_tolerance(0.05))


def test_rank_entries_controls_error_rate_with_wilcoxon():
    assert (
        0.005
        < compute_rejection_rate(simulate_leaderboards([0.0] * 3, "wilcoxon")[1])
        < 0.05 + compute_tolerance(0.05)
    )


def test_rank_entries_has_theoretical_power():
    leaderboard, _ = simulate_leaderboards([0.0, 0.025])
    detection_rate = 1 - leaderboard["tied_with_best"][leaderboard["entry"] == "m0"].mean()
    power = compute_theoretical_power(0.025)
    assert detection_rate == pytest.approx(power, abs=compute_tolerance(power))
