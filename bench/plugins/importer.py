"""Executes a plugin with a private copy of the user's modules that it imports.

The plugin's `import utils` loads `weakgraph_plugin_NAME__modules.utils`. So two plugins may each have a
`utils`, and neither sees, nor replaces, a module that the process has imported under that name.
"""

import builtins
import importlib
import importlib.util
import linecache
import runpy
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from weakgraph.bench.plugins.registrations import Entries, find_new_entries, get_entries
from weakgraph.bench.plugins.resolution import SourceModule, find_spec, is_installed, is_installed_path
from weakgraph.bench.plugins.snapshot import RESERVED_NAMES, PluginSnapshot, SnapshotRecorder

MODULE_PREFIX = "weakgraph_plugin_"
PYG_GENERATED_SUFFIXES = ("_propagate", "_edge_updater")
IMPORT_HINT = (
    "Import it with an import statement, and change sys.path only at the top level of the plugin, "
    "so that its source reaches the workers and the trial key."
)


def get_module_name(file: str | Path) -> str:
    return f"{MODULE_PREFIX}{Path(file).stem.replace('.', '_')}"


class PluginImporter(MetaPathFinder, Loader):
    """Imports from `snapshot`. While `recorder` is set, modules that it lacks are read from disk."""

    def __init__(self, snapshot: PluginSnapshot, recorder: SnapshotRecorder | None = None) -> None:
        self.snapshot = snapshot
        self.recorder = recorder
        self.module = ModuleType(get_module_name(snapshot.file))
        self.namespace = f"{self.module.__name__}__modules"
        self.entries: Entries = {}
        self.previous_entries: Entries = {}
        """The contents of the registries before the plugin was executed."""
        self.defining_files: dict[tuple[str, str], str] = {}
        self._is_loaded = False
        self._builtins = vars(builtins) | {"__import__": self._import}
        util = _create_module_proxy(
            importlib.util,
            spec_from_file_location=_reject_local_files(importlib.util.spec_from_file_location),
        )
        self._overrides = {
            importlib: _create_module_proxy(importlib, import_module=self._import_module, util=util),
            importlib.util: util,
            runpy: _create_module_proxy(runpy, run_path=_reject_local_files(runpy.run_path)),
        }

    def execute_plugin(self) -> None:
        root = sys.modules[self.namespace] = ModuleType(self.namespace)
        root.__path__ = []
        sys.modules[self.module.__name__] = self.module
        sys.meta_path.insert(0, self)
        self.module.__package__ = f"{self.namespace}.{self.snapshot.package}".rstrip(".")
        self._execute(self.module, self.snapshot.file, self.snapshot.text)
        if self.recorder:
            prefix = f"{self.namespace}."
            executed = [name.removeprefix(prefix) for name in list(sys.modules) if name.startswith(prefix)]
            self.recorder.record_pending_imports(executed)
        # A plugin that lists its directory to import every module finds none on a worker.
        for name in self.snapshot.dynamic_imports:
            importlib.import_module(f"{self.namespace}.{name}")
        self.recorder, self._is_loaded = None, True

    def unload_modules(self) -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
        for name in list(sys.modules):
            # PyG caches the code that it generates for a MessagePassing class under the module's name.
            is_generated = name.startswith(f"{self.module.__name__}_") and name.endswith(
                PYG_GENERATED_SUFFIXES
            )
            if is_generated or self.owns_module(name):
                del sys.modules[name]

    def owns_module(self, name: str) -> bool:
        return name.partition(".")[0] in (self.module.__name__, self.namespace)

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        namespace, _, name = fullname.partition(".")
        if namespace != self.namespace or not name:
            return None
        source = self.recorder.find_module(name) if self.recorder else self.snapshot.modules.get(name)
        if source is None:
            # Returning None would let the standard finder load the file from disk, unhashed.
            raise ModuleNotFoundError(self._explain_missing_module(name), name=fullname)
        spec = ModuleSpec(fullname, self, origin=source.file, loader_state=source)
        if source.search_locations is not None:
            spec.submodule_search_locations = list(source.search_locations)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        source: SourceModule = module.__spec__.loader_state  # type: ignore[union-attr]
        if source.file == self.snapshot.file:
            sys.modules[module.__name__] = self.module
        elif source.file:
            # Only a worker's first trial executes a deferred import, so it must not advance the RNG.
            with torch.random.fork_rng(devices=[]) if self._is_loaded else nullcontext():
                self._execute(module, source.file, source.text)

    def _explain_missing_module(self, name: str) -> str:
        if self.recorder is None:
            return (
                f"No module named {name!r} is installed, or was found when {self.snapshot.file} was loaded. "
                f"Is it your own? {IMPORT_HINT}"
            )
        if spec := find_spec(name, self.recorder.get_search_path()):
            return f"{spec.origin} is not Python source, so workers cannot receive it. Install it."
        return f"No module named {name!r}"

    def _execute(self, module: ModuleType, file: str, text: str) -> None:
        vars(module).update(__file__=file, __builtins__=self._builtins)
        # Tracebacks and `inspect` show the snapshot's lines, whatever is on this machine's disk.
        linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
        previous_entries = get_entries()
        try:
            exec(compile(text, file, "exec"), vars(module))
        finally:
            for key, entry in find_new_entries(previous_entries).items():
                if entry is not self.entries.get(key):
                    self.entries[key], self.defining_files[key] = entry, file

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        # C code that the plugin calls imports through here too, with an empty list as `fromlist`.
        if level or (globals is not None and fromlist == []):
            return builtins.__import__(name, globals, locals, fromlist, level)
        top_level = name.partition(".")[0]
        if not self._is_local(top_level):
            module = builtins.__import__(name, globals, locals, fromlist)
            return self._overrides.get(module, module)
        module = builtins.__import__(f"{self.namespace}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.namespace}.{top_level}"]

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        name = importlib.util.resolve_name(name, package)
        is_local = self._is_local(name.partition(".")[0])
        return importlib.import_module(f"{self.namespace}.{name}" if is_local else name)

    def _is_local(self, name: str) -> bool:
        if name in RESERVED_NAMES or name.startswith(MODULE_PREFIX):
            return False
        if self.recorder:
            return self.recorder.is_local(name)
        if name in self.snapshot.is_local:
            return self.snapshot.is_local[name]
        # The snapshot has not seen this name. Unless it is installed, `find_spec` explains the failure.
        spec = find_spec(name, sys.path)
        return not is_installed(spec) if spec else name not in sys.modules


def _create_module_proxy(module: ModuleType, **attributes: Any) -> ModuleType:
    """Return a proxy of `module` in which `attributes` are replaced."""
    proxy = ModuleType(module.__name__)
    vars(proxy).update(attributes, __getattr__=lambda name: getattr(module, name))
    return proxy


def _reject_local_files(function: Callable[..., Any]) -> Callable[..., Any]:
    def call_function(*arguments: Any, **keywords: Any) -> Any:
        for value in (*arguments, *keywords.values()):
            is_source = isinstance(value, str | Path) and str(value).endswith(".py")
            if is_source and not is_installed_path(Path(value)):
                raise ImportError(f"A plugin cannot load {value} with {function.__name__}. {IMPORT_HINT}")
        return function(*arguments, **keywords)

    return call_function
