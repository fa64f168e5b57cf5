"""Encoding of edge features and weights, and their alignment with the edges that an edge rule returns."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from weakgraph.bench.data.preprocessing.features import (
    FeatureTransform,
    fit_features,
    list_unused_features,
    transform_features,
)
from weakgraph.bench.data.raw_graphs import EDGE_INPUTS, RawGraphs
from weakgraph.bench.data.readers.edge_data import defer_edge_errors
from weakgraph.bench.data.validation.limits import check_limit
from weakgraph.bench.schemas.protocols import EdgeRule, FeatureRule
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list


def fit_edge_features(raw: RawGraphs, rule: FeatureRule) -> FeatureTransform | None:
    """Fit the node features' `rule` to the edge features, of which none is dropped. None if there is none."""
    if raw.edge_attributes is None or (not raw.edge_type_names and raw.edge_attributes.isnan().all()):
        return None
    return fit_features(raw.view_edge_features(), "unscaled" if rule == "types-only" else rule)


def build_edge_fields(
    raw: RawGraphs,
    old_to_new: Tensor,
    edge_index: Tensor,
    rule: EdgeRule,
    transform: FeatureTransform | None,
    has_weight: bool,
) -> dict[str, Any]:
    """Return the edge data fields of `Dataset`.

    Args:
        raw: The reader's result.
        old_to_new: Each node's index after shuffling.
        edge_index: The edges that `rule` returned.
        rule: The edge rule.
        transform: The encoding of the edge features, or None to omit them.
        has_weight: Whether to include the edge weights.
    """
    errors, notes = dict(raw.edge_errors), list(raw.edge_notes)
    values: dict[str, Tensor] = {}
    if transform and "edge_attr" not in errors:
        with defer_edge_errors(errors, "edge_attr"):
            values["edge_attr"] = _encode_features(raw, transform, notes)
    if has_weight and "edge_weight" not in errors:
        if raw.edge_weight is not None:
            values["edge_weight"] = raw.edge_weight[:, None]
        elif raw.edge_index.numel():
            errors["edge_weight"] = "The model was trained with edge weights, which these graphs lack."
        else:
            values["edge_weight"] = torch.empty(0, 1)
    fields: dict[str, Any] = {}
    for name, matrix in values.items():
        aligned, counts = align_edge_values(
            matrix, old_to_new[raw.edge_index], edge_index, raw.num_nodes, rule, float(name == "edge_weight")
        )
        fields[name] = aligned[:, 0] if name == "edge_weight" else aligned
        notes += [f"{text.format(EDGE_INPUTS[name])}: {count:,}" for text, count in counts.items() if count]
    columns = transform.column_names if transform else ()
    return fields | {"edge_feature_names": columns, "edge_errors": errors, "edge_notes": tuple(notes)}


def align_edge_values(
    values: Tensor, listed: Tensor, edge_index: Tensor, num_nodes: int, rule: EdgeRule, loop_value: float
) -> tuple[Tensor, dict[str, int]]:
    """Return a row per edge of `edge_index`, which is `transform_edges(listed, num_nodes, rule)`.

    Merged copies of an edge get their mean, an added direction copies the listed one, and an added self-loop
    gets `loop_value`. `values` has a row per edge of `listed`.

    Returns:
        The rows, and counts by a description with a placeholder for the name of the values.
    """
    keys, is_loop = listed[0] * num_nodes + listed[1], listed[0] == listed[1]
    if rule == "as-given":
        return values[_argsort_keys(keys)], {}
    is_merged = is_loop if rule == "self-loops" else ~is_loop
    distinct, means, num_conflicts = _merge_copies(keys[is_merged], values[is_merged])
    counts = {"repeated edges whose {} differ, which are averaged": num_conflicts}
    if rule == "self-loops":
        loops = values.new_full((num_nodes, values.shape[1]), loop_value)
        loops[distinct // num_nodes] = means
        keys = torch.cat([keys[~is_loop], torch.arange(num_nodes) * (num_nodes + 1)])
        return torch.cat([values[~is_loop], loops])[_argsort_keys(keys)], counts
    source, target = edge_index
    sought = torch.stack([source * num_nodes + target, target * num_nodes + source])
    positions = torch.searchsorted(distinct, sought).clamp(max=len(distinct) - 1)
    forward, backward = positions.where(distinct[positions] == sought, positions.flip(0))
    aligned = means[forward]
    num_asymmetric = int((aligned != means[backward]).any(1).sum()) // 2
    return aligned, counts | {"edges with different {} in each direction, which are kept": num_asymmetric}


def _argsort_keys(keys: Tensor) -> Tensor:
    return torch.from_numpy(np.argsort(keys.numpy(), stable=True))


def _merge_copies(keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor, int]:
    """Return the sorted distinct keys, the mean of each one's rows, and how many have unequal rows."""
    order = _argsort_keys(keys)
    values = values[order]
    distinct, group_index, counts = keys[order].unique_consecutive(return_inverse=True, return_counts=True)
    if len(distinct) == len(keys):
        return distinct, values, 0
    starts = counts.cumsum(0) - counts
    # In double precision, the mean of equal float32 values is exactly that value.
    sums = torch.from_numpy(np.add.reduceat(values.numpy(), starts.numpy(), dtype=np.float64))
    is_different = (values != values[starts[group_index]]).any(1)
    return distinct, (sums / counts[:, None]).to(values.dtype), len(group_index[is_different].unique())


def _encode_features(raw: RawGraphs, transform: FeatureTransform, notes: list[str]) -> Tensor:
    num_edges, width = raw.edge_index.shape[1], len(transform.attributes) + len(transform.types)
    check_limit("The data", "edge feature values (edges × features)", num_edges * width)
    if not num_edges:
        return torch.empty(0, width)
    if raw.edge_attributes is None:
        raise InputError("The model was trained with edge features, which these graphs lack.")
    features = raw.view_edge_features()
    if unused := list_unused_features(features, transform):
        # Unnamed columns are identified by index, so a wider matrix has different features.
        if any(name.startswith("edge_attr[") for name in unused):
            raise InputError(
                f"The model takes {len(transform.attributes):,} numeric edge features, and these graphs "
                f"have {len(features.attribute_names):,}."
            )
        notes.append(f"edge features not used: {format_list(unused)}")
    if num_missing := int(features.attributes.isnan().sum()):
        notes.append(f"missing edge feature values, replaced by the column mean: {num_missing:,}")
    return transform_features(features, transform)
