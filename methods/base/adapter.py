"""Base classes of the methods that adapt a pretrained encoder."""

from typing import ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from weakgraph.methods.base.method import Method, Params, Task
from weakgraph.methods.encoders.base import ENCODERS, Encoder
from weakgraph.methods.encoders.hooks import Prompt
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.graph.subgraphs import SeedNodeItems
from weakgraph.methods.ops.lazy_features import LowRank
from weakgraph.methods.ops.losses import candidate_loss
from weakgraph.methods.specs import Outline


class AdapterParams(Params):
    """The parameters of a method that uses a pretrained encoder."""

    readout: Literal["subgraph", "node"] = Field(
        "subgraph",
        description="Node tasks: mean-pool the node's subgraph, or use its embedding in the full graph.",
    )


def get_encoder_class(outline: Outline) -> type[Encoder]:
    assert outline.encoder is not None
    return ENCODERS[outline.encoder.architecture]


def create_glorot_uniform(num_rows: int, num_columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(num_rows, num_columns)))


class EncoderMethod(Method):
    """Base class of the methods that use a pretrained encoder, with subgraph or node readout."""

    Params: ClassVar[type[AdapterParams]] = AdapterParams
    uses_encoder = True

    def __init__(self, task: Task, params: AdapterParams) -> None:
        super().__init__(task, params)
        assert task.encoder is not None
        self.encoder = task.encoder
        self._last_snapshot = task.encoder.validate_snapshot()

    def detect_encoder_change(self) -> bool:
        """Return whether the encoder's weights may have changed since the last call, or since `__init__`."""
        previous, self._last_snapshot = self._last_snapshot, self.encoder.validate_snapshot()
        return previous is None or previous is not self._last_snapshot

    @classmethod
    def refusal(cls, outline: Outline, params: AdapterParams) -> str | None:
        if (
            outline.level == "node"
            and params.readout == "node"
            and get_encoder_class(outline).attends_globally
        ):
            assert outline.encoder is not None
            return (
                f"with `readout: node`, the {outline.encoder.architecture} encoder would attend to "
                "every pair of nodes in the graph; set `readout: subgraph`"
            )
        return None

    @classmethod
    def unused(cls, outline: Outline, params: AdapterParams) -> set[str]:
        return (
            {"readout"} if outline.level == "graph" or get_encoder_class(outline).attends_globally else set()
        )

    def batches(self, graphs: Items) -> Items:
        if graphs.level == "node" and self.params.readout == "node":
            return SeedNodeItems(
                graphs.x, graphs.adjacency, num_hops=len(self.encoder.layers), edge_data=graphs.edge_data
            )
        return graphs


class Adapter(EncoderMethod):
    """Base class of prompt methods: a linear head on the encoder, trained with the candidate loss.

    Args:
        task: The task, with `task.encoder` set.
        params: An instance of the class's `Params`.

    Attributes:
        encoder: The pretrained encoder, frozen unless the class sets `trains_encoder`.
        head: A linear layer from `[batch_size, width]` embeddings to `[batch_size, num_classes]` logits.
        prompt: The `Prompt` that is trained with the head. It is None until a subclass assigns one.
    """

    def __init__(self, task: Task, params: AdapterParams) -> None:
        super().__init__(task, params)
        self.head = nn.Linear(self.encoder.shape.width, task.classes)
        self.prompt: Prompt | None = None

    def predict(self, batch: Batch) -> Tensor:
        return self.head(self.encoder(batch, self.prompt))

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        return candidate_loss(self.predict(batch), candidates)


class DegreeGate(nn.Module):
    """LayerNorm(p) · σ(w · log(1 + degree) + c), for a term p added after a layer's normalization."""

    def __init__(self) -> None:
        super().__init__()
        self.w, self.c = nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(()))

    def forward(self, term: LowRank, batch: Batch) -> LowRank:
        return term.apply_layer_norm(torch.sigmoid(self.w * batch.degree.log1p() + self.c))
