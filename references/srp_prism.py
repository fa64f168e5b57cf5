"""SRP-PRISM from stock layers and dense matrices, without its optional substructures and spectral view."""

import torch
from torch.nn import functional as F
from torch_geometric.data import Batch
from torch_geometric.nn import APPNP, global_mean_pool

from references.encoders import candidate_loss
from references.srp import SRP


def normalize_rows(matrix):
    return F.normalize(matrix, p=1, eps=1e-30)


def balance_classes(confidence):
    return normalize_rows(normalize_rows(confidence.T).T)


def compute_node_view(data, nodes):
    """Return the centered, smoothed features of `nodes` in the whole graph `data`."""
    vectors = APPNP(10, 0.1)(F.normalize(data.x), data.edge_index)[nodes]
    return vectors - vectors.mean(0)


def compute_graph_view(graphs):
    """Return the standardized mean of each graph's smoothed features."""
    data = Batch.from_data_list(graphs)
    vectors = global_mean_pool(APPNP(10, 0.1)(data.x, data.edge_index), data.batch)
    mean = vectors.mean(0)
    return (vectors - mean) / (vectors.std(0, correction=0) + 1e-4 * mean.abs() + 1e-12)


def build_knn_adjacency(vectors, candidates, k):
    """Connect each item to the k items of highest cosine similarity that share a candidate with it."""
    is_allowed = (candidates @ candidates.T > 0).fill_diagonal_(False)
    similarity = (F.normalize(vectors) @ F.normalize(vectors).T).masked_fill(~is_allowed, -torch.inf)
    neighbors = similarity.topk(min(k, len(vectors))).indices
    return torch.zeros_like(similarity).scatter(1, neighbors, 1.0) * is_allowed


class SRPPRISM(SRP):
    """`graphs` and `feature_view` cover the labeled items, then the pool. `candidates` covers the former."""

    def __init__(self, method, bases, graphs, candidates, feature_view):
        super().__init__(method, bases)
        self.graphs, self.feature_view, self.num_labeled = graphs, feature_view, len(candidates)
        self.candidates = F.pad(candidates, (0, 0, 0, len(graphs) - len(candidates)), value=1)
        self.q = self.eval().compute_confidence()

    def build_adjacency(self, embeddings, num_items):
        views = [embeddings, self.feature_view] if self.params.feature_view else [embeddings]
        candidates, k = self.candidates[:num_items], self.params.spatial_neighbours
        return sum(build_knn_adjacency(view[:num_items], candidates, k) for view in views)

    def propagate_among_labeled(self, embeddings):
        params, mask = self.params, self.candidates[: self.num_labeled]
        prior = self.head(embeddings[: self.num_labeled]).softmax(1) if params.start == "prediction" else 1
        y, mu = normalize_rows(prior * mask), params.propagation_weight
        adjacency = self.build_adjacency(embeddings, self.num_labeled)
        for _ in range(params.propagation_steps if params.propagation else 0):
            y = normalize_rows((mu * y + (1 - mu) * normalize_rows(adjacency @ y)) * mask)
        return balance_classes(y)

    def propagate_to_pool(self, embeddings, labeled):
        transition = normalize_rows(self.build_adjacency(embeddings, len(self.graphs)))[self.num_labeled :]
        pool = torch.zeros_like(self.candidates[self.num_labeled :])
        for _ in range(30 if self.params.propagation else 0):
            pool = transition @ torch.cat([labeled, pool])
        return normalize_rows(pool + 1e-9 * labeled.any(0))

    @torch.no_grad()
    def compute_confidence(self):
        embeddings = self.encoder(Batch.from_data_list(self.graphs), self.prompt)
        labeled = self.propagate_among_labeled(embeddings)
        confidence = torch.cat([labeled, self.propagate_to_pool(embeddings, labeled)])
        return balance_classes(normalize_rows(confidence**self.params.sharpness))

    def loss(self, rows):
        pool_rows = torch.randperm(len(self.graphs) - self.num_labeled)[: self.params.pool_batch]
        rows = torch.cat([rows, self.num_labeled + pool_rows])
        return candidate_loss(self(Batch.from_data_list([self.graphs[row] for row in rows])), self.q[rows])

    def after_epoch(self, epochs_done):
        if epochs_done % self.params.refresh == 0:
            self.q = self.params.ema * self.q + (1 - self.params.ema) * self.compute_confidence()
