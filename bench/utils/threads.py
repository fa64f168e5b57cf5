"""Control of the thread count, on which rounding depends."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Compute on one thread, so that sums round as on a worker. Restore torch's CPU RNG on exit."""
    num_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1), torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(num_threads)
