"""The `cc` method."""

from torch import Tensor

from weakgraph.methods.base.method import METHODS
from weakgraph.methods.base.network import NetworkMethod
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.losses import candidate_loss


@METHODS.register("cc")
class CC(NetworkMethod):
    """CC: Feng et al., "Provably Consistent Partial-Label Learning" (NeurIPS 2020).

    The classifier-consistent loss is −log Σ P_c over the candidates c, computed with log-sum-exp.
    """

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        return candidate_loss(self.network(batch), candidates)
