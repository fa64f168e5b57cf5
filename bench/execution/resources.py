"""The resources that this machine offers a sweep, and that each trial requests."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import torch

from weakgraph.bench.execution.options import RunOptions

GIGABYTE = 2**30
MACOS_MAX_OBJECT_STORE_BYTES = 2 * GIGABYTE
"""Ray does not start with more. Objects beyond it spill to disk."""


def count_usable_cpus() -> int:
    """Return the smallest CPU count that the affinity mask, the cgroup and a SLURM allocation allow."""
    # A run with no remaining trials must not import Ray.
    from weakgraph.bench.execution.ray_compat import count_cpus

    limits = [count_cpus()]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    limits += [
        int(os.environ[name]) for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE") if name in os.environ
    ]
    return max(1, min(limits))


def count_local_workers(options: RunOptions) -> int:
    return options.workers or max(1, count_usable_cpus() // options.cpus_per_trial)


def get_local_resources(options: RunOptions, max_concurrency: int, data_bytes: int) -> dict[str, Any]:
    """Return the resource arguments of `ray.init` for a private Ray."""
    store_bytes = GIGABYTE // 2 + 2 * data_bytes
    if sys.platform == "darwin":
        store_bytes = min(store_bytes, MACOS_MAX_OBJECT_STORE_BYTES)
    return {
        "num_cpus": min(count_local_workers(options), max_concurrency) * options.cpus_per_trial,
        # Ray would also count the GPUs that this build of torch cannot use.
        "num_gpus": torch.cuda.device_count(),
        "object_store_memory": store_bytes,
    }


def get_trial_resources(options: RunOptions, gpu_fraction: float) -> dict[str, float]:
    amounts = {
        "CPU": options.cpus_per_trial,
        "GPU": gpu_fraction,
        "memory": int(options.memory_per_trial * GIGABYTE),
    }
    return {name: amount for name, amount in amounts.items() if amount}


def count_trials_per_node(trial: Mapping[str, float], node: Mapping[str, float]) -> int:
    """Return how many trials with the resources `trial` fit in the resources `node`."""
    return min(int(node.get(name, 0) / amount + 1e-6) for name, amount in trial.items())
