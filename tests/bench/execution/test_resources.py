import os
import sys

import pytest
import ray

from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.execution.resources import GIGABYTE, count_usable_cpus, get_local_resources


@pytest.mark.parametrize("limit", ["affinity", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"])
def test_count_usable_cpus_respects_the_allocation(monkeypatch, limit):
    monkeypatch.setattr(ray._private.utils, "get_num_cpus", lambda **_: 64)
    monkeypatch.setattr(
        os, "sched_getaffinity", lambda _: range(3 if limit == "affinity" else 64), raising=False
    )
    for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"):
        monkeypatch.setenv(name, "3" if name == limit else "64")
    assert count_usable_cpus() == 3


@pytest.mark.parametrize(("platform", "expected_gigabytes"), [("darwin", 2), ("linux", 6.5)])
def test_get_local_resources_caps_the_object_store_on_macos(monkeypatch, platform, expected_gigabytes):
    monkeypatch.setattr(sys, "platform", platform)
    resources = get_local_resources(RunOptions(workers=1), 1, 3 * GIGABYTE)
    assert resources["object_store_memory"] == expected_gigabytes * GIGABYTE
