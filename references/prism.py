"""PRISM as a direct transcription of its formulas, with a loop over every pair of items."""

import copy

import torch
from torch.nn import functional as F
from torch_geometric.utils import to_dense_adj

from references.encoders import build_head, candidate_loss
from references.partial import CC


def compute_eigenpairs(graph, num_bands):
    adjacency = to_dense_adj(graph.edge_index, max_num_nodes=graph.num_nodes)[0]
    adjacency = ((adjacency + adjacency.T) > 0).double().fill_diagonal_(0)
    scale = adjacency.sum(1).clamp(min=1).rsqrt()
    values, vectors = torch.linalg.eigh(torch.eye(len(adjacency)) - scale[:, None] * adjacency * scale)
    return values[:num_bands], vectors[:, :num_bands]


def compute_cosine(a, b):
    return F.cosine_similarity(a, b, dim=0).item()


def normalize_row(row):
    return row / row.sum() if row.sum() > 0 else row


class PRISM(CC):
    def __init__(self, method, candidates):
        super().__init__(method, candidates)
        disambiguator = method.disambiguator
        self.spectral = copy.deepcopy(disambiguator.spectral) if disambiguator.has_spectral_view else None
        self.spectral_head = (
            build_head(disambiguator.spectral_head) if disambiguator.has_spectral_view else None
        )
        self.prototypes, self.pending_items = {}, []

    def embed_bands(self, graph):
        view, embeddings = self.spectral, []
        values, vectors = compute_eigenpairs(graph, self.params.bands)
        for value, vector in zip(values, vectors.T, strict=True):
            angles = value * torch.arange(1, self.params.harmonics + 1)
            x = torch.outer(vector, view.rho(torch.cat([angles.sin(), angles.cos()])))
            embeddings.append(sum(view.out(F.relu(view.hidden(sign * x))) / 2 for sign in (1, -1)).sum(0))
        return torch.stack(embeddings)

    def compute_views(self, data):
        nodes = self.network.nodes(data)
        embeddings = self.network.pool(nodes, data.batch)
        logits, bands = [self.network.head(embeddings)], None
        if self.spectral:
            bands = [self.embed_bands(graph) for graph in data.to_data_list()]
            z = torch.stack([(self.spectral.attention(z).softmax(0) * z).sum(0) for z in bands])
            logits.append(self.spectral_head(z))
        return logits, nodes, embeddings, bands

    def forward(self, data):
        logits = self.compute_views(data)[0][: 1 if self.params.inference == "spatial" else 2]
        return torch.stack(logits).softmax(2).mean(0).log()

    def compute_spatial_similarity(self, i, j):
        if not self.params.substructures:
            return compute_cosine(i["g"], j["g"])
        return max(
            compute_cosine(i["r"][c], j["r"][c])
            * compute_cosine((i["r"][c] + j["r"][c]) / 2, self.prototypes[c])
            for c in i["labels"] & j["labels"]
        )

    def compute_spectral_similarity(self, i, j):
        scores = [compute_cosine(a, b) for a, b in zip(i["bands"], j["bands"], strict=False)]
        return max(scores[0 if self.params.first_band else 1 :], default=None)

    def build_adjacency(self, similarity, k):
        adjacency = torch.zeros(len(self.pending_items), len(self.pending_items))
        for i, item in enumerate(self.pending_items):
            scores = {
                j: similarity(item, other)
                for j, other in enumerate(self.pending_items)
                if j != i and item["labels"] & other["labels"]
            }
            ranked = sorted((j for j in scores if scores[j] is not None), key=scores.get, reverse=True)
            adjacency[i, ranked[:k]] = 1
        return adjacency

    def update_confidence(self):
        params, mu = self.params, self.params.propagation_weight
        y, m = (torch.stack([item[name] for item in self.pending_items]) for name in (params.start, "m"))
        if params.propagation:
            a = torch.zeros(len(y), len(y))
            if params.spatial:
                a += self.build_adjacency(self.compute_spatial_similarity, params.spatial_neighbours)
            if self.spectral:
                a += self.build_adjacency(self.compute_spectral_similarity, params.spectral_neighbours)
            for _ in range(params.propagation_steps):
                mixed = mu * y + (1 - mu) * torch.stack([normalize_row(row) for row in a @ y])
                y = torch.stack([normalize_row(row) for row in mixed * m])
        for item, confidence in zip(self.pending_items, y, strict=True):
            self.q[item["row"]] = normalize_row(
                params.ema * self.q[item["row"]] + (1 - params.ema) * confidence
            )
        self.pending_items = []

    def loss(self, data, rows, candidates):
        params = self.params
        logits, nodes, embeddings, bands = self.compute_views(data)
        with torch.no_grad():
            for c, members in enumerate(candidates.T > 0):
                if params.confident_prototypes:
                    members = members & (self.q[rows, c] >= 1 / candidates.sum(1))
                if members.any():
                    mean, m = embeddings[members].mean(0), params.prototype_momentum
                    self.prototypes[c] = m * self.prototypes.get(c, mean) + (1 - m) * mean
            for i, m in enumerate(candidates if self.is_warmup_complete else []):
                h, labels = nodes[data.batch == i], set(m.nonzero().flatten().tolist())
                self.pending_items.append(
                    {
                        "row": rows[i],
                        "m": m,
                        "labels": labels,
                        "g": embeddings[i],
                        "r": {c: (h @ self.prototypes[c]).softmax(0) @ h for c in labels},
                        "bands": bands and bands[i],
                        "prediction": normalize_row(logits[0][i].softmax(0) * m),
                        "uniform": normalize_row(m),
                    }
                )
            if self.pending_items and params.relations == "batch":
                self.update_confidence()
        return sum(candidate_loss(view, self.q[rows]) for view in logits)

    @torch.no_grad()
    def after_epoch(self, epochs_done):
        super().after_epoch(epochs_done)
        if self.pending_items:
            self.update_confidence()
