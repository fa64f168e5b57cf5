"""The code that runs in a Ray worker. Heavy imports are deferred until the node's versions are checked."""

import gc
import json
import platform
import time
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import ray

from weakgraph.bench.execution import ray_compat
from weakgraph.bench.execution.allocator import configure_allocator
from weakgraph.bench.execution.import_path import demote_driver_directories
from weakgraph.bench.execution.timeouts import enforce_hard_timeout, enforce_time_limit
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.provenance import get_processor_name, get_versions

if TYPE_CHECKING:
    from weakgraph.methods.specs import EncoderShape

MAX_CACHED_OBJECTS = 8
"""The number of datasets and job results that a worker caches between trials."""


class IncompatibleNodeError(InputError):
    """A node cannot run the sweep. This stops the sweep, and is not recorded as a trial's failure."""


@dataclass(frozen=True)
class WorkerEnvironment:
    """The library versions and plugins that every worker must have."""

    library_versions: tuple[tuple[str, str], ...]
    plugins: bytes
    """From `serialize_plugins`. Deserializing them imports torch, so `initialize_worker` does it."""


@dataclass(frozen=True, repr=False)
class TrialRequest:
    """One trial, as sent to a worker."""

    environment: WorkerEnvironment
    key: str
    spec: str
    dataset: ray.ObjectRef
    encoder: EncoderShape | None
    weights: ray.ObjectRef | None
    prepared: ray.ObjectRef | None
    num_threads: int
    time_limit: float | None

    def __deepcopy__(self, memo: dict) -> Self:
        # Tune copies a trial's configuration several times.
        return self


def get_library_versions() -> tuple[tuple[str, str], ...]:
    """Return the library versions that affect results, without build tags such as +cpu, which may differ."""
    versions = get_versions("torch", "torch_geometric", "numpy", "scipy")
    return tuple((library, release.partition("+")[0]) for library, release in versions.items())


@lru_cache(maxsize=1)
def initialize_worker(environment: WorkerEnvironment) -> None:
    """Check the node's library versions and load the plugins, once per process."""
    configure_allocator()
    demote_driver_directories()
    # PyG triggers this on import, and the user cannot act on it.
    warnings.filterwarnings("ignore", "`torch.jit.script` is not supported", FutureWarning)
    node_address = ray.util.get_node_ip_address()
    for (library, expected), (_, actual) in zip(
        environment.library_versions, get_library_versions(), strict=True
    ):
        if actual != expected:
            raise IncompatibleNodeError(
                f"Version mismatch: {library} is {expected} on the driver and {actual} "
                f"on the node {node_address}. Install the same release everywhere."
            )
    # Imports create only long-lived objects, which the garbage collector would scan repeatedly.
    gc.disable()
    try:
        if environment.plugins:
            # Stock optimizers import this on first use, which would count towards a trial's time.
            import torch._dynamo  # noqa: F401

        import weakgraph.bench.training.trial  # noqa: F401
        from weakgraph.bench.plugins import load_serialized_plugins

        load_serialized_plugins(environment.plugins)
    except (ImportError, InputError) as error:
        raise IncompatibleNodeError(f"On the node {node_address}: {error}") from None
    finally:
        gc.freeze()
        gc.enable()


# Ray evaluates the annotations of a remote function, so they cannot name a type-checking import.
def execute_job(
    environment: WorkerEnvironment, job: bytes, progress_key: str, *dependencies: Any
) -> dict[str, Any]:
    """Run a job, which is unpickled only after the plugins that it may refer to are loaded."""
    initialize_worker(environment)
    # Its result is cached for every later sweep, so it must not depend on this one's options.
    _set_num_threads(1)
    last_report_time = 0.0

    def report_progress(fraction: float) -> None:
        nonlocal last_report_time
        if time.monotonic() - last_report_time > 0.5:
            last_report_time = time.monotonic()
            ray_compat.write_progress(progress_key, fraction)

    return ray.cloudpickle.loads(job)(*dependencies, progress=report_progress)


def select_device() -> str:
    """Return the assigned device. Falling back to the CPU would make a result depend on its node."""
    import torch

    if not ray.get_gpu_ids():
        return "cpu"
    if not torch.cuda.is_available():
        raise IncompatibleNodeError(f"torch cannot use the GPU of node {ray.util.get_node_ip_address()}.")
    return "cuda"


def execute_trial(request: TrialRequest) -> tuple[str, dict[str, str]]:
    """Run a trial, and return its record as JSON and the tags that describe the hardware."""
    initialize_worker(request.environment)
    import torch

    from weakgraph.bench.schemas.records import TrialSpec
    from weakgraph.bench.training.inputs import TrialInputs
    from weakgraph.bench.training.trial import run_trial

    _set_num_threads(request.num_threads)
    device = select_device()
    inputs = TrialInputs(
        _fetch_object(request.dataset),
        request.encoder,
        _fetch_object(request.weights),
        _fetch_object(request.prepared),
    )
    with enforce_time_limit(request.time_limit), enforce_hard_timeout(request.time_limit):
        record = run_trial(TrialSpec.model_validate_json(request.spec), inputs, device)
    hardware = {
        "node": f"{platform.node()} {ray.util.get_node_ip_address()}",
        "processor": get_processor_name(),
        "device": torch.cuda.get_device_name() if device == "cuda" else "cpu",
        "threads": str(request.num_threads),
    }
    return json.dumps(record.model_dump()), hardware


@lru_cache(maxsize=MAX_CACHED_OBJECTS)
def _fetch_object(reference: ray.ObjectRef | None) -> Any:
    return ray.get(reference) if reference else {}


@lru_cache(maxsize=1)
def _set_num_threads(count: int) -> None:
    import torch
    from threadpoolctl import threadpool_limits

    torch.set_num_threads(count)
    threadpool_limits(count)
