"""The loading pipeline: read, validate, preprocess under a protocol, and cache."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.data.preprocessing.preprocessor import (
    Preprocessor,
    build_dataset,
    fit_preprocessor,
    hash_tensor,
    remove_split,
)
from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.dispatch import read_named_dataset, read_user_data
from weakgraph.bench.data.readers.files import hash_files
from weakgraph.bench.data.source import DatasetSource
from weakgraph.bench.schemas.protocols import PROTOCOLS, ProtocolName
from weakgraph.bench.utils.cache import load_or_compute_tensors
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.hashing import hash_json

if TYPE_CHECKING:
    from weakgraph.bench.schemas.results import DatasetInfo

DATA_VERSION = 7
"""Part of every cached dataset's key. Increment it when reading or preprocessing changes its output."""


def load_dataset(
    source: DatasetSource, protocol: ProtocolName, features: ProtocolName | None = None
) -> Dataset:
    """Read, validate and preprocess a dataset, or load the result from the cache.

    Args:
        source: The result of `resolve_dataset`.
        protocol: The protocol whose feature and edge rules apply.
        features: Another protocol whose feature rule applies instead.

    Returns:
        The dataset. Its items have the same order under every protocol.
    """
    dataset = _load_for_protocol(source, protocol)
    if features is None:
        return dataset
    variant = _load_for_protocol(source, features)
    if torch.equal(variant.x, dataset.x):
        return dataset
    fingerprint = hash_json(dataset.fingerprint, hash_tensor(variant.x))
    return replace(
        dataset, x=variant.x, feature_names=variant.feature_names, fingerprint=fingerprint, original=dataset
    )


def get_dataset_info(source: DatasetSource, dataset: Dataset) -> DatasetInfo:
    """Return the summary of a dataset that is stored with a sweep's results.

    Args:
        source: The dataset's source, which supplies its name and metadata.
        dataset: The result of `load_dataset`.
    """
    from weakgraph.bench.schemas.results import DatasetInfo

    num_labeled = int(dataset.labeled_mask.sum())
    return DatasetInfo(
        name=source.name,
        level=dataset.level,
        items=dataset.num_items,
        classes=dataset.num_classes,
        features=dataset.x.shape[1],
        labelled_share=num_labeled / dataset.num_items,
        mean_candidates=1.0 if dataset.candidates is None else int(dataset.candidates.sum()) / num_labeled,
        has_ground_truth=dataset.has_ground_truth,
        fingerprint=dataset.fingerprint,
        credit=source.metadata.credit,
        fixed_split=len(dataset.split_columns) == 1,
        known_leak=source.metadata.known_leak,
        feature_names=list(dataset.feature_names),
    )


def load_item_ids(source: DatasetSource) -> list[str]:
    """Return the item ids in source order. Item i of a dataset has the id at index `dataset.origin[i]`."""
    return _get_item_ids(_load_raw_graphs(source, _compute_source_key(source)))


def load_preprocessor(
    source: DatasetSource, protocol: ProtocolName, features: ProtocolName | None = None
) -> Preprocessor:
    """Return the fitted preprocessor that `load_dataset` applies for the same arguments."""
    raw = _load_raw_graphs(source, _compute_source_key(source))
    return fit_preprocessor(raw, source, protocol, features or protocol)


def load_with_preprocessor(source: DatasetSource, preprocessor: Preprocessor) -> tuple[Dataset, list[str]]:
    """Load prediction inputs with the columns, categories and scales of a model's training data.

    Args:
        source: The new graphs. Their labels and split are ignored.
        preprocessor: The result of `load_preprocessor` for the training data.

    Returns:
        An unlabeled dataset, and its item ids in source order.
    """
    _compute_source_key(source, is_training_data=False)  # Enforces the file size limit.
    raw = _read_and_validate(source, preprocessor)
    if raw.level != preprocessor.level:
        raise InputError(
            f"The model classifies {preprocessor.level}s, and {source.name} is a {raw.level} task."
        )
    # Edge data of a kind that the model was trained without is never read, so it cannot be invalid.
    is_expected = {"edge_attr": preprocessor.edge_features, "edge_weight": preprocessor.has_edge_weight}
    raw.edge_errors = {name: error for name, error in raw.edge_errors.items() if is_expected[name]}
    raw = replace(raw, labels=torch.full_like(raw.labels, -1), candidates=None, split=None)
    return build_dataset(source, raw, preprocessor, samples_validation=False), _get_item_ids(raw)


