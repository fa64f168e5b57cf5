"""The base class of the graph-level contrastive objectives."""

from pydantic import Field
from torch import Tensor, nn

from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.losses import contrastive_loss
from weakgraph.methods.pretraining.base import Objective, ObjectiveParams


class ContrastiveParams(ObjectiveParams):
    temperature: float = Field(0.5, gt=0, description="Temperature of the contrastive loss.")


class ContrastiveObjective(Objective):
    """Contrasts each graph's projected embedding with that of a second view."""

    def __init__(self, encoder: Encoder, params: ContrastiveParams) -> None:
        super().__init__(encoder, params)
        width = encoder.shape.width
        self.project = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))

    def embed_view(self, batch: Batch) -> Tensor:
        """Return the projected embedding of each graph's second view, `[batch_size, width]`."""
        raise NotImplementedError

    def loss(self, batch: Batch) -> Tensor:
        view = self.embed_view(batch)
        return contrastive_loss(self.project(self.encoder(batch)), view, self.params.temperature)
