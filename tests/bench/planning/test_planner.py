import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from tests.support.plans import TINY_ENCODER, assert_rejected, list_trial_keys, plan_sweep
from weakgraph.bench.cli.main import app
from weakgraph.bench.config.loading import read_sweep
from weakgraph.bench.config.sweep import BUILTIN_SWEEPS
from weakgraph.bench.planning.encoders import validate_encoder_config
from weakgraph.bench.planning.methods import plan_methods
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.planning.summary import format_plan
from weakgraph.bench.preparation import jobs


def test_create_plan_crosses_axes_and_gives_encoders_only_to_adapters():
    plan = plan_sweep(methods=["srp", "cc"], encoders=["graphcl", "random"], shots=[5, "all"], noise=[0, 0.3])
    assert {cell.info.entry for cell in plan.cells} == {"srp/graphcl", "srp/random", "cc"}
    assert len(plan.cells) == len({key for keys in list_trial_keys(plan) for key in keys}) == 3 * 4 * 2
    assert "digits: 1,797 graphs, 10 classes" in format_plan(plan)
    assert "4 settings × 3 entries × 2 seeds = 24 cells, 24 trials" in format_plan(plan)


def test_create_plan_infers_defaults_from_task_level():
    plan = plan_sweep(datasets=["digits", "digits-knn"], methods="srp", protocol="srp-paper", seeds=1)
    actual = [
        (cell.info.shots, cell.inputs.encoder.architecture, cell.inputs.encoder.layers) for cell in plan.cells
    ]
    assert actual == [(50, "gin", 5), (5, "gcn", 2)]
    assert plan.cells[0].info.selection == "test-accuracy"


def test_create_plan_jobs_are_shared_picklable_and_cached(monkeypatch):
    plan = plan_sweep(
        datasets="digits-knn", methods=["srp", "linear-probe"], encoders=TINY_ENCODER, noise=[0, 0.3]
    )
    assert len({cell.inputs.weights for cell in plan.cells}) == 1
    assert len({cell.inputs.prepared for cell in plan.cells if cell.info.method == "srp"}) == 1
    computed = jobs.resolve_trial_inputs(pickle.loads(pickle.dumps(plan.cells[0].inputs)))
    monkeypatch.setattr(jobs, "pretrain", None)
    cached = jobs.resolve_trial_inputs(plan.cells[0].inputs)
    assert computed.weights and computed.prepared
    torch.testing.assert_close((computed.weights, computed.prepared), (cached.weights, cached.prepared))


def test_create_plan_reproduces_keys_from_stored_sweep():
    plan = plan_sweep(methods=["srp", "cc"], encoders=[TINY_ENCODER, "random"], search={"trials": 2})
    assert list_trial_keys(create_plan(json.loads(json.dumps(plan.info.sweep)))) == list_trial_keys(plan)


def test_create_plan_imports_no_heavy_library():
    plan_sweep()
    script = (
        "import sys; from weakgraph.bench.planning.planner import create_plan; "
        "create_plan({'datasets': 'digits', 'methods': ['srp', 'cc'], 'search': {'trials': 500}}); "
        "print({'optuna', 'torch_geometric', 'ray', 'mlflow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("name", BUILTIN_SWEEPS)
def test_builtin_sweep_is_valid(name):
    for part in read_sweep(name)[0]:
        assert plan_methods(part)
        assert all(validate_encoder_config(config, Path.cwd(), part.protocol) for config in part.encoders)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("methods", "prism"), ("datasets", "Cora"), ("encoders", "random"), ("sweeps", "quickstart")],
)
def test_list_command_prints_registered_names(kind, name):
    assert f"\n{name} " in "\n" + CliRunner().invoke(app, ["list", kind]).output


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"datasets": "digit"}, "Did you mean 'digits'?"),
        ({"datasets": ["digits", "DIGITS"]}, "'digits' is listed twice"),
        ({"shots": 1000}, "no class can supply 1000 shots"),
        ({"seeds": 5000, "search": {"trials": 5000}}, "25,000,000 trials, and the limit is 1,000,000"),
        ({"protocol": "prism-paper", "shots": 5}, "leave shots out"),
        ({"plugins": "absent.py"}, "There is no plugin file"),
    ],
)
def test_create_plan_rejects_invalid_sweep(overrides, message):
    assert_rejected(overrides, message)
