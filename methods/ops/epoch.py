"""The optimization loop that methods, pretraining objectives and the noise annotator share."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor


def train_epoch[*Step](
    optimizer: torch.optim.Optimizer,
    steps: Iterable[tuple[*Step]],
    compute_loss: Callable[[*Step], Tensor],
    after_step: Callable[[*Step], None] | None = None,
) -> float:
    """Take one optimizer step per element of `steps`, and return the mean loss.

    Args:
        optimizer: Updates the parameters.
        steps: The arguments of each call to `compute_loss` and `after_step`.
        compute_loss: Returns a scalar loss.
        after_step: Called after each update, without gradients.
    """
    losses = []
    for step in steps:
        loss = compute_loss(*step)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if after_step is not None:
            with torch.no_grad():
                after_step(*step)
        losses.append(loss.detach())
    return float(torch.stack(losses).mean())
