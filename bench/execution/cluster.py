"""Opens a Ray session: the caller's, one on a cluster, or a private one that listens only on loopback."""

import faulthandler
import logging
import os
import secrets
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import ray

from weakgraph.bench.execution import ray_compat
from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.execution.resources import get_local_resources
from weakgraph.bench.utils.environment import override_environment
from weakgraph.bench.utils.errors import InputError

PACKAGES = ("bench", "methods", "search_spaces")
CONNECT_TIMEOUT_SECONDS = 10
MAX_TEMP_DIRECTORY_LENGTH = 25
"""Ray's socket paths add about 80 characters to it, and a socket path is limited to 103."""


@contextmanager
def open_ray_session(
    options: RunOptions,
    max_concurrency: int,
    data_bytes: int,
    startup_callback: Callable[[], None] = lambda: None,
) -> Iterator[bool]:
    """Connect to Ray, starting it if necessary.

    Args:
        options: The address and the resources of a trial.
        max_concurrency: The maximum number of workers that could be busy at once.
        data_bytes: The total size of the datasets, which sizes a private Ray's object store.
        startup_callback: Called while a private Ray starts.

    Yields:
        True if the caller has already initialized Ray.
    """
    address = options.address or os.environ.get("RAY_ADDRESS") or "local"
    if ray.is_initialized():
        if options.address:
            raise InputError(
                f"address is {options.address!r}, but Ray is already running in this process. "
                "Omit `address`, or shut Ray down."
            )
        yield True
    elif address == "local":
        with _start_local_ray(startup_callback, **get_local_resources(options, max_concurrency, data_bytes)):
            yield False
    else:
        with _join_cluster(address):
            yield False


@contextmanager
def _start_local_ray(startup_callback: Callable[[], None], **resources: Any) -> Iterator[None]:
    """Start a Ray that listens on loopback, requires a token that is never stored, and contacts nothing."""
    settings = {
        # Despite its name, this decides on Linux too whether Ray takes the machine's network address.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        # The caller's environment may disable or delegate authentication for a cluster of their own.
        "RAY_AUTH_MODE": "token",
        "RAY_ENABLE_K8S_TOKEN_AUTH": "0",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        # Ray would lower its workers' scheduling priority.
        "RAY_worker_niceness": "0",
        # Trials run in actors, which never get the processes that Ray starts ahead of time.
        "RAY_enable_worker_prestart": "0",
        "RAY_prestart_worker_first_driver": "0",
    }
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    parent = parent if len(parent) <= MAX_TEMP_DIRECTORY_LENGTH else "/tmp"
    with ExitStack() as stack:
        directory = stack.enter_context(
            tempfile.TemporaryDirectory("", "wg", parent, ignore_cleanup_errors=True)
        )
        # Ray caches the mode and the token, which must follow the restored environment.
        stack.callback(ray_compat.reset_authentication)
        stack.enter_context(override_environment(**settings))
        arguments = stack.enter_context(ray_compat.configure_local_start(directory, startup_callback))
        stack.enter_context(_initialize_ray("local", **arguments, **resources))
        yield


@contextmanager
def _join_cluster(address: str) -> Iterator[None]:
    if "://" in address:
        raise InputError(f"The Ray address {address} is not host:port or auto. Run on a node of the cluster.")
    with tempfile.TemporaryDirectory() as directory, override_environment(), ExitStack() as stack:
        stack.callback(ray_compat.reset_authentication)
        runtime_env = {"py_modules": [_copy_packages(Path(directory))]}
        try:
            # Ray would retry a wrong address for minutes.
            host, _, port = ray_compat.resolve_address(address).rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIMEOUT_SECONDS).close()
            stack.enter_context(_initialize_ray(address, runtime_env=runtime_env))
        except (OSError, RuntimeError, ValueError, ray.exceptions.AuthenticationError) as error:
            raise InputError(
                f"Cannot join Ray at {address}. {error} {error.__cause__ or ''}".strip()
            ) from error
        yield


@contextmanager
def _initialize_ray(address: str, **arguments: Any) -> Iterator[None]:
    """Initialize Ray without changing the process's signal and fault handlers."""
    ray_compat.reset_authentication()
    had_fault_handler = faulthandler.is_enabled()
    try:
        with ray_compat.preserve_signal_handlers():
            ray.init(address, logging_level=logging.ERROR, **arguments)
        yield
    finally:
        ray.shutdown()
        if not had_fault_handler:
            faulthandler.disable()


def _copy_packages(directory: Path) -> str:
    """Copy the packages in their import layout, so that nodes run exactly the driver's code."""
    root = directory / "weakgraph"
    for package in PACKAGES:
        (source,) = import_module(f"weakgraph.{package}").__path__
        shutil.copytree(source, root / package, ignore=shutil.ignore_patterns("__pycache__"))
    (root / "__init__.py").touch()
    return str(root)
