"""PRISM's relational disambiguation: class prototypes, relation graphs and label propagation."""

from collections.abc import Callable, Sequence
from typing import Literal

import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.method import Task
from weakgraph.methods.base.network import Fraction
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.losses import among_candidates, candidate_loss, normalise
from weakgraph.methods.partial_label.confidences import has_ambiguous_labels
from weakgraph.methods.partial_label.prism import relations
from weakgraph.methods.partial_label.prism.eigenpairs import MAX_BANDS
from weakgraph.methods.partial_label.prism.spectral_view import SpectralView

BatchStatistics = dict[str, Tensor]
"""The tensors from which relations are built. `substructures` has a row per candidate, the rest per item."""


class DisambiguatorParams(BaseModel):
    """The parameters of `Disambiguator`, as a mixin for a method's `Params`."""

    spatial_neighbours: int = Field(
        5, ge=1, description="k_a, the number of neighbors per item in the spatial view."
    )
    spectral_neighbours: int = Field(
        5, ge=1, description="k_e, the number of neighbors per item in the spectral view."
    )
    start: Literal["prediction", "uniform"] = Field(
        "prediction", description="Y⁰, the label confidences from which propagation starts."
    )
    propagation_weight: Fraction = Field(
        0.85, description="μ, the weight of an item's own confidences in a propagation step."
    )
    propagation_steps: int = Field(2, ge=1, description="E, the number of propagation steps.")
    ema: Fraction = Field(0.9, description="β, the decay of the label confidences' moving average.")
    prototype_momentum: Fraction = Field(0.99, description="m, the decay of the prototypes' moving average.")
    confident_prototypes: bool = Field(
        False,
        description="Whether a prototype averages only items with at least uniform confidence in its class.",
    )
    bands: int = Field(8, ge=1, le=MAX_BANDS, description="T, the number of eigenpairs per graph.")
    first_band: bool = Field(
        True, description="Whether the spectral similarity includes the band of eigenvalue 0."
    )
    harmonics: int = Field(
        8, ge=1, description="K, the number of sine and cosine pairs that encode an eigenvalue."
    )
    inference: Literal["spatial", "both"] = Field(
        "spatial", description="The classifiers used for prediction."
    )
    substructures: bool = Field(
        True, description="If false, the spatial similarity is the cosine of whole-graph embeddings."
    )
    spatial: bool = Field(True, description="Ablation: if false, there are no spatial relations.")
    spectral: bool = Field(
        True, description="Ablation: if false, there are no spectral relations or classifier."
    )
    propagation: bool = Field(
        True, description="Ablation: if false, the label confidences are updated from Y⁰ directly."
    )


def find_inactive_params(params: DisambiguatorParams, is_ambiguous: bool) -> set[str]:
    """Return the parameters of the components that cannot affect a prediction, and so are not run."""
    is_propagated = is_ambiguous and params.propagation
    has_spatial, has_spectral = is_propagated and params.spatial, is_propagated and params.spectral
    components = [
        (is_ambiguous, {"start", "ema", "warmup"}),
        (has_spatial or has_spectral, {"relations", "propagation_weight", "propagation_steps"}),
        (has_spatial, {"spatial_neighbours"}),
        (has_spatial and params.substructures, {"prototype_momentum", "confident_prototypes"}),
        (has_spectral, {"spectral_neighbours", "first_band"}),
        (has_spectral or (params.spectral and params.inference == "both"), {"bands", "harmonics"}),
    ]
    return {name for is_active, names in components if not is_active for name in names}


def concatenate_statistics(batches: list[BatchStatistics]) -> BatchStatistics:
    """Concatenate the statistics of `batches`, emptying each one to limit peak memory."""
    return {name: torch.cat([batch.pop(name) for batch in batches]) for name in [*batches[0]]}


def slice_statistics(statistics: BatchStatistics, num_items: int) -> BatchStatistics:
    """Return the statistics of the first `num_items` items."""
    num_candidates = int(statistics["candidates"][:num_items].sum())
    return {
        name: tensor[: num_candidates if name == "substructures" else num_items]
        for name, tensor in statistics.items()
    }


def confidence_loss(view_logits: list[Tensor], confidence: Tensor) -> Tensor:
    """Return L = Σ over the views of −log Σ_c P_c Q_c, where Q is `confidence`."""
    return torch.stack([candidate_loss(logits, confidence) for logits in view_logits]).sum()


