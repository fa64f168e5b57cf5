"""The plan notes of the sweep from which a prediction is made."""

from pathlib import Path

from weakgraph.bench.schemas.results import list_plan_notes
from weakgraph.bench.tracking.manifest import MANIFEST_FILE, read_manifest


def read_plan_notes(directory: Path) -> list[str]:
    """Return the plan notes of a results directory, or an empty list if `directory` is a saved model."""
    if not (directory / MANIFEST_FILE).exists():
        return []
    manifest = read_manifest(directory)
    return list_plan_notes(manifest.info, manifest.cells)
