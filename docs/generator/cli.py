"""The command reference, from the Typer application."""

from typing import Any, Literal, get_args, get_origin

from typer.main import get_command

from docs.generator.markdown import format_docstring, format_table, format_value, join_blocks
from weakgraph.bench.cli.main import app


def render_commands() -> str:
    return join_blocks(_render_command(name, command) for name, command in get_command(app).commands.items())


def _render_command(name: str, command: Any) -> str:
    arguments = [_format_name(parameter) for parameter in command.params if _is_argument(parameter)]
    options = ["[OPTIONS]"] if len(arguments) < len(command.params) else []
    rows = [
        (f"`{_format_name(parameter)}`", _format_default(parameter), _describe_parameter(parameter))
        for parameter in command.params
    ]
    return join_blocks(
        [
            f"## `weakgraph {name}`",
            f"```text\n{' '.join(['weakgraph', name, *arguments, *options])}\n```",
            format_docstring(command.help),
            format_table(("Parameter", "Default", "Description"), rows),
        ]
    )


def _is_argument(parameter: Any) -> bool:
    return parameter.param_type_name == "argument"


def _format_name(parameter: Any) -> str:
    if _is_argument(parameter):
        return parameter.name.upper() + ("..." if parameter.nargs == -1 else "")
    return parameter.opts[0] + ("" if parameter.is_flag else " VALUE")


def _format_default(parameter: Any) -> str:
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    if parameter.default is None or parameter.default is False:
        return ""
    return f"`{format_value(parameter.default)}`"


def _describe_parameter(parameter: Any) -> str:
    annotation = parameter.type_descriptor.annotation
    choices = get_args(annotation) if get_origin(annotation) is Literal else ()
    listing = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
    return (parameter.help or "") + listing
