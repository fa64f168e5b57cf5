"""Validates the parameters and search space of each method in a sweep."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Any

from weakgraph.bench.config.sweep import MethodConfig, SweepConfig
from weakgraph.bench.planning.spaces import get_declared_space, validate_space
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import (
    UnsupportedTaskError,
    add_error_context,
    check_names,
    check_unique,
    resolve_name,
    validate_params,
)
from weakgraph.methods.base.method import METHODS, Params
from weakgraph.methods.specs import Outline
from weakgraph.search_spaces.space import parse_dimension


@dataclass(frozen=True, eq=False)
class PlannedMethod:
    """An item of `methods`, with validated parameters and search space."""

    name: str
    label: str
    defaults: Params
    """The method's defaults, overridden by the sweep's fixed parameters."""
    space: dict[str, Any]
    explicit_dimensions: Set[str]
    """The names in the entry's `space`, as opposed to the method's default space."""

    def get_search_space(self, outline: Outline) -> dict[str, Any]:
        """Return the dimensions to search on a task with this `outline`.

        Unused parameters and unsupported choices of the default space are dropped.

        Raises:
            UnsupportedTaskError: If the method does not support the task, or any other value in the space.
        """
        self._check_supported(outline, {})
        space = {}
        for name in sorted(self.space.keys() - METHODS[self.name].unused(outline, self.defaults)):
            dimension = self.space[name]
            if "choices" in dimension and name not in self.explicit_dimensions:
                supported = [
                    value
                    for value in dimension["choices"]
                    if not self._get_unsupported_reason(outline, {name: value})
                ]
                if not supported:
                    continue
                dimension = {"choices": supported}
            for value in parse_dimension(dimension).get_boundary_values():
                self._check_supported(outline, {name: value})
            space[name] = dimension
        return space

    def find_unused_params(self, outline: Outline) -> set[str]:
        """Return the parameters that the sweep sets, and that no trial on this task reads."""
        names = self.defaults.model_fields_set | (self.explicit_dimensions & self.space.keys())
        searched = [
            {name: value}
            for name, dimension in self.space.items()
            for value in parse_dimension(dimension).get_boundary_values()
        ]
        return names.intersection(
            *(METHODS[self.name].unused(outline, self._override(values)) for values in ({}, *searched))
        )

    def _override(self, overrides: dict[str, Any]) -> Params:
        return type(self.defaults).model_validate(self.defaults.model_dump() | overrides)

    def _get_unsupported_reason(self, outline: Outline, overrides: dict[str, Any]) -> str | None:
        return METHODS[self.name].refusal(outline, self._override(overrides))

    def _check_supported(self, outline: Outline, overrides: dict[str, Any]) -> None:
        if reason := self._get_unsupported_reason(outline, overrides):
            raise UnsupportedTaskError(
                reason.rstrip(".") + (f", when the search samples {overrides}." if overrides else ".")
            )


def drop_unused_base_params(sweep: SweepConfig) -> SweepConfig:
    """Remove the inherited `params` that none of the methods has, since a file may narrow `methods`."""
    if not sweep.inherits("params"):
        return sweep
    names = [resolve_name("method", config.name, METHODS) for config in sweep.methods]
    used = {key: value for key, value in sweep.params.items() if key in _list_parameters(names)}
    return sweep.model_copy(update={"params": used})


def _list_parameters(method_names: list[str]) -> set[str]:
    return {parameter for name in method_names for parameter in METHODS[name].Params.model_fields}


def plan_methods(sweep: SweepConfig) -> list[PlannedMethod]:
    """Validate `sweep.methods` together with the sweep-level `params` and `search.only`."""
    names = [resolve_name("method", config.name, METHODS) for config in sweep.methods]
    parameters = _list_parameters(names)
    with add_error_context("params"):
        check_names("parameter", sweep.params, parameters)
    with add_error_context("search only"):
        check_names("parameter", (sweep.search and sweep.search.only) or [], parameters)
    planned = []
    for name, config in zip(names, sweep.methods, strict=True):
        with add_error_context(config.label or name):
            planned.append(_plan_method(name, config, sweep))
    check_unique("method", [method.label for method in planned], " Give one of them a `label`.")
    return planned


def _plan_method(name: str, config: MethodConfig, sweep: SweepConfig) -> PlannedMethod:
    model = METHODS[name].Params
    if conflicts := config.params.keys() & config.space.keys():
        key = min(conflicts)
        raise InputError(
            f"{key} is in both `params` ({config.params[key]!r}) and `space` ({config.space[key]!r}). "
            "Remove one."
        )
    fixed = {key: value for key, value in sweep.params.items() if key in model.model_fields} | config.params
    defaults = validate_params(model, fixed)
    declared = {key: value for key, value in get_declared_space(name).items() if key not in fixed}
    if sweep.search and sweep.search.only:
        declared = {key: value for key, value in declared.items() if key in sweep.search.only}
    space = validate_space(declared | config.space, defaults)
    return PlannedMethod(
        name, config.label or name, defaults, space if sweep.search else {}, config.space.keys()
    )
