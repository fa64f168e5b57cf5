"""Conversion of records to the node, edge and graph tables that the table reader takes."""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.readers.networks.records import ColumnBuilder, NetworkRecords
from weakgraph.bench.utils.text import format_list

type Columns = dict[str, pa.ChunkedArray]

DRAWING_ATTRIBUTES = {
    frozenset(("r", "g", "b", "size")): ("r", "g", "b", "size", "x", "y", "z"),
    frozenset(("shape_type", "x", "y")): ("shape_type", "x", "y"),
}
"""The node attributes that identify a GraphML export of Gephi or yEd, and those that hold its drawing."""


def build_tables(records: NetworkRecords, options: DatasetOptions, is_graph_task: bool) -> dict[str, Columns]:
    """Return the columns of each table role. Attributes left out are added to their builder's `unused`."""
    label = options.columns.get("label", "label")
    selected = {*options.columns.values(), *(options.feature_columns or ()), *options.categorical_columns}
    node_keys, nodes = records.nodes.build_columns()
    edge_keys, edges = records.edges.build_columns()
    graph_keys, graphs = records.graphs.build_columns()

    # A drawing's colors often encode the class.
    excluded = [
        name for marker, names in DRAWING_ATTRIBUTES.items() if marker <= nodes.keys() for name in names
    ]
    # These formats define `label` as a caption; in a graph task it is the node's type, or its id.
    if "label" in nodes and (nodes["label"].equals(node_keys["id"]) if is_graph_task else label != "label"):
        excluded.append("label")
    _exclude_attributes(records.nodes, nodes, [name for name in excluded if name not in selected])
    if is_graph_task:
        for name in sorted({label, "label"} & nodes.keys()):
            if f"node_{name}" not in nodes:
                nodes[f"node_{name}"] = nodes.pop(name)
                records.notes.append(f"the node attribute {name} is read as node_{name}")
    else:
        _exclude_attributes(records.graphs, graphs, list(graphs))
    for builder, attributes, keys in (
        (records.nodes, nodes, node_keys),
        (records.edges, edges, ("graph", "source", "target")),
        (records.graphs, graphs, graph_keys),
    ):
        _exclude_attributes(builder, attributes, keys)
    _fill_weights(edges, records.notes)

    # An edge to an unknown node is not reversed, so that the table reader's error names the source's row.
    is_known = pc.is_in(*(pc.utf8_normalize(ids, "NFD") for ids in (edge_keys["target"], node_keys["id"])))
    is_undirected = pc.and_(pc.not_equal(edge_keys.pop("mirror"), ""), is_known)
    if not is_graph_task:
        del node_keys["graph"], edge_keys["graph"]
    tables = {"nodes": node_keys | nodes, "edges": _add_reverse_edges(edge_keys | edges, is_undirected)}
    return tables | ({"graphs": graph_keys | graphs} if is_graph_task else {})


def describe_unused_attributes(records: NetworkRecords) -> list[str]:
    return [
        f"{builder.kind} attributes not used: {format_list(list(builder.unused), 20)}"
        for builder in (records.nodes, records.edges, records.graphs)
        if builder.unused
    ]


def _exclude_attributes(builder: ColumnBuilder, attributes: Columns, names: Collection[str]) -> None:
    for name in names:
        if attributes.pop(name, None) is not None:
            builder.unused[name] = None


def _fill_weights(edges: Columns, notes: list[str]) -> None:
    """Apply the default of GEXF and networkx. Gephi omits every weight that is 1."""
    if "weight" in edges and (count := pc.sum(is_absent := pc.equal(edges["weight"], "")).as_py()):
        edges["weight"] = pc.if_else(is_absent, "1", edges["weight"])
        notes.append(f"edges without a weight, which get 1: {count:,}")


def _add_reverse_edges(edges: Columns, is_undirected: pa.ChunkedArray) -> Columns:
    """Append the other direction of each undirected edge, since the paper protocols use edges as listed."""
    reverse = edges | {"source": edges["target"], "target": edges["source"]}
    return {
        name: pa.chunked_array(cells.chunks + reverse[name].filter(is_undirected).chunks, cells.type)
        for name, cells in edges.items()
    }
