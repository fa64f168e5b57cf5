"""The base class of the node-task and graph-task pipelines."""

from torch import Tensor, nn

from weakgraph.methods.base.method import Task
from weakgraph.methods.baselines.strong.params import StrongParams
from weakgraph.methods.baselines.strong.ridge import (
    RidgeRegression,
    compute_candidate_weights,
    compute_class_prior,
)
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.losses import normalise
from weakgraph.methods.ops.snapshots import list_weights

LOGIT_SCALE = 10.0
"""Scales the regressed class indicators to logits."""


class Recipe(nn.Module):
    """A ridge regression, and a network with its loss."""

    network: nn.Module
    coefficients: Tensor
    shares: Tensor
    """The class prior, `[num_classes]`."""
    q: Tensor
    """The candidate weights Q, `[num_train, num_classes]`."""

    def __init__(self, params: StrongParams) -> None:
        super().__init__()
        self.params = params
        self.register_buffer("shares", None)
        self.register_buffer("q", None, persistent=False)
        self.register_buffer("coefficients", None)

    def fit(self, task: Task, items: Items) -> None:
        """Compute all that depends on the labels. `items` is the result of `batches(task.graphs)`."""
        self.shares, self.q = compute_class_prior(task.candidates), normalise(task.candidates)

    def solve_ridge(self, ridge: RidgeRegression, candidates: Tensor) -> Tensor:
        """Set `q`, and return the regression's weights, `[num_regressors, num_classes]`."""
        if self.params.ridge_prior and (candidates.sum(1) > 1).any():
            self.q = compute_candidate_weights(ridge, candidates)
        return ridge.solve(self.q - self.shares)

    def compute_ridge_logits(self, batch: Batch) -> Tensor:
        """Return the regression's logits, `[batch_size, num_classes]`."""
        return LOGIT_SCALE * (self.compute_regressors(batch) @ self.coefficients + self.shares)

    def list_ridge_tensors(self) -> list[Tensor]:
        """Return the tensors that `compute_ridge_logits` depends on."""
        return list_weights([self])

    def batches(self, graphs: Items) -> Items:
        """Return the items with the input features of the regression and the network."""
        raise NotImplementedError

    def compute_regressors(self, batch: Batch) -> Tensor:
        """Return the regression's inputs, `[batch_size, num_regressors]`."""
        raise NotImplementedError

    def loss(self, batch: Batch, q: Tensor) -> Tensor:
        """Return the network's loss, given the batch's rows of the candidate weights."""
        raise NotImplementedError
