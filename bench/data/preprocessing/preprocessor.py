"""Conversion of `RawGraphs` to the `Dataset` that trials receive."""

import hashlib
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.data.preprocessing.duplicates import count_repeats, find_duplicates, find_frequent_graphs
from weakgraph.bench.data.preprocessing.edge_data import build_edge_fields, fit_edge_features
from weakgraph.bench.data.preprocessing.edges import describe_simplification, transform_edges
from weakgraph.bench.data.preprocessing.features import (
    FeatureTransform,
    fit_features,
    list_unused_features,
    transform_features,
)
from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.column_selection import list_feature_columns
from weakgraph.bench.data.source import DatasetSource
from weakgraph.bench.data.split_codes import TRAIN, VALIDATION
from weakgraph.bench.schemas.protocols import PROTOCOLS, EdgeRule, ProtocolName
from weakgraph.bench.schemas.records import FrozenModel
from weakgraph.bench.utils.cache import get_tensor_bytes
from weakgraph.bench.utils.hashing import derive_seed, hash_json
from weakgraph.bench.utils.text import format_list
from weakgraph.methods.ops.csr import counts_to_ptr
from weakgraph.methods.specs import Level


class Preprocessor(FrozenModel):
    """The fitted state that preprocesses new graphs like the training graphs. A saved model includes it."""

    level: Level
    class_names: tuple[str, ...]
    features: FeatureTransform
    edges: EdgeRule
    edge_features: FeatureTransform | None = None
    has_edge_weight: bool = False


def fit_preprocessor(
    raw: RawGraphs, source: DatasetSource, protocol: ProtocolName, features: ProtocolName
) -> Preprocessor:
    """Fit the edge rule of `protocol` and the feature rule of the protocol `features` to `raw`."""
    feature_rule, edge_rule = PROTOCOLS[features].feature_rules[raw.level], PROTOCOLS[protocol].edge_rule
    if PROTOCOLS[features].uses_published_setup and source.metadata.paper_standardizes:
        feature_rule = "standard"
    if PROTOCOLS[protocol].uses_published_setup and not source.metadata.paper_adds_self_loops:
        edge_rule = "as-given"
    return Preprocessor(
        level=raw.level,
        class_names=tuple(raw.class_names),
        features=fit_features(raw, feature_rule, source.options.scaling),
        edges=edge_rule,
        edge_features=fit_edge_features(raw, PROTOCOLS[protocol].feature_rules[raw.level]),
        has_edge_weight=raw.edge_weight is not None,
    )


def build_dataset(
    source: DatasetSource, raw: RawGraphs, preprocessor: Preprocessor, *, samples_validation: bool
) -> Dataset:
    """Preprocess `raw` and shuffle its items, in an order that depends only on their number.

    Args:
        source: The source that `raw` was read from.
        raw: The reader's result.
        preprocessor: The fitted feature and edge rules.
        samples_validation: Whether the protocol samples validation items from the training set of a
            predefined split that has none. Duplicate graphs in that set are then grouped.
    """
    origin = torch.from_numpy(np.random.RandomState(derive_seed("item order")).permutation(len(raw.labels)))
    ptr, new_to_old = raw.ptr, origin
    if raw.level == "graph":
        sizes = raw.ptr.diff()[origin]
        ptr = counts_to_ptr(sizes)
        new_to_old = torch.arange(raw.num_nodes) + (raw.ptr[origin] - ptr[:-1]).repeat_interleave(sizes)
    old_to_new = torch.empty_like(new_to_old).scatter_(0, new_to_old, torch.arange(raw.num_nodes))
    x = transform_features(raw, preprocessor.features)[new_to_old]
    edge_index = transform_edges(old_to_new[raw.edge_index], raw.num_nodes, preprocessor.edges)
    labels = raw.labels[origin]
    candidates = None if raw.candidates is None else raw.candidates[origin]
    split = None if raw.split is None else raw.split[origin]
    dataset = Dataset(
        name=source.name,
        level=raw.level,
        x=x,
        edge_index=edge_index,
        ptr=ptr,
        labels=labels,
        class_names=preprocessor.class_names,
        origin=origin,
        fingerprint="",
        candidates=candidates,
        split=split,
        notes=() if source.is_builtin else _collect_notes(raw, preprocessor),
        split_notes=tuple(raw.split_notes),
        feature_names=preprocessor.features.column_names if source.is_user_data else (),
        test_only=None if raw.test_only is None else raw.test_only[origin],
        skipped_items=tuple(raw.skipped_items),
        **build_edge_fields(
            raw,
            old_to_new,
            edge_index,
            preprocessor.edges,
            preprocessor.edge_features,
            preprocessor.has_edge_weight,
        ),
    )
    if raw.level == "graph":
        dataset = replace(dataset, first_copy=find_duplicates(x, edge_index, ptr, dataset.labeled_mask))
    if (split is None or samples_validation) and not _is_public(source):
        dataset = replace(dataset, groups=_group_duplicates(dataset))
    return replace(dataset, fingerprint=_compute_fingerprint(dataset))


