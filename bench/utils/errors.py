"""The error and the warning for invalid or unused input."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Invalid input, such as a sweep, a dataset, a plugin or an argument.

    The message names the cause. The CLI prints it without a traceback and exits with status 2.
    """


class PlanWarning(UserWarning):
    """A note from planning, such as an unused key or column. The CLI prints the same notes."""


def create_unknown_name_error(kind: str, name: str, valid_names: Iterable[str]) -> InputError:
    """Return an error that suggests the closest of `valid_names`, or lists all if none is close."""
    by_lowercase = {valid_name.lower(): valid_name for valid_name in valid_names}
    matches = get_close_matches(name.lower(), by_lowercase, n=1)
    if matches:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {by_lowercase[matches[0]]!r}?")
    return InputError(f"Unknown {kind} {name!r}. Valid: {', '.join(sorted(by_lowercase.values()))}.")
