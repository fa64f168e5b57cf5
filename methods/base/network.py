"""The base class of the partial-label methods, which train a GraphSAGE classifier from scratch."""

import copy
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from weakgraph.methods.base.method import Method, Params, Task
from weakgraph.methods.base.schedule import compute_cosine_lr
from weakgraph.methods.encoders.classifier import Classifier
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items

Fraction = Annotated[float, Field(ge=0, le=1)]


class NetworkParams(Params):
    """The parameters of a method that trains a `Classifier` from scratch."""

    epochs: int = Field(100, ge=1, description="Number of training epochs.")
    lr: float = Field(3e-3, gt=0, description="Adam's learning rate in the first epoch.")
    schedule: Literal["cosine", "constant"] = Field("cosine", description="Learning-rate schedule.")
    batch_size: int = Field(128, ge=1, description="Number of training items per step.")
    width: int = Field(128, ge=1, description="Hidden size of the layers and the head.")
    layers: int = Field(2, ge=1, description="Number of GraphSAGE layers.")
    batch_norm: bool = Field(True, description="Apply batch norm after each layer and in the head.")
    dropout: float = Field(0.3, ge=0, lt=1, description="Dropout probability in the head.")
    pooling: Literal["sum", "mean"] = Field("sum", description="Readout over a graph's nodes.")
    feature_noise: float = Field(
        0.1, ge=0, description="Standard deviation of Gaussian noise added to dense features in training."
    )
    standardise: bool = Field(
        False, description="Standardize dense features over the training items. Unnecessary under `strict`."
    )


class NetworkMethod(Method):
    """Base class of the methods that train a `Classifier` from scratch. Subclasses implement `loss`.

    It provides `predict`, optional feature standardization and the learning-rate schedule.

    Args:
        task: The graphs, the training items and their candidate sets.
        params: An instance of the class's `Params`.

    Attributes:
        network: The classifier, which maps a batch to logits, `[batch_size, num_classes]`.
        epochs_done: The number of completed epochs.
    """

    Params: ClassVar[type[NetworkParams]] = NetworkParams
    centre: Tensor | None
    spread: Tensor | None

    def __init__(self, task: Task, params: NetworkParams) -> None:
        super().__init__(task, params)
        self.network = Classifier(
            task.graphs.features,
            task.classes,
            params.width,
            params.layers,
            params.batch_norm,
            params.dropout,
            params.pooling,
            params.feature_noise,
        )
        self.epochs_done = 0
        self._param_groups: list[dict[str, Any]] = []
        mean = std = None
        if params.standardise and isinstance(task.graphs.x, Tensor):
            x = torch.cat([batch.x.get_distinct_rows() for batch in task.graphs.chunks(task.train)])
            std, mean = torch.std_mean(x, 0, correction=0)
            std = std.masked_fill(std == 0, 1)
        self.register_buffer("centre", mean)
        self.register_buffer("spread", std)

    def batches(self, graphs: Items) -> Items:
        if self.centre is None or self.spread is None:
            return graphs
        x = graphs.x if isinstance(graphs.x, Tensor) else graphs.x.to_dense()
        return replace(graphs, x=(x - self.centre) / self.spread)

    def predict(self, batch: Batch) -> Tensor:
        return self.network(batch)

    def optimizer(self) -> torch.optim.Optimizer:
        optimizer = super().optimizer()
        self._param_groups = optimizer.param_groups
        return optimizer

    def after_epoch(self, epochs_done: int) -> None:
        self.epochs_done = epochs_done
        if self.params.schedule == "cosine":
            for group in self._param_groups:
                group["lr"] = compute_cosine_lr(self.params.lr, epochs_done, self.params.epochs)


def select_best_candidate(scores: Tensor, candidates: Tensor) -> Tensor:
    """Return the index of each row's highest-scoring candidate, `[num_items]`."""
    return scores.masked_fill(candidates == 0, -torch.inf).argmax(1)


def create_frozen_copy[Module: nn.Module](module: Module) -> Module:
    """Return a deep copy of `module` whose parameters require no gradient."""
    return copy.deepcopy(module).requires_grad_(False)


def update_ema_parameters(average: nn.Module, source: nn.Module, momentum: float) -> None:
    """Set θ_average ← momentum · θ_average + (1 − momentum) · θ_source. Buffers are not updated."""
    with torch.no_grad():
        for averaged, current in zip(average.parameters(), source.parameters(), strict=True):
            averaged.lerp_(current, 1 - momentum)
