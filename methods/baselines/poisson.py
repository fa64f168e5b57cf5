"""Poisson learning."""

import torch
from pydantic import Field
from torch import Tensor

from weakgraph.methods.base.epoch_free import EpochFreeParams
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.baselines.propagation import PropagationMethod
from weakgraph.methods.ops.csr import CSRMatrix


class PoissonParams(EpochFreeParams):
    steps: int = Field(100, ge=1, description="Number of propagation steps.")


@METHODS.register("poisson")
class Poisson(PropagationMethod):
    """Poisson learning: Calder et al., "Poisson Learning: Graph Based Semi-Supervised Learning at Very Low
    Label Rates" (ICML 2020).

    It requires a node task, and reads no features. A training node's row of B is its uniform distribution
    over its candidates, minus the mean of those rows; other rows are zero. From U = 0, each step sets
    U ← D⁻¹ (B + A U) on the undirected graph without self-loops. U is the logits, so the probabilities are
    not calibrated. A node that no label reaches is assigned the first class.

    Departures: the number of steps is a parameter, because the iteration need not converge on a disconnected
    graph. The scores are not reweighted by class priors.
    """

    Params = PoissonParams

    def compute_logits(self, adjacency: CSRMatrix, degree: Tensor, train: Tensor, labels: Tensor) -> Tensor:
        transition, scores = adjacency.scale(1 / degree), torch.zeros_like(self.logits)
        source = scores.index_copy(0, train, (labels - labels.mean(0)) / degree[train, None])
        for _ in range(self.params.steps):
            scores = (transition @ scores).add_(source)
        return scores
