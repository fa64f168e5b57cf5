"""The `uniform` method."""

from torch import Tensor
from torch.nn import functional as F

from weakgraph.methods.base.method import METHODS
from weakgraph.methods.base.network import NetworkMethod
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.losses import normalise


@METHODS.register("uniform")
class Uniform(NetworkMethod):
    """Uniform cross-entropy: the baseline of Jin and Ghahramani, "Learning with Multiple Labels" (2002).

    The target is uniform over an item's candidates throughout training.
    """

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        return F.cross_entropy(self.network(batch), normalise(candidates))
