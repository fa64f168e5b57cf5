"""Conversion of networkx graphs to records."""

import networkx as nx

from weakgraph.bench.data.readers.networks.records import NetworkRecords, apply_defaults


def append_networkx_graph(graph: nx.Graph, index: int, records: NetworkRecords) -> None:
    """Append `graph` to `records`, with the defaults that `read_graphml` and `read_gexf` leave unapplied."""
    attributes, key, is_directed = dict(graph.graph), str(index), graph.is_directed()
    node_defaults, edge_defaults = attributes.pop("node_default", {}), attributes.pop("edge_default", {})
    for node, data in graph.nodes(data=True):
        records.nodes.append_row((key, str(node)), apply_defaults(data, node_defaults))
    for source, target, data in graph.edges(data=True):
        records.append_edge(key, str(source), str(target), is_directed, apply_defaults(data, edge_defaults))
    records.graphs.append_row((key,), attributes)
