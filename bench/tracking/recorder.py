"""Creates a results directory's store and manifest, and records trials in it."""

import logging
import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import torch

from weakgraph.bench.schemas.columns import RUNS_FILE
from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.schemas.results import CellInfo, StoredSweep, SweepInfo
from weakgraph.bench.tracking.experiments import find_experiment, generate_experiment_name
from weakgraph.bench.tracking.manifest import (
    MANIFEST_FILE,
    MANIFEST_FORMAT,
    Manifest,
    read_manifest,
    write_manifest,
)
from weakgraph.bench.tracking.reader import (
    attach_to_summary,
    build_results,
    connect_store,
    convert_store_errors,
    open_store,
)
from weakgraph.bench.tracking.settings import SQLITE_PREFIX, get_sqlite_uri
from weakgraph.bench.tracking.sqlite_store import DATABASE_FILE
from weakgraph.bench.tracking.store import (
    CHOSEN_TAG,
    KEY_TAG,
    MetricPoint,
    RequestRejectedError,
    Run,
    index_runs_by_key,
)
from weakgraph.bench.tracking.trial_runs import convert_curves_to_metrics, create_trial_run
from weakgraph.bench.utils.atomic import write_atomically
from weakgraph.bench.utils.cache import load_or_compute_tensors
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.provenance import collect_provenance

logger = logging.getLogger(__name__)


def read_stored_runs(directory: Path) -> dict[str, Run]:
    """Return the latest stored run of each trial key in `directory`, without creating anything."""
    if not (directory / MANIFEST_FILE).exists():
        return {}
    manifest = read_manifest(directory)
    if manifest.tracking_uri is None and not (directory / DATABASE_FILE).exists():
        return {}
    with convert_store_errors():
        return index_runs_by_key(open_store(directory, manifest).list_runs())


class Recorder:
    """Opens or creates the store of a results directory, and writes the plan to its manifest.

    Args:
        directory: The results directory. The caller holds its lock.
        info: The sweep's metadata.
        cells: The planned cells.
        tracking_uri: The store of a new sweep. For an existing sweep it must be None or unchanged.

    Attributes:
        runs: The latest stored run of each trial key, oldest first.
    """

    def __init__(
        self, directory: Path, info: SweepInfo, cells: list[CellInfo], tracking_uri: str | None
    ) -> None:
        self._directory, self._provenance = directory, collect_provenance()
        previous = read_manifest(directory) if (directory / MANIFEST_FILE).exists() else None
        uri, experiment = _resolve_store_location(directory, previous, info.name, tracking_uri)
        self._manifest = Manifest(
            format=MANIFEST_FORMAT,
            tracking_uri=uri,
            experiment=experiment,
            provenance=previous.provenance if previous else self._provenance,
            info=info,
            cells=cells,
        )
        # The manifest is written before a database is created, but only after a server has responded.
        if uri is None and not (directory / DATABASE_FILE).exists():
            write_manifest(directory, self._manifest)
            # SQLite would roll a deleted database's journal back into the new one.
            (directory / f"{DATABASE_FILE}-journal").unlink(missing_ok=True)
            write_atomically(directory / DATABASE_FILE, load_empty_database())
            previous = None
        with convert_store_errors():
            self._store = connect_store(directory, uri, writable=True)
            existing = find_experiment(self._store, previous) if previous else None
            selected = existing or self._store.create_experiment(experiment)
        self._store.experiment_id = self._manifest.experiment_id = selected.id
        self._manifest.experiment_creation_time = selected.creation_time
        if self._manifest != previous:
            write_manifest(directory, self._manifest)
        self.runs = index_runs_by_key(self._store.list_runs())

    def record_trial(
        self,
        cell: CellInfo,
        index: int,
        params: dict[str, Any],
        record: TrialRecord,
        tags: dict[str, str],
    ) -> Run:
        """Store trial `index` of `cell`, with `tags` added to the driver's provenance, and return its run."""
        if self._manifest.provenance != self._provenance:
            self._manifest.provenance = self._provenance
            write_manifest(self._directory, self._manifest)
        new_run = create_trial_run(cell, index, params, record, self._provenance | tags)
        self.runs[new_run.tags[KEY_TAG]] = run = Run(self._store.add_run(new_run), new_run.tags)
        return run

    def read_results(self) -> StoredSweep:
        """Repair the store, and return the results read back from it."""
        self._store.repair_store()
        self.runs = index_runs_by_key(self._store.list_runs())
        return build_results(self._manifest, self._store, self.runs)

    def tag_selected_trials(self, results: StoredSweep, selected_keys: set[str]) -> None:
        """Tag the trials whose keys are in `chosen`, and log their learning curves as metric histories."""
        updates: dict[str, tuple[dict[str, str], list[MetricPoint]]] = {}
        for key, run in self.runs.items():
            tag = run.tags.get(CHOSEN_TAG)
            if key in selected_keys and tag != "true":
                updates[run.id] = (
                    {CHOSEN_TAG: "true"},
                    convert_curves_to_metrics(results.curves(key)) if tag is None else [],
                )
            elif key not in selected_keys and tag == "true":
                updates[run.id] = {CHOSEN_TAG: "false"}, []
        self._store.update_runs(updates)

    def publish_reports(self, files: Iterable[Path]) -> None:
        """Attach the report `files` to the summary run. Log a warning if the server rejects them."""
        try:
            attach_to_summary(self._store, self.runs, files)
        except RequestRejectedError as error:
            logger.warning("The reports are in %s, but not in the summary run. %s", self._directory, error)


