"""Prediction tables from a results directory or a saved model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from weakgraph.bench.config.sweep import resolve_path
from weakgraph.bench.data.catalog import resolve_dataset
from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.data.edge_notes import describe_edge_usage
from weakgraph.bench.data.loading import (
    load_dataset,
    load_item_ids,
    load_preprocessor,
    load_with_preprocessor,
)
from weakgraph.bench.data.preprocessing.preprocessor import Preprocessor
from weakgraph.bench.data.source import ReaderConfig
from weakgraph.bench.plugins import load_plugins
from weakgraph.bench.prediction.export import export_model
from weakgraph.bench.prediction.model import Model
from weakgraph.bench.prediction.refit import RefitResult, refit_best_run
from weakgraph.bench.prediction.selection import ModelSelector
from weakgraph.bench.prediction.serialization import METADATA_FILE, check_destination, load_model, save_model
from weakgraph.bench.schemas.protocols import PUBLISHED_ENCODER_PROTOCOL
from weakgraph.bench.utils.errors import InputError


def predict_items(
    directory: Path, data: Any, selector: ModelSelector, save: Path | None, plugins: list[Path]
) -> pd.DataFrame:
    """Predict the class of every item.

    Args:
        directory: A results directory, whose best run is refitted, or a saved model.
        data: The graphs to predict, or None for the sweep's dataset.
        selector: Which run to refit. It must be the default for a saved model.
        save: A new or empty directory in which to save the refitted model, or None.
        plugins: Plugin files to load first.

    Returns:
        A row per item. `attrs["notes"]` describes the model and then how `data` was preprocessed;
        `attrs["data_notes"]` holds only the latter.
    """
    load_plugins([resolve_path(path, Path.cwd(), "plugin") for path in plugins])
    if (directory / METADATA_FILE).is_file():
        if data is None:
            raise InputError(f"{directory} is a saved model. Pass the graphs to predict with --data.")
        if save or selector != ModelSelector():
            raise InputError(f"{directory} is a saved model, so only --data, --out and --plugin apply.")
        model, metadata = load_model(directory)
        return _predict_new_data(model, metadata.recipe, metadata.reader, data, metadata.notes)

    if save:
        check_destination(save)
    refit = refit_best_run(directory, selector, data)
    is_sweep_data = data is None or data is refit.source.data
    if is_sweep_data and not save:
        return _predict_sweep_data(refit)
    model = export_model(refit.spec, refit.inputs, refit.training_result)
    reader = ReaderConfig.from_source(refit.source)
    if is_sweep_data:
        table = _predict_sweep_data(refit)
    else:
        table = _predict_new_data(model, _find_preprocessor(refit), reader, data, refit.notes)
    if save:
        save_model(save, model, _find_preprocessor(refit), reader, refit.notes)
    return table


def _find_preprocessor(refit: RefitResult) -> Preprocessor:
    """Return the preprocessor that produced the model's training features."""
    source, protocol = refit.source, refit.spec.task.protocol
    for features in (None, PUBLISHED_ENCODER_PROTOCOL.name):
        if load_dataset(source, protocol, features).fingerprint == refit.inputs.dataset.fingerprint:
            return load_preprocessor(source, protocol, features)
    raise InputError(
        "This entry's features were projected for an encoder from another dataset, so it can predict only "
        "the sweep's dataset. Select another entry with --entry."
    )


def _predict_new_data(
    model: Model, preprocessor: Preprocessor, reader: ReaderConfig, data: Any, model_notes: list[str]
) -> pd.DataFrame:
    source = reader.apply_to(resolve_dataset(data, Path.cwd()))
    dataset, ids = load_with_preprocessor(source, preprocessor)
    data_notes = [f"{source.name}: {note}." for note in dataset.notes]
    data_notes += describe_edge_usage(dataset, {model.spec.method: model.select_edge_inputs(dataset)})
    return _build_table(dataset, ids, model.compute_logits(dataset), {}, model_notes, data_notes)


def _predict_sweep_data(refit: RefitResult) -> pd.DataFrame:
    dataset, task = refit.inputs.dataset, refit.task
    logits = refit.training_result.logits(torch.arange(dataset.num_items))
    class_names, candidates = np.array(dataset.class_names, dtype=object), task.candidates.numpy()
    best_candidates = class_names[logits.masked_fill(~task.candidates, -torch.inf).argmax(1).numpy()]
    used_for = np.full(dataset.num_items, "", dtype=object)
    for split in ("train", "validation", "test"):
        used_for[getattr(task, split).numpy()] = split
    columns = {
        "label": ["|".join(class_names[row]) for row in candidates],
        "best_candidate": np.where(candidates.any(1), best_candidates, ""),
        "used_for": used_for,
    }
    return _build_table(dataset, load_item_ids(refit.source), logits, columns, refit.notes, [])


def _build_table(
    dataset: Dataset,
    ids: Sequence[str],
    logits: Tensor,
    columns: dict[str, Any],
    model_notes: list[str],
    data_notes: list[str],
) -> pd.DataFrame:
    """Return a row per item, in the order of the source files."""
    probabilities = logits.softmax(1).numpy()
    table = pd.DataFrame(
        {
            "class": np.array(dataset.class_names, dtype=object)[logits.argmax(1).numpy()],
            **columns,
            **{
                f"p_{name}": column for name, column in zip(dataset.class_names, probabilities.T, strict=True)
            },
        }
    )
    table = table.iloc[dataset.origin.argsort().numpy()].reset_index(drop=True)
    table.insert(0, "id", list(ids))
    if dataset.skipped_items:
        table = _insert_skipped_rows(table, dict(dataset.skipped_items))
    table.attrs.update(notes=model_notes + data_notes, data_notes=data_notes)
    return table


def _insert_skipped_rows(table: pd.DataFrame, ids_by_row: dict[int, str]) -> pd.DataFrame:
    """Return `table` with a row that has only an id at each index in `ids_by_row`."""
    rows = pd.RangeIndex(len(table) + len(ids_by_row))
    empty_text = dict.fromkeys(table.select_dtypes(exclude="number"), "")
    table = table.set_axis(rows.difference(list(ids_by_row))).reindex(rows)
    return table.fillna(empty_text | {"id": pd.Series(ids_by_row)})