def _get_item_ids(raw: RawGraphs) -> list[str]:
    return list(raw.ids or map(str, range(len(raw.labels))))


def _load_for_protocol(source: DatasetSource, protocol: ProtocolName) -> Dataset:
    source_key = _compute_source_key(source)
    keeps_public_split = source.split_mode == "public" or PROTOCOLS[protocol].uses_published_setup

    def compute_dataset() -> Dataset:
        raw = _load_raw_graphs(source, source_key)
        if source.is_builtin and not keeps_public_split:
            raw.split = None
        preprocessor = fit_preprocessor(raw, source, protocol, protocol)
        samples_validation = PROTOCOLS[protocol].split_strategy == "stratified"
        return build_dataset(source, raw, preprocessor, samples_validation=samples_validation)

    if source_key is None:
        dataset = compute_dataset()
    else:
        dataset = _load_or_compute(Dataset, [source_key, protocol, keeps_public_split], compute_dataset)
    # The cache is keyed by content, not by name, and JSON turns tuples into lists.
    dataset = replace(
        dataset,
        name=source.name,
        class_names=tuple(dataset.class_names),
        feature_names=tuple(dataset.feature_names),
        notes=tuple(dataset.notes),
        split_notes=tuple(dataset.split_notes),
        edge_feature_names=tuple(dataset.edge_feature_names),
        edge_notes=tuple(dataset.edge_notes),
        skipped_items=tuple((row, item_id) for row, item_id in dataset.skipped_items),
    )
    return remove_split(dataset, source) if source.split_mode in ("random", "folds") else dataset


def _load_raw_graphs(source: DatasetSource, source_key: object) -> RawGraphs:
    if source_key is None:
        return _read_and_validate(source)
    return _load_or_compute(RawGraphs, source_key, lambda: _read_and_validate(source))


def _read_and_validate(source: DatasetSource, preprocessor: Preprocessor | None = None) -> RawGraphs:
    if not source.is_user_data:
        return read_named_dataset(source)
    with _explain_errors(source, is_training_data=preprocessor is None):
        return _read_user_graphs(source, preprocessor)


def _read_user_graphs(source: DatasetSource, preprocessor: Preprocessor | None = None) -> RawGraphs:
    # Imported on use, since a cached dataset must load without pandas and pyarrow.
    from weakgraph.bench.data.validation.graphs import validate_graphs

    raw, schema = read_user_data(source, preprocessor)
    validate_graphs(raw, schema, source.options, has_labels=preprocessor is None)
    return raw


def _compute_source_key(source: DatasetSource, is_training_data: bool = True) -> object:
    """Return a JSON value that identifies the source's content, or None for objects in memory."""
    if source.path:
        with _explain_errors(source, is_training_data):
            return [hash_files(source), source.options.to_config()]
    return source.name if source.data is None else None


@contextmanager
def _explain_errors(source: DatasetSource, is_training_data: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        message = str(error)
        if is_training_data and source.metadata.reader != "objects":
            from weakgraph.bench.data.rejection import describe_rejection

            message = describe_rejection(source, error, _retry_reading)
        raise InputError(f"{source.name}: {message}") from error


def _retry_reading(source: DatasetSource) -> RawGraphs:
    if source.path:
        hash_files(source)  # Enforces the file size limit.
    return _read_user_graphs(source)


def _load_or_compute[T: (RawGraphs, Dataset)](cls: type[T], key: object, compute: Callable[[], T]) -> T:
    """Cache a dataclass. The cache stores only tensors, so the other fields are stored as JSON bytes."""

    def compute_tensors() -> dict[str, Tensor]:
        fields = vars(compute())
        tensors = {name: value for name, value in fields.items() if isinstance(value, Tensor)}
        text = json.dumps({name: value for name, value in fields.items() if name not in tensors})
        return tensors | {"json": torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)}

    cache_key = hash_json(cls.__name__, DATA_VERSION, key)
    stored: dict[str, Any] = load_or_compute_tensors(cache_key, compute_tensors)
    return cls(**json.loads(stored.pop("json").numpy().tobytes()), **stored)
