"""The `wl-kernel` method."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Tensor

from weakgraph.methods.base.epoch_free import EpochFreeParams
from weakgraph.methods.base.method import METHODS, Method, Task
from weakgraph.methods.baselines.linear_models import fit_linear_model
from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.colors import count_colors, find_binary_columns
from weakgraph.methods.graph.items import GraphItems, Items
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.specs import Outline

PREPARED_ROUNDS = 5
"""The number of rounds whose counts are cached. A trial with more rounds counts its own."""


class WLKernelParams(EpochFreeParams):
    rounds: int = Field(3, ge=0, description="Number of color refinements h. With 0, edges are unused.")
    c: float = Field(10.0, gt=0, description="Weight C of the training loss against the L2 penalty.")
    attributes: bool = Field(True, description="Also use each graph's mean of the non-binary node features.")


def _describe_graphs(graphs: Items, is_label: Tensor, num_rounds: int) -> dict[str, Tensor]:
    """Return the result of `count_colors`, with `is_label` and each graph's `attribute_means`."""
    batches = graphs.chunks(torch.arange(len(graphs), device=graphs.device))
    means = torch.cat([batch.readout @ batch.x.dense() for batch in batches])[:, ~is_label]
    return count_colors(graphs, is_label, num_rounds) | {"is_label": is_label, "attribute_means": means}


@METHODS.register("wl-kernel")
class WLKernel(Method):
    """The Weisfeiler-Leman subtree kernel: Shervashidze et al., "Weisfeiler-Lehman Graph Kernels" (JMLR
    2011). Graph tasks only.

    A node's color in round 0 is its label: its values in the binary feature columns. Each round gives equal
    colors to the nodes whose own colors and whose neighbors' multisets of colors are equal. A graph's vector
    holds its color counts over rounds 0 to h, scaled to unit length. With exact labels a linear SVM
    classifies the vectors. With candidate sets, a linear model minimizes ‖W‖² / 2 plus C times the summed
    candidate loss.

    Departures: the SVM is one-vs-rest with the squared hinge loss, and its scores are not calibrated
    probabilities. The kernel is defined for discrete labels, so each graph's means of any other feature
    columns are appended, standardized to a total variance of 1; `attributes: false` omits them.
    """

    Params = WLKernelParams
    is_label: Tensor
    colors: Tensor
    """The colors of the training graphs, in ascending order."""
    attribute_mean: Tensor
    attribute_scale: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, task: Task, params: WLKernelParams) -> None:
        super().__init__(task, params)
        self._graphs, self._description = task.graphs, task.prepared
        if params.rounds > PREPARED_ROUNDS:
            self._description = _describe_graphs(task.graphs, task.prepared["is_label"], params.rounds)
        # Cloned, because loading a state overwrites the buffer.
        self.register_buffer("is_label", self._description["is_label"].clone())
        training_counts = self._normalize_counts(self._description).select(task.train)
        is_used = training_counts.col.bincount(minlength=training_counts.shape[1]) > 0
        self.register_buffer("colors", self._description["colors"][is_used])

        means = self._description["attribute_means"]
        means = means[task.train, : None if params.attributes else 0]
        mean = means.mean(0)
        std = (means - mean).square().mean(0).sqrt()
        # The rounding error of a constant attribute must not be amplified.
        scale = torch.where(std > 1e-5 * mean.abs(), 1 / (std * len(std) ** 0.5), 0)
        self.register_buffer("attribute_mean", mean)
        self.register_buffer("attribute_scale", scale)
        self.register_buffer("weight", None)
        self.register_buffer("bias", None)

    @classmethod
    def refusal(cls, outline: Outline, params: WLKernelParams) -> str | None:
        return None if outline.level == "graph" else "it supports graph tasks only; got a node task"

    @classmethod
    def unused(cls, outline: Outline, params: WLKernelParams) -> set[str]:
        return set(EpochFreeParams.model_fields)

    @classmethod
    def prepare(cls, graphs: Items, encoder: Encoder | None) -> dict[str, Tensor]:
        return _describe_graphs(graphs, find_binary_columns(graphs), PREPARED_ROUNDS)

    def _normalize_counts(self, description: dict[str, Tensor]) -> CSRMatrix:
        """Return the counts of rounds 0 to h in rows of unit length, `[num_graphs, num_colors]`."""
        ptr, col, count = description["ptr"], description["col"], description["count"]
        counts = CSRMatrix(
            ptr, col, len(description["colors"]), count.to(description["attribute_means"].dtype)
        )
        counts = counts.filter_entries((description["color_round"] <= self.params.rounds)[col])
        assert counts.weight is not None
        return counts.scale((counts.entry_aggregator @ counts.weight[:, None])[:, 0].rsqrt())

    def batches(self, graphs: Items) -> Items:
        """Return one single-node graph per graph, whose features are its vector."""
        description = self._description
        # In new graphs, other columns may happen to be binary than in the training dataset.
        if graphs is not self._graphs or not torch.equal(description["is_label"], self.is_label):
            description = _describe_graphs(graphs, self.is_label, self.params.rounds)
        counts = self._normalize_counts(description)
        # A color that no training graph has counts only toward the vector's length.
        position = torch.searchsorted(self.colors, description["colors"]).clamp_(max=len(self.colors) - 1)
        is_known = self.colors[position] == description["colors"]
        x = counts.filter_entries(is_known[counts.col]).remap_columns(position, len(self.colors))
        if len(self.attribute_mean):
            attributes = (description["attribute_means"] - self.attribute_mean) * self.attribute_scale
            x = _concatenate_columns(x, CSRMatrix.from_dense(attributes))
        return GraphItems.from_vectors(x)

    def fit(self, task: Task) -> Iterator[None]:
        x = self.get_items(task.graphs).x
        assert isinstance(x, CSRMatrix)
        self.weight, self.bias = fit_linear_model(x.select(task.train), task.candidates, self.params.c)
        yield

    def predict(self, batch: Batch) -> Tensor:
        return (batch.x @ self.weight).dense() + self.bias


def _concatenate_columns(left: CSRMatrix, right: CSRMatrix) -> CSRMatrix:
    assert left.weight is not None and right.weight is not None
    return CSRMatrix.from_entries(
        torch.cat([left.row, right.row]),
        torch.cat([left.col, left.shape[1] + right.col]),
        (left.shape[0], left.shape[1] + right.shape[1]),
        torch.cat([left.weight, right.weight]),
    )
