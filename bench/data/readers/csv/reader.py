"""The reader of tables of nodes, edges and, optionally, graphs and node features."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.preprocessing.features import FeatureTransform
from weakgraph.bench.data.preprocessing.preprocessor import Preprocessor
from weakgraph.bench.data.problems import DatasetError, ProblemCollector
from weakgraph.bench.data.raw_graphs import RawGraphs, SourceSchema
from weakgraph.bench.data.readers.csv.columns import FeatureHints, read_features, read_labels
from weakgraph.bench.data.readers.csv.edge_columns import add_edge_columns
from weakgraph.bench.data.readers.csv.joins import find_feature_rows, find_indices, validate_ids
from weakgraph.bench.data.readers.csv.loading import TableSource, load_tables
from weakgraph.bench.data.readers.csv.long_features import pivot_features
from weakgraph.bench.data.readers.csv.roles import Headers, normalize_column_names, validate_column_names
from weakgraph.bench.data.readers.csv.splits import find_mask_columns, read_split
from weakgraph.bench.data.readers.csv.suggestions import suggest_label_keys
from weakgraph.bench.data.readers.csv.table import Table
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list
from weakgraph.methods.ops.csr import counts_to_ptr

SUMMARY_ROW_IDS = ("total", "totals", "grand total", "sum", "mean", "average")


def read_tables(
    sources: Mapping[str, TableSource],
    options: DatasetOptions,
    preprocessor: Preprocessor | None = None,
    names: Mapping[str, str] | None = None,
) -> tuple[RawGraphs, SourceSchema]:
    """Read, join and validate the tables of one dataset.

    Args:
        sources: A CSV or Parquet path, a DataFrame or an Arrow table per role: "nodes" and, optionally,
            "edges", "graphs" and "features". A null is an empty cell; a list is a vector or a candidate set.
        options: The dataset keys.
        preprocessor: A saved model's preprocessor. With it, labels are not read.
        names: The name of each role's in-memory table in messages.

    Returns:
        The graphs, and the schema that `validate_graphs` takes.
    """
    options = normalize_column_names(options)
    headers = Headers.from_options(options)
    tables = load_tables(sources, headers, names or {})
    if "features" in tables:
        known_names = (
            [attribute.name for attribute in preprocessor.features.attributes] if preprocessor else []
        )
        tables["features"] = pivot_features(
            tables["features"], tables["nodes"], headers, options, known_names
        )
    return build_graphs(tables, headers, options, preprocessor)


def build_graphs(
    tables: Mapping[str, Table], headers: Headers, options: DatasetOptions, preprocessor: Preprocessor | None
) -> tuple[RawGraphs, SourceSchema]:
    """Join and validate tables of any file format. `options` has lower-case column names."""
    if preprocessor is None:
        validate_column_names(tables, headers, options)
    if "graphs" in tables and headers.graph in options.ignore_columns:
        raise InputError(f"{headers.graph!r} has a role, so it cannot be in `ignore_columns`.")
    for table in tables.values():
        table.columns = {
            name: table.columns[name] for name in _list_columns_except(table, *options.ignore_columns)
        }
    nodes, edges, graphs = tables["nodes"], tables["edges"], tables.get("graphs")
    if graphs is None and preprocessor and headers.graph in nodes.columns:
        graphs = _infer_graph_table(nodes, headers)
    _validate_tables(nodes, edges, graphs, headers, has_labels=preprocessor is None)
    items, key = (nodes, headers.id) if graphs is None else (graphs, headers.graph)
    hints = _collect_hints(options, options.feature_columns, preprocessor.features if preprocessor else None)
    mask_columns = _find_masks(items, headers, hints)
    if graphs and (
        unused := _list_columns_except(graphs, headers.graph, headers.label, headers.split, *mask_columns)
    ):
        graphs.notes.append(f"{graphs.name}: columns not used: {format_list(unused)}")

    graph_index = (
        np.zeros(len(nodes), np.int64) if graphs is None else _read_graph_index(nodes, graphs, headers)
    )
    collector = ProblemCollector()
    with collector.catch_errors():
        edge_index = _read_edge_index(nodes, edges, graphs, graph_index, headers)
        _reject_summary_row(nodes, edge_index, headers)
    # The nodes of one graph need not be consecutive in the file.
    order = graph_index.argsort(kind="stable")
    feature_tables = [(nodes, order)]
    if "features" in tables:
        with collector.catch_errors():
            feature_tables.append(
                (tables["features"], find_feature_rows(nodes, tables["features"], headers)[order])
            )
    item_of_node = order if graphs is None else graph_index[order]
    feature_files: dict[str, str] = {}
    with collector.catch_errors():
        features, feature_files = _read_node_features(
            feature_tables, items, item_of_node, headers, options, hints
        )

    other_columns = _list_columns_except(items, key, headers.label, headers.split, *mask_columns)
    schema = SourceSchema(headers.label, items.name, other_columns, feature_files)
    labels: dict[str, Any] = {"labels": torch.full((len(items),), -1), "class_names": ()}
    split_notes: list[str] = []
    if preprocessor is None:
        with collector.catch_errors():
            labels = read_labels(items, schema, options)
        with collector.catch_errors():
            labels["split"] = read_split(
                items, headers.split if headers.split in items.columns else None, mask_columns, split_notes
            )
    collector.raise_errors()
    raw = RawGraphs(
        level="node" if graphs is None else "graph",
        edge_index=torch.from_numpy(order.argsort()[edge_index]),
        ptr=counts_to_ptr(torch.from_numpy(np.bincount(graph_index))),
        ids=items.columns[key].to_pylist(),
        **features,
        **labels,
        notes=[note for table in tables.values() for note in table.notes],
        split_notes=split_notes,
    )
    edge_transform = preprocessor.edge_features if preprocessor else None
    edge_hints = _collect_hints(options, options.edge_feature_columns, edge_transform)
    add_edge_columns(raw, edges, headers, options, edge_hints)
    return raw, schema


def _collect_hints(
    options: DatasetOptions, selected: tuple[str, ...] | None, transform: FeatureTransform | None
) -> FeatureHints:
    categories: dict[str, list[str]] = {name: [] for name in options.categorical_columns}
    required = set(selected or ())
    if transform:
        required |= {attribute.name for attribute in transform.attributes}
        for name, category in transform.types:
            categories.setdefault(name, []).append(category)
    return FeatureHints(categories, required)


def _find_masks(table: Table, headers: Headers, hints: FeatureHints) -> dict[str, tuple[int, int]]:
    return find_mask_columns(
        table, _list_columns_except(table, *headers.node_roles, *hints.required, *hints.categories)
    )


def _read_node_features(
    feature_tables: list[tuple[Table, np.ndarray]],
    items: Table,
    item_of_node: np.ndarray,
    headers: Headers,
    options: DatasetOptions,
    hints: FeatureHints,
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the feature fields and each column's file. `feature_tables` has each node's row per table."""
    parts = []
    files: dict[str, str] = {}
    for table, rows in feature_tables:
        masks = _find_masks(table, headers, hints)
        if table is not items and (misplaced := [*masks, *{headers.split} & set(table.columns)]):
            raise InputError(
                f"{table.name}: column {misplaced[0]!r} defines a split, which belongs in {items.name}. "
                "Move it, or list it in `ignore_columns`."
            )
        names = _list_columns_except(table, *headers.node_roles, *masks)
        unused = [headers.label] if table is not items and headers.label in table.columns else []
        if options.feature_columns is not None:
            selected = set(options.feature_columns)
            unused += [name for name in names if name not in selected]
            names = [name for name in names if name in selected]
        if unused:
            table.notes.append(f"{table.name}: columns not used: {format_list(unused)}")
        if duplicates := [name for name in names if name in files]:
            raise InputError(
                f"{table.name} and {files[duplicates[0]]} both have a column {duplicates[0]!r}. Rename one, "
                "or list the tables to read in `data: {nodes: FILE, edges: FILE}`."
            )
        files |= dict.fromkeys(names, table.name)
        item_of_row = np.zeros(len(table), np.int64)
        item_of_row[rows] = item_of_node
        part = read_features(table, names, hints, item_of_row)
        parts.append(part | {name: part[name][torch.from_numpy(rows)] for name in ("attributes", "types")})
    features: dict[str, Any] = {}
    for tensor, labels in (("attributes", "attribute_names"), ("types", "type_names")):
        features[tensor] = torch.cat([part[tensor] for part in parts], 1)
        features[labels] = [name for part in parts for name in part[labels]]
    return features | ({} if features["type_names"] else {"types": None}), files


