"""The GraphML parser.

networkx decodes the attributes, but builds no graph: that would merge duplicate node ids, create the unknown
endpoints of edges, and drop nested graphs and every graph after the first.
"""

from typing import IO, Any
from xml.etree.ElementTree import Element

from networkx.readwrite.graphml import GraphMLReader

from weakgraph.bench.data.readers.networks.records import NetworkRecords, apply_defaults
from weakgraph.bench.data.readers.networks.xml_stream import iterate_elements, read_namespace
from weakgraph.bench.utils.errors import InputError

KINDS = ("node", "edge", "graph")


def parse_graphml(file: IO[bytes], records: NetworkRecords) -> None:
    """Append every graph in `file` to `records`. A nested graph is part of its top-level graph."""
    namespace = read_namespace(file, "graphml")
    decoder = _AttributeDecoder(namespace, records)
    graph, num_nested = "0", 0
    for name, element, ancestors in iterate_elements(file, namespace, (*KINDS, "key", "hyperedge")):
        if name == "edge":
            is_default_directed = ancestors[-1].get("edgedefault") == "directed"
            is_directed = element.get("directed", "true" if is_default_directed else "false") in ("true", "1")
            data = decoder.decode_attributes(name, element)
            records.append_edge(graph, element.get("source"), element.get("target"), is_directed, data)
        elif name == "node":
            records.nodes.append_row((graph, element.get("id")), decoder.decode_attributes(name, element))
        elif name == "key":
            decoder.add_key(element)
        elif name == "hyperedge":
            raise InputError("It has a <hyperedge>. Only edges between two nodes are supported.")
        elif len(ancestors) > 1:
            num_nested += 1
        else:
            graph_id = {"id": element.get("id")} if "id" in element.attrib else {}
            records.graphs.append_row((graph,), graph_id | decoder.decode_attributes(name, element))
            graph = str(int(graph) + 1)
    if num_nested:
        records.notes.append(f"nested graphs merged into their parent: {num_nested:,}")


class _AttributeDecoder:
    """Decodes <data> elements to text, which the table reader parses and validates."""

    def __init__(self, namespace: str, records: NetworkRecords) -> None:
        self._reader = GraphMLReader()
        self._reader.NS_GRAPHML = namespace
        self._builders = dict(zip(KINDS, (records.nodes, records.edges, records.graphs), strict=True))
        self._keys: dict[str | None, dict[str, Any]] = {}
        self._defaults: dict[str, dict[str, str]] = {kind: {} for kind in KINDS}

    def add_key(self, key: Element) -> None:
        name = key.get("attr.name") or key.get("yfiles.type") or key.get("id", "")
        parse = _normalize_boolean if key.get("attr.type") == "boolean" else str
        self._keys[key.get("id")] = {"name": name, "type": parse}
        if default := key.findtext("{*}default"):
            for kind in KINDS:
                if key.get("for", "all") in (kind, "all"):
                    self._defaults[kind][name] = parse(default)

    def decode_attributes(self, kind: str, element: Element) -> dict[str, str]:
        if not len(element):
            return self._defaults[kind]
        # XML inside <data> is yEd's drawing, whose coordinates would overwrite attributes named x and y.
        for child in [child for child in element if len(child) and child.get("key") in self._keys]:
            self._builders[kind].unused[self._keys[child.get("key")]["name"]] = None
            element.remove(child)
        return apply_defaults(self._reader.decode_data_elements(self._keys, element), self._defaults[kind])


def _normalize_boolean(text: str) -> str:
    return str(GraphMLReader.convert_bool.get(text.strip().lower(), text))
