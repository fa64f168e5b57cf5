"""Label propagation."""

import torch
from pydantic import Field
from torch import Tensor

from weakgraph.methods.base.epoch_free import EpochFreeParams
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.baselines.propagation import PropagationMethod
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.losses import normalise

MIN_PROBABILITY = 1e-12
"""Keeps the logit of a class that has not reached a node finite."""


class LabelPropagationParams(EpochFreeParams):
    steps: int = Field(50, ge=1, description="Number of propagation steps.")
    teleport: float = Field(0.1, ge=0, lt=1, description="Weight α of the training labels in each step.")


@METHODS.register("label-propagation")
class LabelPropagation(PropagationMethod):
    """Label propagation: Zhou et al., "Learning with Local and Global Consistency" (NeurIPS 2003).

    It requires a node task, and reads no features. From U = Y, each step sets U ← (1 − α) S U + α Y, where
    S = D^(−1/2) A D^(−1/2) on the undirected graph without self-loops. Y is uniform over a training node's
    candidates, and zero elsewhere. The probabilities are the normalized rows of U. A node that no label
    reaches has uniform probabilities, and is assigned the first class.

    Departures: A is the dataset's graph, not a Gaussian kernel of the features.
    """

    Params = LabelPropagationParams

    def compute_logits(self, adjacency: CSRMatrix, degree: Tensor, train: Tensor, labels: Tensor) -> Tensor:
        teleport, scale = self.params.teleport, degree.rsqrt()
        transition = adjacency.scale((1 - teleport) * scale, scale)
        scores = torch.zeros_like(self.logits).index_copy_(0, train, labels)
        source = teleport * scores
        for _ in range(self.params.steps):
            scores = (transition @ scores).add_(source)
        return normalise(scores).clamp_(min=MIN_PROBABILITY).log_()
