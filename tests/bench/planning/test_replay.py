import csv
import json

import pytest

from tests.support.plans import plan_sweep
from weakgraph.bench.utils.errors import InputError


def test_replay_runs_selected_params_once(tmp_path):
    setting = {
        "protocol": "strict",
        "dataset": "digits",
        "shots": "all",
        "noise_model": "uniform",
        "noise": "0.0",
    }
    rows = [
        setting | {"entry": "cc", "budget": 20, "seed": seed, "params": json.dumps({"lr": seed + 0.5})}
        for seed in (1, 0)
    ]
    with (tmp_path / "runs.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    plan = plan_sweep(search={"trials": 9}, replay=tmp_path / "runs.csv")
    assert [(cell.defaults.params["lr"], len(cell.info.trial_keys)) for cell in plan.cells] == [
        (0.5, 1),
        (1.5, 1),
    ]
    assert plan.cells[0].info.budget == 20
    with pytest.raises(InputError, match=r"cc on digits: .* no row .* seed 2"):
        plan_sweep(seeds=3, replay=tmp_path / "runs.csv")
    with pytest.raises(InputError, match=r"fixes lr at 0.1, but the replayed run had 0.5"):
        plan_sweep(params={"lr": 0.1}, replay=tmp_path / "runs.csv")
    with (tmp_path / "runs.csv").open("a", newline="") as file:
        csv.DictWriter(file, rows[0]).writerow(rows[0] | {"budget": 5})
    with pytest.raises(InputError, match=r"conflicting rows .* seed 1"):
        plan_sweep(replay=tmp_path / "runs.csv")
