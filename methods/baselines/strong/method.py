"""The `strong` method."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from weakgraph.methods.base.method import METHODS, Method, Task
from weakgraph.methods.base.network import create_frozen_copy
from weakgraph.methods.base.schedule import compute_cosine_lr
from weakgraph.methods.baselines.strong.graphs import GraphRecipe
from weakgraph.methods.baselines.strong.node_features import fit_principal_components
from weakgraph.methods.baselines.strong.nodes import NodeRecipe
from weakgraph.methods.baselines.strong.params import GRAPH_PARAMS, NODE_PARAMS, StrongParams
from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.optimizers import Adam
from weakgraph.methods.ops.snapshots import WeightSnapshot, compute_cached, list_weights
from weakgraph.methods.specs import Outline

WARMUP_FRACTION = 0.05
"""Fraction of the steps over which the learning rate increases linearly."""
TEMPERATURE = 2.0
"""Softens the network's logits in the ensemble, since it is overconfident after fitting its labels."""
AVERAGING_FRACTION = 0.1
"""Time constant of the weights' moving average, as a fraction of the steps."""


def _list_averaged_tensors(network: nn.Module) -> list[Tensor]:
    """Return the parameters and the batch norm statistics, which must be averaged together."""
    return [tensor for tensor in list_weights(network.modules()) if tensor.is_floating_point()]


@METHODS.register("strong")
class Strong(Method):
    """A strong baseline without a paper or pretraining: an ensemble of a ridge regression and a network.

    A closed-form ridge regression weights each training item's candidates by its leave-one-out prediction. A
    network is trained on these weights Q with the loss −log Σ_c Q_c P_c. The prediction is the mean of the
    two models' probabilities. On node tasks, they are a self-trained regression on smoothed features and a
    two-layer MLP. On graph tasks, they are a kernel regression and a residual GraphSAGE network.

    Sources: smoothing as in APPNP (Gasteiger et al., ICLR 2019); the loss of CC (Feng et al., NeurIPS 2020);
    a sine layer as in SIREN (Sitzmann et al., NeurIPS 2020); weight averaging (Polyak and Juditsky, 1992);
    AdamW (Loshchilov and Hutter, ICLR 2019).

    Departures: features are smoothed once, before training, whereas APPNP smooths predictions at every step.
    CC's candidates are weighted. Only the first layer has sines, after a batch norm.
    """

    Params = StrongParams
    version, loads_versions = 2, (1,)

    def __init__(self, task: Task, params: StrongParams) -> None:
        super().__init__(task, params)
        self.recipe = (NodeRecipe if task.graphs.level == "node" else GraphRecipe)(task, params)
        self._ridge_snapshot: WeightSnapshot | None = None
        self.average = create_frozen_copy(self.recipe.network) if params.averaging else None
        self.full_batch_size = min(params.batch_size, len(task.train))
        self.num_steps, self.steps_done = params.epochs * math.ceil(len(task.train) / params.batch_size), 0
        self._param_groups: list[dict[str, Any]] = []
        self.register_load_state_dict_post_hook(Strong._clear_items_cache)

    @classmethod
    def unused(cls, outline: Outline, params: StrongParams) -> set[str]:
        is_node_task = outline.level == "node"
        unused = set(GRAPH_PARAMS if is_node_task else NODE_PARAMS)
        if not params.smoothing:
            unused |= {"steps", "teleport"}
        if not outline.ambiguous:
            unused.add("ridge_prior")
        uses_ridge = (
            params.ridge_vote
            or (params.ridge_prior and outline.ambiguous)
            or (params.self_training and is_node_task)
        )
        return unused if uses_ridge else unused | {"penalty"}

    @classmethod
    def prepare(cls, graphs: Items, encoder: Encoder | None) -> dict[str, Tensor]:
        return fit_principal_components(graphs) if graphs.level == "node" else {}

    def before_training(self, task: Task) -> None:
        self.recipe.fit(task, self.get_items(task.graphs))
        self._ridge_snapshot = WeightSnapshot(self.recipe.list_ridge_tensors())

    def _clear_items_cache(self, _incompatible_keys: object) -> None:
        """A loaded state may have other principal components than the cached items."""
        self._items_cache = None

    def batches(self, graphs: Items) -> Items:
        return self.recipe.batches(graphs)

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        # Without the factor, an epoch's last, partial batch would have the weight of a full batch.
        return self.recipe.loss(batch, self.recipe.q[rows]) * (len(batch) / self.full_batch_size)

    def predict(self, batch: Batch) -> Tensor:
        logits = (self.recipe.network if self.average is None else self.average)(batch)
        if not self.params.ridge_vote:
            return logits
        snapshot = self._ridge_snapshot and self._ridge_snapshot.validate(self.recipe.list_ridge_tensors())
        ridge_logits = compute_cached(
            batch.x, self.recipe, snapshot, lambda: self.recipe.compute_ridge_logits(batch)
        )
        # Averaging probabilities, not logits, keeps an uncertain regression from overriding the network.
        return (logits / TEMPERATURE).log_softmax(1).logaddexp(ridge_logits.log_softmax(1))

    def compute_lr(self) -> float:
        """Return the next step's learning rate: linear warm-up times cosine decay."""
        warmup_factor = min(1, (self.steps_done + 1) / (WARMUP_FRACTION * self.num_steps))
        return compute_cosine_lr(self.params.lr * warmup_factor, min(1, self.steps_done / self.num_steps))

    def optimizer(self) -> torch.optim.Optimizer:
        optimizer = Adam(
            self.recipe.parameters(), self.compute_lr(), self.params.weight_decay, decoupled=True
        )
        self._param_groups = optimizer.param_groups
        return optimizer

    @torch.no_grad()
    def after_step(self, batch: Batch, rows: Tensor, candidates: Tensor) -> None:
        self.steps_done += 1
        for group in self._param_groups:
            group["lr"] = self.compute_lr()
        if self.average is not None:
            window = min(self.steps_done, max(1, AVERAGING_FRACTION * self.num_steps))
            torch._foreach_lerp_(
                _list_averaged_tensors(self.average), _list_averaged_tensors(self.recipe.network), 1 / window
            )
