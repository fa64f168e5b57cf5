"""GraphGPS (Rampášek et al., NeurIPS 2022): PyG's `GPSConv` around a GIN layer.

Features are first embedded by a Linear. Each layer adds a GIN branch and a four-head attention branch, then
an MLP, each with a residual connection and batch norm. SRP reads the spectrum of the GIN's first Linear.

Departures: no positional encodings, since features belong to the task, and no dropout.
"""

from torch import Tensor, nn

from weakgraph.methods.encoders.attention import Attention, Transformer
from weakgraph.methods.encoders.base import ENCODERS
from weakgraph.methods.encoders.hooks import Messages
from weakgraph.methods.encoders.layer import Layer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.layers import BatchNorm
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.specs import EncoderShape


class GPSLayer(Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(inputs, outputs), nn.Linear(outputs, outputs)
        self.attention = Attention(outputs)
        self.mlp = nn.Sequential(nn.Linear(outputs, 2 * outputs), nn.ReLU(), nn.Linear(2 * outputs, outputs))
        self.local_norm, self.global_norm, self.norm = (BatchNorm(outputs) for _ in range(3))

    @property
    def input_weight(self) -> Tensor:
        return self.inner.weight

    def _compute_output(self, h: Tensor, batch: Batch, messages: Messages | None) -> Tensor:
        total = (batch.adjacency @ h).add_(h)
        if messages is not None:
            total = messages.aggregated(batch.adjacency).added_to(total)
        local = self.local_norm(self.outer(self.inner(total).relu_()).add_(h))
        out = local + self.global_norm(self.attention(h, batch).add_(h))
        return self.norm(self.mlp(out).add_(out))

    def forward(self, h: Rows, batch: Batch, messages: Messages | None = None) -> Tensor:
        if messages is None:
            return self.get_or_compute_output(h, batch, lambda: self._compute_output(h.dense(), batch, None))
        return self._compute_output(h.dense(), batch, messages)


@ENCODERS.register("gps")
class GraphGPS(Transformer):
    layer = GPSLayer
    normalizes_output = True

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__(shape)
        self.embedding = nn.Linear(shape.features, shape.width)

    def compute_embedding(self, x: Rows, batch: Batch) -> Tensor:
        return (x @ self.embedding.weight.T).dense() + self.embedding.bias
