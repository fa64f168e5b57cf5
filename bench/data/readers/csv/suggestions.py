"""The likely role of a table or a column. A suggestion is only ever printed in an error, never applied."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from weakgraph.bench.data.options import PARQUET_SUFFIXES
from weakgraph.bench.data.readers.csv.table import INDEX_HEADER, Table, sniff_header
from weakgraph.bench.utils.text import format_list

LABEL_SAMPLE_SIZE = 500
_ENDPOINT = r"(?:^|[\W_])(?:{})(?:$|[\W_]|node|id)|^(?:node|id|user|vertex|txid|gene|protein)[_ ]?[{}]$"
_ID = (r"^[\W_]*((node|vertex)?[\W_]?id|node|vertex|column1)$|:id\b", r"id$")
# The patterns of each role, in order of priority.
HEADER_PATTERNS = {
    "id": (*_ID, r"^(name|key|index)$"),
    "feature_node": _ID,
    "source": (_ENDPOINT.format("source|src|from|start|head|u", "1a"), "^column1$"),
    "target": (_ENDPOINT.format("target|dst|dest|to|end|tail|v", "2b"), r"^column2$|\.1$"),
    "graph": ("graph",),
    "label": (r"^[\W_]*(label|class|target|category|y)s?$", "label|class|target"),
}
# The first match decides, so "node_features" is a features table.
FILE_PATTERNS = {
    "edges": "edge|link|relation|rels|cites",
    "features": "feat|attr",
    "graphs": "graphs",
    "nodes": "node|vert|label|target|class|content",
}


def suggest_header(role: str, headers: Sequence[str]) -> str | None:
    for pattern in HEADER_PATTERNS[role]:
        if matches := [header for header in headers if re.search(pattern, header)]:
            return matches[0]
    if role == "source" and len(headers) > 1 and headers[1] == f"{headers[0]}.1":
        return headers[0]
    return INDEX_HEADER if role == "id" and headers and headers[0] in ("", "unnamed: 0") else None


def suggest_label_keys(table: Table, names: Collection[str]) -> dict[str, Any]:
    """Return keys that select the one of `names` whose header or repeated values suggest classes, if any."""
    rows = np.unique(np.linspace(0, len(table) - 1, LABEL_SAMPLE_SIZE).astype(np.int64))
    samples = {name: pc.unique(table.columns[name].take(rows)) for name in names}
    repeated = [name for name, values in samples.items() if 2 <= len(values) <= max(2, len(rows) // 3)]
    texts = [name for name in repeated if re.search(r"[^\W\d]{2}", " ".join(samples[name].to_pylist()))]
    label = suggest_header("label", repeated) or next(iter(texts or repeated[::-1]), None)
    return {"columns": {"label": label}} if label else {}


def suggest_data_keys(paths: Sequence[Path]) -> dict[str, Any]:
    """Return keys that assign a role to each of `paths`, or none if the assignment is ambiguous."""
    by_role: dict[str, list[Path]] = {}
    for path in paths:
        if len(headers := read_headers(path)) < 2 or path.stem.lower() in ("readme", "license", "citing"):
            continue
        role = next(
            (role for role, pattern in FILE_PATTERNS.items() if re.search(pattern, path.name.lower())), ""
        )
        if (
            not role
            and headers[0] != "column1"
            and all(suggest_header(end, headers) for end in ("source", "target"))
        ):
            role = "edges"
        by_role.setdefault(role, []).append(path)
    for role, fallback in (("nodes", ""), ("nodes", "features"), ("edges", "")):
        if role not in by_role and fallback in by_role:
            by_role[role] = by_role.pop(fallback)
    if (
        not {"nodes", "edges"} <= by_role.keys()
        or any(len(matches) > 1 for matches in by_role.values())
        or "" in by_role
    ):
        return {}
    return {
        "data": {
            role: str(by_role[role][0])
            for role in ("nodes", "edges", "graphs", "features")
            if role in by_role
        }
    }


def read_headers(source: Path | pd.DataFrame | pa.Table) -> list[str]:
    """Return a table's lower-case headers without reading its rows, or none if the file is unreadable."""
    try:
        if isinstance(source, pd.DataFrame):
            names = [*filter(None, source.index.names), *source.columns]
        elif not isinstance(source, Path):
            names = source.column_names
        elif source.suffix.lower() in PARQUET_SUFFIXES:
            names = pq.read_schema(source).names
        else:
            names = sniff_header(source)[0]
    except OSError, pa.ArrowException:
        return []
    return [str(name).strip().lower() for name in names]


def describe_table(source: Path | pd.DataFrame | pa.Table, name: str) -> str:
    headers = format_list([repr(header[:40]) for header in read_headers(source)], 20)
    return f"{source.name if isinstance(source, Path) else name}: {headers or 'no columns found'}"
