"""The `Store` for the MLflow SQLite database in a results directory, implemented in plain SQL.

MLflow creates the tables. Its client needs several transactions per run, which is too slow for short
trials, and rejects a database of another MLflow release. Here a run is one transaction.
"""

import json
import shutil
import sqlite3
import tempfile
import uuid
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from weakgraph.bench.tracking.store import (
    KEY_TAG,
    READ_TAGS,
    Experiment,
    MetricPoint,
    NewRun,
    Run,
    StoreError,
    get_time_ms,
)
from weakgraph.bench.utils.atomic import replace_files

DATABASE_FILE = "mlflow.db"
ARTIFACT_DIRECTORY = "artifacts"
BUSY_TIMEOUT_SECONDS = 120
"""How long to wait for a reader, such as the UI."""


class SqliteStore:
    """A `Store` for the database at `path`, with artifacts under `artifact_directory`."""

    def __init__(self, path: Path, artifact_directory: Path, writable: bool) -> None:
        self._path, self._artifact_root = path.resolve(), artifact_directory.resolve()
        self.experiment_id: str | None = None
        try:
            self._connection = _connect(self._path, "rw") if writable else _connect_read_only(self._path)
        except sqlite3.DatabaseError as error:
            raise StoreError(f"{self._path}: {error}") from error
        weakref.finalize(self, self._connection.close)

    def list_experiments(self) -> list[Experiment]:
        with self._open_transaction() as sql:
            rows = sql.execute("SELECT experiment_id, name, creation_time, lifecycle_stage FROM experiments")
            return [
                Experiment(str(experiment_id), name, creation_time, stage == "deleted")
                for experiment_id, name, creation_time, stage in rows
            ]

    def filter_experiments(self, experiments: list[Experiment], trial_keys: list[str]) -> list[Experiment]:
        with self._open_transaction() as sql:
            rows = sql.execute(
                "SELECT DISTINCT experiment_id FROM runs JOIN tags USING (run_uuid)"
                " WHERE key = ? AND value IN (SELECT value FROM json_each(?))",
                [KEY_TAG, json.dumps(trial_keys)],
            )
            experiment_ids = {str(experiment_id) for (experiment_id,) in rows}
        return [experiment for experiment in experiments if experiment.id in experiment_ids]

    def create_experiment(self, name: str) -> Experiment:
        creation_time = get_time_ms()
        with self._open_transaction() as sql:
            cursor = sql.execute(
                "INSERT INTO experiments (name, artifact_location, lifecycle_stage, creation_time,"
                " last_update_time) VALUES (?, ?, 'active', ?, ?)",
                [name, self._artifact_root.as_uri(), creation_time, creation_time],
            )
        return Experiment(str(cursor.lastrowid), name, creation_time)

    def list_runs(self) -> list[Run]:
        runs: dict[str, Run] = {}
        with self._open_transaction() as sql:
            for run_id, name, value in sql.execute(
                "SELECT run_uuid, key, value FROM runs JOIN tags USING (run_uuid) WHERE experiment_id = ?"
                f" AND lifecycle_stage = 'active' AND key IN ({', '.join('?' * len(READ_TAGS))})"
                " AND status != 'RUNNING' ORDER BY runs.rowid",
                [self.experiment_id, *READ_TAGS],
            ):
                runs.setdefault(run_id, Run(run_id, {})).tags[name] = value
        return list(runs.values())

    def add_run(self, run: NewRun) -> str:
        run_id, end = uuid.uuid4().hex, get_time_ms()
        self.log_artifacts(run_id, run.artifacts)
        status, start = "FAILED" if run.failed else "FINISHED", end - int(run.seconds * 1000)
        with self._open_transaction() as sql:
            sql.execute(
                "INSERT INTO runs (run_uuid, name, status, start_time, end_time, artifact_uri, experiment_id,"
                " lifecycle_stage, source_type, source_name, entry_point_name, source_version, user_id)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, 'active', 'UNKNOWN', '', '', '', 'unknown')",
                [
                    run_id,
                    run.name,
                    status,
                    start,
                    end,
                    self._get_artifact_directory(run_id).as_uri(),
                    self.experiment_id,
                ],
            )
            sql.executemany(
                "INSERT INTO params (run_uuid, key, value) VALUES (?, ?, ?)",
                [(run_id, *param) for param in run.params.items()],
            )
            self._insert_tags_and_metrics(run_id, run.tags | {"mlflow.runName": run.name}, run.metrics)
        return run_id

    def update_runs(self, updates: dict[str, tuple[dict[str, str], list[MetricPoint]]]) -> None:
        with self._open_transaction():
            for run_id, (tags, metrics) in updates.items():
                self._insert_tags_and_metrics(run_id, tags, metrics)

    def log_artifacts(self, run_id: str, artifacts: dict[str, bytes]) -> None:
        replace_files(
            {self._get_artifact_directory(run_id) / name: content for name, content in artifacts.items()}
        )

    def read_artifact(self, run_id: str, name: str) -> bytes | None:
        path = self._get_artifact_directory(run_id) / name
        return path.read_bytes() if path.exists() else None

    def repair_store(self) -> None:
        """Update MLflow's absolute artifact paths if the directory has moved."""
        parameters = {"root": self._artifact_root.as_uri(), "experiment": self.experiment_id}
        stale_condition = "experiment_id = :experiment AND artifact_location != :root"
        with self._open_transaction() as sql:
            if sql.execute(f"SELECT 1 FROM experiments WHERE {stale_condition}", parameters).fetchone():
                sql.execute(
                    f"UPDATE experiments SET artifact_location = :root WHERE {stale_condition}", parameters
                )
                sql.execute(
                    "UPDATE runs SET artifact_uri = :root || '/' || run_uuid || '/artifacts'"
                    " WHERE experiment_id = :experiment",
                    parameters,
                )

    def _get_artifact_directory(self, run_id: str) -> Path:
        return self._artifact_root / run_id / "artifacts"

    def _insert_tags_and_metrics(self, run_id: str, tags: dict[str, str], metrics: list[MetricPoint]) -> None:
        self._connection.executemany(
            "REPLACE INTO tags (run_uuid, key, value) VALUES (?, ?, ?)",
            [(run_id, *tag) for tag in tags.items()],
        )
        timestamp = get_time_ms()
        latest = {point.metric: point for point in metrics}
        for table, points in (("metrics", metrics), ("latest_metrics", latest.values())):
            self._connection.executemany(
                f"REPLACE INTO {table} (run_uuid, key, value, step, timestamp, is_nan)"
                " VALUES (?, ?, ?, ?, ?, 0)",
                [(run_id, *point, timestamp) for point in points],
            )

    @contextmanager
    def _open_transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._connection:
                yield self._connection
        except sqlite3.DatabaseError as error:
            raise StoreError(f"{self._path}: {error}") from error


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    """Neither mode, `ro` or `rw`, creates a missing file."""
    # The garbage collector may close the connection from any thread.
    return sqlite3.connect(
        f"{path.as_uri()}?mode={mode}", timeout=BUSY_TIMEOUT_SECONDS, check_same_thread=False, uri=True
    )


def _connect_read_only(path: Path) -> sqlite3.Connection:
    connection = _connect(path, "ro")
    try:
        connection.execute("PRAGMA schema_version")
    except sqlite3.DatabaseError as error:
        connection.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
            raise
        return _load_recovered_copy(path)
    return connection


def _load_recovered_copy(path: Path) -> sqlite3.Connection:
    """A killed writer leaves a hot journal. Rolling it back is a write, so it is done on a copy."""
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    with tempfile.TemporaryDirectory() as directory:
        for name in (f"{path.name}-journal", path.name):
            shutil.copyfile(path.with_name(name), Path(directory) / name)
        with closing(_connect(Path(directory) / path.name, "rw")) as copy:
            copy.backup(connection)
    return connection
