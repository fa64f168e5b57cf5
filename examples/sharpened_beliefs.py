"""Example plugin: a partial-label method that subclasses `Method`."""

from typing import ClassVar

from torch import Tensor
from torch.nn.functional import cross_entropy

from weakgraph.methods import (
    METHODS,
    Batch,
    Classifier,
    Field,
    Method,
    Params,
    Task,
    among_candidates,
    normalise,
)


class BeliefParams(Params):
    epochs: int = Field(100, ge=1)
    width: int = Field(128, ge=1)
    temperature: float = Field(0.5, gt=0, description="Softmax temperature; below 1 it sharpens predictions.")
    momentum: float = Field(0.9, ge=0, le=1, description="Momentum of the label confidences' moving average.")


@METHODS.register("sharpened-beliefs")
class SharpenedBeliefs(Method):
    """Train on label confidences: a moving average of the sharpened predictions over the candidates."""

    Params = BeliefParams
    space: ClassVar = {
        "lr": {"low": 1e-4, "high": 1e-2, "log": True},
        "temperature": {"low": 0.2, "high": 1.0},
    }

    def __init__(self, task: Task, params: BeliefParams) -> None:
        super().__init__(task, params)
        self.network = Classifier(task.graphs.features, task.classes, params.width)
        self.register_buffer("beliefs", normalise(task.candidates))

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        logits = self.network(batch)
        sharpened = among_candidates(logits.detach() / self.params.temperature, candidates)
        self.beliefs[rows] = sharpened.lerp(self.beliefs[rows], self.params.momentum)
        return cross_entropy(logits, self.beliefs[rows])

    def predict(self, batch: Batch) -> Tensor:
        return self.network(batch)

    def confidences(self) -> Tensor:
        return self.beliefs
