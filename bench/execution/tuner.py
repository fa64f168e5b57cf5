"""Runs trials on Ray Tune: one Tuner, whose searcher gets every cell's trials from the dispatcher.

A sweep resumes from the MLflow store alone, so Tune is configured to persist no state.
"""

import logging
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ray import tune
from ray.tune.schedulers import FIFOScheduler

from weakgraph.bench.execution import ray_compat, worker
from weakgraph.bench.utils.environment import override_environment

if TYPE_CHECKING:
    from weakgraph.bench.execution.dispatcher import ConcurrencyLimit, Dispatcher

TUNE_SETTINGS = {
    # The newer output cannot be silenced.
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "TUNE_WARN_THRESHOLD_S": "1e9",
    # The dispatcher limits the trials in flight.
    "TUNE_MAX_PENDING_TRIALS_PG": "1000000",
}


class Trainable(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        """Import libraries before the trial is timed. `step` reports an incompatible node."""
        logging.getLogger("ray.tune").setLevel(logging.WARNING)
        with suppress(worker.IncompatibleNodeError):
            worker.initialize_worker(config["request"].environment)

    def step(self) -> dict[str, Any]:
        try:
            return {"done": True, "outcome": worker.execute_trial(self.config["request"])}
        except worker.IncompatibleNodeError as error:
            return {"done": True, "outcome": error}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True


class _StopTuning(BaseException):
    """Exits `Tuner.fit` at once, skipping Tune's handlers, final snapshot and wait for busy workers."""


class _StatelessPickleMixin:
    def __getstate__(self) -> dict:
        # A Tuner pickles its parts as it starts.
        return {}


class _Searcher(_StatelessPickleMixin, tune.search.Searcher):
    def __init__(self, dispatcher: Dispatcher, concurrency_limit: ConcurrencyLimit) -> None:
        super().__init__()
        self._dispatcher, self._concurrency_limit = dispatcher, concurrency_limit

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        request = self._dispatcher.get_next_request(self._concurrency_limit())
        if self._dispatcher.is_finished or (not request and self._dispatcher.needs_larger_gpu_fraction):
            raise _StopTuning
        return {"request": request} if request else None

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        """Do nothing: Tune swallows errors raised here, so `_ResultCallback` handles the results."""


class _ResultCallback(_StatelessPickleMixin, tune.Callback):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._start_times: dict[Any, float] = {}

    def on_trial_start(self, trial: Any, **_: Any) -> None:
        self._start_times[trial] = time.monotonic()

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        del self._start_times[trial]
        # Tune would keep it in memory to the end.
        outcome = result.pop("outcome")
        try:
            if isinstance(outcome, Exception):
                raise outcome
            self._dispatcher.handle_result(trial.config["request"].key, *outcome)
        except Exception as error:
            raise _StopTuning from error

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        now = time.monotonic()
        seconds, cause = now - self._start_times.pop(trial, now), Path(trial.error_file).read_text()
        try:
            self._dispatcher.handle_worker_failure(trial.config["request"].key, seconds, cause)
        except Exception as error:
            raise _StopTuning from error


class _Scheduler(_StatelessPickleMixin, FIFOScheduler):
    """Connects the worker pool to Tune's controller, which only a scheduler can reach."""

    def __init__(self, pool: ray_compat.WorkerPool) -> None:
        super().__init__()
        self._pool = pool

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        self._pool.add_trial(tune_controller, trial)

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        """Tune starts pending trials by itself, and FIFO would search every trial so far at each step."""


def run_trials(dispatcher: Dispatcher, concurrency_limit: ConcurrencyLimit, env_vars: dict[str, str]) -> None:
    """Run until the dispatcher is finished or needs a larger GPU fraction. Workers get `env_vars`."""
    pool = ray_compat.WorkerPool()
    with (
        override_environment(**TUNE_SETTINGS),
        ray_compat.patch_tune(env_vars),
        tempfile.TemporaryDirectory() as storage_directory,
    ):
        tuner = tune.Tuner(
            tune.with_resources(Trainable, tune.PlacementGroupFactory([concurrency_limit.resources])),
            tune_config=tune.TuneConfig(
                search_alg=_Searcher(dispatcher, concurrency_limit),
                scheduler=_Scheduler(pool),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=str,
            ),
            run_config=tune.RunConfig(
                name="weakgraph",
                storage_path=storage_directory,
                verbose=0,
                callbacks=[_ResultCallback(dispatcher)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            tuner.fit()
        except _StopTuning as stop:
            if stop.__cause__:
                raise stop.__cause__ from None
        finally:
            pool.shut_down()
