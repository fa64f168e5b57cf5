"""The GAT baseline."""

from typing import Self

from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.method import METHODS
from weakgraph.methods.baselines.gnn.base import GNN, GNNParams
from weakgraph.methods.baselines.gnn.layers import AttentionLayer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix


class GATParams(GNNParams):
    lr: float = Field(0.005, gt=0, description="Adam's learning rate.")
    width: int = Field(64, ge=1, description="Hidden size of all heads together.")
    dropout: float = Field(0.6, ge=0, lt=1, description="Dropout probability after each hidden layer.")
    heads: int = Field(8, ge=1, description="Number of heads in a hidden layer. It must divide `width`.")
    attention_dropout: float = Field(
        0.6, ge=0, lt=1, description="Dropout probability of the coefficients α."
    )

    @model_validator(mode="after")
    def check_heads(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


@METHODS.register("gat")
class GATBaseline(GNN):
    """GAT (Veličković et al., ICLR 2018), trained from scratch.

    A head is Σ_u α_uv W h_u over v and its neighbors, where α_uv = softmax_u LeakyReLU(aᵀ [W h_u ‖ W h_v]).
    A hidden layer concatenates its heads and applies ELU. The output layer has one head.

    Departures: training lasts a fixed number of epochs, and every dataset has the paper's settings for Cora.
    """

    Params = GATParams

    def create_layer(self, num_inputs: int, num_outputs: int) -> nn.Module:
        return AttentionLayer(num_inputs, num_outputs, self.params.heads, self.params.attention_dropout)

    def create_output_layer(self, num_inputs: int, num_classes: int) -> nn.Module:
        return AttentionLayer(num_inputs, num_classes, 1, self.params.attention_dropout)

    def apply_activation(self, h: Tensor) -> Tensor:
        return F.elu(h)

    def get_adjacency(self, batch: Batch) -> CSRMatrix:
        return batch.self_loop_adjacency
