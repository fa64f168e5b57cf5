"""Converts scheduled trials to worker requests, and records their outcomes."""

import json
import time
from collections import defaultdict, deque
from collections.abc import Callable

import ray

from weakgraph.bench.execution.job_runner import JobRunner
from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.execution.resources import count_trials_per_node, get_trial_resources
from weakgraph.bench.execution.schedule import Schedule, Trial
from weakgraph.bench.execution.timeouts import GRACE_SECONDS
from weakgraph.bench.execution.worker import TrialRequest, WorkerEnvironment
from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.tracking.recorder import Recorder
from weakgraph.bench.utils.devices import is_gpu_out_of_memory
from weakgraph.bench.utils.errors import InputError

UNSTARTED_ATTEMPT_WEIGHT = 0.25
"""The weight of an attempt that never started, as on a lost node's idle worker."""
MAX_ATTEMPTS = 3
"""The number of worker exits after which a trial is recorded as failed."""
REFRESH_INTERVAL_SECONDS = 2


class ConcurrencyLimit:
    """The number of trials that may run at once, which is updated as nodes join and leave."""

    def __init__(self, options: RunOptions, gpu_fraction: float = 0) -> None:
        self.resources = get_trial_resources(options, gpu_fraction)
        self._max_workers = options.workers
        self._refresh_time, self._capacity = time.monotonic(), self._count_capacity()
        # An autoscaling cluster reports no CPUs until its nodes join.
        if not self._capacity and ray.cluster_resources().get("CPU"):
            requirements = ", ".join(f"{name} {amount:g}" for name, amount in self.resources.items())
            raise InputError(f"No node has the resources that one trial requires: {requirements}.")

    def __call__(self) -> int:
        if time.monotonic() - self._refresh_time > REFRESH_INTERVAL_SECONDS:
            self._refresh_time, self._capacity = time.monotonic(), self._count_capacity()
        # Requesting more than the capacity makes an autoscaler add nodes.
        return self._max_workers or max(1, self._capacity)

    def _count_capacity(self) -> int:
        return sum(
            count_trials_per_node(self.resources, node["Resources"]) for node in ray.nodes() if node["Alive"]
        )


class Dispatcher:
    """Tracks the running trials, and retries those whose worker exited or ran out of GPU memory."""

    def __init__(
        self,
        schedule: Schedule,
        recorder: Recorder,
        job_runner: JobRunner,
        environment: WorkerEnvironment,
        options: RunOptions,
        update_progress: Callable[[float, str], None],
        gpu_fraction: float = 0,
    ) -> None:
        self._schedule, self._recorder, self._job_runner = schedule, recorder, job_runner
        self._environment, self._options, self._update_progress = environment, options, update_progress
        self._running: dict[str, Trial] = {}
        self._retry_queue: deque[Trial] = deque()
        self._attempt_counts: dict[str, float] = defaultdict(float)
        self._out_of_memory: list[Trial] = []
        self.recorded_count = self._failed_count = 0
        self.gpu_fraction = gpu_fraction

    @property
    def is_finished(self) -> bool:
        return not self._schedule.remaining_count

    @property
    def needs_larger_gpu_fraction(self) -> bool:
        """Whether only trials that ran out of GPU memory can run, once `get_next_request` returns None."""
        return bool(self._out_of_memory) and not self._running

    def double_gpu_fraction(self) -> None:
        """Queue the trials that ran out of GPU memory again. The caller must replace the workers."""
        self.gpu_fraction = min(1, 2 * self.gpu_fraction)
        self._retry_queue.extend(self._out_of_memory)
        self._out_of_memory.clear()

    def get_next_request(self, max_running: int) -> TrialRequest | None:
        """Return the next request, or None if no trial is ready or `max_running` are running."""
        while len(self._running) < max_running and (
            trial := self._retry_queue.popleft() if self._retry_queue else self._schedule.pop_trial()
        ):
            self._running[trial.key] = trial
            inputs, get_reference = trial.cell.inputs, self._job_runner.get_reference
            if failure := self._job_runner.get_failure(inputs.weights, inputs.prepared):
                self._record_trial(trial.key, failure, {})
                continue
            return TrialRequest(
                environment=self._environment,
                key=trial.key,
                spec=trial.cell.defaults.model_copy(update={"params": trial.params}).model_dump_json(),
                dataset=get_reference(inputs.dataset),
                encoder=inputs.encoder,
                weights=get_reference(inputs.weights),
                prepared=get_reference(inputs.prepared),
                num_threads=self._options.cpus_per_trial,
                time_limit=self._options.time_limit,
            )
        return None

    def handle_result(self, key: str, record: str, hardware: dict[str, str]) -> None:
        """Record a trial's JSON `record`, unless it can be retried with a larger GPU fraction."""
        parsed = TrialRecord(**json.loads(record))
        if 0 < self.gpu_fraction < 1 and is_gpu_out_of_memory(parsed.error):
            self._out_of_memory.append(self._running.pop(key))
        else:
            self._record_trial(key, parsed, hardware)

    def handle_worker_failure(self, key: str, seconds: float, cause: str) -> None:
        """Retry or fail a trial whose worker was killed, ran out of memory, lost its node or hung."""
        self._attempt_counts[key] += 1 if seconds else UNSTARTED_ATTEMPT_WEIGHT
        time_limit = self._options.time_limit
        # A lost node is detected late, so one overdue exit does not show that the trial hung.
        if time_limit and seconds > time_limit + GRACE_SECONDS and self._attempt_counts[key] >= 2:
            error = f"TimeoutError: The trial exceeded its time limit of {time_limit:g} s and was killed."
        elif self._attempt_counts[key] >= MAX_ATTEMPTS:
            # Reports group failures by this text, and add the entry and seed themselves.
            error = f"The trial failed: its worker exited {MAX_ATTEMPTS} times (out of memory, or a crash)."
        else:
            self._retry_queue.append(self._running.pop(key))
            return
        self._record_trial(
            key, TrialRecord(status="failed", train_seconds=seconds, error=error, traceback=cause), {}
        )

    def _record_trial(self, key: str, record: TrialRecord, hardware: dict[str, str]) -> None:
        trial = self._running.pop(key)
        tags = hardware | {"fingerprint": trial.cell.inputs.dataset.fingerprint}
        self._schedule.complete_trial(
            key, self._recorder.record_trial(trial.cell.info, trial.index, trial.params, record, tags)
        )
        self.recorded_count += 1
        self._failed_count += record.status == "failed"
        self._update_progress(
            self._schedule.total_count - self._schedule.remaining_count,
            f"{self._failed_count} failed" if self._failed_count else "",
        )
