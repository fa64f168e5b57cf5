"""Detects what a plugin adds to the registries."""

from collections.abc import Mapping
from typing import Any

from weakgraph.bench.data.catalog import DATASETS
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.encoders.base import ENCODERS
from weakgraph.methods.pretraining.base import OBJECTIVES
from weakgraph.methods.registry import Registry

REGISTRIES: dict[str, Mapping[str, Any]] = {
    "method": METHODS,
    "encoder": ENCODERS,
    "objective": OBJECTIVES,
    "dataset": DATASETS,
}

type Entries = dict[tuple[str, str], Any]
"""Registry entries by kind and name."""


def get_entries() -> Entries:
    return {(kind, name): entry for kind, registry in REGISTRIES.items() for name, entry in registry.items()}


def find_new_entries(previous_entries: Entries) -> Entries:
    return {key: entry for key, entry in get_entries().items() if entry is not previous_entries.get(key)}


def replace_entry(kind: str, name: str, entry: Any) -> None:
    """Register `entry`, or unregister `name` if it is None.

    Datasets are left as they are: a trial's key hashes their data, and only the driver loads them.
    """
    registry = REGISTRIES[kind]
    if not isinstance(registry, Registry):
        return
    if entry is None:
        registry.unregister(name)
    else:
        registry.register(name)(entry)
