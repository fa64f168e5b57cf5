"""Converts a trial to the tags, parameters, metrics and artifacts of an MLflow run."""

import json
import math
from typing import Any

from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.schemas.results import CellInfo
from weakgraph.bench.tracking.store import (
    ERROR_TAG,
    KEY_TAG,
    PARAMS_TAG,
    RECORD_TAG,
    TRACEBACK_TAG,
    MetricPoint,
    NewRun,
)

SETTING_TAGS = {
    "protocol",
    "selection",
    "dataset",
    "shots",
    "noise_model",
    "noise",
    "entry",
    "method",
    "encoder",
    "seed",
}
CURVES_FILE = "curves.json"
MAX_TEXT_LENGTH = 5000
"""Within MLflow's limits for tags and parameters."""
MAX_HISTORY_POINTS = 50


def create_trial_run(
    cell: CellInfo, index: int, params: dict[str, Any], record: TrialRecord, provenance: dict[str, str]
) -> NewRun:
    """Build a trial's run. The JSON tags preserve types and are read back; the rest is for the UI."""
    scores = record.model_dump(exclude={"curves", ERROR_TAG, TRACEBACK_TAG}, exclude_none=True)
    setting = cell.model_dump(include=SETTING_TAGS) | ({"split": cell.split} if cell.split else {})
    tags = provenance | {name: str(value) for name, value in setting.items()}
    tags |= {"trial": str(index), KEY_TAG: cell.trial_keys[index]}
    tags |= {PARAMS_TAG: json.dumps(params, sort_keys=True), RECORD_TAG: json.dumps(scores)}
    if record.error:
        tags[ERROR_TAG] = record.error[:MAX_TEXT_LENGTH]
    if record.traceback:
        tags[TRACEBACK_TAG] = record.traceback[-MAX_TEXT_LENGTH:]
    name = f"{cell.entry} {cell.dataset} shots={cell.shots} noise={cell.noise:g} seed={cell.seed} #{index}"
    return NewRun(
        name=name[-250:],
        tags=tags,
        failed=record.status == "failed",
        seconds=record.train_seconds,
        params={name: str(value)[:MAX_TEXT_LENGTH] for name, value in params.items()},
        metrics=[
            MetricPoint(name, value)
            for name, value in scores.items()
            if name != "status" and math.isfinite(value)
        ],
        artifacts={CURVES_FILE: json.dumps(record.curves).encode()} if record.curves else {},
    )


def convert_curves_to_metrics(curves: dict[str, list[float]]) -> list[MetricPoint]:
    """Return learning curves as metric histories, subsampled evenly and ending at the last evaluation."""
    epochs = curves.get("epoch", [])
    indices = range(len(epochs) - 1, -1, -(len(epochs) // (MAX_HISTORY_POINTS + 1) + 1))[::-1]
    return [
        MetricPoint(f"curve/{name}", values[index], int(epochs[index]))
        for name, values in curves.items()
        for index in indices
        if name != "epoch" and math.isfinite(values[index])
    ]
