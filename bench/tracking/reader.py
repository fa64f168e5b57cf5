"""Opens a results directory's store and reads its trials, without importing torch or Ray."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pandas as pd

from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.schemas.results import StoredSweep
from weakgraph.bench.tracking.experiments import find_experiment
from weakgraph.bench.tracking.manifest import Manifest, read_manifest
from weakgraph.bench.tracking.settings import SQLITE_PREFIX, is_server_uri
from weakgraph.bench.tracking.sqlite_store import ARTIFACT_DIRECTORY, DATABASE_FILE, SqliteStore
from weakgraph.bench.tracking.store import (
    KEY_TAG,
    PARAMS_TAG,
    SUMMARY_KEY,
    NewRun,
    Run,
    Store,
    StoreError,
    index_runs_by_key,
)
from weakgraph.bench.tracking.trial_runs import CURVES_FILE
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.provenance import PROVENANCE_TAGS

COLUMNS = ["params", *(name for name in TrialRecord.model_fields if name != "curves"), *PROVENANCE_TAGS]
logger = logging.getLogger(__name__)


@contextmanager
def convert_store_errors() -> Iterator[None]:
    """Convert StoreError to InputError: a store that cannot be opened is bad input."""
    try:
        yield
    except StoreError as error:
        raise InputError(f"Cannot open the store. {error}") from error


def connect_store(directory: Path, uri: str | None, writable: bool) -> Store:
    """Return the store at `uri`, or the directory's database, with no experiment selected."""
    # MLflow's client would create a missing SQLite file, and its tables.
    if uri is None or (uri.startswith(SQLITE_PREFIX) and not writable):
        path = Path(uri.removeprefix(SQLITE_PREFIX)) if uri else directory / DATABASE_FILE
        if not path.is_file():
            raise InputError(f"{path.parent} has no {path.name}, which holds the sweep's trials.")
        return SqliteStore(path, directory / ARTIFACT_DIRECTORY, writable)
    from weakgraph.bench.tracking.mlflow_store import MlflowClientStore

    # A server stores artifacts itself. With a database, MLflow would use the working directory.
    return MlflowClientStore(
        uri, None if is_server_uri(uri) else (directory.resolve() / ARTIFACT_DIRECTORY).as_uri()
    )


def open_store(directory: Path, manifest: Manifest, writable: bool = False) -> Store:
    """Return the store with the manifest's experiment selected. Never create an experiment."""
    with convert_store_errors():
        store = connect_store(directory, manifest.tracking_uri, writable)
        experiment = find_experiment(store, manifest)
    store.experiment_id = experiment.id if experiment else None
    return store


def read_results(directory: Path) -> StoredSweep:
    """Read the results of a finished or running sweep, without writing anything.

    Args:
        directory: The results directory.

    Returns:
        The plan and the stored trials. Learning curves are loaded on demand.
    """
    manifest = read_manifest(directory)
    store = open_store(directory, manifest)
    with convert_store_errors():
        return build_results(manifest, store, index_runs_by_key(store.list_runs()))


def build_results(manifest: Manifest, store: Store, runs: dict[str, Run]) -> StoredSweep:
    rows = {
        key: run.record | {"params": run.tags[PARAMS_TAG]} | _get_provenance(run)
        for key, run in runs.items()
        if key != SUMMARY_KEY
    }
    trials = pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="key"), columns=COLUMNS)

    @cache
    def load_curves(key: str) -> dict[str, list[float]]:
        content = store.read_artifact(runs[key].id, CURVES_FILE)
        try:
            return {} if content is None else json.loads(content)
        except ValueError:
            logger.warning(
                "%s of run %s is corrupt, so its learning curves are omitted. Its scores are intact.",
                CURVES_FILE,
                runs[key].id,
            )
            return {}

    planned = trials[trials.index.isin([key for cell in manifest.cells for key in cell.trial_keys])]
    values = {tag: planned[tag].dropna().unique() for tag in PROVENANCE_TAGS}
    provenance = {tag: ", ".join(distinct) for tag, distinct in values.items() if len(distinct)}
    return StoredSweep(manifest.info, manifest.cells, trials, load_curves, provenance or manifest.provenance)


def _get_provenance(run: Run) -> dict[str, str]:
    # A trial that no worker finished has no device, and its processor tag is the driver's.
    omitted = () if "device" in run.tags else ("processor",)
    return {tag: run.tags[tag] for tag in PROVENANCE_TAGS if tag in run.tags and tag not in omitted}


def attach_to_summary(store: Store, runs: dict[str, Run], files: Iterable[Path]) -> None:
    """Log `files` as artifacts of the summary run, which is created if necessary."""
    summary = runs.get(SUMMARY_KEY)
    run_id = summary.id if summary else store.add_run(NewRun("summary", {KEY_TAG: SUMMARY_KEY}))
    store.log_artifacts(run_id, {file.name: file.read_bytes() for file in files})
