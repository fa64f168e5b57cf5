import pytest
import torch

from weakgraph.bench.preparation.graph import JobGraph
from weakgraph.bench.training.inputs import Job


def create_sum_job(key, *dependencies):
    def compute(*results, progress):
        return {"total": torch.tensor(1) + sum(result["total"] for result in results)}

    return Job(key, key, compute, dependencies)


@pytest.fixture
def diamond():
    root = create_sum_job("root")
    return create_sum_job("top", create_sum_job("left", root), create_sum_job("right", root))


def test_job_graph_lists_each_job_once_after_its_dependencies(diamond):
    graph = JobGraph([None, diamond, diamond], lambda job: None)
    assert [job.key for job in graph.pending] == ["root", "left", "right", "top"]


def test_job_graph_skips_the_dependencies_of_loaded_jobs(diamond):
    cache = {"left": {"total": torch.tensor(10)}, "right": {"total": torch.tensor(100)}}
    graph = JobGraph([diamond], lambda job: cache.get(job.key))
    assert graph.pending == [diamond]
    assert graph.compute_job(diamond)["total"] == 111
