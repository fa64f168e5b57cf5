"""The GraphLoRA method, across datasets."""

import torch
from pydantic import Field
from torch import Tensor, nn

from weakgraph.methods.base.adapter import create_glorot_uniform, get_encoder_class
from weakgraph.methods.base.method import METHODS, Method, Params, Task
from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.encoders.gat import (
    aggregate_with_attention,
    compute_edge_attention,
    create_attention_vectors,
)
from weakgraph.methods.encoders.hooks import Prompt
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.graph.subgraphs import SeedNodeItems
from weakgraph.methods.ops.lazy_features import LowRank, Rows
from weakgraph.methods.ops.losses import candidate_loss, normalise
from weakgraph.methods.ops.optimizers import Adam
from weakgraph.methods.prompting.graphlora import lora, mmd
from weakgraph.methods.specs import Outline

MAX_PAIRED_NODES = 4096
NUM_SAMPLED_NODES = 1024


class TransferParams(Params):
    lr: float = Field(1e-2, gt=0, description="Adam's learning rate for the projector and the head.")
    weight_decay: float = Field(2e-3, ge=0, description="Weight decay of the head.")
    batch_size: int = Field(
        1_000_000, ge=1, description="Number of training items per step; by default, all."
    )
    projector_decay: float = Field(1e-2, ge=0, description="Weight decay of the projector.")
    branch_lr: float = Field(1e-5, gt=0, description="Learning rate of the low-rank layers.")
    branch_decay: float = Field(1e-1, ge=0, description="Weight decay of the low-rank layers.")
    rank: int = Field(32, ge=1, description="Rank of the low-rank layers' weights.")
    class_weight: float = Field(0.5, gt=0, description="Weight of the classification loss L_cls.")
    mmd_weight: float = Field(1.0, ge=0, description="Weight of the MMD loss L_smmd.")
    contrast_weight: float = Field(2.0, ge=0, description="Weight of the contrastive loss L_cl.")
    structure_weight: float = Field(10.0, ge=0, description="Weight of the structure loss L_str.")


class LowRankGAT(lora.LowRankFactors):
    """A GAT layer whose weight is A B."""

    def __init__(self, in_channels: int, rank: int, out_channels: int) -> None:
        super().__init__(in_channels, rank, out_channels)
        self.attention, self.bias = (
            create_attention_vectors(out_channels),
            nn.Parameter(torch.zeros(out_channels)),
        )

    def forward(self, h: Rows, batch: Batch) -> LowRank:
        projected = (h @ self.a).dense()
        alpha = compute_edge_attention(projected @ (self.b @ self.attention), batch.self_loop_adjacency)
        return LowRank(
            Rows(aggregate_with_attention(projected, alpha, batch.self_loop_adjacency)), (self.b,), self.bias
        )


class TransferPrompt(Prompt):
    """The feature projector, and a low-rank GAT branch per layer."""

    def __init__(self, encoder: Encoder, rank: int) -> None:
        super().__init__()
        num_features, width = encoder.shape.features, encoder.shape.width
        self.w = create_glorot_uniform(num_features, num_features)
        self.b = nn.Parameter(torch.zeros(num_features))
        self.branches = nn.ModuleList(
            LowRankGAT(in_channels, rank, width) for in_channels in encoder.input_widths
        )

    def features(self, x: Rows) -> LowRank:
        """Return the term Z − X, where Z = X W + b."""
        return LowRank(x, (self.w - torch.eye(len(self.w), device=self.w.device),), self.b)

    def output(self, layer: int, h: Rows, batch: Batch) -> LowRank:
        return self.branches[layer](h, batch)


def _get_sample_size(num_nodes: int) -> int:
    return num_nodes if num_nodes <= MAX_PAIRED_NODES else NUM_SAMPLED_NODES


