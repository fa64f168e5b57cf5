"""Ray's GPUs are logical here, so no test needs a device."""

from pathlib import Path

import pytest
import torch

from tests.support.sweeps import create_toy_sweep
from weakgraph.bench.api.runner import run_plan
from weakgraph.bench.execution import gpus
from weakgraph.bench.execution.gpus import allocate_gpus
from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.utils.errors import InputError


def mock_probes(monkeypatch, probes):
    monkeypatch.setattr(gpus, "probe_nodes", lambda _: {f"node-{i}": probe for i, probe in enumerate(probes)})


def plan_min_fractions(*min_fractions):
    methods = [
        {"name": "min-fraction", "label": f"needs-{value}", "params": {"min_fraction": value, "epochs": 1}}
        for value in min_fractions
    ]
    plugin = Path(__file__).with_name("gpu_plugin.py")
    return create_plan(create_toy_sweep(methods=methods, seeds=1, plugins=[str(plugin)]))


@pytest.fixture
def attempt_log(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setenv("ATTEMPT_LOG", str(tmp_path / "attempts"))
    return tmp_path / "attempts"


@pytest.mark.parametrize(
    ("probes", "requested", "expected"),
    [
        ([], None, 0),
        ([None, None], None, 1),
        ([None], 0.2, 0.2),
        ([None, "no driver"], 0, 0),
    ],
)
def test_allocate_gpus_returns_the_fraction_of_each_trial(monkeypatch, probes, requested, expected):
    mock_probes(monkeypatch, probes)
    assert allocate_gpus(RunOptions(gpus_per_trial=requested), {}) == expected


@pytest.mark.parametrize(("probes", "requested"), [(["no driver"], 1), (["no driver", None], None)])
def test_allocate_gpus_rejects_an_unusable_gpu_that_trials_would_get(monkeypatch, probes, requested):
    mock_probes(monkeypatch, probes)
    with pytest.raises(InputError, match="GPU of node node-0: no driver"):
        allocate_gpus(RunOptions(gpus_per_trial=requested), {})


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a usable GPU")
def test_run_plan_reserves_no_gpu_if_torch_cannot_use_it(attempt_log, tmp_path):
    with pytest.warns(UserWarning, match="torch cannot use the GPU .* runs on CPUs"):
        outcome = run_plan(plan_min_fractions(0), tmp_path / "out", RunOptions(quiet=True))
    assert outcome.failed_cell_count == 0
    assert attempt_log.read_text() == "needs-0 0\n"


def test_run_plan_retries_out_of_memory_trials_up_to_a_whole_gpu(monkeypatch, attempt_log, tmp_path):
    mock_probes(monkeypatch, [None])
    options = RunOptions(quiet=True, workers=1, gpus_per_trial=0.5)
    outcome = run_plan(plan_min_fractions(2, 1, 0), tmp_path / "out", options)
    attempts = sorted(attempt_log.read_text().splitlines())
    assert attempts == ["needs-0 0.5", "needs-1 0.5", "needs-1 1.0", "needs-2 0.5", "needs-2 1.0"]
    assert outcome.tables.runs.query("status != 'ok'")["entry"].tolist() == ["needs-2"]
    assert outcome.trained_count == 3
