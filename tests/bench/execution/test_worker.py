import json

import pytest
import ray
import torch

from weakgraph.bench.execution import worker
from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.training import trial
from weakgraph.bench.utils.errors import InputError


def test_select_device_rejects_an_assigned_gpu_that_torch_cannot_use(monkeypatch):
    monkeypatch.setattr(ray, "get_gpu_ids", lambda: [0])
    monkeypatch.setattr(ray.util, "get_node_ip_address", lambda: "node-7")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(worker.IncompatibleNodeError, match="GPU of node node-7"):
        worker.select_device()


def test_initialize_worker_rejects_another_torch_version(monkeypatch):
    monkeypatch.setattr(ray.util, "get_node_ip_address", lambda: "node-7")
    libraries = dict(worker.get_library_versions()) | {"torch": "1.0"}
    with pytest.raises(InputError, match=r"torch is 1\.0 on the driver and .* on the node node-7"):
        worker.initialize_worker(worker.WorkerEnvironment(tuple(libraries.items()), ()))


@pytest.mark.parametrize(("gpus", "device"), [([], "cpu"), ([0], "cuda")])
def test_execute_trial_uses_the_assigned_device(monkeypatch, gpus, device):
    monkeypatch.setattr(ray, "get_gpu_ids", lambda: gpus)
    monkeypatch.setattr(ray, "get", lambda reference: None)
    monkeypatch.setattr(ray.util, "get_node_ip_address", lambda: "node-7")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "cuda")
    monkeypatch.setattr(worker, "initialize_worker", lambda environment: None)
    monkeypatch.setattr(
        trial,
        "run_trial",
        lambda spec, inputs, device: TrialRecord(status="failed", train_seconds=0, error=device),
    )
    record, hardware = worker.execute_trial(
        worker.TrialRequest(None, "key", '{"method": "cc"}', "data", None, None, None, 1, None)
    )
    assert json.loads(record)["error"] == hardware["device"] == device
