"""The UniPrompt method."""

from typing import cast

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.adapter import get_encoder_class
from weakgraph.methods.base.method import METHODS, Method, Params, Task
from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.encoders.gcn import GCN, GCNLayer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.graph.whole_graph import use_whole_graph
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.ops.losses import candidate_loss
from weakgraph.methods.ops.optimizers import Adam
from weakgraph.methods.ops.snapshots import compute_cached
from weakgraph.methods.specs import Outline

MAX_NEIGHBORS = 50
"""The number of neighbors that `prepare` finds. Trials share its result, and use a prefix of each row."""
SIMILARITIES_PER_BLOCK = 4_000_000
GATE_SLOPE = 6


class UniPromptParams(Params):
    lr: float = Field(1e-2, gt=0, description="Adam's learning rate.")
    weight_decay: float = Field(0.0, ge=0, description="Weight decay of the head.")
    batch_size: int = Field(32, ge=1, description="Unused: each step uses all training nodes.")
    neighbors: int = Field(50, ge=1, le=MAX_NEIGHBORS, description="Number of nearest neighbors k, up to 50.")
    momentum: float = Field(0.9999, ge=0, le=1, description="Weight τ of the previous epoch's adjacency.")


def find_nearest_neighbors(x: Tensor | CSRMatrix, num_neighbors: int) -> Tensor:
    """Return each row's nearest other rows by cosine, nearest first, `[num_rows, num_neighbors]`."""
    unit_rows = F.normalize(Rows(x).dense())
    # Only the left operand of a product can be sparse.
    candidates = CSRMatrix.from_dense(unit_rows) if isinstance(x, CSRMatrix) else unit_rows
    neighbors = torch.empty(len(unit_rows), num_neighbors, dtype=torch.int32, device=unit_rows.device)
    block_size = max(1, SIMILARITIES_PER_BLOCK // len(unit_rows))
    for start in range(0, len(unit_rows), block_size):
        block = slice(start, start + block_size)
        similarity = (candidates @ unit_rows[block].T).T.contiguous()
        similarity.diagonal(start).fill_(-torch.inf)
        neighbors[block] = similarity.topk(num_neighbors).indices
    return neighbors


@METHODS.register("uniprompt")
class UniPrompt(Method):
    """UniPrompt: Huang et al., "One Prompt Fits All: Universal Graph Adaptation for Pretrained Models"
    (NeurIPS 2025).

    It requires a node task and a `gcn` encoder. The prompt is a graph G, in which each node receives from its
    k nearest nodes by the cosine of their features. Each edge has the weight ELU(6w − 6) + 1, with a learned
    w that starts at 1. From A₀ = Â, epoch t replaces the frozen encoder's adjacency with
    A_t = τ · detach(A_(t−1)) + (1 − τ) G, and trains w and a linear head on the nodes' embeddings.

    Departures: A_t is not normalized again, and w has no weight decay. The authors' code detaches the
    embeddings of a DGI encoder, so that w receives no gradient; here it does, as in the paper's formulas.
    """

    Params = UniPromptParams
    uses_encoder = True
    is_transductive = True
    # A_t is `graph_scale` · Â, plus an edge of weight `knn_weight` from each node of `knn_index`.
    graph_scale: Tensor
    knn_index: Tensor
    knn_weight: Tensor

    def __init__(self, task: Task, params: UniPromptParams) -> None:
        super().__init__(task, params)
        assert task.encoder is not None
        self.encoder, self.head = task.encoder, nn.Linear(task.encoder.shape.width, task.classes)
        # Saved with its weights, since another processor may order equally near neighbors differently.
        self.register_buffer("knn_index", task.prepared["neighbors"][:, : params.neighbors].contiguous())
        self.w = nn.Parameter(torch.ones(self.knn_index.shape))
        self.register_buffer("knn_weight", torch.zeros(self.knn_index.shape))
        self.register_buffer("graph_scale", torch.ones(()))

    @classmethod
    def refusal(cls, outline: Outline, params: UniPromptParams) -> str | None:
        if outline.level != "node":
            return "it learns the edges of a single graph, so it supports node tasks only; got a graph task"
        if get_encoder_class(outline) is not GCN:
            assert outline.encoder is not None
            return (
                f"it replaces the encoder's weighted adjacency, which the {outline.encoder.architecture} "
                "encoder does not take; use an encoder with `architecture: gcn`"
            )
        return None

    @classmethod
    def unused(cls, outline: Outline, params: UniPromptParams) -> set[str]:
        return {"batch_size"}

    @classmethod
    def prepare(cls, graphs: Items, encoder: Encoder | None) -> dict[str, Tensor]:
        return {"neighbors": find_nearest_neighbors(graphs.x, min(MAX_NEIGHBORS, len(graphs) - 1))}

    def batches(self, graphs: Items) -> Items:
        return use_whole_graph(graphs)

    def optimizer(self) -> torch.optim.Optimizer:
        # w's gradient has the factor 1 − τ, so any weight decay would dominate it.
        head_group = {"params": self.head.parameters(), "weight_decay": self.params.weight_decay}
        return Adam([head_group, {"params": [self.w]}], self.params.lr)

    def _aggregate(self, batch: Batch, h: Tensor, rows: Tensor, lookup: Tensor, knn_weight: Tensor) -> Tensor:
        """Return the `rows` of A_t · H, where node v's row of H is h[lookup[v]]."""
        edges = batch.normalised.select(rows).remap_columns(lookup, len(h))
        sources = lookup.index_select(0, self.knn_index.index_select(0, rows).flatten()).view(len(rows), -1)
        prompted = F.embedding_bag(
            sources, h, mode="sum", per_sample_weights=knn_weight.index_select(0, rows)
        )
        return prompted.addcmul(edges @ h, self.graph_scale)

    def compute_logits(self, batch: Batch, knn_weight: Tensor) -> Tensor:
        """Return the logits of `batch.items`, computing each layer only on the nodes that they depend on."""
        first_layer, *later_layers = cast(list[GCNLayer], self.encoder.layers)
        nodes, layer_rows = torch.arange(batch.num_nodes, device=batch.items.device), [batch.items]
        for _ in later_layers:
            is_source = torch.zeros_like(nodes, dtype=torch.bool)
            is_source[batch.normalised.select(layer_rows[0]).col] = True
            is_source[self.knn_index[layer_rows[0]]] = True
            layer_rows.insert(0, nodes[is_source])
        projected = compute_cached(
            batch.x,
            (first_layer, "projection"),
            first_layer.validate_cache(batch.x),
            lambda: (batch.x @ first_layer.input_weight.T).dense(),
        )
        h = self._aggregate(batch, projected, layer_rows[0], nodes, knn_weight) + first_layer.linear.bias
        for layer, sources, rows in zip(later_layers, layer_rows, layer_rows[1:], strict=False):
            lookup = nodes.index_copy(0, sources, nodes[: len(sources)])
            h = self.encoder.activate(h, inplace=True)
            h = layer.linear(self._aggregate(batch, h, rows, lookup, knn_weight))
        return self.head(h)

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        momentum = self.params.momentum
        knn_weight = self.knn_weight.lerp(F.elu(GATE_SLOPE * (self.w - 1)) + 1, 1 - momentum)
        self.knn_weight, self.graph_scale = knn_weight.detach(), momentum * self.graph_scale
        return candidate_loss(self.compute_logits(batch, knn_weight), candidates)

    def predict(self, batch: Batch) -> Tensor:
        return self.compute_logits(batch, self.knn_weight)
