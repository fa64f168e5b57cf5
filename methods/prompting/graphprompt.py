"""The GraphPrompt method."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from weakgraph.methods.base.adapter import AdapterParams, EncoderMethod, create_glorot_uniform
from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.losses import candidate_loss, normalise


class GraphPromptParams(AdapterParams):
    temperature: float = Field(0.1, gt=0, description="Temperature τ, which divides the cosine similarities.")


def compute_class_means(embeddings: Tensor, candidates: Tensor) -> Tensor:
    """Return each class's candidate-weighted mean embedding, or zero if it is no item's candidate."""
    return normalise(normalise(candidates).T) @ embeddings


@METHODS.register("graphprompt")
class GraphPrompt(EncoderMethod):
    """GraphPrompt: Liu et al., "GraphPrompt: Unifying Pre-Training and Downstream Tasks for Graph Neural
    Networks" (WWW 2023), as implemented in the ProG benchmark.

    One learned vector weights the readout, s = p ⊙ mean(h). There is no head: the logits are cos(s, c) / τ
    for each class prototype c. In training, a prototype is the mean of s over the class's items in the batch.

    Departures: prediction uses prototypes of the full training set, whereas the authors' code computes them
    from the labels being evaluated. The loss is the mean over the batch, not the sum.
    """

    Params = GraphPromptParams
    means: Tensor

    def __init__(self, task: Task, params: GraphPromptParams) -> None:
        super().__init__(task, params)
        self.task, self.p = task, create_glorot_uniform(1, self.encoder.shape.width)
        self.register_buffer("means", None)

    def before_training(self, task: Task) -> None:
        self.means = self.eval()._compute_training_means()

    def _compute_training_means(self) -> Tensor:
        chunks = self.batches(self.task.graphs).chunks(self.task.train)
        return compute_class_means(torch.cat([self.encoder(batch) for batch in chunks]), self.task.candidates)

    def _compute_logits(self, embeddings: Tensor, means: Tensor) -> Tensor:
        return F.normalize(self.p * embeddings) @ F.normalize(self.p * means).T / self.params.temperature

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        embeddings = self.encoder(batch)
        return candidate_loss(
            self._compute_logits(embeddings, compute_class_means(embeddings, candidates)), candidates
        )

    def after_epoch(self, epochs_done: int) -> None:
        if self.detect_encoder_change():
            self.means = self._compute_training_means()

    def predict(self, batch: Batch) -> Tensor:
        return self._compute_logits(self.encoder(batch), self.means)