def _infer_graph_table(nodes: Table, headers: Headers) -> Table:
    names, rows = nodes.factorize_column(headers.graph)
    line_numbers = np.asarray(nodes.line_numbers)[np.unique(rows, return_index=True)[1]].tolist()
    return Table(nodes.name, nodes.delimiter, {headers.graph: pa.chunked_array([names])}, line_numbers, [])


def _list_columns_except(table: Table, *names: str) -> list[str]:
    excluded = set(names)
    return [name for name in table.columns if name not in excluded]


def _validate_tables(
    nodes: Table, edges: Table, graphs: Table | None, headers: Headers, has_labels: bool
) -> None:
    items, graph = nodes if graphs is None else graphs, headers.graph
    for table in (nodes, items):
        if not len(table):
            raise InputError(f"{table.name} has no rows below its header.")
    if graphs is None:
        for table in (nodes, edges):
            if graph in table.columns:
                raise InputError(
                    f"{table.name} has a {graph!r} column, so this graph task needs a graphs.csv, "
                    "or `graphs` in `data`. For a node task, list the column in `ignore_columns`."
                )
    elif graph not in nodes.columns:
        raise InputError(
            f"{nodes.name} needs a {graph!r} column, since {graphs.name} makes this a graph task."
        )
    elif misplaced := sorted({headers.label, headers.split} & set(nodes.columns)):
        raise InputError(
            f"{nodes.name} has a {misplaced[0]!r} column, which in a graph task belongs in {graphs.name}. "
            "Rename it if it is a feature of the nodes."
        )
    if has_labels and headers.label not in items.columns:
        raise DatasetError(
            f"{items.name} has no 'label' column. Its columns: {format_list(list(items.columns), 20)}. "
            "Select one with `columns: {label: NAME}`.",
            suggest_label_keys(items, _list_columns_except(items, *headers.node_roles)),
        )


