"""The All-in-one method."""

from dataclasses import replace

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.adapter import Adapter, AdapterParams
from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.encoders.tokens import Tokens
from weakgraph.methods.graph.batch import Batch, SeedNodeBatch
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.losses import candidate_loss
from weakgraph.methods.ops.optimizers import Adam


class AllInOneParams(AdapterParams):
    lr: float = Field(1e-2, gt=0, description="Learning rate of the head.")
    tokens: int = Field(10, ge=1, description="Number of tokens K.")
    token_lr: float = Field(1e-3, gt=0, description="Learning rate of the tokens.")
    turn: int = Field(50, ge=1, description="Epochs per phase; head and token phases alternate.")


def insert_tokens(batch: Batch, tokens: Tokens, inner_edges: Tensor, cross_edges: Tensor) -> Batch:
    """Append the K tokens to each graph of `batch` as nodes.

    Token a sends to token b if `inner_edges[b, a]`, and to node v if `cross_edges[v, a]`.
    """
    num_tokens, num_graphs, device = len(inner_edges), len(batch.sizes), inner_edges.device
    ptr = batch.ptr + num_tokens * torch.arange(num_graphs + 1, device=device)
    node_index = torch.arange(batch.num_nodes, device=device) + num_tokens * batch.owner
    token_index = ptr[1:, None] - num_tokens + torch.arange(num_tokens, device=device)
    cross_target, cross_source = cross_edges.nonzero().T
    inner_target, inner_source = inner_edges.nonzero().T
    targets = [
        node_index[batch.adjacency.row],
        node_index[cross_target],
        token_index[:, inner_target].flatten(),
    ]
    sources = [
        node_index[batch.adjacency.col],
        token_index[batch.owner[cross_target], cross_source],
        token_index[:, inner_source].flatten(),
    ]
    num_nodes = batch.num_nodes + num_tokens * num_graphs
    adjacency = CSRMatrix.from_entries(torch.cat(targets), torch.cat(sources), (num_nodes, num_nodes))
    source_index = node_index.new_empty(num_nodes)
    source_index[node_index] = torch.arange(batch.num_nodes, device=device)
    source_index[token_index] = -1 - torch.arange(num_tokens, device=device)
    prompted = Batch(batch.items, tokens.insert_placeholders(batch.x, source_index), adjacency, ptr)
    if not isinstance(batch, SeedNodeBatch):
        return prompted
    degree, self_loop_degree = (
        torch.cat([base_degree + cross_edges.sum(1), inner_edges.sum(1)])
        for base_degree in (batch.degree, batch.self_loop_degree)
    )
    return replace(
        batch,
        x=prompted.x,
        adjacency=adjacency,
        ptr=ptr,
        global_degree=degree,
        global_self_loop_degree=self_loop_degree,
    )


@METHODS.register("all-in-one")
class AllInOne(Adapter):
    """All-in-one: Sun et al., "All in One: Multi-Task Prompting for Graph Neural Networks" (KDD 2023), as
    implemented in the ProG benchmark, without meta-learning.

    K learned tokens are inserted into every graph as nodes, and are included in its mean readout. Token a
    sends to token b if σ(t_a · t_b) ≥ 0.3, and to node v if σ(t_a · x_v) ≥ 0.1. The head and the tokens are
    trained in alternating phases.

    Departures: the tokens' learning rate is searched, because the benchmark's 10⁻⁶ leaves them almost at
    their initialization. `epochs` counts the epochs of both phases, and `turn` is shortened if necessary so
    that each phase runs once. The benchmark has no default learning rate; both defaults here were selected on
    Cora's validation scores.
    """

    Params = AllInOneParams
    prompt: Tokens

    def __init__(self, task: Task, params: AllInOneParams) -> None:
        super().__init__(task, params)
        self.prompt = Tokens(
            nn.init.kaiming_uniform_(torch.empty(params.tokens, task.graphs.features), a=0.01)
        )
        self.is_token_phase = False

    def embed(self, batch: Batch) -> Tensor:
        tokens = self.prompt.vectors.detach()
        inner_edges = (tokens @ tokens.T).sigmoid() >= 0.3
        cross_edges = (batch.x @ tokens.T).map(lambda products: products.sigmoid() >= 0.1).dense()
        # The token edges rarely change, so the prompted batch is cached until they do.
        cache: dict = batch.x.constant(self, dict)
        if not (
            cache
            and torch.equal(inner_edges, cache["inner_edges"])
            and torch.equal(cross_edges, cache["cross_edges"])
        ):
            cache.update(
                inner_edges=inner_edges,
                cross_edges=cross_edges,
                batch=insert_tokens(batch, self.prompt, inner_edges, cross_edges),
            )
        return self.encoder(cache["batch"], self.prompt)

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        with torch.set_grad_enabled(self.is_token_phase):
            embeddings = self.embed(batch)
        head = (tensor.detach() if self.is_token_phase else tensor for tensor in self.head.parameters())
        return candidate_loss(F.linear(embeddings, *head), candidates)

    def predict(self, batch: Batch) -> Tensor:
        return self.head(self.embed(batch))

    def after_epoch(self, epochs_done: int) -> None:
        phase_epochs = min(self.params.turn, (self.params.epochs + 1) // 2)
        self.is_token_phase = epochs_done // phase_epochs % 2 == 1

    def optimizer(self) -> torch.optim.Optimizer:
        groups = [
            {"params": self.head.parameters()},
            {"params": self.prompt.parameters(), "lr": self.params.token_lr},
        ]
        return Adam(groups, self.params.lr, self.params.weight_decay)
