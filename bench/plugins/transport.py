"""Sends loaded plugins to workers, which may not share the driver's disk."""

import pickle
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from weakgraph.bench.plugins.importer import PluginImporter, get_module_name
from weakgraph.bench.plugins.installed import (
    get_entry_point_packages,
    load_installed_plugins,
    read_package_sources,
)
from weakgraph.bench.plugins.keys import get_installed_sources
from weakgraph.bench.plugins.loading import execute_plugins, find_importer, restore_shadowed_methods
from weakgraph.bench.plugins.resolution import find_spec, read_module
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.hashing import hash_json
from weakgraph.methods.base.method import METHODS


def is_importable_on_workers(definition: Any, files: Iterable[Path]) -> bool:
    """Return whether `definition` is built in, installed, or loaded by one of the plugins `files`.

    Args:
        definition: A registered class or function.
        files: The plugin files that workers receive.
    """
    module = definition.__module__
    if importer := find_importer(module):
        return importer in _get_importers(files)
    return module.partition(".")[0] == "weakgraph" or any(
        module in read_package_sources(entry_point.module) or module.partition(".")[0] == package
        for package, entry_point in get_entry_point_packages().items()
    )


def serialize_plugins(files: Iterable[Path], definitions: Iterable[Any]) -> bytes:
    """Serialize loaded plugins for `load_serialized_plugins`.

    Args:
        files: The plugin files, whose snapshots are included.
        definitions: The registered classes in use. Their installed plugin modules are included as hashes.

    Returns:
        The payload, which is empty if no plugin is in use.
    """
    snapshots = [importer.snapshot for importer in _get_importers(files)]
    hashes = {
        name: hash_json(text)
        for definition in definitions
        for name, text in get_installed_sources(definition).items()
    }
    contents = (snapshots, hashes, METHODS.list_shadowing_names())
    return pickle.dumps(contents) if any(contents) else b""


def load_serialized_plugins(payload: bytes) -> None:
    """Load the installed plugins and the serialized ones.

    Args:
        payload: A result of `serialize_plugins`.

    Raises:
        InputError: If an installed plugin module is missing or differs from the driver's.
    """
    restore_shadowed_methods()
    load_installed_plugins()
    snapshots, hashes, shadowing_names = pickle.loads(payload) if payload else ([], {}, [])
    # A plugin that is installed only on this node must not replace the driver's built-in method.
    for name in METHODS.list_shadowing_names():
        if name not in shadowing_names:
            METHODS.unregister(name)
    for name, expected in hashes.items():
        actual = read_module(find_spec(name, sys.path))
        if actual is None or hash_json(actual.text) != expected:
            raise InputError(
                f"The installed plugin module {name} is missing or differs from the driver's when the sweep "
                "started. Install the same version on every node, and run the sweep again."
            )
    execute_plugins(map(PluginImporter, snapshots))


def _get_importers(files: Iterable[Path]) -> list[PluginImporter]:
    return [importer for file in files if (importer := find_importer(get_module_name(file.resolve())))]
