"""The GraphLoRA method, on the encoder's pretraining dataset."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.adapter import Adapter, AdapterParams, DegreeGate
from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.encoders.hooks import Prompt
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.lazy_features import LowRank, Rows
from weakgraph.methods.ops.losses import candidate_loss, normalise
from weakgraph.methods.prompting.graphlora import lora

MAX_STRUCTURE_NODES = 300


class GraphLoRAParams(AdapterParams):
    rank: int | None = Field(
        None,
        ge=1,
        description="Rank of A B. If null, as in SRP's tables: 8 on node tasks, 32 on graph tasks.",
    )
    contrast_weight: float = Field(0.5, ge=0, description="Weight of the contrastive loss L_cl.")
    structure_weight: float = Field(0.1, ge=0, description="Weight of the structure loss L_str.")


class LowRankBranches(Prompt):
    """Â H A B."""

    def __init__(self, encoder: Encoder, rank: int) -> None:
        super().__init__()
        self.is_local = encoder.locality == "neighbors-and-degrees"
        self.factors: list[lora.LowRankFactors] = nn.ModuleList(  # type: ignore[assignment]
            lora.LowRankFactors(in_channels, rank, encoder.shape.width)
            for in_channels in encoder.input_widths
        )

    def output(self, layer: int, h: Rows, batch: Batch) -> LowRank:
        factors = self.factors[layer]
        return LowRank(Rows((h @ factors.a).aggregate(batch.normalised)), (factors.b,))


class GatedLowRankBranches(LowRankBranches):
    """((1 + ε) H + Σ ReLU(H_u)) A B, normalized and gated by degree."""

    def __init__(self, encoder: Encoder, rank: int) -> None:
        super().__init__(encoder, rank)
        self.is_local = True
        self.eps = nn.Parameter(torch.zeros(len(encoder.layers)))
        self.gates = nn.ModuleList(DegreeGate() for _ in encoder.layers)

    def output(self, layer: int, h: Rows, batch: Batch) -> LowRank:
        factors = self.factors[layer]
        aggregated = (h.map(torch.relu) @ factors.a).aggregate(batch.adjacency)
        total = aggregated.addcmul_((h @ factors.a).dense(), 1 + self.eps[layer])
        return self.gates[layer](LowRank(Rows(total), (factors.b,)), batch)


def within_graph_structure_loss(p: Tensor, batch: Batch) -> Tensor:
    """L_str, unweighted: each graph's mean of BCE(σ(P_i · P_j), A_ij), averaged over the graphs."""
    mask = torch.arange(int(batch.sizes.max()), device=p.device) < batch.sizes[:, None]
    padded = p.new_zeros(*mask.shape, p.shape[1]).masked_scatter(mask[..., None], p)
    non_edge_losses = (F.softplus(padded @ padded.mT) * (mask[:, None] & mask[..., None])).sum((1, 2))
    # An edge's loss is softplus(−s) = softplus(s) − s, where softplus(s) is a non-edge's loss.
    edges = lora.get_unique_edges(batch.self_loop_adjacency)
    totals = non_edge_losses.index_add(0, batch.owner[edges[0]], lora.compute_edge_logits(p, edges), alpha=-1)
    return (totals / batch.sizes.square()).mean()


@METHODS.register("graphlora")
class GraphLoRA(Adapter):
    """GraphLoRA (Yang et al., KDD 2025) as used in SRP's tables: on the encoder's pretraining dataset.

    Each frozen layer has a parallel low-rank branch, Â H A B. On GIN and GraphGPS the branch is ((1 + ε) H +
    Σ ReLU(H_u)) A B, normalized and gated by degree. The loss is L_cls + 0.5 L_cl + 0.1 L_str. L_cl contrasts
    the pooled outputs of the last layer and of its branch. L_str reconstructs the edges from the nodes'
    predictions: over all node pairs of a batch on node tasks, and over the pairs within each graph on graph
    tasks. It is skipped if that batch or a graph has more than 300 nodes. There is no projector and no MMD;
    `graphlora-transfer` has both.

    Departures: L_cl propagates no gradient to a branch whose output is exactly zero, where the cosine is
    undefined.
    """

    Params = GraphLoRAParams
    prompt: LowRankBranches

    def __init__(self, task: Task, params: GraphLoRAParams) -> None:
        super().__init__(task, params)
        self.is_node_task = task.graphs.level == "node"
        rank = params.rank or (8 if self.is_node_task else 32)
        self.prompt = (GatedLowRankBranches if self.encoder.normalizes_output else LowRankBranches)(
            self.encoder, rank
        )

    def structure_loss(self, nodes: Tensor, batch: Batch) -> Tensor:
        p = self.head(nodes).softmax(1)
        if self.is_node_task:
            return lora.balanced_structure_loss(p, batch.self_loop_adjacency, edge_weight_ratio=0.1)
        return within_graph_structure_loss(p, batch)

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        has_structure_loss = (
            batch.num_nodes if self.is_node_task else int(batch.sizes.max())
        ) <= MAX_STRUCTURE_NODES
        pool_first = not (has_structure_loss or self.encoder.drops_output)
        frozen, term = self.encoder.forward_last_layer(batch, self.prompt, pool_first)
        assert term is not None
        low_rank = term.pool(batch.readout)
        if pool_first:
            loss = candidate_loss(self.head(frozen + low_rank), candidates)
        else:
            nodes, frozen = self.encoder.merge_prompt_term(frozen, term), batch.readout @ frozen
            loss = candidate_loss(self.head(batch.readout @ nodes), candidates)
            if has_structure_loss:
                loss = loss + self.params.structure_weight * self.structure_loss(nodes, batch)
        return loss + self.params.contrast_weight * lora.branch_contrastive_loss(
            frozen, low_rank, normalise(candidates)
        )
