"""Shortcuts for sampling and inspecting tasks."""

from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.task import sample_task


def sample_test_task(dataset, **task):
    return sample_task(dataset, TaskSpec(**task))
