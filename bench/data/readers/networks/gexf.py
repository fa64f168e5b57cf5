"""The GEXF parser. As for GraphML, networkx decodes the attributes but builds no graph."""

import re
from collections import defaultdict
from typing import IO, Any

from networkx.readwrite.gexf import GEXFReader

from weakgraph.bench.data.readers.networks.records import NetworkRecords, apply_defaults
from weakgraph.bench.data.readers.networks.xml_stream import iterate_elements, read_namespace

STRUCTURAL_FIELDS = {"id", "label", "source", "target", "type", "weight", "attvalues", "nodes", "edges"}


def parse_gexf(file: IO[bytes], records: NetworkRecords) -> None:
    """Append the graph in `file` to `records`."""
    reader = GEXFReader()
    reader.NS_GEXF = namespace = read_namespace(file, "gexf")
    # Values stay text, which the table reader parses. This also covers the types that networkx lacks.
    reader.python_type = defaultdict(lambda: lambda text: text, liststring=_split_list)
    builders = {"node": records.nodes, "edge": records.edges}
    # Gephi refers to the attribute "weight" without declaring it.
    weight_key = {"title": "weight", "type": "double", "mode": "static"}
    keys: dict[str, dict[str, Any]] = {"node": {}, "edge": {"weight": weight_key}}
    defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
    fields: dict[str, set[str]] = {"node": set(), "edge": set()}
    titles: set[tuple[str, str]] = set()
    for name, element, ancestors in iterate_elements(file, namespace, ("attributes", "node", "edge")):
        if name == "attributes":
            kind = element.get("class", "node")
            declared, declared_defaults = reader.find_gexf_attributes(element)
            for key_id, key in declared.items():
                key["title"] = key["title"] or key_id
                titles.add((kind, key["title"].lower()))
                if key["mode"] == "dynamic":
                    builders[kind].unused[key["title"]] = None
                keys[kind][key_id] = key | {"mode": "static"}
            defaults[kind] |= declared_defaults
            continue
        data = dict(defaults[name])
        fields[name].update(element.keys())
        if len(element):
            data = apply_defaults(reader.decode_attr_elements(keys[name], element), defaults[name])
            fields[name].update(child.tag for child in element)
        for field in ("label", "weight"):
            if (value := element.get(field)) is None:
                continue
            if (name, field) in titles and (field == "label" or field in map(str.lower, data)):
                builders[name].unused[f"the XML attribute {field}"] = None
            else:
                data[field] = value
        if name == "node":
            records.nodes.append_row(("0", element.get("id")), data)
        else:
            is_directed = element.get("type", ancestors[1].get("defaultedgetype")) == "directed"
            records.append_edge("0", element.get("source"), element.get("target"), is_directed, data)
    for kind, builder in builders.items():
        unused = {field.rpartition("}")[2] for field in fields[kind]} - STRUCTURAL_FIELDS
        builder.unused |= dict.fromkeys(f"<{field}>" for field in sorted(unused))
    records.graphs.append_row(("0",), {})


def _split_list(text: str) -> list[str]:
    """Split `a|b`, as in GEXF 1.2, or `[a, b]`, as in GEXF 1.3."""
    return [element.strip(" '\"") for element in re.split("[|,;]", text.strip("[]")) if element.strip()]
