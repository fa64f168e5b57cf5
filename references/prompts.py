"""Reference implementations of the prompt baselines and controls, on stock PyG layers.

Each is built from a weakgraph method and shares its trainable tensors, so that gradients can be compared.
`forward(data)` returns the logits of a PyG batch, and `loss(data, candidates)` the loss of one step.
"""

from copy import copy

import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.data import Batch, Data
from torch_geometric.nn import APPNP, MessagePassing, global_add_pool, global_mean_pool
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import add_self_loops, remove_self_loops, scatter

from references.encoders import Encoder, candidate_loss


def get_self_loop_edges(data):
    return add_self_loops(remove_self_loops(data.edge_index)[0], num_nodes=data.num_nodes)[0]


def normalize_rows(candidates):
    return candidates / candidates.sum(1, keepdim=True)


def compute_class_means(embeddings, candidates):
    label_confidence = normalize_rows(candidates)
    return label_confidence.T @ embeddings / label_confidence.sum(0)[:, None].clamp(min=1e-12)


class Reference(nn.Module):
    def __init__(self, method):
        super().__init__()
        self.params, self.encoder = (
            method.params,
            Encoder(method.encoder).requires_grad_(method.trains_encoder),
        )

    def loss(self, data, candidates):
        return candidate_loss(self(data), candidates)


class LinearProbe(Reference):
    """The reference of `linear-probe` and of `fine-tune`."""

    def __init__(self, method):
        super().__init__(method)
        self.learned, self.head = method.prompt, method.head

    def apply_prompt(self, data):
        return data

    def forward(self, data):
        return self.head(self.encoder(self.apply_prompt(data)))


class GPF(LinearProbe):
    def apply_prompt(self, data):
        return copy(data).update({"x": data.x + self.learned.p})


class GPFPlus(LinearProbe):
    def apply_prompt(self, data):
        return copy(data).update({"x": data.x + self.learned.score(data.x).softmax(1) @ self.learned.p})


class PromptedConv(MessagePassing):
    """Σ weight · (h_u + e), or without weights Σ ReLU(h_u + e)."""

    def forward(self, h, edge_index, prompts, weight=None):
        return self.propagate(edge_index, x=h, prompts=prompts, weight=weight)

    def message(self, x_j, prompts, weight):
        return F.relu(x_j + prompts) if weight is None else weight[:, None] * (x_j + prompts)


class EdgePrompt(LinearProbe):
    def __init__(self, method):
        super().__init__(method)
        self.conv, self.encoder.convolve = PromptedConv(), self.convolve

    def compute_prompts(self, index, h, edges):
        return self.learned.p[index]

    def convolve(self, index, h, data):
        layer, architecture, edges = self.encoder.layers[index], self.encoder.architecture, data.edge_index

        def aggregate(edges, weight):
            return self.conv(h, edges, self.compute_prompts(index, h, edges), weight)

        if architecture == "gcn":
            return layer.lin(aggregate(*gcn_norm(edges, num_nodes=len(h), dtype=h.dtype))) + layer.bias
        if architecture == "gin":
            return layer.norm(layer.conv.nn((1 + layer.conv.eps) * h + aggregate(edges, None)))
        if architecture == "sage":
            return layer.lin_l(aggregate(edges, 1 / edges[1].bincount()[edges[1]])) + layer.lin_r(h)
        if architecture == "gat":
            edges, alpha = layer(h, edges, return_attention_weights=True)[1]
            return layer.lin(aggregate(edges, alpha[:, 0])) + layer.bias
        with layer.conv.register_message_forward_hook(
            lambda _, __, messages: messages + self.compute_prompts(index, h, edges)
        ):
            return layer(h, edges, data.batch)


class EdgePromptPlus(EdgePrompt):
    def compute_prompts(self, index, h, edges):
        scores = self.learned.scores[index](torch.cat([h[edges[0]], h[edges[1]]], 1))
        return F.leaky_relu(scores).softmax(1) @ self.learned.p[index]


class AllInOne(LinearProbe):
    def insert_tokens(self, graph):
        tokens = self.learned.vectors
        inner_edges = (torch.sigmoid(tokens @ tokens.T) >= 0.3).nonzero().T
        cross_edges = (torch.sigmoid(tokens @ graph.x.T) >= 0.1).nonzero().T
        cross_edges[1] += len(tokens)
        edge_index = torch.cat([inner_edges, cross_edges, graph.edge_index + len(tokens)], 1)
        return Data(x=torch.cat([tokens, graph.x]), edge_index=edge_index)

    def apply_prompt(self, data):
        return Batch.from_data_list([self.insert_tokens(graph) for graph in data.to_data_list()])


class GraphPrompt(Reference):
    def __init__(self, method):
        super().__init__(method)
        self.p = method.p

    def embed(self, data):
        return global_mean_pool(self.p * self.encoder.nodes(data), data.batch)

    def compute_logits(self, s, prototypes):
        return F.cosine_similarity(s[:, None], prototypes[None], dim=2) / self.params.temperature

    def loss(self, data, candidates):
        s = self.embed(data)
        return candidate_loss(self.compute_logits(s, compute_class_means(s, candidates)), candidates)

    def fit(self, training_data, candidates):
        """Compute the class prototypes. Call this before `forward`."""
        self.prototypes = compute_class_means(self.embed(training_data), candidates)

    def forward(self, data):
        return self.compute_logits(self.embed(data), self.prototypes)


class GPPT(Reference):
    """With `readout: node` on a node task, `data` is the full graph and `data.seed_index` the items."""

    def __init__(self, method):
        super().__init__(method)
        self.is_graph_task = method.is_graph_task
        self.structure_tokens, self.task_tokens = method.structure_tokens, method.task_tokens

    def embed(self, data):
        if not self.is_graph_task and self.params.readout == "subgraph":
            return self.encoder(data)
        source, target = get_self_loop_edges(data)
        z = scatter(self.encoder.nodes(data)[source], target, reduce="mean")
        return z if self.is_graph_task else z[data.seed_index]

    def compute_logits(self, data):
        z = self.embed(data)
        assignment, logits = (
            (z @ self.structure_tokens.T).argmax(1),
            z.new_zeros(len(z), self.task_tokens.shape[1]),
        )
        for cluster, tokens in enumerate(self.task_tokens):
            logits[assignment == cluster] = z[assignment == cluster] @ tokens.T
        return logits

    def loss(self, data, candidates):
        penalty = sum((e @ e.T - torch.eye(len(e))).norm() for e in self.task_tokens) / len(self.task_tokens)
        loss = candidate_loss(
            self.compute_logits(data), candidates[data.batch] if self.is_graph_task else candidates
        )
        return loss + self.params.orthogonality * penalty

    def forward(self, data):
        """Return the logits on a node task, and the vote counts on a graph task."""
        logits = self.compute_logits(data)
        return (
            global_add_pool(F.one_hot(logits.argmax(1), logits.shape[1]), data.batch)
            if self.is_graph_task
            else logits
        )


def compute_smoothed_features(data, params, pool):
    """Return the logistic regression's input for the nodes of `data` or, with `pool`, its graphs."""
    scale = F.normalize if params.unit_length else nn.Identity()
    h = APPNP(params.steps, params.teleport)(scale(data.x), data.edge_index)
    h = global_mean_pool(h, data.batch) if pool else h
    return scale(h - h.mean(0))
