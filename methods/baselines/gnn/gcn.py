"""The GCN baseline."""

from pydantic import Field
from torch import nn

from weakgraph.methods.base.method import METHODS
from weakgraph.methods.baselines.gnn.base import GNN, GNNParams
from weakgraph.methods.baselines.gnn.layers import ConvolutionLayer


class GCNParams(GNNParams):
    width: int = Field(16, ge=1, description="Hidden size.")


@METHODS.register("gcn")
class GCNBaseline(GNN):
    """GCN (Kipf and Welling, ICLR 2017), trained from scratch.

    A layer is Â H W + b, where Â = D^(−1/2) (A + I) D^(−1/2), with ReLU between layers.

    Departures: the layers have biases, and weight decay applies to every parameter.
    """

    Params = GCNParams

    def create_layer(self, num_inputs: int, num_outputs: int) -> nn.Module:
        return ConvolutionLayer(num_inputs, num_outputs)
