"""The graph-task pipeline of `strong`."""

from dataclasses import replace

import torch
from torch import Tensor

from weakgraph.methods.base.method import Task
from weakgraph.methods.baselines.strong.graph_network import GraphNetwork
from weakgraph.methods.baselines.strong.kernel import GraphKernel
from weakgraph.methods.baselines.strong.params import StrongParams
from weakgraph.methods.baselines.strong.recipe import Recipe
from weakgraph.methods.baselines.strong.ridge import RidgeRegression
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.losses import candidate_loss
from weakgraph.methods.ops.snapshots import list_weights

BASE_PENALTY = 0.1


class GraphRecipe(Recipe):
    """Kernel ridge regression and a residual network.

    Continuous attributes are standardized, then compressed by asinh. Binary columns remain binary.
    """

    network: GraphNetwork
    is_attribute: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, task: Task, params: StrongParams) -> None:
        super().__init__(params)
        self.network = GraphNetwork(task.graphs.features, task.classes, params)
        x = torch.cat([batch.x.dense() for batch in task.graphs.chunks(task.unlabelled)])
        std, mean = torch.std_mean(x, 0, correction=0)
        self.register_buffer("is_attribute", ((x != 0) & (x != 1)).any(0))
        self.register_buffer("centre", mean * self.is_attribute)
        self.register_buffer("spread", std.where(self.is_attribute & (std > 0), 1))

        self.kernel = GraphKernel(self._scale_features(x).var(0, correction=0))

    def fit(self, task: Task, items: Items) -> None:
        super().fit(task, items)
        if self.params.ridge_prior or self.params.ridge_vote:
            batches = items.chunks(task.train)
            features, whitening = self.kernel.fit(torch.cat([*map(self.kernel.compute_signatures, batches)]))
            ridge = RidgeRegression(features, BASE_PENALTY * self.params.penalty)
            self.coefficients = whitening @ self.solve_ridge(ridge, task.candidates)

    def _scale_features(self, x: Tensor) -> Tensor:
        return (x - self.centre).div_(self.spread).asinh_()

    def batches(self, graphs: Items) -> Items:
        x = graphs.x if isinstance(graphs.x, Tensor) else graphs.x.to_dense()
        return replace(graphs, x=self._scale_features(x))

    def list_ridge_tensors(self) -> list[Tensor]:
        return super().list_ridge_tensors() + list_weights([self.kernel])

    def compute_regressors(self, batch: Batch) -> Tensor:
        return self.kernel(batch)

    def loss(self, batch: Batch, q: Tensor) -> Tensor:
        x = batch.x.dense()
        x = x.addcmul(torch.randn_like(x), self.is_attribute, value=self.params.feature_noise)
        return candidate_loss(self.network.classify(x, batch), q)
