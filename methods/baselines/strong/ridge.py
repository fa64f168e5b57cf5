"""Ridge regression on class indicators, and the candidate weights derived from it.

A model trained on an item can fit any of its candidates, so it reinforces its initial prediction. Ridge
regression avoids this confirmation bias, because its leave-one-out predictions have a closed form.
"""

from functools import cached_property

import torch
from torch import Tensor

from weakgraph.methods.ops.losses import among_candidates, candidate_loss, normalise

LOGIT_SCALES = (3, 5, 7, 10, 14, 20, 30, 50)
"""The candidate factors that scale regressed indicators, roughly in [0, 1], to logits."""
NUM_ROUNDS = 6


class RidgeRegression:
    """Minimizes ‖X W − Y‖² + λ‖W‖², for a fixed X and any Y."""

    def __init__(self, x: Tensor, penalty: float) -> None:
        gram = (x.T @ x).double()
        gram.diagonal().add_(penalty)
        self.x = x
        self.solver = torch.cholesky_inverse(torch.linalg.cholesky(gram)).to(x.dtype) @ x.T

    def solve(self, y: Tensor) -> Tensor:
        """Return W, `[num_features, num_targets]`, for the targets `y`, `[num_rows, num_targets]`."""
        return self.solver @ y

    @cached_property
    def leverage(self) -> Tensor:
        """The diagonal of the hat matrix, `[num_rows, 1]`, clamped below 1."""
        return torch.linalg.vecdot(self.x, self.solver.T)[:, None].clamp(max=1 - 1e-4)

    def predict_leave_one_out(self, y: Tensor) -> Tensor:
        """Return each row's prediction by the regression fitted on all other rows."""
        return y - (y - self.x @ self.solve(y)) / (1 - self.leverage)


def compute_class_prior(candidates: Tensor) -> Tensor:
    """Return the regression's intercept. Without it, frequent classes would be underpredicted."""
    return normalise(candidates).mean(0)


def calibrate_scores(scores: Tensor, candidates: Tensor) -> Tensor:
    """Scale `scores` by the factor in `LOGIT_SCALES` that minimizes the candidate loss."""
    losses = torch.stack([candidate_loss(scale * scores, candidates) for scale in LOGIT_SCALES])
    return LOGIT_SCALES[int(losses.argmin())] * scores


def compute_skill_score(logits: Tensor, candidates: Tensor) -> Tensor:
    """Return the relative reduction of the candidate loss from that of a uniform prediction, in [0, 1]."""
    uniform_loss = candidate_loss(torch.zeros_like(logits), candidates)
    return (1 - candidate_loss(logits, candidates) / uniform_loss.clamp(min=1e-6)).clamp(0, 1)


def compute_candidate_weights(ridge: RidgeRegression, candidates: Tensor) -> Tensor:
    """Return the candidate weights Q, `[num_train, num_classes]`.

    Q starts uniform, and each round moves it halfway to its leave-one-out prediction. This makes even an
    uninformative regression confident, so Q is finally raised to the power of the skill score.
    """
    q, prior = normalise(candidates), compute_class_prior(candidates)
    for _ in range(NUM_ROUNDS):
        logits = calibrate_scores(ridge.predict_leave_one_out(q - prior) + prior, candidates)
        q = q.lerp(among_candidates(logits, candidates), 0.5)
    return normalise(candidates * q ** compute_skill_score(logits, candidates))
