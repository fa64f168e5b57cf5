"""The hash of plugin code in a trial's key."""

import inspect
import sys
import uuid
from typing import Any

from weakgraph.bench.plugins.installed import collect_installed_sources
from weakgraph.bench.plugins.loading import find_importer
from weakgraph.bench.utils.hashing import hash_json

LIBRARIES = {"weakgraph", "torch", "torch_geometric", *sys.stdlib_module_names}


def hash_source(definition: Any) -> str:
    """Hash the plugin code that a class or function depends on.

    Args:
        definition: A registered class or function.

    Returns:
        The hash, or an empty string if `definition` is built in.
    """
    modules = _get_defining_modules(definition)
    if not modules:
        return ""
    sources: list[Any] = [_get_source(name) for name in modules]
    # An empty __init__.py affects no result, and a defining module is hashed already.
    installed = get_installed_sources(definition).items()
    if imported := {name: text for name, text in installed if text.strip() and name not in modules}:
        sources.append(imported)
    return hash_json(sources)


def get_installed_sources(definition: Any) -> dict[str, str]:
    """Return the source of the modules in entry points' packages that `definition` depends on."""
    names = _get_defining_modules(definition)
    for importer in filter(None, [find_importer(name) for name in names]):
        names += importer.snapshot.installed_imports
    return collect_installed_sources(names, definition.__module__)


def _get_defining_modules(definition: Any) -> list[str]:
    modules = dict.fromkeys(part.__module__ for part in getattr(definition, "__mro__", [definition]))
    return [module for module in modules if module.partition(".")[0] not in LIBRARIES]


def _get_source(module_name: str) -> Any:
    if importer := find_importer(module_name):
        snapshot = importer.snapshot
        imported = {name: module.text for name, module in snapshot.modules.items()}
        # Stored trials of single-file plugins are keyed by the text alone.
        return [snapshot.text, imported] if imported else snapshot.text
    try:
        return inspect.getsource(sys.modules[module_name])
    except KeyError, OSError, TypeError:
        # A notebook has no source to hash, so no cached result may be reused for its classes.
        return uuid.uuid4().hex
