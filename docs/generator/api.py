"""The Python API reference, from the source of a package's exports.

The source is parsed because annotations can name `TYPE_CHECKING` imports, and attribute docstrings do not
exist at run time.
"""

import ast
import importlib
import inspect
from itertools import zip_longest
from pathlib import Path
from typing import Any

from docs.generator.markdown import format_docstring, format_table, join_blocks

MAX_SIGNATURE_LENGTH = 100


def render_exports(package_name: str) -> str:
    """Return one section per name that the package's `__init__.pyi` exports."""
    stub = Path(inspect.getfile(importlib.import_module(package_name))).with_suffix(".pyi")
    modules = {
        alias.name: importlib.import_module(f".{statement.module}", package_name)
        for statement in ast.parse(stub.read_text(encoding="utf-8")).body
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }
    return join_blocks(_render_export(name, modules[name]) for name in sorted(modules, key=str.lower))


def _render_export(name: str, module: Any) -> str:
    body = ast.parse(inspect.getsource(module)).body
    heading = f"### `{name}`"
    for node in body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            return join_blocks([heading, _render_function(node, name)])
        if isinstance(node, ast.ClassDef) and node.name == name:
            return join_blocks([heading, _render_class(node)])
    for variable, annotation, _, description in _list_variables(body):
        if variable == f"`{name}`":
            return join_blocks([heading, f"Type: {annotation}." if annotation else "", description])
    value = getattr(module, name)
    return join_blocks([heading, f"Re-exported from `{value.__module__}`."])


def _render_function(node: ast.FunctionDef, name: str) -> str:
    parameters = _list_parameters(node.args)
    returns = f" -> {ast.unparse(node.returns)}" if node.returns and node.name != "__init__" else ""
    signature = f"{name}({', '.join(parameters)}){returns}"
    if len(signature) > MAX_SIGNATURE_LENGTH:
        signature = "\n".join([f"{name}(", *(f"    {parameter}," for parameter in parameters), f"){returns}"])
    return join_blocks([f"```python\n{signature}\n```", format_docstring(ast.get_docstring(node))])


def _list_parameters(node: ast.arguments) -> list[str]:
    """Return the source of each parameter except `self` and `cls`."""
    positional = node.posonlyargs + node.args
    defaults = [None] * (len(positional) - len(node.defaults)) + node.defaults
    parameters = list(map(_format_parameter, positional, defaults, strict=True))
    if node.vararg or node.kwonlyargs:
        parameters.append("*" + (ast.unparse(node.vararg) if node.vararg else ""))
    parameters += map(_format_parameter, node.kwonlyargs, node.kw_defaults, strict=True)
    if node.kwarg:
        parameters.append(f"**{ast.unparse(node.kwarg)}")
    return [parameter for parameter in parameters if parameter not in ("self", "cls")]


def _format_parameter(node: ast.arg, default: ast.expr | None) -> str:
    return ast.unparse(node) + ("" if default is None else f" = {ast.unparse(default)}")


def _render_class(node: ast.ClassDef) -> str:
    bases = ", ".join(f"`{ast.unparse(base)}`" for base in node.bases)
    attributes = _list_variables(node.body)
    methods = []
    for member in node.body:
        if not isinstance(member, ast.FunctionDef):
            continue
        docstring = ast.get_docstring(member)
        if member.name == "__init__":
            methods.append(_render_function(member, node.name))
        elif member.name.startswith("_"):
            continue
        elif any(ast.unparse(decorator).endswith("property") for decorator in member.decorator_list):
            attributes.append((f"`{member.name}`", _format_code(member.returns), "", docstring or ""))
        elif docstring:
            methods.append(_render_function(member, f"{node.name}.{member.name}"))
    return join_blocks(
        [
            f"Subclass of {bases}." if bases else "",
            format_docstring(ast.get_docstring(node)),
            format_table(("Attribute", "Type", "Default", "Description"), attributes),
            *methods,
        ]
    )


def _list_variables(body: list[ast.stmt]) -> list[tuple[str, str, str, str]]:
    """Return the name, type, default and description of each public annotated variable in `body`."""
    rows = []
    for node, following in zip_longest(body, body[1:]):
        if not isinstance(node, ast.AnnAssign) or ast.unparse(node.target).startswith("_"):
            continue
        default, description = node.value, ""
        if isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant):
            description = inspect.cleandoc(str(following.value.value))
        if isinstance(default, ast.Call) and ast.unparse(default.func) == "Field":
            keywords = {keyword.arg: keyword.value for keyword in default.keywords}
            default = default.args[0] if default.args else keywords.get("default")
            if "description" in keywords:
                description = ast.literal_eval(keywords["description"])
        rows.append(
            (_format_code(node.target), _format_code(node.annotation), _format_code(default), description)
        )
    return rows


def _format_code(node: ast.expr | None) -> str:
    return "" if node is None else f"`{ast.unparse(node)}`"
