"""The `cavl` method."""

from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from weakgraph.methods.base.method import METHODS
from weakgraph.methods.base.network import Fraction, NetworkParams, select_best_candidate
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.partial_label.confidences import ConfidenceMethod
from weakgraph.methods.specs import Outline


class CAVLParams(NetworkParams):
    warmup: Fraction = Field(
        0.3, description="Fraction of the epochs during which the label confidences stay uniform."
    )


@METHODS.register("cavl")
class CAVL(ConfidenceMethod):
    """CAVL: Zhang et al., "Exploiting Class Activation Value for Partial-Label Learning" (ICLR 2022).

    The loss is the cross-entropy. After each step, an item's target becomes the candidate with the largest
    class activation value, f |1 − f|, where f is its logit.

    Departures: a warm-up on uniform targets is added; `warmup: 0` is the paper's rule. Non-candidates are
    masked with −∞ instead of 0, which would select one of them when every candidate's value is negative.
    """

    Params = CAVLParams

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        return F.cross_entropy(self.network(batch), self.q[rows])

    @classmethod
    def unused(cls, outline: Outline, params: CAVLParams) -> set[str]:
        return set() if outline.ambiguous else {"warmup"}

    def after_step(self, batch: Batch, rows: Tensor, candidates: Tensor) -> None:
        if self.is_warmup_complete and self.is_ambiguous:
            logits = self.network(batch)
            targets = select_best_candidate(logits * (1 - logits).abs(), candidates)
            self.q[rows] = F.one_hot(targets, candidates.shape[1]).to(self.q.dtype)
