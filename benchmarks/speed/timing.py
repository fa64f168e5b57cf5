"""Times an iterator of epochs, each in a process of its own so that peak memory can be read."""

import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Any, NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

Epochs = Callable[[], Iterator[object]]
MIN_TIMED_SECONDS = 0.6
_forked_function: Callable[[], object]


class Timing(NamedTuple):
    first_epoch_seconds: float
    """Seconds to the end of the first epoch, setup included."""
    epoch_seconds: float
    """The median seconds of a later epoch."""
    megabytes: float
    operations: float = 0.0
    """The floating-point operations in a later epoch's dense matrix products."""

    def get_mean_epoch_seconds(self, epochs: int) -> float:
        return (self.first_epoch_seconds + (epochs - 1) * self.epoch_seconds) / epochs


def measure_seconds(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start_time


def get_peak_megabytes() -> float:
    if torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated() / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def _count_operations(function: Callable[[], object]) -> float:
    def count_addmm(_, left, right, *__, **___):
        return 2 * left[0] * left[1] * right[1]

    with FlopCounterMode(display=False, custom_mapping={torch.ops.aten.addmm_: count_addmm}) as counter:
        function()
    return counter.get_total_flops()


def _time_epochs(epochs: Epochs, count_operations: bool) -> Timing:
    torch.manual_seed(0)
    before, iterator = get_peak_megabytes(), epochs()
    first_epoch_seconds, durations = measure_seconds(iterator.__next__), []
    while sum(durations) < MIN_TIMED_SECONDS and len(durations) < 50:
        durations.append(measure_seconds(iterator.__next__))
    megabytes = get_peak_megabytes() - before
    return Timing(
        first_epoch_seconds,
        statistics.median(durations),
        megabytes,
        _count_operations(iterator.__next__) if count_operations else 0,
    )


def _call_forked() -> object:
    return _forked_function()


def run_in_subprocess(function: Callable[[], Any]) -> Any:
    global _forked_function
    _forked_function = function
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(_call_forked).result()


def time_epochs(epochs: Epochs, device: str = "cpu", count_operations: bool = False) -> Timing:
    if device == "cpu":
        return run_in_subprocess(lambda: _time_epochs(epochs, count_operations))
    torch.cuda.reset_peak_memory_stats()
    return _time_epochs(epochs, count_operations)


@cache
def measure_matrix_rate(device: str) -> float:
    """Return the peak float32 operations per second."""
    left, right = torch.randn(4096, 1024, device=device), torch.randn(1024, 512, device=device)
    return 2 * 4096 * 1024 * 512 / min(measure_seconds(lambda: left @ right) for _ in range(10))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


COMPARISON_HEADERS = ("Ours, ms", "Stock PyG, ms", "Ratio", "Floor, ms", "Floor ÷ ours")


def format_comparison(seconds: float, reference_seconds: float, floor_seconds: float) -> list[str]:
    """`floor_seconds` is the time of our dense products at the machine's matrix rate."""

    def format_milliseconds(value: float) -> str:
        return f"{value * 1000:.{1 if value < 0.1 else 0}f}"

    ratio = reference_seconds / seconds
    return [
        *map(format_milliseconds, (seconds, reference_seconds)),
        f"{ratio:.{1 if ratio > 5 else 2}f}×",
        format_milliseconds(floor_seconds),
        f"{floor_seconds / seconds:.0%}",
    ]


def is_selected(selected: list[str], *names: str) -> bool:
    return not selected or any(set(choice.split("/")) <= set(names) for choice in selected)
