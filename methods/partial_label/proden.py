"""The `proden` method."""

from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from weakgraph.methods.base.method import METHODS
from weakgraph.methods.base.network import Fraction, NetworkParams
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.losses import among_candidates
from weakgraph.methods.partial_label.confidences import ConfidenceMethod
from weakgraph.methods.specs import Outline


class PRODENParams(NetworkParams):
    ema: Fraction = Field(0.0, description="Decay of the label confidences' moving average, per step.")


@METHODS.register("proden")
class PRODEN(ConfidenceMethod):
    """PRODEN: Lv et al., "Progressive Identification of True Labels for Partial-Label Learning" (ICML 2020).

    The loss is the cross-entropy against label confidences Q. Each step sets Q to the network's predicted
    probabilities, normalized over the candidates.

    Departures: none by default. With `ema` above 0, Q is an exponential moving average of those predictions.
    """

    Params = PRODENParams

    @classmethod
    def unused(cls, outline: Outline, params: PRODENParams) -> set[str]:
        return set() if outline.ambiguous else {"ema"}

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        logits, confidence = self.network(batch), self.q[rows]
        self.q[rows] = among_candidates(logits.detach(), candidates).lerp(confidence, self.params.ema)
        return F.cross_entropy(logits, confidence)
