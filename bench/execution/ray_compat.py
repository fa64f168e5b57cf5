"""Every use of Ray's private API. pyproject.toml pins the Ray release that this module is written for.

A private symbol is used only if it implements a documented guarantee or affects a sweep's speed. The comment
at each use says which. Tune is imported lazily, since workers that only run jobs do not need it.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ray._private import authentication_test_utils, ray_constants, services, utils
from ray.experimental import internal_kv

from weakgraph.bench.utils.environment import patch_attribute

MAX_IDLE_WORKERS = 2
WORKER_START_TIMEOUT_SECONDS = 120
"""How long a trial waits for its assigned worker to start before it may reuse an idle one."""


def reset_authentication() -> None:
    """Clear Ray's cached authentication mode and token, so that no token outlives its session."""
    authentication_test_utils.reset_auth_token_state()


def count_cpus() -> int:
    """Return the CPU count within the cgroup's quota, which `os.process_cpu_count` ignores."""
    return utils.get_num_cpus(override_docker_cpu_warning=True)


def resolve_address(address: str) -> str:
    """Return `address`, which may be `auto`, as host:port, so that it can be checked before `ray.init`."""
    return services.canonicalize_bootstrap_address(address)


@contextmanager
def configure_local_start(directory: str, startup_callback: Callable[[], None]) -> Iterator[dict[str, Any]]:
    """Restrict a local Ray to loopback and to `directory`, and yield the arguments for `ray.init`."""
    get_node = services.get_node

    def call_back_and_get_node(*args: Any) -> Any:
        startup_callback()
        return get_node(*args)

    with (
        # Binds to loopback. Ray read the environment variable for this when it was imported.
        patch_attribute(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Even a disabled dashboard starts a process, which queries cloud metadata addresses.
        patch_attribute(services, "start_api_server", lambda *_, **__: (None, None)),
        # Ray waits for its raylet here, so the driver's imports overlap with that wait.
        patch_attribute(services, "get_node", call_back_and_get_node),
    ):
        # Ray's logs and sockets are deleted with `directory`.
        yield {"include_dashboard": False, "_temp_dir": directory}


@contextmanager
def preserve_signal_handlers() -> Iterator[None]:
    """Keep `ray.init` from replacing the calling process's handlers of SIGTERM and of fatal signals."""
    with (
        patch_attribute(utils, "set_sigterm_handler", lambda handler: None),
        patch_attribute(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    ):
        yield


# A job may run for minutes. Its progress goes through the head's key-value store, since a public channel
# would need an actor process of its own.
def write_progress(key: str, fraction: float) -> None:
    internal_kv._internal_kv_put(key, str(fraction))


def read_progress(key: str) -> float:
    return float(internal_kv._internal_kv_get(key) or 0)


def delete_progress(key_prefix: str) -> None:
    internal_kv._internal_kv_del(key_prefix, del_by_prefix=True)


@contextmanager
def patch_tune(env_vars: dict[str, str]) -> Iterator[None]:
    """Adapt Tune's module-level behavior to a sweep whose workers get exactly `env_vars`."""
    from ray.tune import tune
    from ray.tune.execution import class_cache
    from ray.tune.experiment import trial

    with (
        # Ctrl-C must reach the caller, and Tune never restores the SIGUSR1 handler.
        patch_attribute(tune, "_setup_signal_catching", threading.Event),
        # Saves a request to the head at every trial, which matters only for near-empty trials.
        patch_attribute(trial, "validate_trainable", lambda name: None),
        # Separates the sweep's worker processes from those of a caller's Ray.
        patch_attribute(class_cache, "DEFAULT_ENV_VARS", env_vars),
        # Tune would send the driver's AWS credentials to every node.
        patch_attribute(class_cache, "ENV_VARS_TO_PROPAGATE", ()),
    ):
        yield


class WorkerPool:
    """Keeps Tune's actors alive between trials, since a new one spends seconds importing torch."""

    def __init__(self) -> None:
        self._controller: Any = None
        self._add_times: dict[Any, float] = {}

    def add_trial(self, controller_wrapper: Any, trial: Any) -> None:
        """Register a trial, with the arguments of `TrialScheduler.on_trial_add`."""
        self._add_times[trial] = time.monotonic()
        if self._controller:
            return
        self._controller = controller = controller_wrapper._tune_controller
        # Tune's snapshots grow with the trial count, and a sweep resumes from the MLflow store alone.
        controller.checkpoint = lambda *_, **__: None
        # Tune would stop an idle worker whenever a cell's second trial finishes before its first.
        controller._actor_cache.increase_max(trial.placement_group_factory, by=MAX_IDLE_WORKERS)
        # Tune would give an idle worker the trial whose worker is still starting, and discard the latter,
        # so that with short trials the pool never grows.
        reuse = controller._maybe_reuse_cached_actor
        controller._maybe_reuse_cached_actor = lambda trial: not self._has_worker(trial) and reuse(trial)

    def shut_down(self) -> None:
        """Stop the workers, which would otherwise keep the resources of a caller's Ray."""
        if self._controller:
            self._controller._actor_manager.cleanup()

    def _has_worker(self, trial: Any) -> bool:
        """Return whether a node is starting a worker for `trial`, and has not timed out."""
        actor = self._controller._trial_to_actor.get(trial)
        is_overdue = time.monotonic() - self._add_times[trial] > WORKER_START_TIMEOUT_SECONDS
        return bool(actor) and self._controller._actor_manager.is_actor_started(actor) and not is_overdue
