"""Detection and loading of a table of SMILES. Neither needs RDKit."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

import pyarrow as pa

from weakgraph.bench.data.options import PARQUET_SUFFIXES
from weakgraph.bench.data.readers.csv.frames import convert_frame, read_parquet
from weakgraph.bench.data.readers.csv.table import DELIMITERS, MAX_HEADER_LINES, Table, read_table
from weakgraph.bench.data.source import DatasetSource
from weakgraph.bench.utils.errors import InputError

SMILES_HEADER = "smiles"
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")


def is_smiles_source(source: DatasetSource) -> bool:
    """Whether `columns` has the role `smiles`, or the source is one CSV file or frame with that header."""
    options = source.options
    if "smiles" in options.columns:
        return True
    other_columns = (*options.ignore_columns, *options.categorical_columns, *options.columns.values())
    if source.tables or SMILES_HEADER in map(str.lower, other_columns):
        return False
    if source.metadata.reader == "frames":
        frame = source.data
        return SMILES_HEADER in _normalize_headers(
            frame.column_names if isinstance(frame, pa.Table) else frame
        )
    if not (source.path and source.path.is_file() and source.path.suffix.lower() in TEXT_SUFFIXES):
        return False
    label_header = options.columns.get("label", "label").lower()
    with source.path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in islice(file, MAX_HEADER_LINES):
            # Stop at the header, since "smiles" below it is a value.
            if found := _normalize_headers(re.split(f"[{DELIMITERS}]", line)) & {SMILES_HEADER, label_header}:
                return SMILES_HEADER in found
    return False


def load_smiles_table(source: DatasetSource, required: Mapping[str, str]) -> Table:
    """Load the source's only table. `required` maps each role that it must have to a lower-case header."""
    path = source.path
    if source.tables or not (path.is_file() if path else source.metadata.reader == "frames"):
        raise InputError("With `columns: {smiles: HEADER}`, `data` is one table, with a row per molecule.")
    if path and path.suffix.lower() not in PARQUET_SUFFIXES:
        return read_table(path, required)
    frame = read_parquet(path) if path else source.data
    return convert_frame(frame, path.name if path else "the table", required.get("id", ""))


def _normalize_headers(headers: Any) -> set[str]:
    return {str(header).strip().strip('"').strip().lower() for header in headers}
