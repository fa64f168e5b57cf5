"""The EdgePrompt+ method."""

import torch
from pydantic import Field
from torch import nn
from torch.nn import functional as F

from weakgraph.methods.base.adapter import AdapterParams, create_glorot_uniform
from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.encoders.hooks import Messages, Prompt
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.prompting.edgeprompt import MessageAdapter


class EdgePromptPlusParams(AdapterParams):
    anchors: int | None = Field(
        None,
        ge=1,
        description="Anchors per layer. If null, as in the paper: 10 on node tasks, 5 on graph tasks.",
    )


class MixedEdgePrompt(Prompt):
    """A per-edge mixture of each layer's anchors, added to the edge's message."""

    is_local = True

    def __init__(self, widths: list[int], num_anchors: int) -> None:
        super().__init__()
        self.p = nn.ParameterList(create_glorot_uniform(num_anchors, width) for width in widths)
        self.scores: list[nn.Linear] = nn.ModuleList(  # type: ignore[assignment]
            nn.Linear(2 * width, num_anchors) for width in widths
        )

    def messages(self, layer: int, h: Rows, edges: CSRMatrix) -> Messages:
        # W [h_u ‖ h_v] is a term of u plus a term of v, so the product is computed once per node.
        score = self.scores[layer]
        source, target = (h @ torch.cat(score.weight.chunk(2, 1)).T).dense().T.contiguous().chunk(2)
        # With edges along the last axis, the softmax over a few anchors is vectorized.
        col, row = edges.col.expand(len(source), -1), edges.row.expand(len(source), -1)
        scores = source.gather(1, col) + (target + score.bias[:, None]).gather(1, row)
        return Messages(F.leaky_relu_(scores).softmax(0).T, self.p[layer])


@METHODS.register("edgeprompt-plus")
class EdgePromptPlus(MessageAdapter):
    """EdgePrompt+: Fu, He and Li, "Edge Prompt Tuning for Graph Neural Networks" (ICLR 2025).

    The message along each edge u → v includes an edge-specific mixture of the layer's anchors P: h_u +
    softmax(LeakyReLU(W [h_u ‖ h_v] + b)) P.

    Departures: as for `edgeprompt`.
    """

    Params = EdgePromptPlusParams

    def __init__(self, task: Task, params: EdgePromptPlusParams) -> None:
        super().__init__(task, params)
        num_anchors = params.anchors or {"node": 10, "graph": 5}[task.graphs.level]
        self.prompt = MixedEdgePrompt(self.encoder.input_widths, num_anchors)
