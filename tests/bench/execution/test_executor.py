"""End-to-end sweeps on a private Ray. Starting Ray takes seconds, so the tests share their runs."""

import shutil
import signal
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

from tests.support.recording import read_files
from tests.support.sweeps import (
    BIN_DIRECTORY,
    assert_same_scores,
    create_mixed_sweep,
    create_toy_sweep,
    read_stored_keys,
    read_tag_values,
    start_process,
    wait_for_exit,
    wait_until,
    write_sweep,
)

TRIALS_PER_CELL = 8
NUM_TRIALS = 2 * 2 * TRIALS_PER_CELL


def start_sweep(directory, *arguments, **variables):
    return start_process(
        BIN_DIRECTORY / "weakgraph", "run", "sweep.yaml", *arguments, cwd=directory, **variables
    )


def count_busy_workers(driver):
    child_pids = {child.pid for child in psutil.Process(driver.pid).children(recursive=True)}
    titles = [
        process.info["cmdline"] or []
        for process in psutil.process_iter(["cmdline"])
        if process.pid in child_pids
    ]
    return sum("Trainable.train" in "".join(title) for title in titles)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A user's directory, with modules named like weakgraph's packages."""
    directory = tmp_path_factory.mktemp("project")
    write_sweep(directory, create_mixed_sweep(TRIALS_PER_CELL))
    for name in ("methods", "bench"):
        (directory / f"{name}.py").write_text("IS_USER_MODULE = True\n")
    return directory


@pytest.fixture(scope="module")
def reference_run(project):
    shutil.copy(Path(__file__).with_name("caller.py"), project)
    wait_for_exit(start_process(sys.executable, "caller.py", cwd=project))
    return project / "one-worker"


def test_run_preserves_the_callers_process_and_ray(reference_run):
    assert len(read_stored_keys(reference_run)) == NUM_TRIALS
    assert len(read_stored_keys(reference_run.with_name("callers-ray"))) == 1


def test_run_is_independent_of_workers_and_interruptions(project, reference_run):
    barrier, out = project / "barrier", project / "two-workers"
    driver = start_sweep(project, "--out", out, "--workers", 2, TOY_BARRIER=barrier)
    try:
        wait_until(barrier.with_suffix(".reached").exists, driver)
        wait_until(lambda: count_busy_workers(driver) == 2, driver)
        assert "Another weakgraph is running" in wait_for_exit(start_sweep(project, "--out", out), status=2)
    finally:
        driver.send_signal(signal.SIGTERM)
    assert "the same command resumes" in wait_for_exit(driver, status=130)
    stored_count = len(read_stored_keys(out))
    assert 0 < stored_count < NUM_TRIALS

    assert f"Trained {NUM_TRIALS - stored_count} trials" in wait_for_exit(
        start_sweep(project, "--out", out, "--workers", 2)
    )
    assert_same_scores(out, reference_run)
    assert read_stored_keys(out) == read_stored_keys(reference_run)


def test_run_of_a_finished_sweep_does_not_import_ray(project, reference_run):
    expected = read_files(reference_run)
    output = wait_for_exit(start_sweep(project, "--out", reference_run, PYTHONPROFILEIMPORTTIME=1))
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert "Trained 0 trials" in output
    assert "torch" in imported and not imported & {"ray", "mlflow"}
    assert read_files(reference_run) == expected


def test_run_records_failed_trials_and_continues(tmp_path):
    causes = {
        "raise": "RuntimeError: injected fault",
        "raise-once": "RuntimeError: injected once",
        "diverge": "diverged",
        "out-of-memory": "MemoryError",
        "hang": "time limit of 3 s",
    }
    faults = [
        {"name": "toy", "label": fault, "params": {"fault": fault}} for fault in [*causes, "crash-once"]
    ]
    write_sweep(tmp_path, create_toy_sweep(methods=["toy", "unprepared", *faults], seeds=1))
    output = wait_for_exit(
        start_sweep(tmp_path, "--workers", 1, "--time-limit", 3, TOY_MARKER_DIRECTORY=tmp_path), status=1
    )

    assert "torch.jit.script" not in output

    out = tmp_path / "results" / "sweep"
    runs = pd.read_csv(out / "runs.csv", index_col="entry")
    assert set(runs.index[runs["status"] == "ok"]) == {"toy", "crash-once"}
    assert (tmp_path / "crash-once").exists()
    for entry, cause in (causes | {"unprepared": "ArithmeticError: no basis"}).items():
        assert cause in runs["error"][entry] and cause in output
    tracebacks = read_tag_values(out / "mlflow.db", "traceback")
    assert len(tracebacks) == len(causes) + 1 and all('File "' in text for text in tracebacks)

    write_sweep(tmp_path, create_toy_sweep(methods=["toy", faults[1]], seeds=1))
    assert "Trained 1 trials" in wait_for_exit(
        start_sweep(tmp_path, "--retry-failed", TOY_MARKER_DIRECTORY=tmp_path)
    )
