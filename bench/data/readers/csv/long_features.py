"""A features table with one row per node, feature and value."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.problems import DatasetError
from weakgraph.bench.data.readers.csv.joins import find_feature_nodes
from weakgraph.bench.data.readers.csv.numbers import normalize_integer, read_numbers
from weakgraph.bench.data.readers.csv.roles import Headers
from weakgraph.bench.data.readers.csv.table import Table
from weakgraph.bench.data.readers.encoding import sort_naturally
from weakgraph.bench.data.validation.limits import check_feature_limits
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list


def pivot_features(
    table: Table, nodes: Table, headers: Headers, options: DatasetOptions, known_names: Collection[str]
) -> Table:
    """Return a long `table` with a row per node and a column per feature; a wide one is returned as it is.

    `known_names` are a saved model's features, which are all zeros if `table` has no row for them.
    """
    feature, value = options.columns.get("feature", "feature"), options.columns.get("value", "value")
    keys = [name for name in (headers.id, headers.graph) if name in table.columns]
    others = [name for name in table.columns if name not in keys]
    if not {"feature", "value"} & options.columns.keys() and set(others) != {feature, value}:
        _reject_undeclared_long_table(table, keys, others)
        return table
    for role, name in (("feature", feature), ("value", options.columns.get("value", feature))):
        if name not in others:
            raise InputError(
                f"{table.name} has no {name!r} column. Select one with `columns: {{{role}: NAME}}`."
            )

    if not len(table):
        raise InputError(f"{table.name} has no rows below its header.")
    node_index = find_feature_nodes(nodes, table, headers)
    cells, rows = table.factorize_column(feature)
    table.reject_rows(np.asarray(cells.to_numpy(zero_copy_only=False) == "")[rows], feature, "is not allowed")
    cell_names = [normalize_integer(cell.lower()) for cell in cells.to_pylist()]
    first_cells = {name: index for index, name in reversed(list(enumerate(cell_names)))}
    is_variant = np.array([first_cells[name] != index for index, name in enumerate(cell_names)], bool)
    table.reject_rows(is_variant[rows], feature, "is a second spelling of another feature. Use one spelling")
    # The prefix keeps a feature such as the word "label" apart from the roles and the node columns.
    prefix = f"{feature}="
    known = [name.removeprefix(prefix) for name in known_names if name.startswith(prefix)]
    names = sort_naturally({*cell_names, *known})
    check_feature_limits(table.name, len(nodes), len(names))
    indices = {name: index for index, name in enumerate(names)}
    feature_index = np.array([indices[name] for name in cell_names], np.int64)[rows]
    values = read_numbers(table, [value]).get(value) if value in others else np.ones(len(table), np.float32)
    if values is None:
        raise InputError(f"{table.name}: column {value!r} must hold numbers, and most of its cells are text.")
    matrix = np.zeros((len(names), len(nodes)), np.float32)
    matrix[feature_index, node_index] = values
    is_conflict = ~np.isclose(matrix[feature_index, node_index], values, 0, 0, equal_nan=True)
    table.reject_rows(is_conflict, feature, "has two different values for one node")

    notes = [*table.notes, f"{table.name}: one row per node and feature; an absent pair is 0"]
    if unused := [name for name in others if name not in (feature, value)]:
        notes.append(f"{table.name}: columns not used: {format_list(unused)}")
    numbers = {prefix + name: pa.chunked_array([column]) for name, column in zip(names, matrix, strict=True)}
    columns = {name: nodes.columns[name] for name in keys if name in nodes.columns} | numbers
    return Table(table.name, ",", columns, range(len(nodes)), notes, "node", numbers)


def _reject_undeclared_long_table(table: Table, keys: list[str], others: list[str]) -> None:
    if (
        len(others) in (1, 2)
        and len(pa.table({key: table.columns[key] for key in keys}).group_by(keys).aggregate([]))
        < len(table) / 1.5
    ):
        columns = dict(zip(("feature", "value"), others, strict=False))
        raise DatasetError(
            f"{table.name} has several rows per node. If a row is a node, a feature and optionally a value, "
            "set `columns: {feature: HEADER, value: HEADER}`.",
            {"columns": columns},
        )
