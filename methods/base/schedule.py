"""The cosine learning-rate schedule."""

import math


def compute_cosine_lr(base_lr: float, elapsed: float, duration: float = 1.0) -> float:
    """Return the learning rate on a half cosine from `base_lr` at 0 to zero at `elapsed == duration`."""
    return base_lr * (1 + math.cos(math.pi * elapsed / duration)) / 2
