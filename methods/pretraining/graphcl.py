"""The GraphCL objective."""

from pydantic import Field
from torch import Tensor

from weakgraph.methods.graph.augmentations import drop_nodes
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.pretraining.base import OBJECTIVES
from weakgraph.methods.pretraining.contrastive import ContrastiveObjective, ContrastiveParams


class GraphCLParams(ContrastiveParams):
    drop: float = Field(0.1, ge=0, lt=1, description="Fraction of nodes dropped from the second view.")


@OBJECTIVES.register("graphcl")
class GraphCL(ContrastiveObjective):
    """GraphCL (You et al., NeurIPS 2020): contrast each graph with a view of it that has nodes dropped.

    The loss is the authors': the positive pair is excluded from the denominator. Views are resampled at every
    step.

    Departures: the temperature is 0.5 instead of 0.2, because it has the better validation score on Cora.
    """

    Params = GraphCLParams

    def embed_view(self, batch: Batch) -> Tensor:
        return self.project(self.encoder(drop_nodes(batch, self.params.drop)))
