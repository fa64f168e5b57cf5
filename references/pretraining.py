"""Reference implementations of the pretraining objectives, on stock PyG layers.

Each is built from a weakgraph objective and shares its heads. `loss(data)` does its own random sampling, as a
speed baseline must. Tests pass in the samples of the weakgraph objective instead.
"""

from copy import copy, deepcopy

import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.data import Batch
from torch_geometric.nn import SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import negative_sampling

from references.encoders import Encoder
from references.prompts import get_self_loop_edges


class Objective(nn.Module):
    def __init__(self, objective):
        super().__init__()
        self.params, self.encoder = objective.params, Encoder(objective.encoder)
        for name, member in (*objective.named_children(), *objective.named_parameters(recurse=False)):
            if name not in ("encoder", "perturbed"):
                setattr(self, name, member)

    def contrastive_loss(self, data, view):
        z = self.project(self.encoder(data))
        similarity = torch.exp(F.normalize(z) @ F.normalize(view).T / self.params.temperature)
        return -torch.log(similarity.diag() / (similarity.sum(1) - similarity.diag())).mean()


class GraphCL(Objective):
    def drop_nodes(self, graph):
        return graph.subgraph(torch.randperm(graph.num_nodes)[int(self.params.drop * graph.num_nodes) :])

    def loss(self, data, view=None):
        if view is None:
            view = Batch.from_data_list([self.drop_nodes(graph) for graph in data.to_data_list()])
        return self.contrastive_loss(data, self.project(self.encoder(view)))


class SimGRACE(Objective):
    def __init__(self, objective):
        super().__init__(objective)
        self.perturbed = deepcopy(self.encoder).requires_grad_(False)

    def loss(self, data, perturbed=None):
        with torch.no_grad():
            for noisy, theta in zip(self.perturbed.parameters(), self.encoder.parameters(), strict=True):
                noisy.copy_(
                    theta + self.params.perturbation * theta.std(correction=0) * torch.randn_like(theta)
                )
            view = self.project((perturbed or self.perturbed)(data))
        return self.contrastive_loss(data, view)


class DGI(Objective):
    def loss(self, data):
        shuffled = copy(data).update({"x": data.x[torch.randperm(data.num_nodes)]})
        h = self.encoder.nodes(data)
        scores = torch.cat([h, self.encoder.nodes(shuffled)]) @ self.w @ torch.sigmoid(h.mean(0)) + self.b
        return F.binary_cross_entropy_with_logits(
            scores, torch.cat([torch.ones(len(h)), torch.zeros(len(h))])
        )


class GraphMAE(Objective):
    def loss(self, data):
        masked = torch.randperm(data.num_nodes)[: int(self.params.mask * data.num_nodes)]
        replaced, x = masked[: int(self.params.replace * len(masked))], data.x.clone()
        x[masked] = self.token.vectors
        x[replaced] = data.x[torch.randint(data.num_nodes, replaced.shape)]
        h = self.to_decoder(self.encoder.nodes(copy(data).update({"x": x})))
        h[masked] = 0
        edges = gcn_norm(data.edge_index, num_nodes=len(x), dtype=x.dtype)
        reconstructed = self.decoder(SimpleConv()(h, *edges))
        return (
            (1 - F.cosine_similarity(reconstructed[masked], data.x[masked])).pow(self.params.exponent).mean()
        )


class EdgePrediction(Objective):
    def loss(self, data, non_edges=None):
        q, edges = self.linear(self.encoder.nodes(data)), data.edge_index
        if non_edges is None:
            non_edges = negative_sampling(edges, data.num_nodes)
        first, second = torch.cat([edges, non_edges], 1)
        labels = torch.cat([torch.ones(edges.shape[1]), torch.zeros(non_edges.shape[1])])
        return F.binary_cross_entropy_with_logits((q[first] * q[second]).sum(1), labels)

    def triple_loss(self, data, nodes, positives, negatives):
        s = SimpleConv()(self.linear(self.encoder.nodes(data)), get_self_loop_edges(data))
        positive_score, negative_score = (
            torch.exp(F.cosine_similarity(s[nodes], s[other]) / 0.2) for other in (positives, negatives)
        )
        return -torch.log(positive_score / (positive_score + negative_score)).mean()
