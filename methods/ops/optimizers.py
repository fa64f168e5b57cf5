"""Adam for models whose steps take a millisecond."""

import inspect
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.optimizer import ParamsT


class Adam(torch.optim.Adam):
    """torch's fused Adam, without the wrappers that prepare its methods for `torch.compile`.

    The wrappers import the compiler, which takes each worker over a second, and cost more than a small
    model's update.

    Args:
        params: The parameters or parameter groups to optimize.
        lr: The learning rate.
        weight_decay: The weight decay coefficient.
        decoupled: Whether to decouple the weight decay from the gradient, as AdamW does.
    """

    # The base constructor calls this method, whose decorator would import the compiler.
    add_param_group = inspect.unwrap(torch.optim.Adam.add_param_group)

    def __init__(
        self, params: ParamsT, lr: float, weight_decay: float = 0.0, decoupled: bool = False
    ) -> None:
        super().__init__(params, lr, weight_decay=weight_decay, decoupled_weight_decay=decoupled, fused=True)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Reset the gradients, to None if `set_to_none` and otherwise to zero."""
        if not set_to_none:
            super().zero_grad(set_to_none)
            return
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.grad = None

    def step(self, closure: Any = None) -> Any:
        """Update each parameter that has a gradient, and return the result of `closure`, if any."""
        # A gradient scaler sets `found_inf`, and relies on the step to unscale the gradients.
        is_scaled = hasattr(self, "found_inf")
        if closure is not None or is_scaled or any(group["amsgrad"] for group in self.param_groups):
            return super().step(closure)
        with torch.no_grad():
            for group in self.param_groups:
                self._update_group(group)
        return None

    def _update_group(self, group: dict[str, Any]) -> None:
        parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
        states = [self.state[parameter] or self._initialize_state(parameter) for parameter in parameters]
        adam(
            parameters,
            grads=[parameter.grad for parameter in parameters],
            exp_avgs=[state["exp_avg"] for state in states],
            exp_avg_sqs=[state["exp_avg_sq"] for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state["step"] for state in states],
            fused=True,
            decoupled_weight_decay=group["decoupled_weight_decay"],
            amsgrad=False,
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            lr=group["lr"],
            weight_decay=group["weight_decay"],
            eps=group["eps"],
            maximize=group["maximize"],
        )

    def _initialize_state(self, parameter: Tensor) -> dict[str, Tensor]:
        """Create the state in the layout of `torch.optim.Adam.state_dict`."""
        self.state[parameter].update(
            step=parameter.new_zeros((), dtype=torch.float32),
            exp_avg=torch.zeros_like(parameter),
            exp_avg_sq=torch.zeros_like(parameter),
        )
        return self.state[parameter]
