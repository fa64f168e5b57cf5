"""The file names of the graph formats."""

from pathlib import Path

FORMAT_OF_SUFFIX = {".graphml": "graphml", ".graphmlz": "graphml", ".gml": "gml", ".gexf": "gexf"}


def get_network_format(path: Path) -> str:
    """Return "graphml", "gml" or "gexf", ignoring a final ".gz", or "" for any other file."""
    return FORMAT_OF_SUFFIX.get(Path(path.name.lower().removesuffix(".gz")).suffix, "")
