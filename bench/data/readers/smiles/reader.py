"""The reader of a table with a row per molecule: a SMILES string, a label, and optionally an id and split."""

from dataclasses import replace

import numpy as np

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.raw_graphs import RawGraphs, SourceSchema
from weakgraph.bench.data.readers.column_selection import select_features
from weakgraph.bench.data.readers.csv.columns import read_labels
from weakgraph.bench.data.readers.csv.roles import Headers, normalize_column_names
from weakgraph.bench.data.readers.csv.splits import find_mask_columns, read_split
from weakgraph.bench.data.readers.csv.table import Table
from weakgraph.bench.data.readers.smiles.featurization import (
    ATOM_VOCABULARY,
    BOND_VOCABULARY,
    featurize_molecules,
)
from weakgraph.bench.data.readers.smiles.source import SMILES_HEADER, load_smiles_table
from weakgraph.bench.data.source import DatasetSource
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list
from weakgraph.bench.utils.validation import check_names

MAX_REPORTED_ROWS = 5


def read_smiles_table(source: DatasetSource, has_labels: bool) -> tuple[RawGraphs, SourceSchema]:
    """Read a graph task. Rows with an invalid SMILES are skipped, and listed in `skipped_items`."""
    options = normalize_column_names(source.options)
    headers, smiles_header = Headers.from_options(options), options.columns.get("smiles", SMILES_HEADER)
    required = {"smiles": smiles_header} | ({"id": headers.id} if "id" in options.columns else {})
    table = load_smiles_table(source, required)
    for role, header in required.items():
        check_names(f"`columns` {role} column of {table.name}", [header], table.columns)
    if has_labels:
        _validate_options(table, headers, options)
    table.columns = {
        name: cells for name, cells in table.columns.items() if name not in options.ignore_columns
    }
    raw, is_valid = featurize_molecules(table.columns[smiles_header].to_pylist(), table.name)
    if not is_valid.any():
        raise InputError(
            f"{table.name}: column {smiles_header!r} has no valid SMILES in {len(table):,} rows."
        )
    _select_features(raw, options)
    _set_ids(raw, table, headers.id, is_valid)
    if not is_valid.all():
        raw.notes.append(_describe_invalid_rows(table, smiles_header, is_valid))
        table = _filter_rows(table, is_valid)
    other_columns = [name for name in table.columns if name not in (smiles_header, *headers.node_roles)]
    mask_columns = find_mask_columns(table, other_columns)
    unused = [name for name in (*other_columns, headers.graph) if name in table.columns.keys() - mask_columns]
    schema = SourceSchema(headers.label, table.name, unused)
    if has_labels:
        vars(raw).update(read_labels(table, schema, options))
        split_column = headers.split if headers.split in table.columns else None
        raw.split = read_split(table, split_column, mask_columns, raw.split_notes)
    raw.notes += table.notes
    if unused:
        raw.notes.append(f"{table.name}: columns not used: {format_list(unused)}")
    return raw, schema


def _validate_options(table: Table, headers: Headers, options: DatasetOptions) -> None:
    check_names("`columns` role for SMILES", options.columns, ("smiles", "id", "label", "split"))
    if headers.label not in table.columns.keys() - options.ignore_columns:
        raise InputError(
            f"{table.name} has no {headers.label or 'label'!r} column. Its columns: "
            f"{format_list(list(table.columns), 20)}. Select one with `columns: {{label: NAME}}`."
        )
    if "split" in options.columns:
        check_names(f"`columns` split column of {table.name}", [headers.split], table.columns)
    for key, valid_names in (
        ("ignore_columns", [*table.columns, *ATOM_VOCABULARY, *BOND_VOCABULARY]),
        ("feature_columns", list(ATOM_VOCABULARY)),
        ("edge_feature_columns", list(BOND_VOCABULARY)),
        ("categorical_columns", [headers.label]),
    ):
        check_names(f"column in `{key}`", getattr(options, key) or (), valid_names)


def _select_features(raw: RawGraphs, options: DatasetOptions) -> None:
    select_features(raw, options, validate=False)
    bonds = raw.view_edge_features()
    bond_options = options.model_copy(update={"feature_columns": options.edge_feature_columns})
    select_features(bonds, bond_options, validate=False)
    raw.edge_types, raw.edge_type_names = bonds.types, bonds.type_names
    if not raw.edge_type_names:
        raw.edge_attributes, raw.edge_types = None, None


def _set_ids(raw: RawGraphs, table: Table, id_header: str, is_valid: np.ndarray) -> None:
    """Without an id column, the id is the row index, which counts the skipped rows too."""
    ids = table.columns[id_header].to_pylist() if id_header in table.columns else range(len(table))
    raw.ids = [str(ids[row]) for row in np.flatnonzero(is_valid)]
    raw.skipped_items = [(row, str(ids[row])) for row in np.flatnonzero(~is_valid).tolist()]


def _describe_invalid_rows(table: Table, smiles_header: str, is_valid: np.ndarray) -> str:
    rows = np.flatnonzero(~is_valid).tolist()
    examples = [
        f"{table.row_unit} {table.line_numbers[row]} {table.columns[smiles_header][row].as_py()[:40]!r}"
        for row in rows[:MAX_REPORTED_ROWS]
    ] + ["…"] * (len(rows) > MAX_REPORTED_ROWS)
    counts = f"{len(rows):,} of {len(table):,}"
    return f"{table.name}: rows skipped for an invalid SMILES: {counts} ({', '.join(examples)})"


def _filter_rows(table: Table, mask: np.ndarray) -> Table:
    return replace(
        table,
        columns={name: cells.filter(mask) for name, cells in table.columns.items()},
        line_numbers=np.asarray(table.line_numbers)[mask].tolist(),
        numbers={},
    )