class Disambiguator(nn.Module):
    """PRISM's prototypes, spectral classifier and label propagation, as a submodule of a method.

    The method computes the spatial view with its own network, stores the label confidences Q, and decides
    when to update them.

    Args:
        task: The items to disambiguate, and their precomputed eigenpairs if there are any.
        params: The method's parameters.
        width: Width of the method's embeddings.
        build_head: Returns a classifier on such embeddings, for the spectral view.
    """

    prototypes: Tensor
    has_prototype: Tensor

    def __init__(
        self, task: Task, params: DisambiguatorParams, width: int, build_head: Callable[[], nn.Module]
    ) -> None:
        super().__init__()
        self.params = params
        inactive_params = find_inactive_params(params, has_ambiguous_labels(task.candidates))
        self.has_relations = "relations" not in inactive_params
        self.has_substructures = "prototype_momentum" not in inactive_params
        self.has_spectral_view = "bands" not in inactive_params
        if self.has_spectral_view:
            self.spectral = SpectralView(task, width, params.bands, params.harmonics)
            self.spectral_head = build_head()
        self.register_buffer("prototypes", torch.zeros(task.classes, width))
        self.register_buffer("has_prototype", torch.zeros(task.classes, 1, dtype=torch.bool))

    def forward(
        self, batch: Batch, embeddings: Tensor, logits: Tensor
    ) -> tuple[list[Tensor], BatchStatistics]:
        """Add the spectral view to the spatial one.

        Args:
            batch: The items.
            embeddings: g, their spatial embeddings, of shape `[num_items, width]`.
            logits: Their spatial logits, of shape `[num_items, num_classes]`.

        Returns:
            The logits of each view, and the detached statistics to pass to `complete_statistics`.
        """
        view_logits, statistics = [logits], {"logits": logits.detach(), "embeddings": embeddings.detach()}
        if self.has_spectral_view:
            bands = self.spectral.embed_bands(batch)
            view_logits.append(self.spectral_head(self.spectral.pool_bands(bands)))
            statistics |= {
                "bands": F.normalize(bands.unique.detach())[bands.inverse],
                "band_mask": bands.mask,
            }
        return view_logits, statistics

    def update_prototypes(self, embeddings: Tensor, candidates: Tensor, confidence: Tensor) -> None:
        """Apply p_c ← m p_c + (1 − m) · the mean embedding of the items that have c as a candidate."""
        if not self.has_substructures:
            return
        membership = candidates
        if self.params.confident_prototypes:
            membership = candidates * (confidence >= normalise(candidates))
        counts = membership.sum(0)[:, None]
        means = membership.T @ embeddings / counts.clamp(min=1)
        averages = means.lerp(self.prototypes, self.params.prototype_momentum)
        updated = torch.where(self.has_prototype, averages, means)
        self.prototypes = torch.where(counts > 0, updated, self.prototypes)
        self.has_prototype |= counts > 0

    def complete_statistics(
        self,
        statistics: BatchStatistics,
        batch: Batch,
        nodes: Tensor | None,
        rows: Tensor,
        candidates: Tensor,
    ) -> BatchStatistics:
        """Return `statistics` with the items' rows, candidates and substructures (from the prototypes).

        `nodes` are the node embeddings h, of shape `[num_nodes, width]`; required if `has_substructures`.
        """
        statistics = statistics | {"rows": rows, "candidates": candidates}
        if self.has_substructures:
            assert nodes is not None
            statistics["substructures"] = relations.extract_substructures(
                nodes, batch, self.prototypes, candidates
            )
        return statistics

    def build_relation_graph(
        self, statistics: BatchStatistics, extra_views: Sequence[relations.View] = ()
    ) -> CSRMatrix:
        """Return A^spa + A^spe, plus the k-nearest-neighbor graphs of `extra_views`."""
        params, candidates, views = self.params, statistics["candidates"], []
        if params.spatial:
            if params.substructures:
                similarity = relations.create_spatial_similarity(
                    statistics["substructures"], self.prototypes, candidates
                )
            else:
                similarity = relations.create_cosine_similarity(statistics["embeddings"])
            views.append((similarity, params.spatial_neighbours))
        if params.spectral:
            band_mask = statistics["band_mask"].clone()
            band_mask[:, 0] = params.first_band
            similarity = relations.create_spectral_similarity(statistics["bands"], band_mask)
            views.append((similarity, params.spectral_neighbours))
        return relations.build_knn_graph([*views, *extra_views], candidates)

    def propagate_confidence(
        self, statistics: BatchStatistics, extra_views: Sequence[relations.View] = ()
    ) -> Tensor:
        """Return Y^E, the result of propagating Y⁰ over the relation graph: `[num_items, num_classes]`."""
        params, candidates = self.params, statistics["candidates"]
        if params.start == "prediction":
            confidence = among_candidates(statistics["logits"], candidates)
        else:
            confidence = normalise(candidates)
        if not self.has_relations:
            return confidence
        adjacency = self.build_relation_graph(statistics, extra_views)
        return relations.propagate_labels(
            confidence, adjacency, candidates, params.propagation_weight, params.propagation_steps
        )

    def combine_logits(self, batch: Batch, spatial_logits: Tensor) -> Tensor:
        """Return the logits for prediction. With `inference: both`, they average the views' probabilities."""
        if self.params.inference == "spatial" or not self.has_spectral_view:
            return spatial_logits
        spectral_logits = self.spectral_head(self.spectral.pool_bands(self.spectral.embed_bands(batch)))
        return torch.logaddexp(spatial_logits.log_softmax(1), spectral_logits.log_softmax(1))
