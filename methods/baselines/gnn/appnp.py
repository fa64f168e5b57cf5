"""The APPNP baseline."""

from typing import Any

from pydantic import Field
from torch import Tensor

from weakgraph.methods.base.method import METHODS
from weakgraph.methods.baselines.gnn.base import LayerStack, StackParams
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.features import Features
from weakgraph.methods.specs import Outline


class APPNPParams(StackParams):
    steps: int = Field(10, ge=1, description="Number of propagation steps.")
    teleport: float = Field(0.1, ge=0, le=1, description="Teleport probability α of each step.")


@METHODS.register("appnp")
class APPNPBaseline(LayerStack):
    """APPNP (Gasteiger et al., ICLR 2019), for node tasks.

    An MLP computes logits H, which personalized PageRank propagates: from Z = H, Z ← (1 − α) Â Z + α H.

    Departures: as in PyG's benchmark, Â has no dropout, and weight decay applies to every parameter.
    """

    Params = APPNPParams

    @classmethod
    def refusal(cls, outline: Outline, params: Any) -> str | None:
        return None if outline.level == "node" else "it supports node tasks only; got a graph task"

    def get_num_hops(self) -> int:
        return self.params.steps

    def compute_logits(self, x: Features, adjacencies: list[CSRMatrix], batch: Batch) -> Tensor:
        z = h = self.output(self.apply_hidden_layers(x))
        for adjacency in adjacencies:
            z = (adjacency @ z).lerp(h[: adjacency.shape[0]], self.params.teleport)
        return z
