"""Loading of each role's table, from a file or from memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from weakgraph.bench.data.options import PARQUET_SUFFIXES
from weakgraph.bench.data.problems import DatasetError, ProblemCollector
from weakgraph.bench.data.readers.csv.frames import convert_frame, read_parquet
from weakgraph.bench.data.readers.csv.roles import Headers
from weakgraph.bench.data.readers.csv.suggestions import read_headers, suggest_header
from weakgraph.bench.data.readers.csv.table import INDEX_HEADER, HeaderError, Table, read_table
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list

type TableSource = Path | pd.DataFrame | pa.Table

KEY_ROLES = {
    "nodes": ["id"],
    "edges": ["source", "target"],
    "graphs": ["graph"],
    "features": ["feature_node"],
}


def load_tables(
    sources: Mapping[str, TableSource], headers: Headers, names: Mapping[str, str]
) -> dict[str, Table]:
    """Return a table per role. Without an edge table, the result has an empty one."""
    needs_ids = len(sources) > 1 or headers.id != "id"
    tables, collector = {}, ProblemCollector()
    for role, keys in KEY_ROLES.items():
        if role in sources:
            required = {key: getattr(headers, key) for key in keys if needs_ids}
            with collector.catch_errors():
                try:
                    tables[role] = _load_table(
                        sources[role], names.get(role, f"the {role} table"), required, headers
                    )
                except HeaderError as error:
                    raise DatasetError(str(error), _suggest_keys(sources, role, required, headers)) from error
    collector.raise_errors()
    if "features" in tables and headers.feature_node != headers.id:
        features = tables["features"]
        if headers.id in features.columns:
            raise InputError(
                f"{features.name} has both {headers.id!r} and {headers.feature_node!r}. Remove one."
            )
        features.columns[headers.id] = features.columns.pop(headers.feature_node)
    nodes = tables["nodes"]
    if headers.id not in nodes.columns:
        nodes.columns[headers.id] = _number_rows(nodes)
    if "edges" not in tables:
        empty = pa.chunked_array([[]], pa.large_string())
        columns = {headers.source: empty, headers.target: empty}
        tables["edges"] = Table(
            "the edges table", ",", columns, [], ["there is no edge table, so every node is isolated"]
        )
    return tables


def _load_table(source: TableSource, name: str, required: Mapping[str, str], headers: Headers) -> Table:
    if isinstance(source, Path):
        if source.suffix.lower() not in PARQUET_SUFFIXES:
            return read_table(source, required, (headers.id, headers.label))
        source, name = read_parquet(source), source.name
    id_header = required.get("id") or required.get("feature_node", "")
    table = convert_frame(source, name, id_header)
    if id_header == INDEX_HEADER:
        table.columns.setdefault(INDEX_HEADER, _number_rows(table))
    for role, header in required.items():
        if header not in table.columns:
            raise HeaderError(
                f"{name} has no {header!r} column. Its columns: {format_list(list(table.columns), 20)}. "
                f"Select one with `columns: {{{role}: NAME}}`."
            )
    return table


def _suggest_keys(
    sources: Mapping[str, TableSource], table_role: str, required: Mapping[str, str], headers: Headers
) -> dict[str, Any]:
    source = sources[table_role]
    names = read_headers(source)
    if table_role == "features" and headers.id == "id" and "id" not in read_headers(sources["nodes"]):
        return {}  # The default of `feature_node` depends on the suggestion for `id`.
    columns = {role: suggest_header(role, names) for role, header in required.items() if header not in names}
    if "id" in columns and not isinstance(source, Path):
        columns["id"] = columns["id"] or INDEX_HEADER
    return {"columns": columns} if columns and all(columns.values()) else {}


def _number_rows(table: Table) -> pa.ChunkedArray:
    return pa.chunked_array([np.arange(len(table))]).cast(pa.large_string())
