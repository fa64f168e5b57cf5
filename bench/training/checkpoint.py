"""Captures and restores everything that a method's `predict` may read."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from weakgraph.methods.base.method import Method

PROBABILITY_TOLERANCE = 1e-3

type State = dict[str, Any]
"""A state dict, and for a method with its own `fit`, also the attributes that `fit` assigned."""


class StateError(RuntimeError):
    """A method's predictions depend on something outside its captured state."""


def are_logits_close(actual: Tensor, expected: Tensor) -> Tensor:
    """Return, for each item, whether the predicted probabilities agree up to rounding."""
    return (actual.softmax(1) - expected.softmax(1)).abs().amax(1) <= PROBABILITY_TOLERANCE


def check_restored_logits(actual: Tensor, expected: Tensor, context: str) -> None:
    """Raise `StateError` unless a restored method predicts what it did before."""
    if not are_logits_close(actual, expected).all():
        raise StateError(
            f"The predictions changed {context}. `predict` may read only parameters, buffers, and "
            "attributes of the method that hold tensors, arrays, numbers or scikit-learn estimators."
        )


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "fit")


def _is_storable(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(_is_storable, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Tensor | np.ndarray | np.generic | int | float | str) or _is_estimator(value)


def _copy_value(value: Any) -> Any:
    return value.detach().clone() if isinstance(value, Tensor) else copy.deepcopy(value)


class Checkpointer:
    """Copies a method's state. Create it before training, so that it can tell what `fit` assigns."""

    def __init__(self, method: Method) -> None:
        self.method, self.has_own_fit = method, method.overrides("fit")
        self.initial_attributes = self._get_attributes()

    def _get_attributes(self) -> dict[str, Any]:
        attributes = vars(self.method).items() if self.has_own_fit else ()
        return {name: value for name, value in attributes if not name.startswith("_") and name != "training"}

    def _get_fitted_attributes(self) -> dict[str, Any]:
        # An estimator is fitted in place. The constructor's other values may describe the training graph.
        return {
            name: value
            for name, value in self._get_attributes().items()
            if _is_estimator(value)
            or (value is not self.initial_attributes.get(name) and _is_storable(value))
        }

    def capture(self) -> State:
        """Return a copy of the current state."""
        state = self.method.state_dict() | self._get_fitted_attributes()
        return {name: _copy_value(value) for name, value in state.items()}

    def restore(self, state: State) -> None:
        """Return the method to a captured state."""
        if not self.has_own_fit:
            self.method.load_state_dict(state)
            return
        for name in self._get_fitted_attributes().keys() - state.keys():
            delattr(self.method, name)
            if name in self.initial_attributes:
                setattr(self.method, name, self.initial_attributes[name])
        assign_state(self.method, state)


@torch.no_grad()
def assign_state(method: Method, state: State) -> None:
    """Set each value of `state`. Unlike `load_state_dict`, this may change a shape or fill a None buffer."""
    for name, value in state.items():
        owner_name, _, attribute = name.rpartition(".")
        owner = method.get_submodule(owner_name)
        if attribute == "_extra_state":
            owner.set_extra_state(_copy_value(value))
        elif isinstance(current := getattr(owner, attribute, None), torch.nn.Parameter):
            current.data = value.clone()
        else:
            setattr(owner, attribute, _copy_value(value))
