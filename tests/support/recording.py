"""Helpers that fill a results directory with synthetic trials."""

import json
import sqlite3
from contextlib import closing

from tests.support.results import create_record
from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.tracking.recorder import Recorder, load_empty_database

ACCURACIES = [0.5, 0.7]
CURVES = {"epoch": [1.0, 2.0], "loss": [0.9, 0.4]}


def record_trials(directory, plan, uri=None, worker_tags=({}, {})):
    directory.mkdir(exist_ok=True)
    recorder = Recorder(directory, plan.info, plan.cell_infos, uri)
    for cell, accuracy, tags in zip(plan.cells, ACCURACIES, worker_tags, strict=True):
        recorder.record_trial(
            cell.info, 0, cell.defaults.params, TrialRecord(**create_record(accuracy, curves=CURVES)), tags
        )
    return recorder


def create_shared_database(directory):
    """Copy the cached schema, since MLflow takes seconds to create one."""
    (database := directory / "shared.db").write_bytes(load_empty_database())
    return database


def execute_sql(database, statement, *parameters):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def downgrade_manifest(directory):
    """Rewrite the manifest in format 1, and return the experiment's name."""
    path = directory / "manifest.json"
    manifest = json.loads(path.read_text()) | {"format": 1}
    del manifest["experiment_id"], manifest["experiment_creation_time"]
    path.write_text(json.dumps(manifest))
    return manifest["experiment"]


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