@METHODS.register("graphlora-transfer")
class GraphLoRATransfer(Method):
    """GraphLoRA across graphs: Yang et al., "GraphLoRA: Structure-Aware Contrastive Low-Rank Adaptation for
    Cross-Graph Transfer Learning" (KDD 2025).

    It requires a node task and an encoder with a `source`. A linear projector aligns the features with the
    source's, and each frozen layer has a parallel low-rank GAT layer. Every step processes the full graph.
    The loss is 0.5 L_cls + L_smmd + 2 L_cl + 10 L_str: classification, structure-aware MMD to the source's
    features, contrast between the last layer and its branch, and reconstruction of the edges from the
    predictions.

    Departures: the encoder is the sweep's, whereas the paper pretrains a GAT with GRACE, and it retains the
    ReLU and dropout of its pretraining, which the authors' code omits. Above 4,096 nodes the pairwise terms
    use 1,024 nodes: a fixed sample for the MMD, and for the other terms a new sample at each step, at most
    half of it labeled. L_cl propagates no gradient to a branch whose output is exactly zero.
    """

    Params = TransferParams
    uses_encoder = True

    def __init__(self, task: Task, params: TransferParams) -> None:
        super().__init__(task, params)
        assert task.encoder is not None
        self.encoder, self.prompt = task.encoder, TransferPrompt(task.encoder, params.rank)
        self.head = nn.Linear(self.encoder.shape.width, task.classes)
        self.graph, self.prepared = self.batches(task.graphs), task.prepared
        nodes = torch.arange(len(self.graph), device=self.graph.device)
        self.full_batch = self.graph.batch(nodes)
        self.mmd_features = self.graph.select_features(nodes[: _get_sample_size(len(nodes))])
        self.label_confidence = task.candidates.new_zeros(len(nodes), task.classes)
        self.label_confidence[task.train] = normalise(task.candidates)

    @classmethod
    def refusal(cls, outline: Outline, params: TransferParams) -> str | None:
        if outline.level != "node":
            return f"it adapts to a single graph, so it supports node tasks only; got a {outline.level} task"
        if not outline.transferred:
            return "it requires an encoder with a `source`, such as {objective: graphcl, source: Cora}"
        if get_encoder_class(outline).attends_globally:
            return "it encodes the full graph, and its encoder attends to all pairs of nodes"
        return None

    @classmethod
    def prepare(cls, graphs: Items, encoder: Encoder | None) -> dict[str, Tensor]:
        return {"gamma": mmd.compute_pair_weights(graphs.adjacency, _get_sample_size(len(graphs)))}

    @classmethod
    def prepare_source(cls, graphs: Items) -> dict[str, Tensor]:
        return {
            "source": graphs.select_features(torch.randperm(graphs.x.shape[0])[:MAX_PAIRED_NODES]).dense()
        }

    def batches(self, graphs: Items) -> SeedNodeItems:
        return SeedNodeItems(graphs.x, graphs.adjacency, num_hops=len(self.encoder.layers))

    def optimizer(self) -> torch.optim.Optimizer:
        params, prompt = self.params, self.prompt
        groups = [
            {"params": [prompt.w, prompt.b], "weight_decay": params.projector_decay},
            {"params": self.head.parameters(), "weight_decay": params.weight_decay},
            {
                "params": prompt.branches.parameters(),
                "lr": params.branch_lr,
                "weight_decay": params.branch_decay,
            },
        ]
        return Adam(groups, params.lr)

    def _sample_nodes(self) -> Tensor:
        """Sample the nodes for this step's pairwise losses, in ascending order."""
        permutation = torch.randperm(self.full_batch.num_nodes).to(self.graph.device)
        labeled = permutation[self.label_confidence[permutation].any(1)][: NUM_SAMPLED_NODES // 2]
        others = permutation[~torch.isin(permutation, labeled)]
        return torch.cat([labeled, others])[: _get_sample_size(len(permutation))].sort().values

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        params, sample = self.params, self._sample_nodes()
        frozen, term = self.encoder.forward_last_layer(self.full_batch, self.prompt)
        assert term is not None
        logits = self.head(self.encoder.merge_prompt_term(frozen, term))
        z = (self.mmd_features @ self.prompt.w).dense() + self.prompt.b
        contrastive_loss = lora.branch_contrastive_loss(
            frozen[sample], term.get_distinct_rows()[sample], self.label_confidence[sample]
        )
        adjacency = self.graph.build_induced_adjacency(sample).add_self_loops()
        return (
            params.class_weight * candidate_loss(logits[batch.items], candidates)
            + params.mmd_weight
            * mmd.structure_aware_mmd_loss(z, self.prepared["source"], self.prepared["gamma"])
            + params.contrast_weight * contrastive_loss
            + params.structure_weight * lora.balanced_structure_loss(logits[sample].softmax(1), adjacency)
        )

    def predict(self, batch: Batch) -> Tensor:
        return self.head(self.encoder(batch, self.prompt))
