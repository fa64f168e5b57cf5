"""The Deep Graph Infomax objective."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.pretraining.base import OBJECTIVES, Objective, ObjectiveParams


class DGIParams(ObjectiveParams):
    lr: float = Field(1e-3, gt=0, description="Adam's learning rate.")


@OBJECTIVES.register("dgi")
class DGI(Objective):
    """Deep Graph Infomax (Veličković et al., ICLR 2019): discriminate nodes from nodes with shuffled
    features.

    A bilinear discriminator scores each node embedding against the summary s = σ(mean h), which is shared by
    all graphs of a batch.

    Departures: a single large graph is processed in mini-batches of subgraphs, not as a full graph.
    """

    Params = DGIParams

    def __init__(self, encoder: Encoder, params: DGIParams) -> None:
        super().__init__(encoder, params)
        width = encoder.shape.width
        self.w = nn.Parameter(nn.init.xavier_uniform_(torch.empty(width, width)))
        self.b = nn.Parameter(torch.zeros(()))

    def loss(self, batch: Batch) -> Tensor:
        permutation = torch.randperm(batch.num_nodes, device=batch.ptr.device)
        shuffled = Rows(
            batch.x.values, permutation if batch.x.index is None else batch.x.index[permutation], memo={}
        )
        positive = self.encoder.nodes(batch)
        negative = self.encoder.nodes(Batch(batch.items, shuffled, batch.adjacency, batch.ptr))
        projected_summary = self.w @ positive.mean(0).sigmoid()
        positive_scores = positive @ projected_summary + self.b
        negative_scores = negative @ projected_summary + self.b
        return (F.softplus(-positive_scores) + F.softplus(negative_scores)).mean() / 2
