"""Reference implementations of both GraphLoRA methods, with dense pairwise matrices.

They have the interface of the classes in `references.prompts`.
"""

from copy import copy

import torch
from torch import nn
from torch.func import functional_call
from torch.nn import functional as F
from torch_geometric.nn import GATConv, SimpleConv, global_mean_pool
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_dense_adj

from references.encoders import candidate_loss
from references.prompts import LinearProbe, get_self_loop_edges, normalize_rows
from references.srp import apply_degree_gate


def contrastive_loss(u, v, label_confidence):
    positives = (0.2 * label_confidence @ label_confidence.T).fill_diagonal_(1)

    def directed_loss(a, b):
        within, between = (torch.exp(F.normalize(a) @ F.normalize(c).T / 0.5) for c in (a, b))
        return -torch.log((positives * between).sum(1) / (within.sum(1) - within.diag() + between.sum(1)))

    return (directed_loss(u, v) + directed_loss(v, u)).mean() / 2


def build_dense_adjacency(data):
    return to_dense_adj(get_self_loop_edges(data), max_num_nodes=data.num_nodes)[0].clamp(max=1)


def reconstruction_loss(p, adjacency, edge_weight_ratio=None):
    weight = None
    if edge_weight_ratio:
        weight = torch.where(
            adjacency > 0, edge_weight_ratio * (adjacency.numel() - adjacency.sum()) / adjacency.sum(), 1
        )
    return F.binary_cross_entropy(torch.sigmoid(p @ p.T), adjacency, weight)


class GraphLoRA(LinearProbe):
    def __init__(self, method):
        super().__init__(method)
        self.is_node_task, self.add = method.is_node_task, SimpleConv()

    def apply_branch(self, layer, h, data):
        factors = self.learned.factors[layer]
        if self.encoder.architecture in ("gin", "gps"):
            total = (1 + self.learned.eps[layer]) * h + self.add(F.relu(h), data.edge_index)
            self.low_rank = apply_degree_gate(total @ factors.a @ factors.b, self.learned.gates[layer], data)
        else:
            edges = gcn_norm(data.edge_index, num_nodes=len(h), dtype=h.dtype)
            self.low_rank = self.add(h @ factors.a @ factors.b, *edges)
        return self.low_rank

    def forward(self, data):
        return self.head(self.encoder(data, self.apply_branch))

    def structure_loss(self, nodes, data):
        if (data.num_nodes if self.is_node_task else data.ptr.diff().max()) > 300:
            return 0
        p, adjacency = self.head(nodes).softmax(1), build_dense_adjacency(data)
        if self.is_node_task:
            return reconstruction_loss(p, adjacency, 0.1)
        graphs = [slice(start, end) for start, end in zip(data.ptr, data.ptr[1:], strict=False)]
        return sum(reconstruction_loss(p[graph], adjacency[graph, graph]) for graph in graphs) / len(graphs)

    def loss(self, data, candidates):
        nodes = self.encoder.nodes(data, self.apply_branch)
        u, v = (global_mean_pool(part, data.batch) for part in (self.encoder.unprompted, self.low_rank))
        return (
            candidate_loss(self.head(global_mean_pool(nodes, data.batch)), candidates)
            + self.params.contrast_weight * contrastive_loss(u, v, normalize_rows(candidates))
            + self.params.structure_weight * self.structure_loss(nodes, data)
        )


def compute_pair_weights(data):
    edges, weights = gcn_norm(data.edge_index, num_nodes=data.num_nodes, dtype=torch.float64)
    transition = to_dense_adj(edges, edge_attr=weights)[0].T
    rank = 0.05 * torch.linalg.inv(torch.eye(len(transition)) - 0.95 * transition)
    gamma = torch.log(1 + 1 / rank.clamp(min=rank[rank > 1e-15].min()))
    return (gamma / gamma.mean(1, keepdim=True)).to(data.x.dtype)


def smmd_loss(z, source, gamma):
    losses = []
    for block in torch.arange(len(z)).split(128):
        points, n = torch.cat([z[block], source[torch.randperm(len(source))[:128]]]), len(block)
        squared = (points[:, None] - points[None]).square().sum(2)
        beta = squared.detach().sum() / (len(points) ** 2 - len(points))
        k = sum(torch.exp(-squared / (2**m * beta)) for m in range(-2, 3))
        losses.append((gamma[block][:, block] * k[:n, :n]).mean() + k[n:, n:].mean() - 2 * k[:n, n:].mean())
    return sum(losses) / len(losses)


class GraphLoRATransfer(LinearProbe):
    """`data` is the full graph, `data.seed_index` holds the items, and `gamma` the pair weights."""

    def __init__(self, method, gamma):
        super().__init__(method)
        self.gamma, self.source = gamma, method.prepared["source"]
        convs = (GATConv(len(branch.a), len(branch.bias)) for branch in method.prompt.branches)
        self.convs = nn.ModuleList(convs).requires_grad_(False)

    def apply_prompt(self, data):
        return copy(data).update({"x": data.x @ self.learned.w + self.learned.b})

    def apply_branch(self, layer, h, data):
        branch = self.learned.branches[layer]
        source, target = branch.attention.T[:, None, None]
        state = {
            "lin.weight": (branch.a @ branch.b).T,
            "att_src": source,
            "att_dst": target,
            "bias": branch.bias,
        }
        self.low_rank = functional_call(self.convs[layer], state, (h, data.edge_index))
        return self.low_rank

    def forward(self, data):
        return self.head(self.encoder.nodes(self.apply_prompt(data), self.apply_branch))[data.seed_index]

    def loss(self, data, candidates):
        projected, params = self.apply_prompt(data), self.params
        logits = self.head(self.encoder.nodes(projected, self.apply_branch))
        label_confidence = torch.zeros_like(logits).index_copy(0, data.seed_index, normalize_rows(candidates))
        return (
            params.class_weight * candidate_loss(logits[data.seed_index], candidates)
            + params.mmd_weight * smmd_loss(projected.x, self.source, self.gamma)
            + params.contrast_weight
            * contrastive_loss(self.encoder.unprompted, self.low_rank, label_confidence)
            + params.structure_weight * reconstruction_loss(logits.softmax(1), build_dense_adjacency(data), 1)
        )
