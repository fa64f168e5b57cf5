"""The `gin` method."""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from weakgraph.methods.base.method import METHODS, Method, Params, Task
from weakgraph.methods.encoders.gin import LinearBatchNorm
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.layers import dropout
from weakgraph.methods.ops.losses import candidate_loss
from weakgraph.methods.specs import Outline

LR_HALVING_EPOCHS = 50


class GINParams(Params):
    epochs: int = Field(100, ge=1, description="Number of training epochs.")
    lr: float = Field(1e-2, gt=0, description="Adam's initial learning rate, halved every 50 epochs.")
    width: int = Field(64, ge=1, description="Hidden size of the layers.")
    layers: int = Field(4, ge=1, description="Number of message-passing layers.")
    dropout: float = Field(0.5, ge=0, lt=1, description="Dropout probability on each layer's logits.")
    edge_features: bool = Field(True, description="Use the dataset's edge features, if it has any (GINE).")


class GINBlock(nn.Module):
    """Sum aggregation, then twice a linear layer, batch norm and ReLU."""

    def __init__(self, in_channels: int, out_channels: int, num_edge_features: int) -> None:
        super().__init__()
        self.edge_projection = nn.Linear(num_edge_features, in_channels) if num_edge_features else None
        self.inner = LinearBatchNorm(in_channels, out_channels)
        self.outer = LinearBatchNorm(out_channels, out_channels)

    def forward(self, h: Tensor, batch: Batch) -> Tensor:
        edges = batch.adjacency
        if self.edge_projection is None:
            aggregated = edges @ h
        else:
            messages = self.edge_projection(batch.edge_attr).add_(h.index_select(0, edges.col))
            aggregated = edges.entry_aggregator @ messages.relu_()
        return self.outer(self.inner(aggregated.add_(h)).relu_()).relu_()


@METHODS.register("gin")
class GINClassifier(Method):
    """GIN-0: Xu et al., "How Powerful are Graph Neural Networks?" (ICLR 2019). With edge features, GINE: Hu
    et al., "Strategies for Pre-training Graph Neural Networks" (ICLR 2020). Graph tasks only.

    A layer is h_v ← MLP(h_v + Σ_u h_u) over the neighbors u. With edge features e, each h_u in the sum
    becomes ReLU(h_u + W e_uv + b). The input features and each layer's output are summed over the graph and
    mapped linearly to logits, and these logits are added. The loss is the candidate loss.

    Departures: an epoch is one pass over the training graphs, whereas the authors' is 50 random batches.
    """

    Params = GINParams
    edge_inputs = ("edge_attr",)

    def __init__(self, task: Task, params: GINParams) -> None:
        super().__init__(task, params)
        num_edge_features = task.graphs.num_edge_features if params.edge_features else 0
        widths = [task.graphs.features] + [params.width] * params.layers
        self.blocks = nn.ModuleList(GINBlock(width, params.width, num_edge_features) for width in widths[:-1])
        self.heads = nn.ModuleList(nn.Linear(width, task.classes) for width in widths)
        self._param_groups: list[dict[str, Any]] = []

    @classmethod
    def refusal(cls, outline: Outline, params: GINParams) -> str | None:
        return None if outline.level == "graph" else "it supports graph tasks only; got a node task"

    @classmethod
    def unused(cls, outline: Outline, params: GINParams) -> set[str]:
        return set() if outline.edge_features else {"edge_features"}

    @classmethod
    def list_edge_inputs(cls, outline: Outline, params: GINParams) -> set[str]:
        return set(cls.edge_inputs) if params.edge_features else set()

    def predict(self, batch: Batch) -> Tensor:
        states = [batch.x.dense()]
        for block in self.blocks:
            states.append(block(states[-1], batch))
        logits = [head(batch.sum_readout @ h) for head, h in zip(self.heads, states, strict=True)]
        return dropout(torch.stack(logits), self.params.dropout, self.training).sum(0)

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        return candidate_loss(self.predict(batch), candidates)

    def optimizer(self) -> torch.optim.Optimizer:
        optimizer = super().optimizer()
        self._param_groups = optimizer.param_groups
        return optimizer

    def after_epoch(self, epochs_done: int) -> None:
        for group in self._param_groups:
            group["lr"] = self.params.lr / 2 ** (epochs_done // LR_HALVING_EPOCHS)
