"""Serves MLflow's UI for a results directory."""

import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path

from weakgraph.bench.tracking.manifest import read_manifest
from weakgraph.bench.tracking.reader import convert_store_errors, open_store
from weakgraph.bench.tracking.settings import MLFLOW_SETTINGS, get_sqlite_uri, is_server_uri
from weakgraph.bench.tracking.sqlite_store import ARTIFACT_DIRECTORY, DATABASE_FILE
from weakgraph.bench.utils.errors import InputError

HOST = "127.0.0.1"


def serve_ui(directory: Path, port: int, echo: Callable[[str], None]) -> None:
    """Replace this process with MLflow's server, so that Ctrl-C and other signals reach it.

    For a sweep on a tracking server, only report that server's address.

    Args:
        directory: The results directory.
        port: The port to listen on, on loopback.
        echo: Receives the message that tells the user where the UI is.
    """
    manifest = read_manifest(directory)
    uri = manifest.tracking_uri
    if uri and is_server_uri(uri):
        id_suffix = f" (id {manifest.experiment_id})" if manifest.experiment_id else ""
        echo(f"This sweep is the experiment {manifest.experiment}{id_suffix} at {uri}, with its own UI.")
        return
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Change --port."
        ) from error
    # Errors are raised here, since MLflow's server would print a traceback for them.
    store = open_store(directory, manifest, writable=True)
    if uri is None:
        from weakgraph.bench.tracking.mlflow_store import upgrade_database

        uri = get_sqlite_uri(directory / DATABASE_FILE)
        with convert_store_errors():
            upgrade_database(uri)
            store.repair_store()
    echo(f"The UI will be at http://{HOST}:{port} in a few seconds. Ctrl-C stops it.")
    options = {
        "backend-store-uri": uri,
        "artifacts-destination": (directory.resolve() / ARTIFACT_DIRECTORY).as_uri(),
        "host": HOST,
        "port": port,
        "workers": 1,
    }
    arguments = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        *(f"--{name}={value}" for name, value in options.items()),
    ]
    os.execve(
        sys.executable,
        arguments,
        os.environ | MLFLOW_SETTINGS | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
    )
