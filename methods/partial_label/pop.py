"""The `pop` method."""

from collections import deque

import torch
from pydantic import Field
from torch import Tensor

from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.base.network import Fraction
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.losses import normalise
from weakgraph.methods.partial_label.proden import PRODEN, PRODENParams
from weakgraph.methods.specs import Outline

WINDOW_EPOCHS = 5
MAX_THRESHOLD = 0.4
STALL_FRACTION = 1e-4
"""The threshold grows after an epoch that removes less than this fraction of the candidate matrix."""


class POPParams(PRODENParams):
    warmup: Fraction = Field(0.2, description="Fraction of the epochs before the first removal.")
    threshold: float = Field(1e-3, gt=0, le=MAX_THRESHOLD, description="Initial threshold θ.")
    threshold_growth: float = Field(0.1, ge=0, description="Relative increase ε of the threshold.")


@METHODS.register("pop")
class POP(PRODEN):
    """POP: Xu et al., "Progressive Purification for Instance-Dependent Partial Label Learning" (ICML 2023).

    PRODEN that removes candidates permanently. Let m be an item's mean label confidences over the last 5
    epochs. After the warm-up, each epoch removes the candidates j with m_j / max m < θ. If it removes fewer
    than 0.01% of the candidate matrix's entries, θ grows by the factor 1 + ε, up to 0.4.

    Departures: the warm-up is a fraction of the epochs, which is 20 epochs by default. The default ε lets θ
    reach its limit within the default number of epochs.
    """

    Params = POPParams  # type: ignore[assignment]
    remaining: Tensor
    """The candidates that have not been removed, as a 0/1 matrix, `[num_train, num_classes]`."""

    def __init__(self, task: Task, params: POPParams) -> None:
        super().__init__(task, params)
        self.register_buffer("remaining", task.candidates.clone())
        self.threshold = params.threshold
        self.recent_confidences: deque[Tensor] = deque(maxlen=WINDOW_EPOCHS)

    @classmethod
    def unused(cls, outline: Outline, params: PRODENParams) -> set[str]:
        purification_params = set() if outline.ambiguous else {"warmup", "threshold", "threshold_growth"}
        return super().unused(outline, params) | purification_params

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        return super().loss(batch, rows, self.remaining[rows])

    def after_epoch(self, epochs_done: int) -> None:
        super().after_epoch(epochs_done)
        self.recent_confidences.append(self.q.clone())
        if self.is_ambiguous and self.is_warmup_complete:
            self._remove_candidates()

    def _remove_candidates(self) -> None:
        mean = torch.stack(list(self.recent_confidences)).mean(0) * self.remaining
        remaining = self.remaining * (mean >= self.threshold * mean.amax(1, keepdim=True))
        if (remaining != self.remaining).sum() < STALL_FRACTION * remaining.numel():
            self.threshold = min(self.threshold * (1 + self.params.threshold_growth), MAX_THRESHOLD)
        # The clamp covers an item whose latest confidence lies entirely on a removed class.
        self.q = normalise(self.q.clamp(min=torch.finfo(self.q.dtype).tiny) * remaining)
        self.remaining = remaining
