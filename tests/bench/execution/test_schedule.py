import json
import random
from collections import Counter

import pytest

from weakgraph.bench.execution.schedule import Schedule
from weakgraph.bench.search.sampler import MAX_CONCURRENT_TRIALS
from weakgraph.bench.tracking.store import PARAMS_TAG, RECORD_TAG, Run


def simulate_sweep(plan, stored_runs, num_workers=1, stop_after=None, failing_keys=(), retry_failed=False):
    """Complete trials in a random order, add them to `stored_runs`, and return their keys."""
    schedule, rng = Schedule(plan.cells, stored_runs, retry_failed), random.Random(num_workers)
    running, executed_keys = [], []
    while schedule.remaining_count and len(executed_keys) != stop_after:
        while len(running) < num_workers and (trial := schedule.pop_trial()):
            running.append(trial)
        assert max(Counter(trial.cell for trial in running).values()) <= MAX_CONCURRENT_TRIALS
        trial = running.pop(rng.randrange(len(running)))
        outcome = (
            {"status": "failed"}
            if trial.key in failing_keys
            else {"status": "ok", "validation": trial.params["lr"]}
        )
        stored_runs.pop(trial.key, None)
        stored_runs[trial.key] = Run(
            "id", {PARAMS_TAG: json.dumps(trial.params), RECORD_TAG: json.dumps(outcome)}
        )
        schedule.complete_trial(trial.key, stored_runs[trial.key])
        executed_keys.append(trial.key)
    return executed_keys


def create_reference_runs(plan):
    stored_runs = {}
    simulate_sweep(plan, stored_runs)
    return stored_runs


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_schedule_is_independent_of_workers_and_interruptions(create_toy_plan, sampler):
    toy = {"name": "toy", "space": {"lr": [0.1, 0.2, 0.3, 0.4], "scale": [1.0, 2.0, 3.0]}}
    plan, stored_runs, executed_keys = (
        create_toy_plan(methods=[toy], search={"trials": 10, "sampler": sampler}),
        {},
        [],
    )
    for num_workers in (2, 7, 3, 4):
        executed_keys += simulate_sweep(plan, stored_runs, num_workers, stop_after=5)
    assert stored_runs == create_reference_runs(plan)
    assert len(executed_keys) == len(set(executed_keys)) == 20
    assert simulate_sweep(plan, stored_runs) == []


def test_schedule_runs_only_added_trials_and_seeds(create_toy_plan):
    stored_runs, extended_plan = (
        create_reference_runs(create_toy_plan(search={"trials": 8})),
        create_toy_plan(search={"trials": 10}, seeds=3),
    )
    assert len(simulate_sweep(extended_plan, stored_runs)) == 30 - 16
    assert stored_runs == create_reference_runs(extended_plan)


def test_schedule_runs_shared_trials_once(create_toy_plan):
    plan = create_toy_plan(methods=["toy", {"name": "toy", "label": "twin"}], search={"trials": 4})
    assert sum(Schedule(plan.cells, {}).count_remaining_by_cell().values()) == 8
    assert len(simulate_sweep(plan, {}, num_workers=8)) == 8


def test_schedule_matches_a_clean_run_after_a_retry(create_toy_plan):
    plan, stored_runs = create_toy_plan(search={"trials": 12}, seeds=1), {}
    expected = create_reference_runs(plan)
    keys = plan.cells[0].info.trial_keys
    best_early = max(keys[:5], key=lambda key: expected[key].record["validation"])
    simulate_sweep(plan, stored_runs, failing_keys={best_early})
    assert stored_runs[keys[-1]] != expected[keys[-1]]
    assert simulate_sweep(plan, stored_runs) == []

    assert simulate_sweep(plan, stored_runs, retry_failed=True, stop_after=1) == [best_early]
    repeated_keys = simulate_sweep(plan, stored_runs)
    assert repeated_keys and not set(repeated_keys) & set(keys[:6])
    assert stored_runs == expected
    assert simulate_sweep(plan, stored_runs) == []


def test_schedule_runs_one_dataset_at_a_time(create_toy_plan):
    plan = create_toy_plan(datasets=["digits", "digits-knn"], search={"trials": 3})
    dataset_by_key = {key: cell.info.dataset for cell in plan.cells for key in cell.info.trial_keys}
    assert [dataset_by_key[key] for key in simulate_sweep(plan, {})] == ["digits"] * 6 + ["digits-knn"] * 6
