"""Checks and serializes the code that workers need: they have only weakgraph, plugins and their imports."""

from collections.abc import Iterator
from typing import Any

from weakgraph.bench.planning.plan import Plan
from weakgraph.bench.plugins.transport import is_importable_on_workers, serialize_plugins
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.encoders.base import ENCODERS
from weakgraph.methods.pretraining.base import OBJECTIVES
from weakgraph.methods.registry import Registry


def check_workers_can_import(plan: Plan) -> None:
    """Raise InputError if `plan` uses a class that is not built in, installed or in one of its plugins."""
    for name, definition in _find_definitions(plan):
        if not is_importable_on_workers(definition, plan.plugins):
            raise InputError(
                f"Workers cannot load {name!r}. Put it in a file, and list that under `plugins`."
            )


def serialize_plan_plugins(plan: Plan) -> bytes:
    """Return the payload with which `load_serialized_plugins` loads the plugins of `plan` on a worker."""
    return serialize_plugins(plan.plugins, [definition for _, definition in _find_definitions(plan)])


def _find_definitions(plan: Plan) -> Iterator[tuple[str, Any]]:
    used: list[tuple[str, Registry]] = [
        *((config["name"], METHODS) for part in plan.info.parts for config in part["methods"]),
        *((config["objective"], OBJECTIVES) for part in plan.info.parts for config in part["encoders"]),
        *((config["architecture"], ENCODERS) for part in plan.info.parts for config in part["encoders"]),
    ]
    return ((name, registry[name]) for name, registry in used if name in registry)
