import numpy as np
import pytest

from weakgraph.bench.analysis.paired_tests import compute_min_seeds, compute_p_values, estimate_required_seeds


@pytest.mark.parametrize("pairs", [1, 3, 10, 45])
def test_compute_min_seeds_is_significance_threshold(pairs):
    seeds = compute_min_seeds("wilcoxon", pairs)
    best_p = [compute_p_values(np.arange(1.0, n + 1)[None], "wilcoxon")[0] for n in (seeds - 1, seeds)]
    assert best_p[1] * pairs < 0.05 <= best_p[0] * pairs


def test_estimate_required_seeds_matches_reference_sample_sizes():
    assert [estimate_required_seeds(effect, num_pairs=1) for effect in (0.2, 0.5, 0.8, 0.01)] == [
        199,
        34,
        15,
        None,
    ]
    assert estimate_required_seeds(300.0, num_pairs=1) == 2
