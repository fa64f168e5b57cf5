"""The GraphMAE objective."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.encoders.tokens import Tokens
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.pretraining.base import OBJECTIVES, Objective, ObjectiveParams


class GraphMAEParams(ObjectiveParams):
    lr: float = Field(1e-3, gt=0, description="Adam's learning rate.")
    mask: float = Field(0.5, gt=0, lt=1, description="Fraction of nodes that are masked.")
    replace: float = Field(
        0.05, ge=0, le=1, description="Fraction of masked nodes that get a random node's features."
    )
    exponent: float = Field(2.0, ge=1, description="Exponent γ; larger values emphasize the hard nodes.")


@OBJECTIVES.register("graphmae")
class GraphMAE(Objective):
    """GraphMAE (Hou et al., KDD 2022): reconstruct the features of masked nodes.

    A masked node's features are replaced by a learned token or, for a small fraction, by another node's
    features. Its embedding is zeroed again before decoding. The loss is the mean of (1 − cos(x, x̂))^γ over
    the masked nodes.

    Departures: the decoder is one GCN layer for every encoder architecture.
    """

    Params = GraphMAEParams

    def __init__(self, encoder: Encoder, params: GraphMAEParams) -> None:
        super().__init__(encoder, params)
        num_features, width = encoder.shape.features, encoder.shape.width
        self.token = Tokens(torch.zeros(1, num_features))
        self.to_decoder, self.decoder = nn.Linear(width, width, bias=False), nn.Linear(width, num_features)

    def loss(self, batch: Batch) -> Tensor:
        device = batch.ptr.device
        num_masked = max(int(self.params.mask * batch.num_nodes), 1)
        masked = torch.randperm(batch.num_nodes, device=device)[:num_masked]
        replaced = masked[: int(self.params.replace * len(masked))]
        source_index = torch.arange(batch.num_nodes, device=device).index_fill_(0, masked, -1)
        source_index[replaced] = torch.randint(batch.num_nodes, replaced.shape, device=device)
        masked_batch = Batch(
            batch.items, self.token.insert_placeholders(batch.x, source_index), batch.adjacency, batch.ptr
        )
        h = self.encoder.nodes(masked_batch, self.token).index_fill(0, masked, 0)
        aggregated = self.to_decoder(masked_batch.normalised.select(masked) @ h)
        targets = Rows(batch.x.values, masked if batch.x.index is None else batch.x.index[masked])
        return (1 - self.compute_cosines(aggregated, targets)).clamp(min=0).pow(self.params.exponent).mean()

    def compute_cosines(self, aggregated: Tensor, x: Rows) -> Tensor:
        """Return cos(x, decoder(aggregated)) without materializing the linear decoder's wide output."""
        h = F.pad(aggregated, (0, 1), value=1.0)
        weight = torch.cat([self.decoder.weight, self.decoder.bias[:, None]], 1)
        products = torch.linalg.vecdot(h, (x @ weight).dense())
        squared_output_norms = torch.linalg.vecdot(h, h @ (weight.T @ weight))
        target_norms = x.map(lambda rows: rows.norm(dim=1)).dense()
        return products / (squared_output_norms * target_norms.square()).clamp(min=1e-24).sqrt()
