"""Plugins that an installed distribution declares as entry points."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from weakgraph.bench.plugins.resolution import (
    SourceModule,
    find_spec,
    get_location,
    is_installed,
    read_module,
)
from weakgraph.bench.plugins.scanning import collect_modules
from weakgraph.bench.utils.errors import InputError

ENTRY_POINT_GROUP = "weakgraph.plugins"

_loaded_sources: dict[str, dict[str, str]] = {}
"""For each entry point's module, the result of `read_package_sources` when it was imported."""


@cache
def find_entry_points() -> list[EntryPoint]:
    return list(entry_points(group=ENTRY_POINT_GROUP))


def get_entry_point_packages() -> dict[str, EntryPoint]:
    return {entry_point.module.partition(".")[0]: entry_point for entry_point in find_entry_points()}


def load_installed_plugins() -> None:
    """Import the entry points; again if their source has changed, as it may in an editable install."""
    read_package_sources.cache_clear()
    for entry_point in find_entry_points():
        sources = read_package_sources(entry_point.module)
        if (previous := _loaded_sources.get(entry_point.module, sources)) != sources:
            for name in previous:
                sys.modules.pop(name, None)
        _loaded_sources[entry_point.module] = sources
    for entry_point in find_entry_points():
        try:
            entry_point.load()
        except Exception as error:
            raise InputError(f"The installed plugin {entry_point.value}: {format_error(error)}") from error


def collect_installed_sources(names: Iterable[str], defining_module: str) -> dict[str, str]:
    """Return the source of those of `names` that are in an entry point's package, and of their imports."""
    roots = list(names)
    entry_modules = [entry_point.module for entry_point in find_entry_points()]
    if defining_module not in entry_modules:
        # The module that imports a class may also configure it.
        roots += [name for name in entry_modules if defining_module in read_package_sources(name)]
    return {name: text for root in roots for name, text in read_package_sources(root).items()}


@cache
def read_package_sources(module_name: str) -> dict[str, str]:
    """Return the source of `module_name` and of what it imports from the same distribution.

    The result is empty unless `module_name` is in an entry point's package.
    """
    package = module_name.partition(".")[0]
    entry_point = get_entry_point_packages().get(package)
    if entry_point is None or (spec := find_spec(package, sys.path)) is None:
        return {}
    location = get_location(spec)
    distributed = {file.parts[0] for file in (entry_point.dist and entry_point.dist.files) or ()}

    @cache
    def is_in_distribution(top_level: str) -> bool:
        other = find_spec(top_level, sys.path) if top_level != "weakgraph" else None
        if not (other and location and (path := get_location(other))) or path.parent != location.parent:
            return False
        return top_level == package or path.name in distributed or not is_installed(other)

    def find_module(name: str) -> SourceModule | None:
        return read_module(find_spec(name, sys.path)) if is_in_distribution(name.partition(".")[0]) else None

    return {name: module.text for name, module in collect_modules([module_name], find_module).items()}


def format_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
