"""The reference of methods, objectives and encoders, from class docstrings and search spaces."""

import sys
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from docs.generator.markdown import format_docstring, format_table, format_value, join_blocks
from weakgraph.methods import ENCODERS, METHODS, OBJECTIVES
from weakgraph.search_spaces.space import Choices, load_builtin_space, parse_dimension


def render_definitions(package: str) -> str:
    """Return one section per registered class in `package`, such as `methods.prompting`."""
    return join_blocks(
        _render_definition(name, definition)
        for registry in (METHODS, OBJECTIVES, ENCODERS)
        for name, definition in registry.items()
        if definition.__module__.startswith(f"weakgraph.{package}.")
    )


def _render_definition(name: str, definition: Any) -> str:
    fields = definition.Params.model_fields if hasattr(definition, "Params") else {}
    space = load_builtin_space(name)
    rows = [
        (
            f"`{key}`",
            format_value(field.default),
            _format_dimension(space[key]) if key in space else "",
            _describe_field(field),
        )
        for key, field in fields.items()
    ]
    table = format_table(("Parameter", "Default", "Search space", "Description"), rows)
    # An architecture's citation covers its layer class too, so it is in the module's docstring.
    docstring = definition.__doc__ or sys.modules[definition.__module__].__doc__
    return join_blocks([f"### `{name}`", format_docstring(docstring), table])


def _format_dimension(config: Any) -> str:
    dimension = parse_dimension(config)
    if isinstance(dimension, Choices):
        return ", ".join(map(format_value, dimension.choices))
    return f"{dimension.low:g} to {dimension.high:g}" + (", log scale" if dimension.log else "")


def _describe_field(field: FieldInfo) -> str:
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    listing = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
    return (field.description or "") + listing
