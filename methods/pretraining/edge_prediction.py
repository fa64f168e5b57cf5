"""The edge prediction objective."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.pretraining.base import OBJECTIVES, Objective, ObjectiveParams

MAX_EDGES = 100_000
"""A batch with more edges is scored on a sample of this size."""
TEMPERATURE = 0.2


class EdgePredictionParams(ObjectiveParams):
    lr: float = Field(1e-3, gt=0, description="Adam's learning rate.")
    weight_decay: float = Field(5e-5, ge=0, description="Adam's weight decay.")
    style: Literal["pairs", "triples"] = Field(
        "pairs", description="The loss: `pairs` is GPPT's, `triples` is GraphPrompt's."
    )


def _score_pairs(vectors: Tensor, first: Tensor, second: Tensor) -> Tensor:
    return torch.linalg.vecdot(vectors.index_select(0, first), vectors.index_select(0, second))


def _sample_negative_nodes(nodes: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """Sample a random node for each of `nodes`, with a mask of those that are not it or its neighbor."""
    sampled, adjacency = torch.randint_like(nodes, batch.num_nodes), batch.self_loop_adjacency
    return sampled, ~torch.isin(
        nodes * batch.num_nodes + sampled, adjacency.row * batch.num_nodes + adjacency.col
    )


def compute_pair_losses(q: Tensor, batch: Batch) -> Tensor:
    edges = batch.adjacency
    edge_ids = torch.randperm(len(edges.col), device=q.device)[:MAX_EDGES]
    nodes = torch.randint_like(edge_ids, batch.num_nodes)
    negatives, is_negative = _sample_negative_nodes(nodes, batch)
    positive_scores = _score_pairs(q, edges.row[edge_ids], edges.col[edge_ids])
    return F.softplus(torch.cat([-positive_scores, _score_pairs(q, nodes, negatives)[is_negative]]))


def compute_triple_losses(q: Tensor, batch: Batch) -> Tensor:
    adjacency, nodes = batch.self_loop_adjacency, torch.arange(batch.num_nodes, device=q.device)
    s = F.normalize(adjacency @ q)
    positives = adjacency.col[adjacency.ptr[:-1] + torch.randint_like(nodes, 2**31) % adjacency.counts]
    negatives, is_negative = _sample_negative_nodes(nodes, batch)
    return F.softplus(
        (_score_pairs(s, nodes, negatives) - _score_pairs(s, nodes, positives))[is_negative] / TEMPERATURE
    )


@OBJECTIVES.register("edge-prediction")
class EdgePrediction(Objective):
    """Edge prediction, the pretraining of GPPT (Sun et al., KDD 2022) and GraphPrompt (Liu et al., WWW 2023).

    Let q = Linear(H). `pairs` is the binary cross-entropy of q_u · q_v on a batch's edges and on equally many
    random non-edges. `triples` computes s = (A + I) q, and ranks each node's cosine similarity to a neighbor,
    or to itself, above that to a node that is neither. Both follow the ProG benchmark: the scored edges
    remain in the graph.

    Departures: non-edges are resampled at every step, and the linear layer is trained.
    """

    Params = EdgePredictionParams

    def __init__(self, encoder: Encoder, params: EdgePredictionParams) -> None:
        super().__init__(encoder, params)
        self.linear = nn.Linear(encoder.shape.width, encoder.shape.width)

    def loss(self, batch: Batch) -> Tensor:
        compute_losses = compute_pair_losses if self.params.style == "pairs" else compute_triple_losses
        losses = compute_losses(self.linear(self.encoder.nodes(batch)), batch)
        return losses.sum() / max(len(losses), 1)
