"""Finds what source code imports without executing it, so that imports inside functions count too."""

import ast
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import resolve_name

from weakgraph.bench.plugins.resolution import SourceModule

FALSE_ON_IMPORT = {"TYPE_CHECKING", "typing.TYPE_CHECKING", "__name__ == '__main__'"}
IMPORT_FUNCTIONS = {"importlib.import_module", "import_module", "__import__"}


def collect_modules(
    names: Iterable[str], find_module: Callable[[str], SourceModule | None]
) -> dict[str, SourceModule]:
    """Return the modules in `names`, their parent packages and their transitive imports.

    `find_module` returns None for a name that is to be excluded.
    """
    modules: dict[str, SourceModule] = {}
    pending, visited = list(names), {""}
    while pending:
        if (name := pending.pop()) in visited:
            continue
        visited.add(name)
        parent = name.rpartition(".")[0]
        pending.append(parent)
        if module := find_module(name):
            modules[name] = module
            pending += find_imports(module.text, parent if module.search_locations is None else name)
    return modules


@lru_cache(maxsize=1024)
def find_imports(text: str, package: str) -> tuple[str, ...]:
    """Return the absolute names that `text` imports. `from a import b` returns both `a` and `a.b`."""
    names = []
    # Both errors are raised again, with their line, if the import is executed.
    with suppress(SyntaxError):
        for name in _walk_imports(ast.parse(text)):
            with suppress(ImportError):
                names.append(resolve_name(name, package))
    return tuple(names)


def _walk_imports(node: ast.AST) -> Iterator[str]:
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    match node:
        case ast.Import(names=aliases):
            yield from (alias.name for alias in aliases)
        case ast.ImportFrom(module=module, names=aliases, level=level):
            base = "." * level + (module or "")
            yield base
            yield from (f"{base}.{alias.name}" if module else base + alias.name for alias in aliases)
        case ast.Call(args=[ast.Constant(value=str(name)), *_]) if ast.unparse(node.func) in IMPORT_FUNCTIONS:
            yield name
        case ast.If() if ast.unparse(node.test) in FALSE_ON_IMPORT:
            children = node.orelse
    for child in children:
        yield from _walk_imports(child)
