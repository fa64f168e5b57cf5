"""Small sweeps, and helpers that run them in a subprocess and inspect their store."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import yaml

BIN_DIRECTORY = Path(sys.executable).parent
TOY_PLUGIN = Path(__file__).with_name("toy.py")
TIMEOUT_SECONDS = 300
ENCODER = {"objective": "graphcl", "width": 8, "layers": 2, "label": "tiny", "params": {"epochs": 1}}


def create_toy_sweep(**overrides):
    return {
        "datasets": "digits",
        "methods": "toy",
        "shots": 3,
        "seeds": 2,
        "plugins": [str(TOY_PLUGIN)],
    } | overrides


def create_mixed_sweep(num_trials):
    """Return a sweep that needs a plugin, pretraining, `Method.prepare` and TPE."""
    srp = {"name": "srp", "params": {"epochs": 2, "bottleneck": 4}}
    return create_toy_sweep(
        methods=["toy", srp], encoders=[ENCODER], noise=0.3, search={"trials": num_trials}
    )


def write_sweep(directory, sweep):
    path = directory / "sweep.yaml"
    path.write_text(yaml.safe_dump(sweep))
    return path


def create_clean_environment(**variables):
    """Return the environment without the variables that select a developer's cluster or server."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "MLFLOW_"))
    }
    return inherited | {name: str(value) for name, value in variables.items()}


def start_process(*command, cwd=None, **variables):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(
        list(map(str, command)), cwd=cwd, env=create_clean_environment(**variables), **output
    )


def wait_for_exit(process, status=0):
    """Assert the exit status of `process`, and return its output."""
    try:
        output = process.communicate(timeout=TIMEOUT_SECONDS)[0]
    finally:
        process.kill()
    assert process.returncode == status, output
    return output


def wait_until(condition, *processes):
    """Poll `condition` until it is true. Fail if one of `processes` exits first."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        for process in processes:
            assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def read_tag_values(database, tag):
    """Return the value of `tag` for every run in an MLflow database, without using the code under test."""
    if not database.exists():
        return []
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        query = (
            "SELECT value FROM tags JOIN runs USING (run_uuid) WHERE key = ? AND lifecycle_stage = 'active'"
        )
        return [value for (value,) in connection.execute(query, [tag]) if value != "summary"]


def read_stored_keys(directory):
    return sorted(read_tag_values(directory / "mlflow.db", "weakgraph.key"))


def assert_same_scores(directory, reference_directory):
    for name in ("runs.csv", "trials.csv"):
        actual, expected = (pd.read_csv(path / name) for path in (directory, reference_directory))
        assert len(expected) and (expected["status"] == "ok").all()
        columns = [column for column in expected if "seconds" not in column]
        pd.testing.assert_frame_equal(actual[columns], expected[columns], check_exact=True)
