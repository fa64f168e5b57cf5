"""Self-supervised pretraining: the `Objective` contract and the training loop."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from weakgraph.methods.encoders.base import Encoder, build_encoder
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.graph.subgraphs import SubgraphItems
from weakgraph.methods.ops.epoch import train_epoch
from weakgraph.methods.ops.optimizers import Adam
from weakgraph.methods.registry import Registry
from weakgraph.methods.specs import EncoderShape


class ObjectiveParams(BaseModel):
    """An objective's parameters, as an immutable pydantic model. Subclass it to add fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: int = Field(20, ge=1, description="Number of pretraining epochs.")
    lr: float = Field(1e-2, gt=0, description="Adam's learning rate.")
    weight_decay: float = Field(0.0, ge=0, description="Adam's weight decay.")
    batch_size: int = Field(128, ge=2, description="Number of graphs or subgraphs per step.")
    most_items: int = Field(
        5000, ge=2, description="Maximum number of items; a larger dataset is subsampled."
    )
    subgraph_nodes: int = Field(
        64, ge=2, description="Maximum number of nodes per subgraph of a single large graph."
    )


class Objective(nn.Module):
    """Base class of pretraining objectives. Subclasses implement `loss`.

    All parameters of the module are trained, and only the encoder's are saved.

    Args:
        encoder: The encoder to train, stored as `self.encoder`.
        params: An instance of the class's `Params`, stored as `self.params`.
    """

    Params: ClassVar[type[ObjectiveParams]] = ObjectiveParams
    version: ClassVar[int] = 1
    """Part of the cache key. Increment it when a change alters the pretrained weights."""

    def __init__(self, encoder: Encoder, params: Any) -> None:
        super().__init__()
        self.encoder, self.params = encoder, params

    def loss(self, batch: Batch) -> Tensor:
        """Compute the self-supervised loss of one step.

        Args:
            batch: A mini-batch of graphs or subgraphs.

        Returns:
            A scalar tensor.
        """
        raise NotImplementedError


OBJECTIVES: Registry[type[Objective]] = Registry("weakgraph.methods.pretraining")
"""The registry of objective classes. Add one with the decorator `@OBJECTIVES.register(name)`."""


def pretrain(
    objective_name: str,
    shape: EncoderShape,
    graphs: Items,
    params: ObjectiveParams,
    seed: int,
    progress: Callable[[float], None] = lambda fraction: None,
) -> dict[str, Tensor]:
    """Train a new encoder with a self-supervised objective.

    Args:
        objective_name: A name in `OBJECTIVES`.
        shape: The encoder's architecture and dimensions.
        graphs: The items to pretrain on.
        params: An instance of the objective's `Params`.
        seed: The seed of the initialization and of the training.
        progress: Called after each epoch with the completed fraction of the epochs.

    Returns:
        The encoder's state dict after the last epoch, on the CPU.

    Raises:
        FloatingPointError: If a weight is not finite.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        objective = OBJECTIVES[objective_name](build_encoder(shape), params).to(graphs.device)
        optimizer = Adam(objective.parameters(), params.lr, params.weight_decay)
        items = torch.randperm(len(graphs))[: params.most_items].to(graphs.device)
        if isinstance(graphs, SubgraphItems):
            graphs = replace(graphs, max_nodes=params.subgraph_nodes).cache_items(items)
        for epoch in range(params.epochs):
            batch_items = items[torch.randperm(len(items))].split(params.batch_size)
            train_epoch(optimizer, ((graphs.batch(indices),) for indices in batch_items), objective.loss)
            progress((epoch + 1) / params.epochs)
    weights = {name: tensor.cpu() for name, tensor in objective.encoder.state_dict().items()}
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise FloatingPointError(
            f"Pretraining with {objective_name} diverged at lr={params.lr}; lower its lr."
        )
    return weights
