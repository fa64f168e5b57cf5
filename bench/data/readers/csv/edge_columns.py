"""The weight and feature columns of a user's edge table."""

import re
from dataclasses import replace

import numpy as np
import torch

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.csv.columns import MIN_IDENTIFIER_VALUES, FeatureHints, read_features
from weakgraph.bench.data.readers.csv.numbers import read_numbers
from weakgraph.bench.data.readers.csv.roles import Headers
from weakgraph.bench.data.readers.csv.splits import find_mask_columns
from weakgraph.bench.data.readers.csv.table import Table
from weakgraph.bench.data.readers.edge_data import defer_edge_errors, set_edge_features
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list

_IDENTIFIER_HEADER = re.compile(r"(^|[\W_]|edge|row)(id|idx|index|key|uuid)$|^eid$")


def add_edge_columns(
    raw: RawGraphs, table: Table, headers: Headers, options: DatasetOptions, hints: FeatureHints
) -> None:
    """Add the edge weights and features in `table`, which has a row per edge of `raw`, in place."""
    names = [name for name in table.columns if name not in headers.edge_roles]
    # A label or split of edges belongs to another task, or leaks this task's.
    excluded = set(headers.node_roles)
    if options.edge_feature_columns is not None:
        excluded = set(names) - set(options.edge_feature_columns)
    elif len(table):
        with defer_edge_errors(raw.edge_errors, "edge_attr"):
            inferred = [name for name in names if name not in {*hints.required, *hints.categories}]
            excluded |= set(find_mask_columns(table, inferred))
            excluded |= {name for name in inferred if _is_edge_identifier(table, name)}
    if unused := [name for name in names if name in excluded or not len(table)]:
        raw.notes.append(f"{table.name}: columns not used: {format_list(unused)}")
    if not len(table):
        return
    if headers.weight in table.columns:
        with defer_edge_errors(raw.edge_errors, "edge_weight"):
            raw.edge_weight = torch.from_numpy(_read_weights(table, headers.weight))
    if names := [name for name in names if name not in excluded]:
        with defer_edge_errors(raw.edge_errors, "edge_attr"):
            features = read_features(replace(table, notes=raw.edge_notes), names, hints, _group_edges(raw))
            set_edge_features(raw, features)
            if raw.edge_attributes is None:
                raw.notes += raw.edge_notes
                raw.edge_notes = []


def _read_weights(table: Table, name: str) -> np.ndarray:
    weights = read_numbers(table, [name]).get(name)
    if weights is None:
        raise InputError(f"{table.name}: column {name!r} must hold numbers, and most of its cells are text.")
    table.reject_rows(np.isnan(weights), name, "is not a number")
    table.reject_rows(weights < 0, name, "is negative")
    return weights


def _is_edge_identifier(table: Table, name: str) -> bool:
    """Whether a column has an id's header, or consecutive integers that occur once per direction at most."""
    if _IDENTIFIER_HEADER.search(name):
        return True
    cells, rows = table.factorize_column(name)
    if len(cells) < MIN_IDENTIFIER_VALUES or np.bincount(rows).max() > 2:
        return False
    try:
        values = cells.cast("int64").to_numpy()
    except ValueError:
        return False
    return int(values.max()) - int(values.min()) == len(values) - 1


def _group_edges(raw: RawGraphs) -> np.ndarray:
    """Return each edge's graph or, in a node task, an index that its two directions share."""
    first, second = raw.edge_index.aminmax(dim=0)
    if raw.level == "graph":
        return torch.bucketize(first.contiguous(), raw.ptr, right=True).numpy()
    return np.unique((first * raw.num_nodes + second).numpy(), return_inverse=True)[1]
