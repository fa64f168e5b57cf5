"""The rows that `weakgraph list` prints."""

import sys
from collections.abc import Callable

from weakgraph.bench.config.sweep import BUILTIN_SWEEPS
from weakgraph.bench.data.catalog import DATASETS
from weakgraph.bench.planning.encoders import RANDOM_INITIALIZATION
from weakgraph.bench.preparation.checkpoints import PUBLISHED_ENCODERS
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.encoders.base import ENCODERS
from weakgraph.methods.pretraining.base import OBJECTIVES

Listing = list[tuple[str, ...]]


def list_methods() -> Listing:
    return [
        (name, "encoder" if method.uses_encoder else "", _get_summary(method))
        for name, method in METHODS.items()
    ]


def list_datasets() -> Listing:
    return [(name, f"{metadata.level} task", metadata.credit) for name, metadata in DATASETS.items()]


def list_encoders() -> Listing:
    return [
        *((name, "objective", _get_summary(objective)) for name, objective in OBJECTIVES.items()),
        (RANDOM_INITIALIZATION, "objective", "No pretraining: the initial weights."),
        *(
            (name, "checkpoint", f"{objective}, by Fu, He and Li (2025).")
            for name, objective in PUBLISHED_ENCODERS.items()
        ),
        *((name, "architecture", _get_summary(encoder)) for name, encoder in ENCODERS.items()),
    ]


def list_sweeps() -> Listing:
    first_lines = {
        name: path.read_text(encoding="utf-8").partition("\n")[0] for name, path in BUILTIN_SWEEPS.items()
    }
    return [
        (name, line.removeprefix("# ") if line.startswith("#") else "") for name, line in first_lines.items()
    ]


def _get_summary(definition: type) -> str:
    """Return the first paragraph of the class's docstring, or else of its module's."""
    text = definition.__doc__ or sys.modules[definition.__module__].__doc__ or ""
    return " ".join(text.partition("\n\n")[0].split())


LISTINGS: dict[str, Callable[[], Listing]] = {
    "methods": list_methods,
    "datasets": list_datasets,
    "encoders": list_encoders,
    "sweeps": list_sweeps,
}
