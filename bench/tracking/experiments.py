"""Finds the MLflow experiment of a manifest, whatever it has been renamed to."""

import re
import uuid

from weakgraph.bench.tracking.manifest import MANIFEST_FILE, Manifest
from weakgraph.bench.tracking.sqlite_store import DATABASE_FILE
from weakgraph.bench.tracking.store import Experiment, Store
from weakgraph.bench.utils.errors import InputError

GENERATED_NAME = re.compile(r".+-[0-9a-f]{8}")


def generate_experiment_name(sweep_name: str) -> str:
    """A unique name for a shared store, where other sweeps may have the same `sweep_name`."""
    return f"{sweep_name}-{uuid.uuid4().hex[:8]}"


def find_experiment(store: Store, manifest: Manifest) -> Experiment | None:
    """Return the manifest's experiment, or None if the directory's database does not have it yet."""
    location = manifest.tracking_uri or DATABASE_FILE
    experiments = store.list_experiments()
    if manifest.experiment_id is None:
        matches = _match_without_id(store, manifest, experiments)
    else:
        # A store that was purged or replaced reuses ids.
        matches = [
            experiment
            for experiment in experiments
            if experiment.id == manifest.experiment_id
            and manifest.experiment_creation_time in (None, experiment.creation_time)
        ]
    if len(matches) > 1:
        candidates = ", ".join(f"{experiment.name!r} (id {experiment.id})" for experiment in matches)
        raise InputError(
            f"The experiment {manifest.experiment!r} was renamed, and several experiments in {location} "
            f'hold its trials: {candidates}. Add "experiment_id": "ID" to {MANIFEST_FILE} to select one.'
        )
    if not matches:
        if manifest.experiment_id is None and manifest.tracking_uri is None:
            return None
        raise InputError(
            f"The experiment {manifest.experiment!r} no longer exists in {location}. "
            "Report the sweep from its runs.csv, or run it again with another --out."
        )
    (experiment,) = matches
    if experiment.is_deleted:
        raise InputError(
            f"The experiment {experiment.name!r} was deleted in {location}. With MLFLOW_TRACKING_URI set to "
            f"that store, `mlflow experiments restore --experiment-id {experiment.id}` restores it."
        )
    return experiment


def _match_without_id(store: Store, manifest: Manifest, experiments: list[Experiment]) -> list[Experiment]:
    """Format 1 records only the name. After a rename, release 0.3.0 created an empty experiment under
    the old name, so the name alone does not identify the experiment that holds the trials."""
    trial_keys = [cell.trial_keys[0] for cell in manifest.cells]
    named = [experiment for experiment in experiments if experiment.name == manifest.experiment]
    # An experiment that still has a generated name belongs to another directory.
    renamed = [
        experiment
        for experiment in experiments
        if manifest.tracking_uri is None or not GENERATED_NAME.fullmatch(experiment.name)
    ]
    return (
        store.filter_experiments(named, trial_keys) or store.filter_experiments(renamed, trial_keys) or named
    )
