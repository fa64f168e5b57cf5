"""The SimGRACE objective."""

from copy import deepcopy

import torch
from pydantic import Field
from torch import Tensor

from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.pretraining.base import OBJECTIVES
from weakgraph.methods.pretraining.contrastive import ContrastiveObjective, ContrastiveParams


class SimGRACEParams(ContrastiveParams):
    perturbation: float = Field(
        1.0, ge=0, description="Noise scale η, in standard deviations of each tensor."
    )


@OBJECTIVES.register("simgrace")
class SimGRACE(ContrastiveObjective):
    """SimGRACE (Xia et al., WWW 2022): contrast each graph with its embedding by a perturbed encoder.

    Each tensor θ of the perturbed copy is θ + η · std(θ) · ε, with Gaussian noise ε resampled at every step.
    No gradient flows through the copy's view. The loss is the authors'.

    Departures: as for `graphcl`.
    """

    Params = SimGRACEParams

    def __init__(self, encoder: Encoder, params: SimGRACEParams) -> None:
        super().__init__(encoder, params)
        self.perturbed = deepcopy(encoder).requires_grad_(False)

    @torch.no_grad()
    def embed_view(self, batch: Batch) -> Tensor:
        for perturbed, theta in zip(self.perturbed.parameters(), self.encoder.parameters(), strict=True):
            perturbed.normal_().mul_(self.params.perturbation * theta.std(correction=0)).add_(theta)
        return self.project(self.perturbed(batch))
