"""Validates a search space against its method's parameters."""

from collections.abc import Mapping
from typing import Any

from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import add_error_context, check_names, validate_params
from weakgraph.methods.base.method import METHODS, Params
from weakgraph.methods.registry import is_built_in
from weakgraph.search_spaces.space import Choices, get_dimension_class, load_builtin_space, parse_dimension


def get_declared_space(method: str) -> dict[str, Any]:
    """Return the default search space of `method`: its class's `space`, or else its built-in file."""
    return METHODS[method].space or (load_builtin_space(method) if is_built_in(METHODS[method]) else {})


def validate_space(space: Mapping[str, Any], defaults: Params) -> dict[str, Any]:
    """Validate a search space and convert it to the canonical form that trial keys hash.

    Args:
        space: The dimensions by parameter name, in a sweep file's syntax.
        defaults: The method's parameters, whose types and bounds the values must satisfy.

    Returns:
        The dimensions as mappings, sorted by name, with values of the parameters' types.
    """
    check_names("parameter", space, type(defaults).model_fields)
    validated = {}
    for name in sorted(space):
        with add_error_context(f"search space of {name}"):
            validated[name] = _validate_dimension(name, space[name], defaults)
    return validated


def _validate_dimension(name: str, config: Any, defaults: Params) -> dict[str, Any]:
    if not isinstance(config, list | dict):
        raise InputError(f"should be a list of choices or {{low: ..., high: ...}}, not {config!r}.")
    if isinstance(config, dict):
        check_names("key", config, get_dimension_class(config).model_fields)
    dimension = parse_dimension(config)
    values = [
        validate_params(type(defaults), defaults.model_dump() | {name: value}).model_dump(mode="json")[name]
        for value in dimension.get_boundary_values()
    ]
    if isinstance(dimension, Choices):
        return {"choices": [value for index, value in enumerate(values) if value not in values[:index]]}
    low, high = values[:2]
    if type(low) not in (int, float):
        raise InputError(f"a range needs a numeric parameter, but {name} is {low!r}. List its choices.")
    step = dimension.step and type(low)(dimension.step)
    return {"low": low, "high": high, "log": dimension.log, "step": step}
