"""A plugin file and the user's modules that it imports, each read from disk once."""

import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path

from weakgraph.bench.plugins.resolution import (
    SourceModule,
    find_spec,
    get_location,
    is_installed,
    read_module,
    read_source,
)
from weakgraph.bench.plugins.scanning import collect_modules, find_imports

RESERVED_NAMES = {"weakgraph", "torch", "torch_geometric", "__main__", "__future__"}
"""No file shadows these: the harness and the plugin must share their classes."""
ROOT_PACKAGE = "<root>"
"""The parent of top-level modules, so that `from . import a` resolves without an `__init__.py`."""


@dataclass
class PluginSnapshot:
    """What is hashed into trial keys and sent to workers. Later edits on disk do not affect it."""

    file: str
    text: str
    package: str
    """The package that contains `file`, or an empty string."""
    modules: dict[str, SourceModule] = field(default_factory=dict)
    is_local: dict[str, bool] = field(default_factory=dict)
    """For each top-level name that was found, whether it is the user's own module."""
    installed_imports: set[str] = field(default_factory=set)
    dynamic_imports: list[str] = field(default_factory=list)
    """Modules that were imported by a computed name while the plugin was loaded."""


class SnapshotRecorder:
    """Fills a snapshot from disk: while the plugin executes, and then with the imports that are pending."""

    def __init__(self, path: Path, plugin_paths: Collection[Path], entry_point_packages: Collection[str]):
        root, parts = path.parent, list[str]()
        while (root / "__init__.py").is_file() and root.name and "." not in root.name:
            root, parts = root.parent, [root.name, *parts]
        self.snapshot = PluginSnapshot(str(path), read_source(path), ".".join(parts))
        self._directories = [str(path.parent), str(root)]
        self._plugin_paths = plugin_paths
        self._entry_point_packages = entry_point_packages
        self._initial_sys_path = list(sys.path)

    def get_search_path(self) -> list[str]:
        """Return the path of a script in the plugin's directory, followed by the working directory."""
        initial = self._initial_sys_path
        # The entries before `index` are those that the plugin has prepended.
        index = next((i for i in range(len(sys.path)) if sys.path[i : i + len(initial)] == initial), 0)
        return [*map(str, sys.path[:index]), *self._directories, *map(str, sys.path[index:]), str(Path.cwd())]

    def is_local(self, name: str) -> bool:
        """Return whether the top-level module `name` is the user's own, and record the answer."""
        if name not in self.snapshot.is_local and (spec := self._find_spec(name)):
            self.snapshot.is_local[name] = self._is_local_spec(spec)
        return self.snapshot.is_local.get(name, False)

    def find_module(self, name: str) -> SourceModule | None:
        modules = self.snapshot.modules
        if name not in modules and (module := read_module(self._find_spec(name))):
            modules[name] = module
        return modules.get(name)

    def record_pending_imports(self, executed: list[str]) -> None:
        """Add the modules that are imported inside functions, or in branches that were not taken.

        `executed` names the modules that have been imported so far.
        """
        snapshot = self.snapshot
        package = f"{ROOT_PACKAGE}.{snapshot.package}".rstrip(".")
        reachable = collect_modules(find_imports(snapshot.text, package), self._find_scanned_module)
        names = {name.removeprefix(f"{ROOT_PACKAGE}.") for name in reachable}
        snapshot.dynamic_imports = [name for name in executed if name in snapshot.modules.keys() - names]
        collect_modules(
            [f"{ROOT_PACKAGE}.{name}" for name in snapshot.dynamic_imports], self._find_scanned_module
        )

    def _find_scanned_module(self, name: str) -> SourceModule | None:
        top_level, _, relative_name = name.partition(".")
        if top_level == ROOT_PACKAGE:
            return self.find_module(relative_name) if relative_name else None
        if self.is_local(top_level):
            return self.find_module(name)
        self.snapshot.installed_imports.add(name)
        return None

    def _find_spec(self, name: str) -> ModuleSpec | None:
        search_path = self.get_search_path()
        # A notebook may have imported the module from a directory that it has since left.
        imported = getattr(sys.modules.get(name.partition(".")[0]), "__spec__", None)
        if imported and (location := get_location(imported)):
            search_path.append(str(location.parent))
        return find_spec(name, search_path)

    def _is_local_spec(self, spec: ModuleSpec) -> bool:
        if spec.name in RESERVED_NAMES or is_installed(spec):
            return False
        is_plugin = get_location(spec) in self._plugin_paths
        if not is_plugin and spec.name not in self._entry_point_packages:
            return True
        importable = find_spec(spec.name, sys.path)
        if importable is None:
            return True
        # A plugin named random.py does not shadow the standard library, and an entry point's
        # package is not executed twice.
        return not is_installed(importable) if is_plugin else get_location(importable) != get_location(spec)
