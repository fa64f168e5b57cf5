import itertools
import math

import pytest

from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.search.sampler import (
    MAX_CONCURRENT_TRIALS,
    STARTUP_TRIAL_COUNT,
    Search,
    get_trial_numbers,
)

SPACE = {
    "lr": {"low": 1e-4, "high": 1e-1, "log": True},
    "rank": {"low": 2, "high": 8, "step": 2},
    "rate": {"low": 0.1, "high": 0.5, "step": 0.1},
    "bands": {"choices": [[1, 2], [3], None]},
}
OUT_OF_RANGE_DEFAULTS = {"lr": 0.5, "rank": 3, "rate": None, "bands": [9], "epochs": 7}


def create_search(sampler="tpe", space=SPACE, defaults=OUT_OF_RANGE_DEFAULTS, seed=0, first_trial=0):
    return Search(space, defaults, sampler, seed, first_trial)


def run_search(search, num_trials, objective):
    history = []
    for index in range(num_trials):
        params = search.suggest_params(index, history[: max(0, index - MAX_CONCURRENT_TRIALS + 1)])
        history.append((params, objective(params)))
    return [params for params, _ in history]


def create_objective(optimum):
    return lambda params: -abs(math.log10(params["lr"] / optimum))


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_suggest_params_starts_with_defaults_then_stays_in_space(sampler):
    first, *others = run_search(create_search(sampler), 12, create_objective(1e-2))
    assert first == OUT_OF_RANGE_DEFAULTS
    for params in others:
        assert 1e-4 <= params["lr"] <= 1e-1
        assert params["rank"] in (2, 4, 6, 8) and isinstance(params["rank"], int)
        assert params["rate"] in (0.1, 0.2, 0.3, 0.4, 0.5)
        assert params["bands"] in ([1, 2], [3], None)
        assert params["epochs"] == 7
    assert len({str(params) for params in others}) == len(others)


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_suggest_params_is_deterministic_per_seed(sampler):
    expected = run_search(create_search(sampler), 9, create_objective(1e-2))
    assert expected == run_search(create_search(sampler), 9, create_objective(1e-2))
    assert expected[1:] != run_search(create_search(sampler, seed=1), 9, create_objective(1e-2))[1:]


def test_tpe_ignores_scores_during_startup():
    low, high = (run_search(create_search(), 12, create_objective(optimum)) for optimum in (1e-4, 1e-1))
    num_random_trials = STARTUP_TRIAL_COUNT + MAX_CONCURRENT_TRIALS - 1
    assert low[:num_random_trials] == high[:num_random_trials]
    assert low[num_random_trials:] != high[num_random_trials:]


def test_suggest_params_ignores_concurrent_trials():
    history = [
        (params, create_objective(1e-2)(params))
        for params in run_search(create_search(), 10, create_objective(1e-2))
    ]
    assert create_search().suggest_params(8, history) == create_search().suggest_params(
        8, history[: 8 - MAX_CONCURRENT_TRIALS + 1]
    )


def test_tpe_converges_faster_than_random():
    def compute_late_distance(sampler):
        searches = [create_search(sampler, {"lr": SPACE["lr"]}, seed=seed) for seed in range(3)]
        return -sum(
            create_objective(1e-3)(params)
            for search in searches
            for params in run_search(search, 25, create_objective(1e-3))[15:]
        )

    assert compute_late_distance("tpe") < 0.7 * compute_late_distance("random")


def test_suggest_params_tolerates_failed_trials():
    assert len(run_search(create_search(), 10, lambda params: None)) == 10


@pytest.mark.parametrize(("defaults", "num_trials"), [({"a": 1, "b": "x"}, 6), ({"a": 9, "b": "x"}, 7)])
def test_grid_visits_each_point_once(defaults, num_trials):
    space = {"a": {"low": 1, "high": 3}, "b": ["x", "y"]}
    assert get_trial_numbers(space, defaults, "grid", 100) == range(num_trials)
    assert get_trial_numbers(space, defaults, "grid", 4) == range(4)
    points = [
        (params["a"], params["b"])
        for params in run_search(create_search("grid", space, defaults), num_trials, len)
    ]
    assert len(set(points)) == num_trials
    assert set(points) >= set(itertools.product([1, 2, 3], "xy"))


def plan_grid(num_trials):
    method = {"name": "cc", "space": {"width": [8, 16], "layers": [1, 3]}}
    grid = {"trials": num_trials, "sampler": "grid", "only": ["width", "layers"]}
    return create_plan({"datasets": "digits", "methods": method, "seeds": 1, "search": grid})


def test_grid_with_a_budget_of_its_size_runs_every_point():
    plan = plan_grid(num_trials=4)
    (grid_cell,) = plan.cells
    points = [(params["width"], params["layers"]) for params in run_search(grid_cell.search, 4, len)]
    assert sorted(points) == [(8, 1), (8, 3), (16, 1), (16, 3)]
    assert grid_cell.info.trial_keys == plan_grid(num_trials=5).cells[0].info.trial_keys[1:]
    assert not any("grid" in note for note in plan.info.notes)


def test_grid_larger_than_the_budget_is_reported():
    assert any("grid has 4 points, so 3 trials" in note for note in plan_grid(num_trials=3).info.notes)
