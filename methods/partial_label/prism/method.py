"""The `prism` method."""

from functools import partial
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.base.network import Fraction, NetworkParams
from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.encoders.classifier import build_head
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.losses import normalise
from weakgraph.methods.partial_label.confidences import ConfidenceMethod
from weakgraph.methods.partial_label.prism.disambiguator import (
    BatchStatistics,
    Disambiguator,
    DisambiguatorParams,
    concatenate_statistics,
    confidence_loss,
    find_inactive_params,
)
from weakgraph.methods.partial_label.prism.eigenpairs import prepare_eigenpairs
from weakgraph.methods.partial_label.prism.migration import migrate_state_dict
from weakgraph.methods.specs import Outline


class PRISMParams(DisambiguatorParams, NetworkParams):
    relations: Literal["batch", "training-set"] = Field(
        "batch",
        description="Scope of the neighbor search: each step's batch, or the training set once per epoch.",
    )
    warmup: Fraction = Field(
        0.1, description="Fraction of the epochs during which the label confidences stay uniform."
    )


@METHODS.register("prism")
class PRISM(ConfidenceMethod):
    """PRISM (ICLR 2026, OpenReview m2MeiYOJED): partial-label learning by spatial and spectral relations.

    A spatial view (class-specific substructures) and a spectral view (Laplacian eigenpairs) each connect a
    training graph to its nearest neighbors. Labels are propagated over the sum A of both adjacency matrices,
    within the candidate mask M: Y ← N((μ Y + (1 − μ) N(A Y)) ⊙ M), where N normalizes rows. The label
    confidences Q are a moving average of Y, and each view's classifier minimizes −log Σ_c P_c Q_c.

    Departures: this follows public summaries and reviews of the paper; no code or hyperparameters are known.
    Every default, the network, the warm-up, the initial Y, the sign-invariant spectral network and the scope
    of each ablation are this implementation's choices. A review cites a confidence filter on the prototypes
    from the paper, and finds it undefined. That filter is off by default; `confident_prototypes: true`
    averages only the items whose confidence in the class is at least uniform.

    The eigenvectors of a repeated Laplacian eigenvalue are not unique, and LAPACK chooses them, so scores
    can differ slightly between processors.
    """

    Params = PRISMParams

    def __init__(self, task: Task, params: PRISMParams) -> None:
        super().__init__(task, params)
        head_factory = partial(build_head, params.width, task.classes, params.batch_norm, params.dropout)
        self.disambiguator = Disambiguator(task, params, params.width, head_factory)
        self.epoch_statistics: list[BatchStatistics] = []
        self.register_load_state_dict_pre_hook(migrate_state_dict)

    @classmethod
    def prepare(cls, graphs: Items, encoder: Encoder | None) -> dict[str, Tensor]:
        return prepare_eigenpairs(graphs)

    @classmethod
    def unused(cls, outline: Outline, params: PRISMParams) -> set[str]:
        return super().unused(outline, params) | find_inactive_params(params, outline.ambiguous)

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        disambiguator, nodes = self.disambiguator, self.network.nodes(batch)
        embeddings = self.network.pool(nodes, batch)
        view_logits, statistics = disambiguator(batch, embeddings, self.network.head(embeddings))
        with torch.no_grad():
            disambiguator.update_prototypes(embeddings, candidates, self.q[rows])
            if self.is_warmup_complete and self.is_ambiguous:
                statistics = disambiguator.complete_statistics(statistics, batch, nodes, rows, candidates)
                if self.params.relations == "batch" or not disambiguator.has_relations:
                    self._update_confidence(statistics)
                else:
                    self.epoch_statistics.append(statistics)
        return confidence_loss(view_logits, self.q[rows])

    def predict(self, batch: Batch) -> Tensor:
        return self.disambiguator.combine_logits(batch, super().predict(batch))

    def after_epoch(self, epochs_done: int) -> None:
        super().after_epoch(epochs_done)
        if batches := self.epoch_statistics:
            self.epoch_statistics = []
            self._update_confidence(concatenate_statistics(batches))

    def _update_confidence(self, statistics: BatchStatistics) -> None:
        """Apply Q ← N(β Q + (1 − β) Y^E)."""
        rows, propagated = statistics["rows"], self.disambiguator.propagate_confidence(statistics)
        self.q[rows] = normalise(propagated.lerp(self.q[rows], self.params.ema))
