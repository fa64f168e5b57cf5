"""A registry of classes by name, for built-in classes and plugins alike."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping

RESERVED_METHODS = {
    *("fine-tune", "linear-probe", "smoothed-features", "strong"),
    *("cavl", "cc", "deer", "graphacl", "lws", "pico", "prism", "proden", "uniform"),
    *("all-in-one", "edgeprompt", "edgeprompt-plus", "gpf", "gpf-plus", "gppt", "graphprompt"),
    *("graphlora", "graphlora-transfer", "srp", "srp-prism"),
}
"""The built-in methods of release 0.3.0. Never extend this: a user's plugin may have any other name."""


def is_built_in(entry: object) -> bool:
    """Return whether the class `entry` is defined in weakgraph, and not in a plugin."""
    return getattr(entry, "__module__", "").startswith("weakgraph.methods.")


def _is_reserved(name: str, built_in: object) -> bool:
    is_method = not built_in.__module__.startswith(
        ("weakgraph.methods.encoders.", "weakgraph.methods.pretraining.")
    )
    return name in RESERVED_METHODS or not is_method


class Registry[T](Mapping[str, T]):
    """A mapping from names to registered classes, iterated in sorted order.

    A plugin's class shadows a built-in method of the same name, in any letter case, until it is unregistered.
    It cannot shadow one of `RESERVED_METHODS`, an encoder or an objective.

    Args:
        packages: Packages whose modules are imported on first lookup, and register their classes.
    """

    def __init__(self, *packages: str) -> None:
        self._pending_packages = list(packages)
        self._entries: dict[str, T] = {}
        self._built_ins: dict[str, T] = {}

    def register[Registered](self, name: str) -> Callable[[Registered], Registered]:
        """Return a decorator that registers a class under `name`.

        Raises:
            ValueError: From the decorator, if a plugin uses a reserved name.
        """

        def add_entry(entry: Registered) -> Registered:
            if is_built_in(entry):
                self._built_ins[name] = entry  # type: ignore[assignment]
            elif self.is_shadowable(name):
                # Sweeps ignore case, so `gcn` must resolve to a plugin's `GCN`.
                if is_built_in(self._entries.get(name.lower())):
                    del self._entries[name.lower()]
            elif name in self._built_ins:
                raise ValueError(f"{name!r} is built in; choose another name")
            self._entries[name] = entry  # type: ignore[assignment]
            return entry

        return add_entry

    def unregister(self, name: str) -> None:
        """Remove the class registered under `name`, and restore the built-in class that it shadowed."""
        del self._entries[name]
        if self.is_shadowable(name) and name.lower() not in map(str.lower, self._entries):
            self._entries[name.lower()] = self._built_ins[name.lower()]

    def is_shadowable(self, name: str) -> bool:
        """Return whether `name`, in lowercase, is a built-in name that a plugin may also register."""
        self._load_entries()
        built_in = self._built_ins.get(name.lower())
        return built_in is not None and not _is_reserved(name.lower(), built_in)

    def list_shadowing_names(self) -> list[str]:
        """Return the names of the plugins' classes that currently shadow a built-in class."""
        return [name for name, entry in self.items() if self.is_shadowable(name) and not is_built_in(entry)]

    def _load_entries(self) -> dict[str, T]:
        while self._pending_packages:
            package = importlib.import_module(self._pending_packages.pop())
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                importlib.import_module(module.name)
        return self._entries

    def __getitem__(self, name: str) -> T:
        return self._load_entries()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._load_entries()))

    def __len__(self) -> int:
        return len(self._load_entries())
