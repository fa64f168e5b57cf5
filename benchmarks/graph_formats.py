"""The CPU time and peak memory to load GraphML, GML and GEXF files and networkx graphs.

    python benchmarks/graph_formats.py [--nodes 100000] [--formats graphml gml gexf networkx]

The graph is undirected, with five edges per node, five feature attributes and ten classes, like the node task
of own_data.py. Each format is read in a fresh process with an empty cache.
"""

import argparse
import os
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx
import numpy as np

EDGES_PER_NODE = 5
NAMES = ("x0", "x1", "x2", "x3", "kind", "class")
# The header, a node, an attribute, the separator, an edge and the footer. networkx's writers need gigabytes.
TEMPLATES = {
    "graphml": (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        + "".join(f'<key id="{name}" for="node" attr.name="{name}"/>' for name in NAMES)
        + "<graph>\n",
        '<node id="{}">{}</node>\n',
        '<data key="{}">{}</data>',
        "",
        '<edge source="{}" target="{}"/>\n',
        "</graph></graphml>",
    ),
    "gml": (
        "graph [\n",
        "  node [\n    id {}\n{}  ]\n",
        "    {} {}\n",
        "",
        "  edge [\n    source {}\n    target {}\n  ]\n",
        "]",
    ),
    "gexf": (
        '<gexf xmlns="http://gexf.net/1.3"><graph><attributes class="node">'
        + "".join(f'<attribute id="{name}" title="{name}" type="string"/>' for name in NAMES)
        + "</attributes><nodes>\n",
        '<node id="{}"><attvalues>{}</attvalues></node>\n',
        '<attvalue for="{}" value="{}"/>',
        "</nodes><edges>",
        '<edge source="{}" target="{}"/>\n',
        "</edges></graph></gexf>",
    ),
}


def generate_nodes(num_nodes: int) -> Iterator[tuple[int, dict[str, Any]]]:
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(4, num_nodes)).round(4).tolist()
    columns += [rng.choice(list("abcde"), num_nodes).tolist(), rng.integers(10, size=num_nodes).tolist()]
    return enumerate(dict(zip(NAMES, row, strict=True)) for row in zip(*columns, strict=True))


def generate_edges(num_nodes: int) -> Iterator[tuple[int, int]]:
    sources, targets = np.random.default_rng(1).integers(num_nodes, size=(2, num_nodes * EDGES_PER_NODE))
    return zip(map(int, sources), map(int, targets), strict=True)


def write_file(path: Path, num_nodes: int) -> None:
    header, node, attribute, separator, edge, footer = TEMPLATES[path.suffix[1:]]
    with path.open("w") as file:
        file.write(header)
        for index, data in generate_nodes(num_nodes):
            data["kind"] = f'"{data["kind"]}"' if path.suffix == ".gml" else data["kind"]
            file.write(node.format(index, "".join(attribute.format(*item) for item in data.items())))
        file.write(separator)
        file.writelines(edge.format(*pair) for pair in generate_edges(num_nodes))
        file.write(footer)


def measure_loading(path: Path, num_nodes: int) -> tuple[float, float]:
    """Return the CPU seconds to load the data, and the added peak MB."""
    from weakgraph.bench.data.catalog import resolve_dataset
    from weakgraph.bench.data.loading import load_dataset

    os.environ["WEAKGRAPH_CACHE"] = str(path.with_name("cache"))
    data: Any = path
    if path.suffix == ".networkx":
        data = nx.Graph()
        data.add_nodes_from(generate_nodes(num_nodes))
        data.add_edges_from(generate_edges(num_nodes))
    start_memory, start_time = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    load_dataset(resolve_dataset({"data": data, "columns": {"label": "class"}}, Path()), "strict")
    seconds = time.process_time() - start_time
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - start_memory) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    formats = [*TEMPLATES, "networkx"]
    parser.add_argument("--formats", nargs="+", choices=formats, default=formats)
    arguments = parser.parse_args()
    print("| Format | Nodes | First load (CPU s) | Peak memory (MB) |\n|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as executor:
        for name in arguments.formats:
            with TemporaryDirectory() as directory:
                path = Path(directory) / f"graph.{name}"
                if name in TEMPLATES:
                    executor.submit(write_file, path, arguments.nodes).result()
                seconds, memory = executor.submit(measure_loading, path, arguments.nodes).result()
            print(f"| {name} | {arguments.nodes:,} | {seconds:.1f} | {memory:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
