"""The entry points for graph files and networkx graphs, which end in the table reader."""

import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, cast
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import networkx as nx
import pyarrow as pa

from weakgraph.bench.data.options import ColumnRole, DatasetOptions
from weakgraph.bench.data.preprocessing.preprocessor import Preprocessor
from weakgraph.bench.data.raw_graphs import RawGraphs, SourceSchema
from weakgraph.bench.data.readers.csv.reader import read_tables
from weakgraph.bench.data.readers.csv.roles import normalize_column_names
from weakgraph.bench.data.readers.networks.formats import get_network_format
from weakgraph.bench.data.readers.networks.gexf import parse_gexf
from weakgraph.bench.data.readers.networks.gml import parse_gml
from weakgraph.bench.data.readers.networks.graphml import parse_graphml
from weakgraph.bench.data.readers.networks.objects import append_networkx_graph
from weakgraph.bench.data.readers.networks.records import NetworkRecords
from weakgraph.bench.data.readers.networks.tables import build_tables, describe_unused_attributes
from weakgraph.bench.data.validation.limits import LIMITS, check_limit
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import check_names
from weakgraph.methods.specs import Level

PARSERS = {"graphml": parse_graphml, "gml": parse_gml, "gexf": parse_gexf}


def read_network_file(
    path: Path, options: DatasetOptions, preprocessor: Preprocessor | None = None
) -> tuple[RawGraphs, SourceSchema]:
    """Read a GraphML, GML or GEXF file, which may be compressed with gzip.

    Args:
        path: The file. One graph is a node task, and several are a graph task.
        options: The dataset keys.
        preprocessor: A saved model's preprocessor. With it, labels are not read.
    """
    records = _create_records(options)
    is_compressed = path.name.lower().endswith("z")
    try:
        with cast("IO[bytes]", gzip.open(path) if is_compressed else path.open("rb")) as file:
            if is_compressed:
                # Seeking stops at the end of the data. The size in gzip's trailer is only modulo 2**32.
                check_limit("The uncompressed data", "bytes", file.seek(LIMITS["bytes"] + 1))
                file.seek(0)
            PARSERS[get_network_format(path)](file, records)
    except (AttributeError, EOFError, ExpatError, InputError, nx.NetworkXError, ParseError) as error:
        raise InputError(f"Could not read {path.name}: {str(error)[:300].removesuffix('.')}.") from error
    return _read_records(records, path.name, None, options, preprocessor)


def is_networkx_data(data: Any) -> bool:
    """Whether `data` is a networkx graph, or a list or tuple that contains one."""
    return any(isinstance(item, nx.Graph) for item in (data if isinstance(data, list | tuple) else [data]))


def read_networkx_graphs(
    data: nx.Graph | Sequence[nx.Graph],
    level: Level | None,
    options: DatasetOptions,
    preprocessor: Preprocessor | None = None,
) -> tuple[RawGraphs, SourceSchema]:
    """Read networkx graphs, without modifying them.

    Args:
        data: One graph for a node task, or a list of graphs for a graph task.
        level: The task level, if the dataset was registered with one.
        options: The dataset keys.
        preprocessor: A saved model's preprocessor. With it, labels are not read.
    """
    records = _create_records(options)
    for index, graph in enumerate([data] if isinstance(data, nx.Graph) else data):
        if not isinstance(graph, nx.Graph):
            raise InputError(f"Item {index} of the list is a {type(graph).__name__}, not a networkx graph.")
        append_networkx_graph(graph, index, records)
    level = level or (None if isinstance(data, nx.Graph) or preprocessor else "graph")
    return _read_records(records, "the networkx data", level, options, preprocessor)


def _create_records(options: DatasetOptions) -> NetworkRecords:
    if roles := sorted(options.columns.keys() - {"id", "graph", "label", "split", "weight"}):
        raise InputError(f"`columns: {{{roles[0]}: ...}}` has no effect on this format. Remove it.")
    return NetworkRecords.from_label(options.columns.get("label", "label").lower())


def _read_records(
    records: NetworkRecords,
    name: str,
    level: Level | None,
    options: DatasetOptions,
    preprocessor: Preprocessor | None,
) -> tuple[RawGraphs, SourceSchema]:
    if not len(records.nodes):
        raise InputError(f"There are no nodes in {name}.")
    is_graph_task = len(records.graphs) > 1 or (preprocessor.level if preprocessor else level) == "graph"
    options = normalize_column_names(options)
    tables = build_tables(records, options, is_graph_task)
    # Edges refer to the source's own keys, so an attribute with this role only names the items.
    items = "graphs" if is_graph_task else "nodes"
    key_role: ColumnRole = "graph" if is_graph_task else "id"
    if (other_role := "id" if is_graph_task else "graph") in options.columns:
        raise InputError(f"`columns: {{{other_role}: ...}}` has no effect on this task in {name}. Remove it.")
    ids = None
    if (id_name := options.columns.get(key_role, key_role)) != key_role:
        check_names(f"`columns` {key_role} attribute", [id_name], tables[items])
        ids = tables[items].pop(id_name).to_pylist()
        if len(set(ids) - {""}) < len(ids):
            raise InputError(
                f"The attribute {id_name!r} in {name} has empty or duplicate values, so is no id."
            )
    # Ignoring an attribute that has no column is not an error.
    builders = (records.nodes, records.edges, records.graphs)
    unused = {attribute.lower() for builder in builders for attribute in builder.unused}
    unused -= {column for table in tables.values() for column in table} - {"id", "graph", "source", "target"}
    update = {
        "columns": {role: column for role, column in options.columns.items() if role != key_role},
        "ignore_columns": tuple(column for column in options.ignore_columns if column not in unused),
    }
    raw, schema = read_tables(
        {role: pa.table(columns) for role, columns in tables.items()},
        options.model_copy(update=update),
        preprocessor,
        {role: f"{name} ({role})" for role in tables},
    )
    raw.ids = ids or raw.ids
    raw.notes += [*records.notes, *describe_unused_attributes(records)]
    return raw, schema
