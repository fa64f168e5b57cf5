"""Decides each trial's GPU fraction from the GPUs that torch can use on the cluster."""

import warnings

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.utils.devices import probe_gpu
from weakgraph.bench.utils.errors import InputError

PROBE_GPU_FRACTION = 0.001


def allocate_gpus(options: RunOptions, env_vars: dict[str, str]) -> float:
    """Return each trial's fraction of a GPU. It is decided once, so no device depends on scheduling."""
    if options.gpus_per_trial == 0:
        return 0
    errors = probe_nodes(env_vars)
    has_usable_gpu = None in errors.values()
    for address, error in errors.items():
        if error:
            message = f"torch cannot use the GPU of node {address}: {error}."
            if has_usable_gpu or options.gpus_per_trial:
                raise InputError(f"{message} Repair the node, or use CPUs with --gpus-per-trial 0.")
            warnings.warn(f"{message} The sweep runs on CPUs.", stacklevel=1)
    return options.gpus_per_trial or int(has_usable_gpu)


def probe_nodes(env_vars: dict[str, str]) -> dict[str, str | None]:
    """Probe one GPU of each node that has any, in a process that then exits. Keys are node addresses."""
    probe = ray.remote(num_cpus=0, num_gpus=PROBE_GPU_FRACTION, max_calls=1)(probe_gpu)
    references = {
        node["NodeManagerAddress"]: probe.options(
            runtime_env={"env_vars": env_vars},
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True),
        ).remote()
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("GPU")
    }
    return {address: ray.get(reference) for address, reference in references.items()}
