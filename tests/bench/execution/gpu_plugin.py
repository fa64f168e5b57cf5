"""A plugin for logical GPUs. It trains on the CPU, and needs a minimum fraction of a GPU."""

import os
from pathlib import Path

import ray
import torch

from weakgraph.bench.execution import worker
from weakgraph.methods import METHODS


def require_gpu_fraction(name, min_fraction):
    fraction = ray.get_runtime_context().get_assigned_resources().get("GPU", 0)
    with Path(os.environ["ATTEMPT_LOG"]).open("a") as log:
        print(name, fraction, file=log)
    if fraction < min_fraction:
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")


if ray.is_initialized() and ray.get_runtime_context().get_task_id():
    worker.select_device = lambda: "cpu"


class MinFractionParams(METHODS["cc"].Params):
    min_fraction: float = 0


@METHODS.register("min-fraction")
class MinFraction(METHODS["cc"]):
    Params = MinFractionParams

    def __init__(self, task, params):
        super().__init__(task, params)
        require_gpu_fraction(f"needs-{params.min_fraction:g}", params.min_fraction)
