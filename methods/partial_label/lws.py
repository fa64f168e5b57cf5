"""The `lws` method."""

import torch
from pydantic import Field
from torch import Tensor

from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.base.network import NetworkMethod, NetworkParams
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.losses import among_candidates, normalise


class LWSParams(NetworkParams):
    leverage: float = Field(1.0, ge=0, description="β, the weight of the loss on non-candidates.")


@METHODS.register("lws")
class LWS(NetworkMethod):
    """LWS: Wen et al., "Leveraged Weighted Loss for Partial Label Learning" (ICML 2021), with sigmoid loss.

    For logits f and candidate set S, the loss is Σ_{c∈S} w_c σ(−f_c) + β Σ_{c∉S} w_c σ(f_c). After each step,
    the weights w become the predicted probabilities, normalized separately inside and outside S.

    Departures: β (`leverage`) is 1 by default. The usual value, 2, is far less accurate with many classes.
    """

    Params = LWSParams
    inside: Tensor
    outside: Tensor

    def __init__(self, task: Task, params: LWSParams) -> None:
        super().__init__(task, params)
        self.register_buffer("inside", task.candidates / task.classes)
        self.register_buffer("outside", (1 - task.candidates) / task.classes)

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        logits = self.network(batch)
        inside_loss = self.inside[rows] * torch.sigmoid(-logits)
        outside_loss = self.outside[rows] * logits.sigmoid()
        return (inside_loss + self.params.leverage * outside_loss).sum(1).mean()

    def after_step(self, batch: Batch, rows: Tensor, candidates: Tensor) -> None:
        logits = self.network(batch)
        self.inside[rows] = among_candidates(logits, candidates)
        # A full candidate set has no non-candidate to normalize over.
        self.outside[rows] = among_candidates(logits, 1 - candidates).masked_fill(candidates > 0, 0)

    def confidences(self) -> Tensor:
        return normalise(self.inside)
