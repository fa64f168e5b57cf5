"""Locates and reads modules without importing them, and distinguishes local from installed ones."""

import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from importlib.metadata import packages_distributions
from importlib.util import decode_source
from pathlib import Path

from weakgraph.bench.utils.errors import InputError


@dataclass(frozen=True)
class SourceModule:
    file: str | None
    """None for a package without `__init__.py`."""
    text: str
    search_locations: tuple[str, ...] | None = None
    """A package's directories; None for a plain module."""


def read_source(path: Path) -> str:
    try:
        return decode_source(path.read_bytes())
    except SyntaxError, UnicodeDecodeError:
        raise InputError(f"The plugin file {path} is not UTF-8 text.") from None
    except OSError as error:
        raise InputError(f"Cannot read the plugin file {path}: {error.strerror}.") from None


def find_spec(name: str, search_path: Sequence[str]) -> ModuleSpec | None:
    """Unlike `importlib.util.find_spec`, this imports no parent package and ignores `sys.modules`."""
    parent, _, child = name.rpartition(".")
    if parent:
        package = find_spec(parent, search_path)
        return PathFinder.find_spec(child, get_search_locations(package)) if package else None
    # Editable installs may add a finder instead of a path entry.
    specs = (
        finder.find_spec(name, list(search_path) if finder is PathFinder else None)
        for finder in sys.meta_path
    )
    return next(filter(None, specs), None)


def read_module(spec: ModuleSpec | None) -> SourceModule | None:
    """Return None unless `spec` is a Python source file or a package without `__init__.py`."""
    if spec is None:
        return None
    locations = tuple(get_search_locations(spec)) or None
    if spec.origin is None:
        return SourceModule(None, "", locations) if locations else None
    if not spec.origin.endswith(".py"):
        return None
    path = Path(spec.origin).resolve()
    return SourceModule(str(path), read_source(path), locations)


def get_search_locations(spec: ModuleSpec) -> list[str]:
    return list(spec.submodule_search_locations or ())


def get_location(spec: ModuleSpec) -> Path | None:
    """Return a package's directory or a module's file; None for a built-in or frozen module."""
    if locations := get_search_locations(spec):
        return Path(locations[0])
    return Path(spec.origin) if spec.origin and spec.has_location else None


def is_installed(spec: ModuleSpec) -> bool:
    """Return whether the top-level module `spec` is in the standard library or an installed distribution.

    An editable install is the user's own code, unless it has compiled extensions.
    """
    location = get_location(spec)
    if location is None or is_installed_path(location):
        return True
    # `pip install --target` writes to any directory.
    for record in location.parent.glob("*.dist-info/RECORD"):
        if any(line.startswith((f"{location.name}/", f"{location.name},")) for line in _read_lines(record)):
            return True
    is_compiled = spec.origin is not None and any(location.rglob(f"*{EXTENSION_SUFFIXES[-1]}"))
    return is_compiled and spec.name in packages_distributions()


def is_installed_path(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or path.is_relative_to(
        sysconfig.get_path("stdlib")
    )


def _read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()
