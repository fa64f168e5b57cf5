"""The `srp-prism` method."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.base.network import Fraction
from weakgraph.methods.baselines.smoothed_features import SmoothedParams, smooth_items
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.losses import normalise
from weakgraph.methods.partial_label.confidences import has_ambiguous_labels
from weakgraph.methods.partial_label.prism import relations
from weakgraph.methods.partial_label.prism.disambiguator import (
    BatchStatistics,
    Disambiguator,
    DisambiguatorParams,
    concatenate_statistics,
    confidence_loss,
    find_inactive_params,
    slice_statistics,
)
from weakgraph.methods.partial_label.prism.migration import migrate_state_dict
from weakgraph.methods.prompting.srp.method import SRP, SRPParams
from weakgraph.methods.specs import Outline

POOL_PROPAGATION_STEPS = 30


def _override_default(name: str, default: Any) -> Any:
    """Return the disambiguator's field `name` with another default."""
    field = DisambiguatorParams.model_fields[name]
    return Field(default, description=field.description, ge=1 if type(default) is int else None)


class SRPPRISMParams(DisambiguatorParams, SRPParams):
    pool: int = Field(
        512, ge=0, description="Maximum number of unlabeled items that receive propagated labels."
    )
    pool_batch: int = Field(32, ge=0, description="Number of pool items added to each training batch.")
    refresh: int = Field(10, ge=1, description="Number of epochs between label propagations.")
    sharpness: float = Field(
        2.0, gt=0, le=32, description="Exponent that sharpens the propagated label confidences."
    )
    feature_view: bool = Field(
        True, description="Whether smoothed input features add a second spatial relation graph."
    )
    start: Literal["prediction", "uniform"] = _override_default("start", "uniform")
    propagation_weight: Fraction = _override_default("propagation_weight", 0.3)
    propagation_steps: int = _override_default("propagation_steps", 10)
    ema: Fraction = _override_default("ema", 0.5)
    substructures: bool = _override_default("substructures", False)
    spectral: bool = _override_default("spectral", False)


def balance_classes(confidence: Tensor) -> Tensor:
    """Apply one Sinkhorn step, which moves the classes' total confidences toward equality."""
    return normalise(normalise(confidence.T).T)


def compute_feature_view(graphs: Items, items: Tensor) -> Tensor:
    """Return the centered, smoothed features of `items`; on graphs standardized, as their units vary."""
    is_node_level = graphs.level == "node"
    smoothing = SmoothedParams.model_validate({"unit_length": is_node_level})
    vectors = smooth_items(graphs, smoothing).select_features(items).dense()
    mean = vectors.mean(0)
    vectors = vectors - mean
    if not is_node_level:
        # The term in the mean prevents amplifying the rounding error of a constant attribute.
        vectors /= vectors.std(0, correction=0) + 1e-4 * mean.abs() + 1e-12
    # QR preserves the cosines with at most one column per item.
    return torch.linalg.qr(vectors.T, mode="r").R.T


