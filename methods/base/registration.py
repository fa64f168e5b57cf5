"""`register_model`, which turns a function that builds a PyG model into a method."""

import inspect
import sys
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import PydanticSchemaGenerationError, TypeAdapter, create_model
from pydantic.fields import FieldInfo
from torch import Tensor, nn

from weakgraph.methods.base.method import METHODS
from weakgraph.methods.base.pyg_model import HARNESS_ARGUMENTS, ModelParams, PyGModel
from weakgraph.methods.ops.losses import candidate_loss

DEFAULT_SPACE = {
    "lr": {"low": 1e-3, "high": 5e-2, "log": True},
    "weight_decay": {"low": 1e-6, "high": 1e-2, "log": True},
}
_JSON_TYPES = (bool, int, float, str, list, tuple, dict, type(None))


def register_model[Builder: Callable[..., nn.Module]](
    name: str,
    *,
    space: dict[str, Any] | None = None,
    loss: Callable[[Tensor, Tensor], Tensor] = candidate_loss,
    **defaults: Any,
) -> Callable[[Builder], Builder]:
    """Return a decorator that registers a function which builds a PyG model.

    The function receives `in_channels`, `out_channels` and `edge_dim`, if it names them. Its other arguments
    become the method's parameters, beside `epochs`, `lr`, `weight_decay` and `batch_size`.

    Args:
        name: The method's name in sweep files and leaderboards.
        space: Search dimensions in sweep file syntax, added to those of `lr` and `weight_decay`.
        loss: Maps logits and 0/1 candidates, both `[batch_size, num_classes]`, to a scalar.
        **defaults: Default values of parameters, such as `epochs=500`.

    Returns:
        A decorator that returns the function unchanged.
    """
    if not isinstance(name, str):
        raise TypeError('register_model takes a name: write @register_model("name").')
    # The trial key hashes the caller's module, which holds `loss` and imports the model.
    module_name = sys._getframe(1).f_globals["__name__"]

    def register(build: Builder) -> Builder:
        attributes = {
            "__module__": module_name,
            "__doc__": build.__doc__,
            "Params": _create_params_class(name, build, defaults),
            "space": DEFAULT_SPACE | (space or {}),
            "build": staticmethod(build),
            "loss_function": staticmethod(loss),
        }
        METHODS.register(name)(type(f"PyGModel[{name}]", (PyGModel,), attributes))
        return build

    return register


def _create_params_class(name: str, build: Callable[..., Any], defaults: dict[str, Any]) -> type[ModelParams]:
    fields: dict[str, Any] = {}
    values = dict(defaults)
    for parameter in inspect.signature(build, eval_str=True).parameters.values():
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if is_variadic or parameter.name in HARNESS_ARGUMENTS:
            continue
        default = values.get(parameter.name, parameter.default)
        if parameter.name in ModelParams.model_fields:
            values |= {} if default is parameter.empty else {parameter.name: default}
        elif default is parameter.empty:
            raise TypeError(
                f"{name}: the argument {parameter.name!r} needs a default value. "
                f"The harness supplies only {', '.join(HARNESS_ARGUMENTS)}."
            )
        # Other values, such as an activation function, cannot be stored, so they keep their default.
        elif isinstance(default, _JSON_TYPES) and _has_schema(
            annotation := _get_annotation(parameter, default)
        ):
            fields[parameter.name] = (annotation, default)
    for key in values.keys() - fields.keys():
        if key not in ModelParams.model_fields:
            known = ", ".join([*ModelParams.model_fields, *fields])
            raise TypeError(f"{name}: {key!r} is not a parameter. The parameters are {known}.")
        shared = ModelParams.model_fields[key]
        constraints = (*shared.metadata, FieldInfo(description=shared.description))
        fields[key] = (Annotated[shared.annotation, *constraints], values[key])
    return create_model("Params", __base__=ModelParams, __config__={"validate_default": True}, **fields)


def _get_annotation(parameter: inspect.Parameter, default: Any) -> Any:
    if parameter.annotation is parameter.empty:
        # `dropout=0` must also accept 0.5.
        return Any if default is None else int | float if type(default) is int else type(default)
    return parameter.annotation | None if default is None else parameter.annotation


def _has_schema(annotation: Any) -> bool:
    try:
        TypeAdapter(annotation)
    except PydanticSchemaGenerationError:
        return False
    return True
