"""Matching of the rows of two tables by id."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weakgraph.bench.data.readers.csv.roles import Headers
from weakgraph.bench.data.readers.csv.table import Table


def find_feature_nodes(nodes: Table, features: Table, headers: Headers) -> np.ndarray:
    """Return the row of `nodes` for each row of `features`, matched by id, and by graph if both have one."""
    node_keys, feature_keys = _build_keys(nodes, features, headers)
    duplicate_cause = (
        f"appears twice. If ids repeat between graphs, {features.name} needs a {headers.graph!r} column"
    )
    validate_ids(nodes, headers.id, node_keys, duplicate_cause)
    return find_indices(features, headers.id, feature_keys, node_keys, f"is not an id in {nodes.name}")


def find_feature_rows(nodes: Table, features: Table, headers: Headers) -> np.ndarray:
    """Return the row of the wide table `features` for each row of `nodes`."""
    find_feature_nodes(nodes, features, headers)
    node_keys, feature_keys = _build_keys(nodes, features, headers)
    validate_ids(
        features,
        headers.id,
        feature_keys,
        "appears twice; a features table has one row per node, unless `columns` sets `feature`",
    )
    return find_indices(nodes, headers.id, node_keys, feature_keys, f"has no row in {features.name}")


def validate_ids(table: Table, column: str, keys: Any, duplicate_cause: str) -> None:
    table.reject_rows(np.asarray(pc.equal(table.columns[column], "")), column, "is not allowed")
    table.reject_rows(
        find_indices(table, column, keys, keys, "") != np.arange(len(table)), column, duplicate_cause
    )


def find_indices(table: Table, column: str, keys: Any, valid_keys: Any, absent_cause: str) -> np.ndarray:
    """Return each key's first index in `valid_keys`, under Unicode normalization. Reject absent keys."""
    if keys.type == pa.large_string():
        keys, valid_keys = pc.utf8_normalize(keys, "NFD"), pc.utf8_normalize(valid_keys, "NFD")
    indices = np.asarray(pc.index_in(keys, valid_keys).fill_null(-1), dtype=np.int64)
    table.reject_rows(indices < 0, column, absent_cause)
    return indices


def _build_keys(nodes: Table, features: Table, headers: Headers) -> list[pa.ChunkedArray]:
    is_keyed_by_graph = headers.graph in nodes.columns and headers.graph in features.columns
    separator = pa.scalar("\0", pa.large_string())
    return [
        pc.binary_join_element_wise(table.columns[headers.graph], table.columns[headers.id], separator)
        if is_keyed_by_graph
        else table.columns[headers.id]
        for table in (nodes, features)
    ]
