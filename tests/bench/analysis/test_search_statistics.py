import pandas as pd

from tests.support.results import create_search_results
from weakgraph.bench.analysis.search_statistics import compute_importances, compute_search_curves
from weakgraph.bench.analysis.tables import build_tables

PARAMETER_NAMES = ["width", "norm", "lr"]


def test_compute_search_curves_is_per_seed_and_skips_failures():
    validation = [0.5, None, 0.75, 0.25, 0.5, 0.0]
    trials = pd.DataFrame(
        {"entry": "a", "seed": [0] * 3 + [1] * 3, "trial": [0, 1, 2] * 2, "validation": validation}
    )
    assert compute_search_curves(trials).loc["a"].to_dict() == {1: 0.375, 2: 0.5, 3: 0.625}


def test_compute_importances_finds_decisive_parameter():
    trials = build_tables(create_search_results(["a"], seeds=5, trials=20)).trials
    assert compute_importances(trials, PARAMETER_NAMES)["lr"] > 0.7


def test_compute_importances_is_empty_for_few_or_equal_trials():
    trials = build_tables(create_search_results(["a"], seeds=5, trials=20)).trials
    assert compute_importances(trials[:19], PARAMETER_NAMES) == {}
    assert compute_importances(trials.assign(validation=0.5), PARAMETER_NAMES) == {}