def _read_graph_index(nodes: Table, graphs: Table, headers: Headers) -> np.ndarray:
    graph = headers.graph
    names = graphs.columns[graph]
    validate_ids(graphs, graph, names, "appears twice")
    graph_index = find_indices(nodes, graph, nodes.columns[graph], names, f"is not in {graphs.name}")
    graphs.reject_rows(
        np.bincount(graph_index, minlength=len(graphs)) == 0, graph, f"has no nodes in {nodes.name}"
    )
    return graph_index


def _read_edge_index(
    nodes: Table, edges: Table, graphs: Table | None, graph_index: np.ndarray, headers: Headers
) -> np.ndarray:
    """Return the node table's row at each edge's source and target, with shape [2, num_edges]."""
    graph = headers.graph
    ids, endpoints = (
        nodes.columns[headers.id],
        {endpoint: edges.columns[endpoint] for endpoint in (headers.source, headers.target)},
    )
    duplicate_cause, absent_cause = "appears twice", f"is not an id in {nodes.name}"
    if graphs and graph in edges.columns:
        names = graphs.columns[graph]
        graph_of_edge = find_indices(edges, graph, edges.columns[graph], names, f"is not in {graphs.name}")
        valid_keys = pc.unique(ids)
        endpoints = {
            endpoint: pa.array(
                graph_of_edge * len(valid_keys)
                + find_indices(edges, endpoint, cells, valid_keys, absent_cause)
            )
            for endpoint, cells in endpoints.items()
        }
        ids = pa.array(
            graph_index * len(valid_keys) + find_indices(nodes, headers.id, ids, valid_keys, absent_cause)
        )
        duplicate_cause, absent_cause = "appears twice in its graph", "is not a node of that graph"
    elif graphs:
        duplicate_cause += f". If ids repeat between graphs, {edges.name} needs a {graph!r} column"
    validate_ids(nodes, headers.id, ids, duplicate_cause)
    source, target = (
        find_indices(edges, endpoint, cells, ids, absent_cause) for endpoint, cells in endpoints.items()
    )
    edges.reject_rows(
        graph_index[source] != graph_index[target], headers.target, "is in another graph than its source"
    )
    return np.stack([source, target])


def _reject_summary_row(nodes: Table, edge_index: np.ndarray, headers: Headers) -> None:
    last = len(nodes) - 1
    if (
        nodes.columns[headers.id][last].as_py().lower().rstrip(":") in SUMMARY_ROW_IDS
        and last not in edge_index
    ):
        nodes.reject_rows(
            np.arange(len(nodes)) == last, headers.id, "has no edge and ends the file. Remove a row of totals"
        )
