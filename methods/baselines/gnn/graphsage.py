"""The GraphSAGE baseline."""

from torch import nn

from weakgraph.methods.base.method import METHODS
from weakgraph.methods.baselines.gnn.base import GNN
from weakgraph.methods.baselines.gnn.layers import NeighborMeanLayer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix


@METHODS.register("graphsage")
class GraphSAGEBaseline(GNN):
    """GraphSAGE (Hamilton et al., NeurIPS 2017) with the mean aggregator, trained from scratch.

    A layer is W₁ h_v + W₂ · mean_u h_u + b over the neighbors u of v, with ReLU between layers.

    Departures: every neighbor is used, not a sample, and outputs are not L2-normalized. The defaults are
    those of `gcn`, with a hidden size of 64.
    """

    def create_layer(self, num_inputs: int, num_outputs: int) -> nn.Module:
        return NeighborMeanLayer(num_inputs, num_outputs)

    def get_adjacency(self, batch: Batch) -> CSRMatrix:
        return batch.neighbour_mean
