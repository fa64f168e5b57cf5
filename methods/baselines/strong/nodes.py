"""The node-task pipeline of `strong`."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.method import Task
from weakgraph.methods.baselines.strong.node_features import NodeFeatures
from weakgraph.methods.baselines.strong.params import StrongParams
from weakgraph.methods.baselines.strong.recipe import Recipe
from weakgraph.methods.baselines.strong.ridge import RidgeRegression
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.layers import dropout
from weakgraph.methods.ops.losses import candidate_loss

BASE_PENALTY = 2.0
VIEWS = ((1.0, 0.0), (0.5**0.5, 0.5**0.5), (0.0, 1.0))
"""The candidate weightings of the smoothed and the unsmoothed features."""
NUM_SELF_TRAINING_ROUNDS = 4
PSEUDO_LABEL_WEIGHT_PER_CLASS = 10
"""Total weight of all pseudo-labels, in labels per class."""
PSEUDO_LOGIT_STD = 2.5
"""Standard deviation of the pseudo-labels' logits."""
PSEUDO_LABELS_PER_STEP = 256


class NodeNetwork(nn.Module):
    def __init__(self, num_features: int, num_classes: int, params: StrongParams) -> None:
        super().__init__()
        self.params = params
        self.hidden, self.output = nn.Linear(num_features, params.width), nn.Linear(params.width, num_classes)

    def classify(self, x: Tensor) -> Tensor:
        # Rescale two unit-norm halves to entries of unit mean square.
        x = dropout(x * (x.shape[1] / 2) ** 0.5, self.params.feature_dropout, self.training)
        return self.output(dropout(self.hidden(x).relu_(), self.params.dropout, self.training))

    def forward(self, batch: Batch) -> Tensor:
        return self.classify(batch.x.dense())


class NodeRecipe(Recipe):
    """A self-trained ridge regression on smoothed features, whose pseudo-labels also train an MLP.

    1. The regression uses the smoothed features, the unsmoothed ones or both, whichever has the lowest
    leave-one-out error. It therefore ignores the edges of a heterophilous graph.
    2. It pseudo-labels every node and is refitted on labels and pseudo-labels, for a few rounds.
    3. A two-layer MLP with dropout on both feature sets is trained on labels and pseudo-labels.

    The pseudo-labels' total weight is a fixed number of labels, so their effect decreases as labels are
    added.
    """

    network: NodeNetwork

    def __init__(self, task: Task, params: StrongParams) -> None:
        super().__init__(params)
        self.features, self.penalty = NodeFeatures(task, params), BASE_PENALTY * params.penalty
        self.network = NodeNetwork(2 * self.features.basis.shape[1], task.classes, params)

    def fit(self, task: Task, items: Items) -> None:
        super().fit(task, items)
        labeled, self.unlabeled = (
            items.select_features(nodes).dense() for nodes in (task.train, task.unlabelled)
        )
        self.view = self._select_view(labeled)
        weights = self.solve_ridge(RidgeRegression(labeled * self.view, self.penalty), task.candidates)
        self.coefficients = self.view[:, None] * weights
        if self.params.self_training:
            total_weight = PSEUDO_LABEL_WEIGHT_PER_CLASS * task.classes
            self._self_train(labeled, total_weight)
            self.pseudo_labels, self.pseudo_label_weight = (
                self._predict_pseudo_labels(),
                min(1, total_weight / len(labeled)),
            )

    def _select_view(self, labeled: Tensor) -> Tensor:
        """Return the feature weights with the lowest leave-one-out error, `[num_features]`."""
        y = self.q - self.shares
        views = labeled.new_tensor(VIEWS).repeat_interleave(labeled.shape[1] // 2, 1)
        errors = [
            F.mse_loss(RidgeRegression(labeled * view, self.penalty).predict_leave_one_out(y), y)
            for view in views
        ]
        return views[torch.stack(errors).argmin()]

    def _predict_pseudo_labels(self) -> Tensor:
        scores = self.unlabeled @ self.coefficients
        std = scores.std(correction=0).clamp(min=1e-6)
        return (PSEUDO_LOGIT_STD / std * (scores + self.shares)).softmax(1)

    def _self_train(self, labeled: Tensor, total_weight: float) -> None:
        scale = (total_weight / len(self.unlabeled)) ** 0.5
        ridge = RidgeRegression(torch.cat([labeled, scale * self.unlabeled]).mul_(self.view), self.penalty)
        for _ in range(NUM_SELF_TRAINING_ROUNDS):
            y = torch.cat([self.q - self.shares, scale * (self._predict_pseudo_labels() - self.shares)])
            self.coefficients = self.view[:, None] * ridge.solve(y)

    def batches(self, graphs: Items) -> Items:
        return self.features(graphs)

    def compute_regressors(self, batch: Batch) -> Tensor:
        return batch.x.dense()

    def loss(self, batch: Batch, q: Tensor) -> Tensor:
        loss = candidate_loss(self.network(batch), q)
        if not self.params.self_training:
            return loss
        sampled = torch.randint(len(self.unlabeled), (PSEUDO_LABELS_PER_STEP,), device=q.device)
        logits = self.network.classify(self.unlabeled.index_select(0, sampled))
        return loss + self.pseudo_label_weight * F.cross_entropy(logits, self.pseudo_labels[sampled])
