import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.recording import (
    ACCURACIES,
    CURVES,
    create_shared_database,
    execute_sql,
    read_files,
    record_trials,
)
from weakgraph import bench
from weakgraph.bench.analysis.tables import build_tables
from weakgraph.bench.api.reports import rebuild_reports
from weakgraph.bench.api.runner import run_plan
from weakgraph.bench.tracking.manifest import read_manifest
from weakgraph.bench.tracking.reader import open_store, read_results
from weakgraph.bench.tracking.store import NewRun, StoreError


def test_open_store_is_read_only_by_default(tmp_path, plan):
    record_trials(tmp_path, plan)
    with pytest.raises(StoreError, match="readonly"):
        open_store(tmp_path, read_manifest(tmp_path)).add_run(NewRun("run", {}))


def test_read_results_does_not_create_a_missing_shared_database(tmp_path, plan):
    record_trials(tmp_path / "out", plan, f"sqlite:///{create_shared_database(tmp_path)}")
    (tmp_path / "shared.db").unlink()
    with pytest.raises(bench.InputError, match=r"has no shared\.db"):
        read_results(tmp_path / "out")
    assert not (tmp_path / "shared.db").exists()


def test_read_results_ignores_the_transaction_of_a_killed_writer(tmp_path, plan):
    record_trials(tmp_path / "live", plan)
    with closing(sqlite3.connect(tmp_path / "live/mlflow.db")) as connection:
        # A small cache spills the uncommitted pages into the database file.
        connection.execute("PRAGMA cache_size = 1")
        connection.execute("UPDATE tags SET value = hex(zeroblob(20000))")
        killed = shutil.copytree(tmp_path / "live", tmp_path / "killed")
    files = read_files(killed)
    assert killed / "mlflow.db-journal" in files
    assert read_results(killed).trials["accuracy"].tolist() == ACCURACIES
    assert read_files(killed) == files


def test_read_results_omits_truncated_curves(tmp_path, plan, caplog):
    corrupt_run, _ = record_trials(tmp_path, plan).runs.values()
    (tmp_path / "artifacts" / corrupt_run.id / "artifacts/curves.json").write_text('{"epoch": [1.0, ')
    results = read_results(tmp_path)
    assert [results.curves(key) for key in results.trials.index] == [{}, CURVES]
    assert f"curves.json of run {corrupt_run.id} is corrupt" in caplog.text
    assert run_plan(plan, tmp_path).tables.runs["accuracy"].tolist() == ACCURACIES


def test_read_results_lists_the_environment_of_every_trial(tmp_path, plan):
    old = {"weakgraph": "0.1.0", "torch": "1.0", "device": "cpu"}
    new = {"weakgraph": "0.2.0", "torch": "2.0", "device": "A100"}
    record_trials(tmp_path, plan, worker_tags=(old, new))
    provenance = read_results(tmp_path).provenance
    assert [provenance[tag] for tag in old] == ["0.1.0, 0.2.0", "1.0, 2.0", "cpu, A100"]
    runs = bench.load_tables(tmp_path).runs
    assert runs[["release", "device"]].values.tolist() == [["0.1.0", "cpu"], ["0.2.0", "A100"]]


def test_read_results_opens_format_1(tmp_path):
    """Release 0.1.0 wrote the fixture. Never regenerate it: add another for a new format."""
    directory = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "old")
    with closing(sqlite3.connect(directory / "mlflow.db")) as database:
        database.executescript((directory / "mlflow.sql").read_text())
    results = read_results(directory)
    runs = build_tables(results).runs.set_index("entry")
    assert (results.info.name, len(results.cells), len(results.trials)) == ("format-1", 2, 3)
    assert (runs["trial"]["toy"], runs["accuracy"]["toy"]) == (0, 52 / 359)
    assert json.loads(runs["params"]["toy"])["epochs"] == 2
    assert results.curves(runs["key"]["toy"])["epoch"] == [1, 2]
    assert (runs["status"]["broken"], runs["error"]["broken"]) == ("failed", "RuntimeError: asked to raise")


def test_rebuild_reports_never_replaces_results_with_an_empty_report(tmp_path, plan):
    record_trials(tmp_path, plan)
    (tmp_path / "runs.csv").write_text("header\nrow\n")
    execute_sql(tmp_path / "mlflow.db", "UPDATE runs SET lifecycle_stage = 'deleted'")
    with pytest.raises(bench.InputError, match="not replaced"):
        rebuild_reports([tmp_path], None, "t")
    assert (tmp_path / "runs.csv").read_text() == "header\nrow\n"


def test_run_plan_attaches_reports_that_were_rebuilt_earlier(tmp_path, plan):
    record_trials(tmp_path, plan)
    rebuild_reports([tmp_path], None, "t")
    run_plan(plan, tmp_path)
    (attached,) = tmp_path.glob("artifacts/**/runs.csv")
    assert attached.read_bytes() == (tmp_path / "runs.csv").read_bytes()
