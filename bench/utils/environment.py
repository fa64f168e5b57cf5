"""Temporary changes of global state, through which Ray and MLflow are configured."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def override_environment(**variables: str) -> Iterator[None]:
    """Set environment `variables`. On exit restore `os.environ`, undoing changes by libraries too."""
    original = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - original.keys():
            del os.environ[name]
        os.environ.update(original.items() - os.environ.items())


@contextmanager
def patch_attribute(owner: object, name: str, value: object) -> Iterator[None]:
    """Set `owner.name` to `value` until exit. Raise AttributeError if the attribute does not exist."""
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