@METHODS.register("srp-prism")
class SRPPRISM(SRP):
    """SRP-PRISM, original to weakgraph: SRP's prompt with PRISM's disambiguation, for few, ambiguous labels.

    With few labels a classifier soon reinforces its own early predictions, so label confidences are
    propagated among the training items from the candidate sets alone. They are then propagated to a pool of
    unlabeled items, which are also trained on. Nothing propagates back, since the pool's uncertainty would
    outweigh the few labels. Every `refresh` epochs, all items are embedded without dropout, and the relations
    and confidences are recomputed, sharpened and balanced over the classes. The loss is PRISM's.

    Departures from PRISM's defaults: items are related by the cosine of their embeddings, since both the
    substructures and the spectral view lowered accuracy in development. A second view relates them by the
    vectors of `smoothed-features`, which do not depend on training; it costs that method's time and memory
    once per trial. Training uses SRP's defaults.
    """

    Params = SRPPRISMParams  # type: ignore[assignment]
    version, loads_versions = 2, (1,)
    q: Tensor
    """Label confidences: a row per training item, then a row per pool item."""

    def __init__(self, task: Task, params: SRPPRISMParams) -> None:
        pool = task.unlabelled[~torch.isin(task.unlabelled, task.train)]
        pool = pool[torch.randperm(len(pool))[: params.pool]]
        candidates = torch.cat([task.candidates, task.candidates.new_ones(len(pool), task.classes)])
        extended_task = replace(task, train=torch.cat([task.train, pool]), candidates=candidates)
        super().__init__(extended_task, params)
        self.task, self.num_labeled = extended_task, len(task.train)
        self.register_buffer("q", normalise(candidates))
        self.is_ambiguous = has_ambiguous_labels(candidates)
        width = self.encoder.shape.width
        self.disambiguator = Disambiguator(
            extended_task, params, width, partial(nn.Linear, width, task.classes)
        )
        self.register_load_state_dict_pre_hook(migrate_state_dict)
        self.graphs = self.batches(task.graphs).cache_items(extended_task.train)
        self.features: Tensor | None = None

    def before_training(self, task: Task) -> None:
        if self.params.feature_view and self.params.spatial and self.disambiguator.has_relations:
            self.features = compute_feature_view(task.graphs, self.task.train)
        if self.is_ambiguous:
            self.q = self.eval()._compute_confidence()

    @classmethod
    def unused(cls, outline: Outline, params: Any) -> set[str]:
        # Every class is a candidate of a pool item, so a pool is ambiguous even with exact labels.
        inactive_params = find_inactive_params(params, outline.ambiguous or params.pool > 0)
        unused = super().unused(outline, params) | (inactive_params & cls.Params.model_fields.keys())
        if not outline.ambiguous:
            unused |= {"start", "propagation_weight", "propagation_steps"}
        return unused | {"feature_view"} if "spatial_neighbours" in unused else unused

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        pool_rows = torch.randperm(len(self.q) - self.num_labeled)[: self.params.pool_batch].to(rows.device)
        if len(pool_rows):
            rows = torch.cat([rows, self.num_labeled + pool_rows])
            batch = self.graphs.batch(self.task.train[rows])
        _, embeddings, logits = self._compute_spatial_view(batch)
        view_logits, _ = self.disambiguator(batch, embeddings, logits)
        return confidence_loss(view_logits, self.q[rows])

    def predict(self, batch: Batch) -> Tensor:
        return self.disambiguator.combine_logits(batch, super().predict(batch))

    def after_epoch(self, epochs_done: int) -> None:
        if self.is_ambiguous and epochs_done % self.params.refresh == 0:
            self.q = self._compute_confidence().lerp(self.q, self.params.ema)

    def confidences(self) -> Tensor:
        return self.q[: self.num_labeled]

    def _compute_spatial_view(self, batch: Batch) -> tuple[Tensor | None, Tensor, Tensor]:
        """Return the node embeddings (only if substructures need them), item embeddings and logits."""
        nodes = self.encoder.nodes(batch, self.prompt) if self.disambiguator.has_substructures else None
        embeddings = self.encoder(batch, self.prompt) if nodes is None else batch.readout @ nodes
        return nodes, embeddings, self.head(embeddings)

    @torch.no_grad()
    def _compute_confidence(self) -> Tensor:
        statistics = self._collect_statistics()
        labeled_statistics = slice_statistics(statistics, self.num_labeled)
        feature_views = self._create_feature_views(labeled_statistics["rows"])
        labeled = balance_classes(self.disambiguator.propagate_confidence(labeled_statistics, feature_views))
        confidence = torch.cat([labeled, self._propagate_to_pool(labeled, statistics)])
        return balance_classes((self.params.sharpness * confidence.log()).softmax(1))

    def _collect_statistics(self) -> BatchStatistics:
        """Embed the training items and the pool, and update the prototypes."""
        disambiguator, batches = self.disambiguator, []
        remaining_rows = torch.arange(len(self.q), device=self.q.device)
        for batch in self.graphs.chunks(self.task.train):
            rows, remaining_rows = remaining_rows[: len(batch)], remaining_rows[len(batch) :]
            candidates = self.task.candidates[rows]
            nodes, embeddings, logits = self._compute_spatial_view(batch)
            _, statistics = disambiguator(batch, embeddings, logits)
            disambiguator.update_prototypes(embeddings, candidates, self.q[rows])
            batches.append(disambiguator.complete_statistics(statistics, batch, nodes, rows, candidates))
        return concatenate_statistics(batches)

    def _propagate_to_pool(self, labeled: Tensor, statistics: BatchStatistics) -> Tensor:
        """Return the pool's confidences, from random walks that are absorbed at the training items."""
        confidence = labeled.new_zeros(statistics["candidates"].shape)
        if len(confidence) > len(labeled) and self.disambiguator.has_relations:
            feature_views = self._create_feature_views(statistics["rows"])
            adjacency = self.disambiguator.build_relation_graph(statistics, feature_views)
            degree = (adjacency @ torch.ones_like(confidence)).clamp(min=1)
            for _ in range(POOL_PROPAGATION_STEPS):
                confidence[: len(labeled)] = labeled
                confidence = adjacency @ confidence / degree
        # An item that reaches no training item becomes uniform over the classes that have one.
        return normalise(confidence[len(labeled) :] + 1e-9 * labeled.any(0))

    def _create_feature_views(self, rows: Tensor) -> list[relations.View]:
        if self.features is None:
            return []
        return [(relations.create_cosine_similarity(self.features[rows]), self.params.spatial_neighbours)]
