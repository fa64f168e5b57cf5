import pytest
import ray

from weakgraph.bench.execution import dispatcher
from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.execution.resources import GIGABYTE
from weakgraph.bench.utils.errors import InputError

CPU_NODE = {"CPU": 8, "memory": 6 * GIGABYTE}


GPU_NODE = {"CPU": 8, "GPU": 1, "memory": 64 * GIGABYTE}


@pytest.fixture
def nodes(monkeypatch):
    node_resources = []
    monkeypatch.setattr(ray, "nodes", lambda: [{"Alive": True, "Resources": node} for node in node_resources])
    get_totals = lambda: {name: sum(node.get(name, 0) for node in node_resources) for name in GPU_NODE}  # noqa: E731
    monkeypatch.setattr(ray, "cluster_resources", get_totals)
    monkeypatch.setattr(dispatcher, "REFRESH_INTERVAL_SECONDS", -1)
    return node_resources


@pytest.mark.parametrize(
    ("cluster", "options", "expected"),
    [
        ([CPU_NODE, CPU_NODE], {}, 16),
        ([CPU_NODE, CPU_NODE], {"cpus_per_trial": 3}, 4),
        ([CPU_NODE], {"memory_per_trial": 2}, 3),
        ([CPU_NODE], {"workers": 50}, 50),
        ([CPU_NODE, GPU_NODE], {"gpus_per_trial": 1}, 1),
        ([CPU_NODE, GPU_NODE], {"gpus_per_trial": 0.2}, 5),
        ([CPU_NODE, GPU_NODE], {"gpus_per_trial": 0}, 16),
    ],
)
def test_concurrency_limit_is_the_cluster_capacity(nodes, cluster, options, expected):
    nodes += cluster
    assert dispatcher.ConcurrencyLimit(RunOptions(**options), options.get("gpus_per_trial", 0))() == expected


def test_concurrency_limit_follows_joining_nodes(nodes):
    limit = dispatcher.ConcurrencyLimit(RunOptions())
    assert limit() == 1
    nodes.append(CPU_NODE)
    assert limit() == 8


def test_concurrency_limit_rejects_a_trial_that_fits_no_node(nodes):
    nodes.append(CPU_NODE)
    with pytest.raises(InputError, match=r"No node has .* GPU 0\.5"):
        dispatcher.ConcurrencyLimit(RunOptions(), 0.5)
