"""Seeds the global random generators for the duration of a trial."""

import random
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_RANDOM_MODULE_NAME = re.compile(r".+_[0-9a-f]{6}")


@contextmanager
def seed_generators(seed: int, device: str) -> Iterator[None]:
    """Seed the global generators of torch, NumPy and `random`, and restore them afterwards."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    module_count = len(sys.modules)
    with torch.random.fork_rng(devices=[] if device == "cpu" else [torch.device(device)]):
        torch.manual_seed(seed)
        np.random.seed(seed)
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)
            random.setstate(python_state)
            _unload_generated_modules(module_count)


def _unload_generated_modules(start_index: int) -> None:
    """Unload the `forward` modules that PyG's `Sequential` has generated.

    PyG caches each under a name sampled from `random`, so the next trial with this seed would run it too.
    """
    if len(sys.modules) > start_index:
        for name in filter(_RANDOM_MODULE_NAME.fullmatch, list(sys.modules)[start_index:]):
            del sys.modules[name]
