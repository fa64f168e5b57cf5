"""The GRAND method."""

from dataclasses import replace
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from weakgraph.methods.base.method import METHODS, Method, Params, Task
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.graph.whole_graph import use_whole_graph
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.features import dropout_features, normalize_rows, should_normalize_rows
from weakgraph.methods.ops.layers import BatchNorm, dropout
from weakgraph.methods.ops.losses import candidate_loss
from weakgraph.methods.specs import Outline


class GRANDParams(Params):
    epochs: int = Field(1000, ge=1, description="Number of training epochs.")
    lr: float = Field(1e-2, gt=0, description="Adam's learning rate.")
    weight_decay: float = Field(5e-4, ge=0, description="Adam's weight decay.")
    batch_size: int = Field(32, ge=1, description="Unused: each step reads the whole graph.")
    width: int = Field(32, ge=1, description="Hidden size of the MLP.")
    steps: int = Field(8, ge=0, description="Number of propagation steps K.")
    views: int = Field(4, ge=1, description="Number of views V in each training step.")
    consistency_weight: float = Field(1.0, ge=0, description="Weight λ of the consistency loss.")
    temperature: float = Field(0.5, gt=0, description="Sharpening temperature T.")
    node_dropout: float = Field(0.5, ge=0, lt=1, description="Probability δ of zeroing a node's features.")
    feature_dropout: float = Field(0.5, ge=0, lt=1, description="Dropout probability on the features.")
    dropout: float = Field(0.5, ge=0, lt=1, description="Dropout probability on the hidden layer.")
    batch_norm: bool = Field(False, description="Normalize the input of both linear layers.")
    feature_norm: Literal["auto", "l1", "none"] = Field(
        "auto", description="Scaling of each node's features. `auto` is `l1` for word counts, else `none`."
    )


def sum_powers(adjacency: CSRMatrix, h: Tensor, num_steps: int) -> Tensor:
    """Return Σ adjacencyᵏ · h over k = 0 … `num_steps`, by Horner's rule."""
    total = h
    for _ in range(num_steps):
        total = (adjacency @ total).add_(h)
    return total


def compute_consistency_loss(logits: Tensor, temperature: float) -> Tensor:
    """Return the mean of ‖p − q‖², for `logits` of shape [num_classes, num_views, num_nodes]."""
    probabilities = logits.softmax(0)
    # A power of the mean could underflow in every class at a low temperature.
    target = (probabilities.detach().mean(1, keepdim=True).log() / temperature).softmax(0)
    return (probabilities - target).square().sum() / logits[0].numel()


@METHODS.register("grand")
class GRAND(Method):
    """GRAND: Feng et al., "Graph Random Neural Networks for Semi-Supervised Learning on Graphs" (NeurIPS
    2020).

    It requires a node task. Each of V views zeroes a node's features with probability δ, averages Âᵏ X over
    k = 0 … K, and applies a two-layer MLP. Prediction uses one view of (1 − δ) X. The loss is the views' mean
    classification loss, plus λ times the mean of ‖p − q‖² over views and all nodes. q is the views' mean
    prediction, raised to the power 1 / T, normalized and detached. The defaults are the authors' for Cora.

    Departures: without `batch_norm`, the first weight matrix is applied before the propagation, which is much
    faster, and therefore so is the dropout on the features. With it, the order is the authors', and the
    hidden layer's statistics are shared by the views.
    """

    Params = GRANDParams
    normalizes_rows: Tensor

    def __init__(self, task: Task, params: GRANDParams) -> None:
        super().__init__(task, params)
        num_features = task.graphs.features
        self.hidden, self.head = nn.Linear(num_features, params.width), nn.Linear(params.width, task.classes)
        self.input_norm = BatchNorm(num_features) if params.batch_norm else None
        self.norm = BatchNorm(params.width) if params.batch_norm else nn.Identity()
        # A buffer, so that a saved model treats new graphs like its training graph.
        normalizes_rows = should_normalize_rows(task.graphs.x, params.feature_norm)
        self.register_buffer("normalizes_rows", torch.tensor(normalizes_rows))

    @classmethod
    def refusal(cls, outline: Outline, params: GRANDParams) -> str | None:
        if outline.level != "node":
            return "it regularizes the predictions of nodes, so it supports node tasks only; got a graph task"
        return None

    @classmethod
    def unused(cls, outline: Outline, params: GRANDParams) -> set[str]:
        return {"batch_size"} if params.consistency_weight else {"batch_size", "temperature"}

    def batches(self, graphs: Items) -> Items:
        whole_graph = use_whole_graph(graphs)
        return replace(whole_graph, x=normalize_rows(graphs.x)) if self.normalizes_rows else whole_graph

    def _project_then_propagate(self, batch: Batch, node_scales: Tensor) -> Tensor:
        """Return the hidden layer's input, `[num_nodes, num_views, width]`."""
        params, weight = self.params, self.hidden.weight.T.contiguous()
        projections = [
            dropout_features(batch.x.values, params.feature_dropout, self.training) @ weight
            for _ in node_scales.T
        ]
        h = torch.stack(projections, 1) * node_scales[..., None]
        # The views are side by side, so that each step is one sparse product.
        return sum_powers(batch.normalised, h.flatten(1), params.steps).view_as(h) + self.hidden.bias

    def _propagate_then_project(self, batch: Batch, node_scales: Tensor) -> Tensor:
        """Return the same in the authors' order, since batch norm needs each view's propagated features."""
        assert self.input_norm is not None
        params, x = self.params, batch.x.constant("dense", batch.x.dense)
        views = (sum_powers(batch.normalised, x * scale[:, None], params.steps) for scale in node_scales.T)
        inputs = (dropout(self.input_norm(view), params.feature_dropout, self.training) for view in views)
        return torch.stack([*map(self.hidden, inputs)], 1)

    def compute_views(self, batch: Batch, node_scales: Tensor) -> Tensor:
        """Compute every node's logits in each view.

        Args:
            batch: The whole graph.
            node_scales: The factor of each node's features in each view, `[num_nodes, num_views]`.

        Returns:
            Logits, `[num_classes, num_views, num_nodes]`. A softmax is fastest over the first dimension.
        """
        params, (num_nodes, num_views) = self.params, node_scales.shape
        compute_hidden = self._propagate_then_project if params.batch_norm else self._project_then_propagate
        h = compute_hidden(batch, node_scales / (params.steps + 1)).flatten(0, 1).relu()
        logits = self.head(dropout(self.norm(h), params.dropout, self.training))
        return logits.view(num_nodes, num_views, -1).permute(2, 1, 0).contiguous()

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        params = self.params
        is_kept = torch.rand(batch.num_nodes, params.views, device=candidates.device) >= params.node_dropout
        logits = self.compute_views(batch, is_kept.to(candidates.dtype))
        train_logits = logits.index_select(2, batch.items).flatten(1).T
        loss = candidate_loss(train_logits, candidates.repeat(params.views, 1))
        return loss + params.consistency_weight * compute_consistency_loss(logits, params.temperature)

    def predict(self, batch: Batch) -> Tensor:
        node_scales = self.hidden.bias.new_full((batch.num_nodes, 1), 1 - self.params.node_dropout)
        return self.compute_views(batch, node_scales)[:, 0].T[batch.items]
