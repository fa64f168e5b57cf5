"""Errors that carry the dataset keys that resolve them, so that one rejection can list them all."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from weakgraph.bench.utils.errors import InputError


class DatasetError(InputError):
    """One or more problems in a user's data. `keys` are dataset keys that would resolve some of them."""

    def __init__(self, problems: str | Sequence[str], keys: Mapping[str, Any] | None = None) -> None:
        self.problems = [problems] if isinstance(problems, str) else list(problems)
        self.keys = dict(keys or {})
        super().__init__("\n".join(self.problems))


class ProblemCollector:
    """Collects the errors of independent checks."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.keys: dict[str, Any] = {}

    def add_error(self, error: InputError) -> None:
        error = error if isinstance(error, DatasetError) else DatasetError(str(error))
        self.problems = list(dict.fromkeys([*self.problems, *error.problems]))
        self.keys = merge_keys(self.keys, error.keys)

    @contextmanager
    def catch_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add_error(error)

    def raise_errors(self) -> None:
        if self.problems:
            raise DatasetError(self.problems, self.keys)


def merge_keys(keys: Mapping[str, Any], additions: Mapping[str, Any]) -> dict[str, Any]:
    """Return `keys` with the entries of the mappings and lists in `additions` added."""
    merged = dict(keys)
    for key, value in additions.items():
        if isinstance(value, Mapping):
            merged[key] = {**merged.get(key, {}), **value}
        else:
            merged[key] = list(dict.fromkeys([*merged.get(key, ()), *value]))
    return merged
