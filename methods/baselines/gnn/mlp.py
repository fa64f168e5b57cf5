"""The MLP baseline."""

from torch import Tensor

from weakgraph.methods.base.method import METHODS
from weakgraph.methods.baselines.gnn.base import LayerStack
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.features import Features


@METHODS.register("mlp")
class MLPBaseline(LayerStack):
    """Control without edges: the MLP of `appnp` on a node's features, or on the sum of a graph's.

    A method's improvement over this one is what it gains from the graph's structure.
    """

    def get_num_hops(self) -> int:
        return 0

    def compute_logits(self, x: Features, adjacencies: list[CSRMatrix], batch: Batch) -> Tensor:
        if self.level == "graph":
            x = batch.x.constant("sum", lambda: batch.x.aggregate(batch.sum_readout))
        return self.output(self.apply_hidden_layers(x))
