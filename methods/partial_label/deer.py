"""The `deer` method."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.base.network import Fraction
from weakgraph.methods.encoders.classifier import build_head
from weakgraph.methods.graph.augmentations import Augmentation, remove_self_loops, repeat_batch, sample_view
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.losses import contrastive_loss, normalise
from weakgraph.methods.partial_label.confidences import ConfidenceMethod
from weakgraph.methods.partial_label.contrastive import (
    AUGMENTATIONS,
    ContrastiveParams,
    supervised_contrastive_loss,
)
from weakgraph.methods.specs import Outline

WARMUP_TEMPERATURE = 0.2
RELEASED_AUGMENTATIONS: list[Augmentation] = ["drop-nodes", "drop-edges", "mask-features", "one-hop-subgraph"]


class DEERParams(ContrastiveParams):
    contrast_weight: float = Field(0.01, ge=0, description="Weight of the contrastive loss.")
    temperature: float = Field(
        0.07, gt=0, description="Temperature of the contrastive loss after the warm-up."
    )
    views: int = Field(6, ge=2, description="A, the number of augmented views per graph.")
    quantile: Fraction = Field(
        0.7, description="Fraction of same-label pairs, by ascending divergence, that are positives."
    )
    ema: Fraction = Field(0.9, description="Decay of the label confidences' moving average, per step.")
    warmup: Fraction = Field(
        0.1, description="Fraction of the epochs during which the label confidences stay uniform."
    )
    released: bool = Field(
        False, description="Whether to sample views and break ties as the released code does."
    )


def compute_divergences(views: Tensor) -> Tensor:
    """Return D_ij, the squared MMD between the views of graphs i and j under a Gaussian kernel.

    `views` has shape `[num_views, num_graphs, width]`.
    """
    num_views, num_graphs, _ = views.shape
    normalized = F.normalize(views.flatten(0, 1))
    gram = normalized @ normalized.T
    distances = (gram.diagonal() + gram.diagonal()[:, None]).sub_(gram, alpha=2)
    bandwidth = (distances.sum() / (len(normalized) ** 2 - len(normalized))).clamp(min=1e-12)
    kernel = distances.div_(-bandwidth).exp_()
    kappa = kernel.view(num_views, num_graphs, num_views, num_graphs).sum(0).sum(1) / num_views**2
    # Exactly symmetric, so that rounding cannot put D_ij and D_ji on opposite sides of the threshold.
    return kappa.diagonal() + kappa.diagonal()[:, None] - (kappa + kappa.T)


@METHODS.register("deer")
class DEER(ConfidenceMethod):
    """DEER: Gu et al., "Distribution Divergence-based Graph Contrast for Partial Label Learning on Graphs"
    (IEEE TMM 2024), as its released code defines it.

    Each graph is represented by the distribution of its augmented views. Graphs with the same pseudo-label
    and a small divergence between their distributions are positives in a contrastive loss. The classifier
    minimizes the squared error to the label confidences, a moving average of its predictions.

    Departures: in the released code a subgraph view is limited to the start node's neighbors, views lose
    their self-loops, and tied confidences select the first candidate. Here the subgraph grows further,
    self-loops are retained and ties are broken at random; `released: true` restores all three. Views retain
    isolated nodes, and the views without a gradient are encoded as one batch. The released code has
    `contrast_weight: 0.1` and `ema: 0.99`.
    """

    Params = DEERParams

    def __init__(self, task: Task, params: DEERParams) -> None:
        super().__init__(task, params)
        self.project = build_head(params.width, params.width, params.batch_norm)

    @classmethod
    def unused(cls, outline: Outline, params: DEERParams) -> set[str]:
        return set() if outline.ambiguous else {"ema"}

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        params = self.params
        embeddings = self.network.embed(batch)
        view_embeddings = self.network.embed(self.augment_batch(batch))
        probabilities = self.network.head(embeddings).softmax(1)
        z, z_view = F.normalize(self.project(embeddings)), F.normalize(self.project(view_embeddings))
        if self.is_warmup_complete:
            with torch.no_grad():
                other_views = self.network.embed(self.augment_batch(repeat_batch(batch, params.views - 1)))
                views = torch.cat([view_embeddings, other_views]).view(params.views, len(batch), -1)
                labels = self.select_pseudo_labels(self.q[rows])
                positive_mask = self._find_positive_pairs(compute_divergences(views), labels)
                self.q[rows] = normalise((probabilities * candidates).lerp(self.q[rows], params.ema))
            contrastive_term = supervised_contrastive_loss(
                z, torch.cat([z, z_view]), positive_mask.repeat(1, 2), params.temperature
            )
        else:
            contrastive_term = contrastive_loss(z, z_view, WARMUP_TEMPERATURE)
        return F.mse_loss(probabilities, self.q[rows]) + params.contrast_weight * contrastive_term

    def augment_batch(self, batch: Batch) -> Batch:
        if not self.params.released:
            return sample_view(batch, AUGMENTATIONS, self.params.augmentation)
        return remove_self_loops(sample_view(batch, RELEASED_AUGMENTATIONS, self.params.augmentation))

    def select_pseudo_labels(self, confidence: Tensor) -> Tensor:
        if self.params.released:
            return confidence.argmax(1)
        is_below_max = confidence < confidence.amax(1, keepdim=True)
        return torch.rand_like(confidence).masked_fill(is_below_max, -1).argmax(1)

    def _find_positive_pairs(self, divergence: Tensor, labels: Tensor) -> Tensor:
        """Return J, the mask of same-label pairs whose divergence is within `quantile` of such pairs."""
        same_label_divergence = divergence.masked_fill(labels != labels[:, None], torch.nan)
        threshold = same_label_divergence.nanquantile(self.params.quantile)
        return (same_label_divergence <= threshold).fill_diagonal_(True)
