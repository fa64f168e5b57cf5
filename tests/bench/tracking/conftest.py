import pytest

from tests.support.plugins import restore_registries  # noqa: F401
from tests.support.sweeps import create_toy_sweep
from weakgraph.bench.planning.planner import create_plan


@pytest.fixture(autouse=True)
def isolate_mlflow(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")


@pytest.fixture(scope="module")
def plan():
    return create_plan({"datasets": "digits", "methods": "cc", "seeds": 2})


@pytest.fixture
def create_toy_plan():
    return lambda **overrides: create_plan(create_toy_sweep(**overrides))