def remove_split(dataset: Dataset, source: DatasetSource) -> Dataset:
    """Return the dataset without a predefined split, with the groups and fingerprint of a sampled one."""
    if dataset.split is None and source.split_mode != "folds":
        return dataset
    is_trainable = dataset.trainable_mask
    dataset = replace(
        dataset,
        split=None,
        test_only=None,
        labels=dataset.labels.masked_fill(~is_trainable, -1),
        candidates=None if dataset.candidates is None else dataset.candidates & is_trainable[:, None],
        split_notes=(),
    )
    if source.split_mode == "folds" or not _is_public(source):
        dataset = replace(dataset, groups=_group_duplicates(dataset))
    return replace(dataset, fingerprint=_compute_fingerprint(dataset))


def _is_public(source: DatasetSource) -> bool:
    """A public dataset's duplicates are grouped only in folds: published scores depend on other splits."""
    if source.metadata.reader == "moleculenet":
        return False  # Its published scores use scaffold splits, which also keep duplicates together.
    return source.is_builtin or source.metadata.reader == "tu"


def _group_duplicates(dataset: Dataset) -> Tensor | None:
    """Return `Dataset.groups`, or None if duplicates constrain no sampled split."""
    if dataset.first_copy is None:
        return None
    is_sampled = dataset.labeled_mask
    if dataset.split is not None:
        columns = torch.stack(dataset.split_columns, 1)
        lacks_validation = ~((columns == VALIDATION) & is_sampled[:, None]).any(0)
        is_sampled = is_sampled & (columns[:, lacks_validation] == TRAIN).any(1)
    items = is_sampled.nonzero()[:, 0]
    items = items[~find_frequent_graphs(dataset.first_copy[items], dataset.strata[items])]
    if not count_repeats(dataset.first_copy[items]):
        return None
    copies = dataset.first_copy[items]
    first_item = torch.full((dataset.num_items,), dataset.num_items).scatter_reduce(0, copies, items, "amin")
    return torch.arange(dataset.num_items).index_put((items,), first_item[copies])


def _compute_fingerprint(dataset: Dataset) -> str:
    tensors = [dataset.x, dataset.edge_index, dataset.ptr, dataset.labels, dataset.origin]
    optional = [dataset.candidates, dataset.split, *([] if dataset.groups is None else [dataset.groups])]
    return hash_json(
        dataset.level, dataset.num_classes, [hash_tensor(tensor) for tensor in (*tensors, *optional)]
    )


def _collect_notes(raw: RawGraphs, preprocessor: Preprocessor) -> tuple[str, ...]:
    """Return the notes that tell a user how their data was changed."""
    notes = list(raw.notes)
    if preprocessor.edges == "undirected-simple":
        notes += describe_simplification(raw.edge_index, raw.num_nodes)
    if preprocessor.features.max_degree is not None:
        notes.append("there are no features, so each node's degree is used")
    if unused := list_unused_features(raw, preprocessor.features):
        notes.append(f"features not used: {format_list(unused)}")
    if raw.edge_attributes is not None and preprocessor.edge_features is None:
        notes.append(f"edge features not used: {format_list(list_feature_columns(raw.view_edge_features()))}")
    if raw.edge_weight is not None and not preprocessor.has_edge_weight:
        notes.append("edge weights are not used, since the model was trained without any")
    return tuple(notes)


def hash_edge_data(dataset: Dataset, edge_inputs: Collection[str]) -> list[str]:
    """Return a hash per edge input that `dataset` has, to append to a key that is unchanged without any."""
    names = sorted(dataset.resolve_edge_inputs(edge_inputs))
    return [f"{name}{hash_tensor(getattr(dataset, name))}" for name in names]


def hash_tensor(tensor: Tensor | None) -> str | None:
    return (
        None
        if tensor is None
        else f"{list(tensor.shape)}{hashlib.sha256(get_tensor_bytes(tensor)).hexdigest()}"
    )
