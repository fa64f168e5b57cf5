"""Trials per hour on one GPU, for weakgraph and for stock PyG, and for weakgraph on all CPU cores.

Needs neither Ray nor MLflow. Run from the repository's root: python -m benchmarks.trial_throughput
"""

import argparse
import gc
import multiprocessing
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import lru_cache
from multiprocessing.synchronize import Barrier
from typing import Any, NamedTuple

import threadpoolctl
import torch
import torch._dynamo  # The first optimizer would import it, inside a timing.

from benchmarks.speed.methods import build_epochs, load_trial
from benchmarks.speed.timing import is_selected, measure_seconds, print_header, print_row
from weakgraph.bench.execution.allocator import configure_allocator
from weakgraph.bench.utils.provenance import get_processor_name

CASES = [
    *((method, dataset) for dataset in ("Cora", "ENZYMES") for method in ("srp", "gpf")),
    *((method, "ENZYMES") for method in ("cc", "prism", "deer", "pico")),
]
BASELINES = {"prism": "cc"}
"""The reference PRISM loops over pairs. `cc` does a subset of its work, so the ratio is a lower bound."""

_barriers: dict[int, Barrier] = {}
_finished_count: Any = None


class Workload(NamedTuple):
    method: str
    dataset: str
    is_reference: bool
    device: str


class Throughput(NamedTuple):
    trials_per_hour: float
    process_count: int
    reserved_bytes: int


@lru_cache(maxsize=1)
def _warm_up(workload: Workload) -> Iterator[object]:
    """Run a first epoch, which loads kernels and data as an earlier trial on the same worker would."""
    gc.collect()
    if workload.device != "cpu":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    iterator = build_epochs(*workload)()
    measure_seconds(iterator.__next__)
    return iterator


def _time_trial(workload: Workload, process_count: int, window_seconds: float) -> tuple[float, int]:
    """Return the extrapolated seconds of one trial, and the peak bytes that torch reserved on the GPU."""
    try:
        return _time_window(workload, process_count, window_seconds)
    except Exception:
        # The other processes would wait for this one forever.
        _barriers[process_count].abort()
        _finished_count.value = process_count
        raise


def _time_window(workload: Workload, process_count: int, window_seconds: float) -> tuple[float, int]:
    iterator = _warm_up(workload)
    _barriers[process_count].wait()
    epoch_count, first_seconds = load_trial(workload.method, workload.dataset)[0].params["epochs"], 0.0
    # The baseline continues its warm-up trial, so it is not charged for any setup.
    if not workload.is_reference:
        iterator = build_epochs(*workload)()
        epoch_count, first_seconds = epoch_count - 1, measure_seconds(iterator.__next__)
    timed_epochs, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < window_seconds:
        measure_seconds(iterator.__next__)
        timed_epochs += 1
    with _finished_count.get_lock():
        _finished_count.value += 1
    # Keep the load constant until every process has finished its window.
    while _finished_count.value < process_count:
        measure_seconds(iterator.__next__)
    reserved_bytes = 0 if workload.device == "cpu" else torch.cuda.max_memory_reserved()
    return first_seconds + epoch_count * elapsed / timed_epochs, reserved_bytes


def _measure_overhead_bytes() -> int:
    """The card's used memory that this process's allocator does not hold: its CUDA context, if alone."""
    free_bytes, total_bytes = torch.cuda.mem_get_info()
    return total_bytes - free_bytes - torch.cuda.memory_reserved()


def measure_throughput(
    workers: list[ProcessPoolExecutor], workload: Workload, process_count: int, window_seconds: float
) -> Throughput:
    _finished_count.value = 0
    futures = [
        worker.submit(_time_trial, workload, process_count, window_seconds)
        for worker in workers[:process_count]
    ]
    trial_seconds, reserved_bytes = zip(*(future.result() for future in futures), strict=True)
    result = Throughput(
        sum(3600 / duration for duration in trial_seconds), process_count, max(reserved_bytes)
    )
    print(*workload, result, file=sys.stderr, flush=True)
    return result


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[], help="methods, datasets, or method/dataset")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--processes", nargs="+", type=int, default=[1, 2, 4, 8, 16], help="counts to try")
    parser.add_argument("--window", type=float, default=1.0, help="seconds of timed epochs per process")
    return parser.parse_args()


def main() -> None:
    global _finished_count
    arguments, cpu_count = parse_arguments(), len(os.sched_getaffinity(0))
    cases = [case for case in CASES if is_selected(arguments.only, *case)]
    configure_allocator()
    torch.set_num_threads(1)
    threadpoolctl.threadpool_limits(1)
    for method, dataset in cases:
        load_trial(method, dataset)
        load_trial(BASELINES.get(method, method), dataset)
    # Workers inherit the imports and the data. This process must not initialize CUDA.
    gc.freeze()
    context = multiprocessing.get_context("fork")
    _barriers.update({count: context.Barrier(count) for count in (1, cpu_count, *arguments.processes)})
    _finished_count = context.Value("i")
    with ExitStack() as stack:
        workers = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in range(max(_barriers))]
        results: dict[tuple[Workload, int], Throughput] = {}

        def find_best(workload: Workload, counts: list[int]) -> Throughput:
            for count in counts:
                if (workload, count) not in results:
                    results[workload, count] = measure_throughput(workers, workload, count, arguments.window)
            return max(results[workload, count] for count in counts)

        context_bytes = 0
        print(f"{cpu_count} cores of {get_processor_name()}; torch {torch.__version__}")
        if arguments.device != "cpu":
            # Measured while only one process has a context, after it has loaded every case's kernels.
            for case in cases:
                workers[0].submit(_run_first_epoch, Workload(*case, False, arguments.device)).result()
            context_bytes = workers[0].submit(_measure_overhead_bytes).result()
            name = workers[0].submit(torch.cuda.get_device_name).result()
            print(f"{name}; CUDA context: {context_bytes / 2**20:.0f} MiB")
        print_header(
            *("Method", "Dataset", "Ours (processes)", "Stock PyG (processes)", "Ratio"),
            *("Ours, 1 process", f"Ours, {cpu_count} CPU cores", "Ours, MiB", "Stock PyG, MiB"),
        )
        for method, dataset in cases:
            workload = Workload(method, dataset, False, arguments.device)
            baseline = workload._replace(method=BASELINES.get(method, method), is_reference=True)
            single, ours = find_best(workload, [1]), find_best(workload, arguments.processes)
            stock = find_best(baseline, arguments.processes)
            on_cpus = find_best(workload._replace(device="cpu"), [cpu_count])
            print_row(
                f"`{method}`" + (f" against `{baseline.method}`" if method in BASELINES else ""),
                dataset,
                *(f"{best.trials_per_hour:,.0f} ({best.process_count})" for best in (ours, stock)),
                f"{ours.trials_per_hour / stock.trials_per_hour:.1f}×",
                *(f"{result.trials_per_hour:,.0f}" for result in (single, on_cpus)),
                *(f"{(context_bytes + best.reserved_bytes) / 2**20:,.0f}" for best in (ours, stock)),
            )


def _run_first_epoch(workload: Workload) -> None:
    _warm_up(workload)


if __name__ == "__main__":
    main()
