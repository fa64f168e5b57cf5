import pytest

from tests.support.plugins import restore_registries  # noqa: F401
from tests.support.sweeps import create_toy_sweep
from weakgraph.bench.planning.planner import create_plan


@pytest.fixture(autouse=True)
def isolate_services(monkeypatch):
    for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")


@pytest.fixture
def create_toy_plan():
    return lambda **overrides: create_plan(create_toy_sweep(**overrides))
