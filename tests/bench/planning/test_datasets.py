import pytest

from tests.support.plans import plan_sweep
from weakgraph.bench.conformance.toy_data import create_toy_data
from weakgraph.bench.utils.errors import InputError


def test_plan_dataset_rejects_directory_named_like_builtin(tmp_path, monkeypatch):
    (tmp_path / "proteins").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"Write ./proteins for yours, or PROTEINS"):
        plan_sweep(datasets="proteins")


@pytest.mark.parametrize("level", ["node", "graph"])
def test_planned_dataset_config_omits_in_memory_data(level):
    plan = plan_sweep(datasets={"name": "mine", "data": create_toy_data(level)})
    assert plan.info.sweep["datasets"] == [{"name": "mine", "data": None}]
