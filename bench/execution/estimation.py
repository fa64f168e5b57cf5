"""The progress summary and runtime estimate of `--dry-run`."""

import math
import time
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from statistics import mean

from weakgraph.bench.execution.local_trial import LocalTrial
from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.execution.resources import count_local_workers
from weakgraph.bench.execution.schedule import Schedule
from weakgraph.bench.execution.timeouts import enforce_time_limit
from weakgraph.bench.planning.plan import Cell, Plan
from weakgraph.bench.preparation.graph import JobGraph
from weakgraph.bench.tracking.recorder import read_stored_runs
from weakgraph.bench.tracking.store import Run
from weakgraph.bench.training.inputs import InputsPlan, TrialInputs
from weakgraph.bench.utils.cache import load_tensors
from weakgraph.methods.encoders.base import build_encoder

PROBE_TIMEOUT_SECONDS = 20
NUM_PROBE_EPOCHS = 5
OVERHEAD_SECONDS = 10
"""The approximate time to start Ray and its workers, and to write the reports."""


def estimate_runtime(plan: Plan, directory: Path, options: RunOptions) -> str:
    """Estimate how long the remaining trials will take, without writing to `directory`.

    Args:
        plan: The sweep's plan.
        directory: The results directory, which need not exist.
        options: The worker count, and whether failed trials are retried.

    Returns:
        Text with the number of finished trials, the estimate and its basis.
    """
    stored_runs = read_stored_runs(directory)
    schedule = Schedule(plan.cells, stored_runs, options.retry_failed)
    summary = (
        f"{schedule.total_count - schedule.remaining_count:,} of {schedule.total_count:,} trials "
        f"are already done in {directory}."
    )
    if not schedule.remaining_count:
        return f"{summary} Nothing is left to train."
    timings = _average_stored_seconds(plan.cells, stored_runs)
    remaining: dict[tuple, list[Cell]] = defaultdict(list)
    for cell, count in schedule.count_remaining_by_cell().items():
        remaining[_get_cost_group(cell)] += [cell] * count
    probed = _time_cells([cells[0] for group, cells in remaining.items() if group not in timings])
    basis = ["stored trials"] * bool(timings.keys() & remaining.keys())
    basis += [f"timing {NUM_PROBE_EPOCHS} epochs here"] * bool(probed)
    timings |= probed
    if not timings:
        return f"{summary}\nNo time estimate: no short trial succeeded within {PROBE_TIMEOUT_SECONDS} s."
    mean_seconds = mean(timings.values())
    total_seconds = sum(len(cells) * timings.get(group, mean_seconds) for group, cells in remaining.items())
    num_workers = min(count_local_workers(options), schedule.get_max_concurrency())
    estimate = timedelta(seconds=math.ceil(OVERHEAD_SECONDS + total_seconds / num_workers))
    lines = [summary, f"Estimated time: {estimate} with {num_workers} workers, from {' and '.join(basis)}."]
    if untimed_count := len(remaining.keys() - timings.keys()):
        lines.append(
            f"{untimed_count} of {len(remaining)} rows were not timed, and count as the mean of the others."
        )
    jobs = {
        job
        for cell in schedule.count_remaining_by_cell()
        for job in (cell.inputs.weights, cell.inputs.prepared)
        if job
    }
    if uncached := sorted({job.description for job in jobs if load_tensors(job.key) is None}):
        lines.append(f"Jobs that run once first, and are not in the estimate: {'; '.join(uncached)}.")
    return "\n".join(lines)


def _get_cost_group(cell: Cell) -> tuple:
    """Return the key shared by cells whose trials take about equally long."""
    return cell.info.dataset, cell.info.shots, cell.info.entry


def _average_stored_seconds(cells: list[Cell], stored_runs: dict[str, Run]) -> dict[tuple, float]:
    seconds = defaultdict(list)
    for cell in cells:
        for key in cell.info.trial_keys:
            if key in stored_runs and stored_runs[key].record["status"] == "ok":
                seconds[_get_cost_group(cell)].append(stored_runs[key].record["train_seconds"])
    return {group: mean(times) for group, times in seconds.items()}


def _time_cells(cells: list[Cell]) -> dict[tuple, float]:
    """Time as many cells as `PROBE_TIMEOUT_SECONDS` allows, on one thread as in a worker."""
    timings, deadline = {}, time.monotonic() + PROBE_TIMEOUT_SECONDS
    for cell in cells:
        if (remaining_seconds := deadline - time.monotonic()) <= 0:
            break
        # The real run records any failure with its cause.
        with suppress(Exception), enforce_time_limit(remaining_seconds):
            timings[_get_cost_group(cell)] = _extrapolate_seconds(cell)
    return timings


def _extrapolate_seconds(cell: Cell) -> float:
    inputs, epochs = _create_probe_inputs(cell.inputs), cell.defaults.params["epochs"]

    def measure_seconds(num_epochs: int) -> float:
        return LocalTrial.from_cell(cell, {"epochs": num_epochs}, inputs).train().record.train_seconds

    # The first run pays for imports and for the caches that a worker reuses.
    _, one_epoch, all_epochs = measure_seconds(1), measure_seconds(1), measure_seconds(NUM_PROBE_EPOCHS)
    return one_epoch + (epochs - 1) * max(0.0, all_epochs - one_epoch) / (NUM_PROBE_EPOCHS - 1)


def _create_probe_inputs(plan: InputsPlan) -> TrialInputs:
    """Return inputs with the training cost of the real ones, without pretraining, downloading or caching."""
    weights = dict(build_encoder(plan.encoder).state_dict()) if plan.encoder else {}
    graph = JobGraph([plan.prepared], lambda job: weights if job is plan.weights else load_tensors(job.key))
    for job in graph.pending:
        graph.results[job] = graph.compute_job(job)
    prepared = graph.results[plan.prepared] if plan.prepared else {}
    return TrialInputs(plan.dataset, plan.encoder, weights, prepared)
