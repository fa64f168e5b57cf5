"""The parameters of `strong`, and the task level that each applies to."""

from pydantic import Field

from weakgraph.methods.base.method import Params

NODE_PARAMS = {"smoothing", "self_training", "steps", "teleport", "feature_dropout"}
GRAPH_PARAMS = {"counts", "layers", "feature_noise"}


class StrongParams(Params):
    epochs: int = Field(90, ge=1, description="Number of training epochs.")
    lr: float = Field(1e-2, gt=0, description="AdamW's peak learning rate.")
    weight_decay: float = Field(0.05, ge=0, description="AdamW's decoupled weight decay.")
    batch_size: int = Field(64, ge=1, description="Number of training items per step.")
    width: int = Field(96, ge=1, description="Hidden size. The heads on graph tasks are four times as wide.")
    dropout: float = Field(0.5, ge=0, lt=1, description="Dropout probability before the last layer.")
    penalty: float = Field(1.0, gt=0, description="Multiplier of the ridge regression's L2 penalty.")

    ridge_prior: bool = Field(True, description="Weight the candidates by leave-one-out ridge regression.")
    ridge_vote: bool = Field(True, description="Average the regression's prediction with the network's.")
    averaging: bool = Field(True, description="Predict with a moving average of the network's weights.")

    smoothing: bool = Field(True, description="Node tasks: also use graph-smoothed features.")
    self_training: bool = Field(True, description="Node tasks: also train on pseudo-labels.")
    steps: int = Field(20, ge=1, description="Node tasks: number of propagation steps.")
    teleport: float = Field(0.05, ge=0, le=1, description="Node tasks: teleport probability of each step.")
    feature_dropout: float = Field(
        0.5, ge=0, lt=1, description="Node tasks: dropout probability on the network's inputs."
    )

    counts: bool = Field(True, description="Graph tasks: add a head on the feature sums and the node count.")
    layers: int = Field(3, ge=0, description="Graph tasks: number of residual layers after the first layer.")
    feature_noise: float = Field(
        0.07, ge=0, description="Graph tasks: standard deviation of Gaussian training noise on attributes."
    )
