"""Loads plugin files, and validates what they register."""

import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from pathlib import Path

from weakgraph.bench.plugins.importer import MODULE_PREFIX, PluginImporter, get_module_name
from weakgraph.bench.plugins.installed import format_error, get_entry_point_packages, load_installed_plugins
from weakgraph.bench.plugins.registrations import REGISTRIES, Entries, get_entries, replace_entry
from weakgraph.bench.plugins.snapshot import SnapshotRecorder
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.base.method import METHODS

_importers: dict[str, PluginImporter] = {}
"""The loaded plugins, by module name."""


def load_plugins(paths: Iterable[Path]) -> list[tuple[str, str]]:
    """Load the installed plugins, then the plugin files. A file that is already loaded is executed again.

    A built-in method that an earlier call's file has shadowed is restored first.

    Args:
        paths: Python files that register methods, encoders, objectives or datasets.

    Returns:
        The kind and name of every entry that `paths` register.

    Raises:
        InputError: If a file raises, registers nothing, or conflicts with another.
    """
    restore_shadowed_methods()
    load_installed_plugins()
    files: dict[str, Path] = {}
    for path in map(Path.resolve, paths):
        if (other := files.setdefault(get_module_name(path), path)) != path:
            raise InputError(f"The plugins {other} and {path} need different file names.")
    if files:
        invalidate_caches()
    recorders = [
        SnapshotRecorder(path, files.values(), get_entry_point_packages()) for path in files.values()
    ]
    return execute_plugins(PluginImporter(recorder.snapshot, recorder) for recorder in recorders)


def execute_plugins(importers: Iterable[PluginImporter]) -> list[tuple[str, str]]:
    """Execute each plugin in order, and return the kind and name of every registered entry."""
    owners: dict[tuple[str, str], PluginImporter] = {}
    for importer in importers:
        _execute_plugin(importer)
        for (kind, name), file in importer.defining_files.items():
            owner = owners.setdefault((kind, name), importer)
            if (other := owner.defining_files[kind, name]) != file:
                raise InputError(f"{other} and {file} both define the {kind} {name!r}.")
            # Several plugins have imported the defining file. It owns the entry if it is a plugin itself.
            if file == importer.snapshot.file:
                owner = owners[kind, name] = importer
            replace_entry(kind, name, owner.entries[kind, name])
    return list(owners)


def restore_shadowed_methods() -> None:
    """Undo each registration by which a plugin file shadows a built-in method."""
    for importer in _importers.values():
        for name in METHODS.list_shadowing_names():
            if importer.owns_module(METHODS[name].__module__):
                # An installed plugin may have had the name before this file.
                previous = importer.previous_entries.get(("method", name))
                is_restorable = previous is not None and not previous.__module__.startswith(MODULE_PREFIX)
                replace_entry("method", name, previous if is_restorable else None)


def find_importer(module_name: str) -> PluginImporter | None:
    """Return the loaded plugin that is, or has imported, the module `module_name`."""
    return next((importer for importer in _importers.values() if importer.owns_module(module_name)), None)


def _execute_plugin(importer: PluginImporter) -> None:
    if previous := _importers.pop(importer.module.__name__, None):
        _unload_plugin(previous, {})
    previous_entries = importer.previous_entries = get_entries()
    try:
        with _restore_sys_path(), _report_plugin_errors(importer):
            importer.execute_plugin()
        _validate_entries(importer, previous_entries)
    except BaseException:
        _unload_plugin(importer, previous_entries)
        raise
    _importers[importer.module.__name__] = importer


def _unload_plugin(importer: PluginImporter, replacements: Entries) -> None:
    importer.unload_modules()
    for (kind, name), entry in importer.entries.items():
        # An installed module is not executed again, so what it registered must stay.
        if REGISTRIES[kind].get(name) is entry and importer.owns_module(entry.__module__):
            replace_entry(kind, name, replacements.get((kind, name)))


def _validate_entries(importer: PluginImporter, previous_entries: Entries) -> None:
    if not importer.entries:
        raise InputError(
            f'{importer.snapshot.file} registers nothing. Put @register_model("name") above a function that '
            'builds a model, or @METHODS.register("name") above a Method.'
        )
    for (kind, name), file in importer.defining_files.items():
        # A built-in method that the plugin shadows is no longer registered.
        for other_kind, other in previous_entries.keys() & get_entries().keys():
            if other_kind == kind and other != name and other.lower() == name.lower():
                raise InputError(
                    f"{file}: the {kind} {name!r} differs from {other!r} only in case. Rename it."
                )


@contextmanager
def _restore_sys_path() -> Iterator[None]:
    """Remove the entries that a plugin adds, which would change what the next plugin imports.

    A directory of installed distributions stays, since they import through `sys.path` later.
    """
    original = list(sys.path)
    try:
        yield
    finally:
        added = [entry for entry in sys.path if entry not in original]
        sys.path[:] = original + [entry for entry in added if any(Path(entry).glob("*.dist-info"))]


@contextmanager
def _report_plugin_errors(importer: PluginImporter) -> Iterator[None]:
    try:
        yield
    # A script that parses its command line on import raises SystemExit.
    except (Exception, SystemExit) as error:
        snapshot = importer.snapshot
        files = {snapshot.file, *(module.file for module in snapshot.modules.values())}
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((error.filename, error.lineno))
        locations = [f"{file}, line {line}" for file, line in frames if file in files] or [snapshot.file]
        message = format_error(error).replace(f"{importer.namespace}.", "")
        origin = f" (reached from {locations[0]})" if len(locations) > 1 else ""
        raise InputError(f"{locations[-1]}: {message}{origin}") from error
