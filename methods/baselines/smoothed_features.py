"""The smoothed-features control."""

from dataclasses import replace

from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.method import METHODS, Method, Params, Task
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import GraphItems, Items
from weakgraph.methods.graph.smoothing import smooth_features
from weakgraph.methods.ops.losses import candidate_loss
from weakgraph.methods.specs import Outline


class SmoothedParams(Params):
    lr: float = Field(1e-2, gt=0, description="Adam's learning rate.")
    # At 1, the predictions are too uniform to disambiguate an item's candidates.
    penalty: float = Field(
        0.1, ge=0, description="L2 penalty λ: scikit-learn's 1 / C, or 2 / C with two classes."
    )
    steps: int = Field(10, ge=0, description="Number of propagation steps. With 0, edges are unused.")
    teleport: float = Field(0.1, ge=0, le=1, description="Teleport probability α of each step.")
    unit_length: bool = Field(True, description="L2-normalize the rows before and after smoothing.")


def smooth_items(graphs: Items, params: SmoothedParams) -> GraphItems:
    """Call `smooth_features` with this method's parameters."""
    return smooth_features(graphs, params.steps, params.teleport, normalize=params.unit_length)


@METHODS.register("smoothed-features")
class SmoothedFeatures(Method):
    """Control without an encoder or pretraining: logistic regression on graph-smoothed features.

    Rows are L2-normalized, then propagated by personalized PageRank as in APPNP (Gasteiger et al., ICLR
    2019): H ← (1 − α) Â H + α X. On graph tasks, each graph's nodes are mean-pooled. The items' vectors are
    centered and L2-normalized again. The loss over n training items is their mean loss plus λ‖W‖² / 2n.
    """

    Params = SmoothedParams
    version, loads_versions = 2, (1,)
    centre: Tensor

    def __init__(self, task: Task, params: SmoothedParams) -> None:
        super().__init__(task, params)
        self.graphs, self.smoothed = task.graphs, smooth_items(task.graphs, params)
        self.num_train = len(task.train)
        self.register_buffer("centre", self.smoothed.select_features(task.unlabelled).dense().mean(0))
        self.head = nn.Linear(task.graphs.features, task.classes)
        for tensor in self.head.parameters():
            nn.init.zeros_(tensor)

    @classmethod
    def unused(cls, outline: Outline, params: SmoothedParams) -> set[str]:
        return set() if params.steps else {"teleport"}

    def batches(self, graphs: Items) -> Items:
        smoothed = self.smoothed if graphs is self.graphs else smooth_items(graphs, self.params)
        centered = smoothed.full_batch.x.dense() - self.centre
        return replace(smoothed, x=F.normalize(centered) if self.params.unit_length else centered)

    def predict(self, batch: Batch) -> Tensor:
        return self.head(batch.x.dense())

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        penalty = self.head.weight.square().sum() * (self.params.penalty / (2 * self.num_train))
        return candidate_loss(self.predict(batch), candidates) + penalty
