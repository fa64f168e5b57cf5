"""The GPPT method."""

from dataclasses import replace
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.adapter import AdapterParams, EncoderMethod
from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.graph.subgraphs import SeedNodeItems
from weakgraph.methods.ops.losses import candidate_loss, normalise
from weakgraph.methods.ops.snapshots import compute_cached
from weakgraph.methods.prompting.gppt.kmeans import fit_kmeans, initialize_centroids

MAX_CLUSTERED_ITEMS = 2048


class GPPTParams(AdapterParams):
    lr: float = Field(2e-3, gt=0, description="Adam's learning rate.")
    weight_decay: float = Field(5e-4, ge=0, description="Adam's weight decay.")
    readout: Literal["subgraph", "node"] = Field(
        "node", description=AdapterParams.model_fields["readout"].description
    )
    clusters: int | None = Field(
        None, ge=1, description="Number of structure tokens. If null, the number of classes."
    )
    orthogonality: float = Field(1e-3, ge=0, description="Weight λ of the orthogonality penalty.")


@METHODS.register("gppt")
class GPPT(EncoderMethod):
    """GPPT: Sun et al., "GPPT: Graph Pre-training and Prompt Tuning to Generalize Graph Neural Networks" (KDD
    2022), as implemented in the ProG benchmark, with a frozen encoder.

    A node's representation z is the mean embedding of the node and its neighbors or, with `readout:
    subgraph`, of its subgraph. The structure token with the largest inner product with z selects a matrix E
    of task tokens, and the logits are E z. Task tokens are initialized to the class means, and a penalty
    keeps them near orthonormal. On graph tasks every node is trained on its graph's label, and the prediction
    is the nodes' majority vote.

    Departures: the benchmark reruns k-means from scratch after every step, which permutes the structure
    tokens. A frozen encoder's z is constant, so k-means runs once, on up to 2,048 nodes or training graphs,
    and resumes after an epoch only if the encoder has changed. The higher mean probability breaks tied votes.
    """

    Params = GPPTParams
    structure_tokens: Tensor

    def __init__(self, task: Task, params: GPPTParams) -> None:
        super().__init__(task, params)
        self.is_graph_task, self.graphs = task.graphs.level == "graph", self.batches(task.graphs)
        pool = task.train if self.is_graph_task else task.unlabelled
        self.clustered_items = pool[torch.randperm(len(pool))[:MAX_CLUSTERED_ITEMS]]
        num_clusters, width = params.clusters or task.classes, self.encoder.shape.width
        self.register_buffer("structure_tokens", None)
        self.task_tokens = nn.Parameter(torch.zeros(num_clusters, task.classes, width))

    @torch.no_grad()
    def before_training(self, task: Task) -> None:
        z = self.eval()._embed_clustered_items()
        self.structure_tokens = fit_kmeans(z, initialize_centroids(z, len(self.task_tokens)))
        self.task_tokens.copy_(self._compute_class_means(task))

    def batches(self, graphs: Items) -> Items:
        items = super().batches(graphs)
        return replace(items, num_hops=items.num_hops + 1) if isinstance(items, SeedNodeItems) else items

    def embed(self, batch: Batch) -> Tensor:
        """Return z: one row per item on a node task, and one row per node on a graph task."""
        if not self.is_graph_task and self.params.readout == "subgraph":
            return self.encoder(batch)

        def compute_embeddings() -> Tensor:
            mean = batch.self_loop_adjacency.scale(1 / batch.self_loop_degree)
            return (mean if self.is_graph_task else batch.compose_readout(mean)) @ self.encoder.nodes(batch)

        snapshot = None if self.encoder.training else self.encoder.validate_snapshot()
        return compute_cached(batch.x, self, snapshot, compute_embeddings)

    def _embed_clustered_items(self) -> Tensor:
        return torch.cat([self.embed(batch) for batch in self.graphs.chunks(self.clustered_items)])

    def _compute_class_means(self, task: Task) -> Tensor:
        sums, counts = [], []
        for batch in self.graphs.chunks(task.train):
            sums.append(batch.sum_readout @ self.embed(batch) if self.is_graph_task else self.embed(batch))
            counts.append(batch.sizes if self.is_graph_task else torch.ones_like(batch.items))
        sizes = torch.cat(counts)
        return normalise(normalise(task.candidates).T * sizes) @ (torch.cat(sums) / sizes[:, None])

    def _compute_logits(self, z: Tensor) -> Tensor:
        cluster = (z @ self.structure_tokens.T).argmax(1)
        all_logits = F.linear(z, self.task_tokens.flatten(0, 1)).view(len(z), len(self.task_tokens), -1)
        return all_logits.take_along_dim(cluster[:, None, None], 1)[:, 0]

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        tokens, logits = self.task_tokens, self._compute_logits(self.embed(batch))
        residual = tokens @ tokens.mT - torch.eye(tokens.shape[1], device=tokens.device)
        penalty = self.params.orthogonality * torch.linalg.matrix_norm(residual).mean()
        return candidate_loss(logits, candidates[batch.owner] if self.is_graph_task else candidates) + penalty

    def after_epoch(self, epochs_done: int) -> None:
        if self.detect_encoder_change():
            self.structure_tokens = fit_kmeans(self._embed_clustered_items(), self.structure_tokens)

    def predict(self, batch: Batch) -> Tensor:
        logits = self._compute_logits(self.embed(batch))
        if not self.is_graph_task:
            return logits
        votes = batch.sum_readout @ F.one_hot(logits.argmax(1), logits.shape[1]).to(logits.dtype)
        # The added term is in (0, 1): it breaks ties and keeps the logarithm finite.
        return (votes + 0.01 + 0.98 * (batch.readout @ logits.softmax(1))).log()