def _resolve_store_location(
    directory: Path, previous: Manifest | None, name: str, requested_uri: str | None
) -> tuple[str | None, str]:
    """Return the store's URI and the experiment's name, which never change once a manifest has them."""
    if previous:
        if requested_uri and _validate_uri(requested_uri, directory) != previous.tracking_uri:
            location = previous.tracking_uri or DATABASE_FILE
            raise InputError(f"The trials of {directory} are in {location}. For another store, change --out.")
        if (
            not previous.tracking_uri
            and not (directory / DATABASE_FILE).exists()
            and (directory / RUNS_FILE).exists()
        ):
            raise InputError(
                f"{directory} has no {DATABASE_FILE}, so its runs.csv is the only record. Change --out."
            )
        return previous.tracking_uri, previous.experiment
    for file_name in (DATABASE_FILE, RUNS_FILE):
        if (directory / file_name).exists():
            raise InputError(
                f"{directory} has a {file_name} but no {MANIFEST_FILE}, so it is not overwritten. "
                "Change --out."
            )
    uri = _validate_uri(requested_uri or os.environ.get("MLFLOW_TRACKING_URI"), directory)
    return uri, name if uri is None else generate_experiment_name(name)


def _validate_uri(uri: str | None, directory: Path) -> str | None:
    """Return `uri` in normal form, or None if it is unset or names the directory's database."""
    if not uri:
        return None
    if uri.startswith(SQLITE_PREFIX):
        absolute = get_sqlite_uri(Path(uri.removeprefix(SQLITE_PREFIX)))
        return None if absolute == get_sqlite_uri(directory / DATABASE_FILE) else absolute
    parts = urlsplit(uri)
    if parts.password:
        raise InputError(
            "The tracking URI contains a password, which the manifest would store. "
            "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD instead."
        )
    if not parts.netloc and uri != "databricks":
        raise InputError(f"The tracking URI {uri!r} must start with http://, https:// or a database scheme.")
    return uri.rstrip("/")


def load_empty_database() -> bytes:
    """Return an empty MLflow database. It is cached, since MLflow takes seconds to create one."""

    def create_tensors() -> dict[str, torch.Tensor]:
        from weakgraph.bench.tracking.mlflow_store import create_empty_database

        return {"file": torch.frombuffer(bytearray(create_empty_database()), dtype=torch.uint8)}

    return (
        load_or_compute_tensors(f"mlflow-{version('mlflow')}-database", create_tensors)["file"]
        .numpy()
        .tobytes()
    )
