"""Node features for `strong`: principal components, and their graph-smoothed version."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.method import Task
from weakgraph.methods.baselines.strong.params import StrongParams
from weakgraph.methods.graph.items import GraphItems, Items
from weakgraph.methods.graph.smoothing import smooth_features
from weakgraph.methods.ops.linalg import canonicalize_basis

MAX_COMPONENTS = 256
MAX_PCA_NODES = 20_000
"""The principal components are fitted on a sample of at most this many nodes."""
BLOCK_SIZE = 4096
MAX_WORD_DENSITY = 0.25
"""Non-negative features with at most this fraction of nonzeros are treated as word counts."""
RESIDUAL_WEIGHT = 0.15
"""Weight of the residual connection, since long walks retain little of a node's unsmoothed features."""


def fit_principal_components(graphs: Items) -> dict[str, Tensor]:
    """Fit a PCA. Word counts are first √IDF-weighted and L2-normalized; other features are standardized.

    Returns:
        `words`: whether the features are word counts.
        `scale`, `centre`: each feature's factor, and its mean after scaling, `[num_features]`.
        `basis`: the projection, `[num_features, num_components]`.
    """
    x = graphs.select_features(torch.randperm(len(graphs), device=graphs.device)[:MAX_PCA_NODES]).dense()
    is_bag_of_words = (x.min() >= 0) & (x.count_nonzero() <= MAX_WORD_DENSITY * x.numel())
    if is_bag_of_words:
        scale = ((1 + len(x)) / x.count_nonzero(0).clamp(min=1)).log().sqrt()
        x = F.normalize(x * scale)
    else:
        std = x.std(0, correction=0)
        scale = 1 / std.masked_fill(std == 0, 1)
        x = x * scale
    mean = x.mean(0)
    # In float32, rounding errors would determine the vectors of nearly equal singular values.
    centered = x.to(torch.float64, copy=True)
    centered -= centered.mean(0)
    _, singular_values, basis = torch.svd_lowrank(centered, min(MAX_COMPONENTS, *x.shape), niter=3)
    rms_norm = singular_values.norm() / len(x) ** 0.5
    basis = (canonicalize_basis(basis, singular_values) / rms_norm.masked_fill(rms_norm == 0, 1)).to(x.dtype)
    return {"words": is_bag_of_words, "scale": scale, "centre": mean, "basis": basis.contiguous()}


class NodeFeatures(nn.Module):
    """Maps each node to the vector [smoothed, unsmoothed], with halves of about unit norm."""

    words: Tensor
    scale: Tensor
    centre: Tensor
    basis: Tensor
    smoothed_centre: Tensor | None
    """Unless it is loaded, the first call computes it, on the task's graph, so that it is smoothed once."""

    def __init__(self, task: Task, params: StrongParams) -> None:
        super().__init__()
        self.num_steps, self.teleport = params.steps if params.smoothing else 0, params.teleport
        for name in ("words", "scale", "centre", "basis"):
            self.register_buffer(name, task.prepared[name])
        self.register_buffer("smoothed_centre", None)
        self.unlabeled_nodes = task.unlabelled

    def _project(self, graphs: Items) -> Tensor:
        # A document's length is uninformative, whereas an attribute's magnitude may determine the class.
        normalize = F.normalize if self.words else lambda x: x
        blocks = torch.arange(len(graphs), device=graphs.device).split(BLOCK_SIZE)
        weighted = (normalize(graphs.select_features(block).dense() * self.scale) for block in blocks)
        return normalize(torch.cat([(x - self.centre) @ self.basis for x in weighted]))

    def forward(self, graphs: Items) -> GraphItems:
        """Return one single-node graph per node, whose features are its vector."""
        projected = self._project(graphs)
        items = smooth_features(replace(graphs, x=projected), self.num_steps, self.teleport, normalize=False)
        assert isinstance(items.x, Tensor)
        if self.smoothed_centre is None:
            self.smoothed_centre = F.normalize(items.x[self.unlabeled_nodes]).mean(0)
        smoothed = F.normalize(F.normalize(items.x) - self.smoothed_centre)
        return replace(
            items, x=torch.cat([F.normalize(smoothed + RESIDUAL_WEIGHT * projected), projected], 1)
        )
