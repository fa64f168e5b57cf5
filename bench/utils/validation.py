"""Validation of names and parameters, with one-line errors that name the key and its value."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ValidationError

from weakgraph.bench.utils.errors import InputError, create_unknown_name_error


class UnsupportedTaskError(InputError):
    """A method does not support a task with these parameters."""


@contextmanager
def add_error_context(context: str) -> Iterator[None]:
    """Prefix an InputError with `context`, and convert pydantic's ValidationError to one."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{context}: {error}") from None
    except ValidationError as error:
        raise InputError(f"{context}: {_format_first_error(error)}") from None


def _format_first_error(error: ValidationError) -> str:
    details = error.errors()[0]
    if details["type"] == "value_error":
        message = str(details["ctx"]["error"])
        message += "" if message.endswith((".", "?")) else "."
    elif details["type"] == "too_short" and not details["input"]:
        message = "is empty."
    elif details["type"] == "missing":
        message = "is required."
    else:
        message = f"{details['msg'].replace('Input should', 'should')}, not {details['input']!r}."
    # A union's members appear in the location, under names that mean nothing to a user.
    segments = [
        segment for segment in details["loc"] if segment not in ("int", "float") and "[" not in str(segment)
    ]
    path = " ".join(f"item {segment + 1}" if isinstance(segment, int) else segment for segment in segments)
    separator = ": " if details["type"] == "value_error" else " "
    return f"{path}{separator}{message}" if path else message


def check_names(kind: str, names: Iterable[Any], valid_names: Iterable[str]) -> None:
    """Raise InputError for the first of `names` that is not in `valid_names`. `kind` describes them."""
    valid_names = list(valid_names)
    for name in names:
        if name not in valid_names:
            if not valid_names:
                raise InputError(f"Unknown {kind} {name!r}. No {kind} is accepted here.")
            raise create_unknown_name_error(kind, str(name), valid_names)


def resolve_name(kind: str, name: str, valid_names: Iterable[str]) -> str:
    """Return the item of `valid_names` that equals `name`, ignoring case, or raise InputError."""
    valid_names = list(valid_names)
    if name in valid_names:
        return name
    if "," in name:
        raise InputError(f"Unknown {kind} {name!r}. A list goes in brackets: [{name}].")
    by_lowercase = {valid_name.lower(): valid_name for valid_name in valid_names}
    if name.lower() not in by_lowercase:
        raise create_unknown_name_error(kind, name, by_lowercase.values())
    return by_lowercase[name.lower()]


def validate_params[Model: BaseModel](model: type[Model], values: Mapping[str, Any]) -> Model:
    """Validate parameters against a pydantic model.

    Args:
        model: The parameter class, such as a method's `Params`.
        values: The values by parameter name.

    Returns:
        An instance of `model`.

    Raises:
        InputError: If a name is unknown, or a number is given as a boolean.
        ValidationError: If a value is invalid. `add_error_context` converts it.
    """
    check_names("parameter", values, model.model_fields)
    for name, value in values.items():
        if isinstance(value, bool) and model.model_fields[name].annotation in (int, float):
            raise InputError(f"{name} should be a number, not {value}.")
    return model.model_validate(values)


def check_unique(kind: str, names: Iterable[object], hint: str = "") -> None:
    """Raise InputError if `names` has a duplicate. `hint` is appended to the message."""
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"The {kind} {name!r} is listed twice.{hint}")
        seen.add(name)
