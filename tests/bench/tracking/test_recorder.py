import errno
import json
import os
import shutil

import pytest

from tests.support.recording import (
    read_files,
    record_trials,
)
from tests.support.results import create_results_from_scores
from tests.support.sweeps import read_stored_keys
from weakgraph.bench.api.runner import run_plan
from weakgraph.bench.execution.estimation import estimate_runtime
from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.reporting.writer import write_reports
from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.tracking.manifest import lock_directory
from weakgraph.bench.tracking.reader import read_results
from weakgraph.bench.tracking.recorder import Recorder
from weakgraph.bench.tracking.store import RequestRejectedError, StoreError
from weakgraph.bench.tracking.trial_runs import MAX_HISTORY_POINTS
from weakgraph.bench.utils.errors import InputError

EPOCHS = [float(epoch) for epoch in range(1, 201)]


LONG_CURVES = {"epoch": EPOCHS, "loss": [1 / epoch for epoch in EPOCHS]}


def create_trial_record(index):
    return TrialRecord(
        status="ok",
        train_seconds=60,
        validation=0.1 * index,
        accuracy=1 / 3,
        covering_rate=1 / 3,
        epoch=7,
        curves=LONG_CURVES,
    )


def record_search(directory, toy_plan, uri=None, indices=(0, 1)):
    directory.mkdir(exist_ok=True)
    recorder = Recorder(directory, toy_plan.info, toy_plan.cell_infos, uri)
    for cell in toy_plan.cells:
        for index in indices:
            recorder.record_trial(
                cell.info,
                index,
                cell.defaults.params,
                create_trial_record(index),
                {"device": "cpu", "fingerprint": cell.inputs.dataset.fingerprint},
            )
    return recorder


def search_mlflow_runs(database, condition):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{database}")
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client, client.search_runs(experiments, condition)


