"""The overhead of a sweep: worker utilization, throughput on near-empty trials, and the time of a rerun.

Run from the repository's root, on an idle machine: python -m benchmarks.sweep_throughput
"""

import argparse
import os
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tests.support.sweeps import BIN_DIRECTORY, create_clean_environment, create_toy_sweep, write_sweep

WORKERS = 2
TRIALS_PER_CELL = 20


class Measurement(NamedTuple):
    seconds: float
    peak_gigabytes: float
    """Of the largest process, which is the driver."""
    spans: list[tuple[float, float]]
    """The start and end time of each trial, ordered by end time."""


def measure_sweep(directory: Path, sweep: dict) -> Measurement:
    directory.mkdir(exist_ok=True)
    command = [
        BIN_DIRECTORY / "weakgraph",
        "run",
        write_sweep(directory, sweep),
        "--out",
        directory,
        f"--workers={WORKERS}",
    ]
    start_time = time.perf_counter()
    driver = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=create_clean_environment())
    _, status, usage = os.wait4(driver.pid, 0)
    seconds = time.perf_counter() - start_time
    assert status == 0, "The sweep failed."
    with closing(sqlite3.connect(directory / "mlflow.db")) as database:
        query = "SELECT start_time / 1e3, end_time / 1e3 FROM runs WHERE name != 'summary' ORDER BY end_time"
        return Measurement(seconds, usage.ru_maxrss / 2**20, database.execute(query).fetchall())


def compute_rate(spans: list[tuple[float, float]]) -> float:
    return (len(spans) - 1) / (spans[-1][1] - spans[0][1])


def compute_utilization(spans: list[tuple[float, float]]) -> float:
    """Return the workers' busy fraction from the first trial's start to the last one's end."""
    return sum(end - start for start, end in spans) / WORKERS / (spans[-1][1] - min(spans)[0])


def create_search_sweep(trials: int, **params: float) -> dict:
    seeds = max(1, trials // TRIALS_PER_CELL)
    return create_toy_sweep(seeds=seeds, search={"trials": TRIALS_PER_CELL}, params={"epochs": 1, **params})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000, help="near-empty trials")
    parser.add_argument("--slow-trials", type=int, default=80, help="one-second trials")
    arguments = parser.parse_args()
    small, large = (
        create_search_sweep(arguments.slow_trials, seconds=1),
        create_search_sweep(arguments.trials),
    )
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary)
        slow, small_rerun = (
            measure_sweep(directory / "small", small),
            measure_sweep(directory / "small", small),
        )
        fast, large_rerun = (
            measure_sweep(directory / "large", large),
            measure_sweep(directory / "large", large),
        )
    assert (small_rerun.spans, large_rerun.spans) == (slow.spans, fast.spans), "A rerun trained something."
    count, tenth = len(fast.spans), len(fast.spans) // 10
    rows = [
        (
            f"Workers busy, {len(slow.spans)} one-second trials",
            f"{compute_utilization(slow.spans):.1%}",
        ),
        (f"{count:,} near-empty trials, a second", f"{compute_rate(fast.spans):.1f}"),
        ("The same, from the command to the report", f"{count / fast.seconds:.1f}"),
        (f"The first {tenth:,}, a second", f"{compute_rate(fast.spans[:tenth]):.1f}"),
        (f"The last {tenth:,}, a second", f"{compute_rate(fast.spans[-tenth:]):.1f}"),
        ("The driver's peak memory", f"{fast.peak_gigabytes:.2f} GB"),
        (f"Rerun of {count:,} finished trials", f"{large_rerun.seconds:.1f} s"),
        (f"Rerun of {len(slow.spans)} finished trials", f"{small_rerun.seconds:.1f} s"),
    ]
    for row in [("Measure", "Result"), ("---",) * 2, *rows]:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
