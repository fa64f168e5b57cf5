"""The `pico` method."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.base.network import (
    Fraction,
    create_frozen_copy,
    select_best_candidate,
    update_ema_parameters,
)
from weakgraph.methods.encoders.classifier import build_head
from weakgraph.methods.graph.augmentations import sample_view
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.partial_label.confidences import ConfidenceMethod
from weakgraph.methods.partial_label.contrastive import (
    AUGMENTATIONS,
    ContrastiveParams,
    info_nce_loss,
    supervised_contrastive_loss,
)
from weakgraph.methods.specs import Outline

PROJECTION_WIDTH = 128
FIRST_EPOCH_EMA = 0.99


class PiCOParams(ContrastiveParams):
    contrast_weight: float = Field(0.1, ge=0, description="λ, the weight of the contrastive loss.")
    temperature: float = Field(0.07, gt=0, description="Temperature of the contrastive loss.")
    queue: int = Field(8192, ge=1, description="Maximum number of keys in the queue.")
    key_momentum: Fraction = Field(0.99, description="Decay of the key network's moving average, per step.")
    prototype_momentum: Fraction = Field(
        0.99, description="γ, the decay of a prototype's moving average, per item."
    )
    ema: Fraction = Field(0.95, description="Initial φ, the decay of the label confidences' moving average.")
    last_ema: Fraction = Field(0.8, description="Final φ. It changes linearly over the epochs.")
    warmup: Fraction = Field(
        0.3, description="Fraction of the epochs during which the label confidences stay uniform."
    )


@METHODS.register("pico")
class PiCO(ConfidenceMethod):
    """PiCO: Wang et al., "Contrastive Label Disambiguation for Partial Label Learning" (ICLR 2022).

    Items with the same predicted class are positives in a contrastive loss, over a queue of keys from a
    momentum copy of the network. The classifier's target is a moving average, Q ← φ Q + (1 − φ) onehot(ĉ),
    where ĉ is the candidate with the nearest prototype.

    Departures: PiCO was designed for images. Here the weak view is the graph itself and the strong view is
    one of DEER's; the queue starts empty and is no longer than the training set; the key network has a lower
    momentum, since an epoch has few steps; and the optimizer is Adam. The paper has `contrast_weight: 0.5`.
    """

    Params = PiCOParams
    prototypes: Tensor
    keys: Tensor
    key_labels: Tensor

    def __init__(self, task: Task, params: PiCOParams) -> None:
        super().__init__(task, params)
        self.project = build_head(params.width, PROJECTION_WIDTH, params.batch_norm)
        self.key_network = create_frozen_copy(self.network)
        self.key_project = create_frozen_copy(self.project)
        self.queue_size = min(params.queue, len(task.train))
        self.register_buffer("prototypes", torch.zeros(task.classes, PROJECTION_WIDTH))
        self.register_buffer("keys", torch.empty(0, PROJECTION_WIDTH), persistent=False)
        self.register_buffer("key_labels", torch.empty(0, dtype=torch.long), persistent=False)

    @classmethod
    def unused(cls, outline: Outline, params: PiCOParams) -> set[str]:
        return set() if outline.ambiguous else {"prototype_momentum", "ema", "last_ema"}

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        params, embeddings = self.params, self.network.embed(batch)
        logits, z = self.network.head(embeddings), F.normalize(self.project(embeddings))
        with torch.no_grad():
            labels = select_best_candidate(logits, candidates)
            if self.is_warmup_complete:
                self._update_confidence(rows, select_best_candidate(z @ self.prototypes.T, candidates))
            self._update_prototypes(z, labels)
            self._update_key_network()
            keys = self._compute_keys(batch)
        pool, pool_labels = torch.cat([keys, self.keys]), torch.cat([labels, self.key_labels])
        if self.is_warmup_complete:
            positive_mask = labels[:, None] == torch.cat([labels, pool_labels])
            contrastive_term = supervised_contrastive_loss(
                z, torch.cat([z, pool]), positive_mask, params.temperature
            )
        else:
            contrastive_term = info_nce_loss(z, keys, self.keys.T, params.temperature)
        self.keys, self.key_labels = self._enqueue(self.keys, keys), self._enqueue(self.key_labels, labels)
        return F.cross_entropy(logits, self.q[rows]) + params.contrast_weight * contrastive_term

    def augment_batch(self, batch: Batch) -> Batch:
        return sample_view(batch, AUGMENTATIONS, self.params.augmentation)

    def _enqueue(self, queue: Tensor, new_rows: Tensor) -> Tensor:
        return torch.cat([queue, new_rows])[-self.queue_size :]

    def _update_key_network(self) -> None:
        update_ema_parameters(self.key_network, self.network, self.params.key_momentum)
        update_ema_parameters(self.key_project, self.project, self.params.key_momentum)

    def _compute_keys(self, batch: Batch) -> Tensor:
        return F.normalize(self.key_project(self.key_network.embed(self.augment_batch(batch))))

    def _update_confidence(self, rows: Tensor, nearest_classes: Tensor) -> None:
        """Apply Q ← φ Q + (1 − φ) onehot(ĉ), where ĉ is the candidate with the nearest prototype."""
        params = self.params
        phi = params.ema + (params.last_ema - params.ema) * (self.epochs_done - 1) / params.epochs
        targets = F.one_hot(nearest_classes, len(self.prototypes)).to(self.q.dtype)
        self.q[rows] = targets.lerp(self.q[rows], phi if self.epochs_done else FIRST_EPOCH_EMA)

    def _update_prototypes(self, z: Tensor, labels: Tensor) -> None:
        """Apply p ← γ p + (1 − γ) z per item, in closed form: z decays once per later item of its class."""
        gamma = self.params.prototype_momentum
        membership = F.one_hot(labels, len(self.prototypes)).to(z.dtype)
        counts = membership.sum(0)
        weights = membership * (1 - gamma) * gamma ** (counts - membership.cumsum(0))
        self.prototypes = F.normalize(gamma ** counts[:, None] * self.prototypes + weights.T @ z)
