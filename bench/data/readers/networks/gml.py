"""The GML parser: networkx's, after rewriting the syntax that it rejects or misreads."""

import re
from typing import IO

import networkx as nx

from weakgraph.bench.data.readers.networks.objects import append_networkx_graph
from weakgraph.bench.data.readers.networks.records import NetworkRecords
from weakgraph.bench.utils.errors import InputError

# Each pattern first matches strings and comments, so that their contents are never rewritten.
_SKIPPED = r'"[^"]*"|#[^\n]*'
_GRAPH_START = re.compile(rf"{_SKIPPED}|(\bgraph\s*\[)")
_NUMBER = re.compile(rf"{_SKIPPED}|(?<=\s)([-+]?\d+(?=[eE][-+]?\d)|NaN\b|[-+]?Inf\b)")
_NUMERIC_EDGE = re.compile(
    rf"{_SKIPPED}|\bedge\s*\[((?:\s*[A-Za-z]\w*\s+(?:0|-?[1-9]\d*|-?\d+\.\d+)(?=[\s\]]))+\s*)\]", re.ASCII
)


def parse_gml(file: IO[bytes], records: NetworkRecords) -> None:
    """Append the graph in `file` to `records`."""
    try:
        text = file.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"Byte {error.start:,} is not UTF-8 text. Save the file as UTF-8.") from error
    # networkx ends a string that spans lines only at the end of a line, and fails on an empty line in it.
    text = re.sub(_SKIPPED, lambda match: match[0].replace("\n", " "), text)
    text, edge_bodies = _extract_numeric_edges(text)
    text = _NUMBER.sub(_rewrite_number, text)
    # Published files repeat edges without declaring a multigraph, which networkx rejects.
    if start := next((match for match in _GRAPH_START.finditer(text) if match[1]), None):
        text = f"{text[: start.end()]} multigraph 1 {text[start.end() :]}"
    # networkx would spend a token on each line's indentation.
    lines = map(str.strip, text.split("\n"))
    # With label=None, `label` stays an attribute instead of becoming a node's unique name.
    graph = nx.parse_gml(lines, label=None)
    append_networkx_graph(graph, 0, records)
    for body in edge_bodies:
        tokens = body.split()
        data = dict(zip(tokens[::2], tokens[1::2], strict=True))
        records.append_edge("0", data.pop("source"), data.pop("target"), graph.is_directed(), data)


def _extract_numeric_edges(text: str) -> tuple[str, list[str]]:
    """Return `text` without the edges that hold only plain numbers, and the text between their brackets.

    They are most of a file, and networkx's tokenizer takes most of the loading time.
    """
    bodies = []

    def extract_edge(match: re.Match[str]) -> str:
        keys = (match[1] or "").split()[::2]
        if "source" not in keys or "target" not in keys or len(set(keys)) < len(keys):
            return match[0]
        bodies.append(match[1])
        # Preserve the line numbers in networkx's errors.
        return "\n" * match[0].count("\n") + " "

    return _NUMERIC_EDGE.sub(extract_edge, text), bodies


def _rewrite_number(match: re.Match[str]) -> str:
    """Rewrite igraph's numbers. networkx reads `1e-05` as 1, followed by an attribute `e` of -5."""
    if not match[1]:
        return match[0]
    return f"{match[1]}.0" if match[1][-1].isdigit() else match[1].upper()