def fill_disk_after(monkeypatch, file_count):
    remaining = iter(range(file_count))

    def fsync(descriptor):
        if next(remaining, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.fixture
def toy_plan(create_toy_plan):
    return create_toy_plan(search={"trials": 2}, seeds=1)


@pytest.mark.parametrize("writer", ["plain SQL", "MLflow's client"])
def test_recorder_writes_runs_that_mlflow_reads(tmp_path, toy_plan, writer):
    out, database, uri = tmp_path / "out", tmp_path / "out" / "mlflow.db", None
    if writer == "MLflow's client":
        database = tmp_path / "elsewhere.db"
        uri = f"sqlite:///{database}"
    record_search(out, toy_plan, uri)
    assert run_plan(toy_plan, out).trained_count == 0

    client, (run,) = search_mlflow_runs(database, "tags.chosen = 'true' and metrics.validation > 0.05")
    assert (run.info.status, run.info.run_name) == ("FINISHED", "toy digits shots=3 noise=0 seed=0 #1")
    assert (run.data.metrics["accuracy"], run.data.params["lr"]) == (1 / 3, "0.05")
    assert run.data.tags["fingerprint"] == toy_plan.cells[0].inputs.dataset.fingerprint
    assert {"dataset", "entry", "seed", "trial", "weakgraph", "torch", "processor"} <= run.data.tags.keys()
    history = {point.step: point.value for point in client.get_metric_history(run.info.run_id, "curve/loss")}
    assert len(history) == MAX_HISTORY_POINTS and history[200] == run.data.metrics["curve/loss"] == 1 / 200

    _, (summary,) = search_mlflow_runs(database, "run_name = 'summary'")
    assert "runs.csv" in {artifact.path for artifact in client.list_artifacts(summary.info.run_id)}
    results, key = read_results(out), toy_plan.cells[0].info.trial_keys[1]
    assert results.curves(key) == LONG_CURVES
    assert results.trials["validation"][key] == 0.1
    assert json.loads(results.trials["params"][key]) == toy_plan.cells[0].defaults.params


def test_recorder_updates_a_moved_directory(tmp_path, toy_plan, create_toy_plan):
    record_search(tmp_path / "old", toy_plan)
    run_plan(toy_plan, tmp_path / "old")
    moved = (tmp_path / "old").rename(tmp_path / "new 100% é")
    assert read_results(moved).curves(toy_plan.cells[0].info.trial_keys[0]) == LONG_CURVES
    run_plan(create_toy_plan(seeds=1), moved)
    client, (run,) = search_mlflow_runs(shutil.copy(moved / "mlflow.db", tmp_path), "tags.chosen = 'true'")
    assert run.data.tags["trial"] == "0"
    assert [artifact.path for artifact in client.list_artifacts(run.info.run_id)] == ["curves.json"]


def test_recorder_keeps_earlier_trials_if_the_disk_fills(tmp_path, toy_plan):
    recorder, cell = record_search(tmp_path, toy_plan, indices=[0]), toy_plan.cells[0]
    recorder._store._connection.execute("PRAGMA max_page_count = 1")
    large_record = TrialRecord(status="failed", train_seconds=1, error="e" * 9000, traceback="t" * 9000)
    with pytest.raises(StoreError, match="full"):
        recorder.record_trial(
            cell.info, 1, {f"p{number}": "v" * 5000 for number in range(200)}, large_record, {}
        )
    assert read_stored_keys(tmp_path) == cell.info.trial_keys[:1]


def test_recorder_leaves_no_partial_curves_if_the_disk_fills(tmp_path, plan, monkeypatch):
    Recorder(tmp_path, plan.info, plan.cell_infos, None)
    fill_disk_after(monkeypatch, 0)
    with pytest.raises(OSError, match="No space"):
        record_trials(tmp_path, plan)
    assert read_files(tmp_path / "artifacts") == {}


def test_write_reports_replaces_no_file_if_the_disk_fills(tmp_path, monkeypatch):
    write_reports(create_results_from_scores({"a": [0.5, 0.6]}), tmp_path)
    expected = read_files(tmp_path)
    assert b",0.6," in expected[tmp_path / "runs.csv"]
    fill_disk_after(monkeypatch, 3)
    with pytest.raises(OSError, match="No space"):
        write_reports(create_results_from_scores({"a": [0.7, 0.8]}), tmp_path)
    assert read_files(tmp_path) == expected


def test_recorder_never_changes_its_store(tmp_path, toy_plan, monkeypatch):
    record_search(tmp_path, toy_plan)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/other.db")
    assert len(Recorder(tmp_path, toy_plan.info, toy_plan.cell_infos, None).runs) == 2
    with pytest.raises(InputError, match=r"are in mlflow\.db"):
        Recorder(tmp_path, toy_plan.info, toy_plan.cell_infos, f"sqlite:///{tmp_path}/other.db")
    assert not (tmp_path / "other.db").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("mlflow.db", "the user's own", "not overwritten"),
        ("runs.csv", "the user's own", "not overwritten"),
        ("manifest.json", '{"name": "a web app"}', "not weakgraph's"),
        ("manifest.json", '{"format": 99}', "Upgrade weakgraph"),
    ],
)
def test_recorder_never_overwrites_foreign_files(tmp_path, toy_plan, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        run_plan(toy_plan, tmp_path)
    assert (tmp_path / name).read_text() == content


def test_recorder_protects_a_runs_csv_without_a_store(tmp_path, toy_plan):
    Recorder(tmp_path, toy_plan.info, toy_plan.cell_infos, None)
    (tmp_path / "mlflow.db").unlink()
    (tmp_path / "runs.csv").write_text("published")
    with pytest.raises(InputError, match="the only record"):
        Recorder(tmp_path, toy_plan.info, toy_plan.cell_infos, None)


@pytest.mark.parametrize(
    ("uri", "message"), [("http://me:secret@127.0.0.1", "password"), ("mlruns", "must start with http")]
)
def test_recorder_rejects_an_invalid_tracking_uri(tmp_path, toy_plan, uri, message):
    with pytest.raises(InputError, match=message):
        run_plan(toy_plan, tmp_path, RunOptions(tracking_uri=uri))
    assert not (tmp_path / "manifest.json").exists()


def test_lock_directory_rejects_a_second_driver(tmp_path, toy_plan):
    with lock_directory(tmp_path), pytest.raises(InputError, match="Another weakgraph"):
        run_plan(toy_plan, tmp_path)


def test_recorder_survives_reports_that_are_too_large_to_attach(tmp_path, plan, monkeypatch, caplog):
    def reject(*arguments):
        raise RequestRejectedError("HTTP 413")

    recorder = record_trials(tmp_path, plan)
    monkeypatch.setattr(recorder._store, "log_artifacts", reject)
    recorder.publish_reports([tmp_path / "manifest.json"])
    assert "not in the summary run. HTTP 413" in caplog.text


def test_estimate_runtime_uses_recorded_trials_and_writes_nothing(tmp_path, toy_plan):
    fresh = estimate_runtime(toy_plan, tmp_path / "out", RunOptions())
    assert "0 of 2 trials" in fresh and "Estimated time" in fresh
    assert not (tmp_path / "out").exists()
    record_search(tmp_path / "out", toy_plan, indices=[0])
    resumed = estimate_runtime(toy_plan, tmp_path / "out", RunOptions())
    assert "1 of 2 trials" in resumed and "Estimated time: 0:01:10" in resumed
