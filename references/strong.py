"""Reference implementation of `strong`, on stock PyG layers.

Each model starts from the weights and random projections of a weakgraph method, and is trained by a standard
PyG loop.
"""

import math
from copy import deepcopy

import torch
from torch import nn
from torch.nn import functional as F
from torch.optim.swa_utils import AveragedModel
from torch_geometric.loader import DataLoader
from torch_geometric.nn import APPNP, SimpleConv, global_add_pool, global_max_pool, global_mean_pool
from torch_geometric.utils import degree

from references.encoders import build_sage_conv, candidate_loss
from references.partial import normalize_rows

neighbor_mean = SimpleConv("mean")


def copy_layers(layers):
    """Copy a sequence of layers, replacing each batch norm with torch's."""
    norm = nn.BatchNorm1d
    copy = nn.Sequential(*(norm(m.num_features) if isinstance(m, norm) else deepcopy(m) for m in layers))
    copy.load_state_dict(layers.state_dict())
    return copy


def compute_ridge_solver(x, penalty):
    """Return the matrix that maps targets to the ridge regression's weights."""
    return torch.linalg.solve(x.T @ x + penalty * torch.eye(x.shape[1], device=x.device), x.T)


def predict_leave_one_out(hat, y):
    leverage = hat.diagonal()[:, None]
    return (hat @ y - leverage * y) / (1 - leverage)


def compute_candidate_weights(hat, candidates):
    q = normalize_rows(candidates)
    prior = q.mean(0)
    for _ in range(6):
        scores = predict_leave_one_out(hat, q - prior) + prior
        multiples = (factor * scores for factor in (3, 5, 7, 10, 14, 20, 30, 50))
        logits = min(multiples, key=lambda logits: candidate_loss(logits, candidates))
        q = (q + normalize_rows(logits.softmax(1) * candidates)) / 2
    skill = max(0, 1 - candidate_loss(logits, candidates) / candidate_loss(0 * logits, candidates))
    return normalize_rows(candidates * q**skill)


def average_predictions(logits, scores):
    return torch.log((logits / 2).softmax(1) + (10 * scores).softmax(1))


class NodeReference(nn.Module):
    """`data` is the full graph. A batch is a tensor of node indices."""

    def __init__(self, method, task, data):
        super().__init__()
        self.params, self.unlabeled, params = method.params, task.unlabelled, method.params
        hidden, output = deepcopy(method.recipe.network.hidden), deepcopy(method.recipe.network.output)
        self.network = nn.Sequential(
            nn.Dropout(params.feature_dropout), hidden, nn.ReLU(), nn.Dropout(params.dropout), output
        )
        self.x = self.compute_features(data, task.prepared)
        self.inputs = self.x * math.sqrt(self.x.shape[1] / 2)
        self.fit_ridge(task, 2 * params.penalty)

    def compute_features(self, data, prepared):
        normalize = F.normalize if prepared["words"] else nn.Identity()
        projected = normalize(
            (normalize(data.x * prepared["scale"]) - prepared["centre"]) @ prepared["basis"]
        )
        num_steps = self.params.steps if self.params.smoothing else 0
        h = F.normalize(APPNP(num_steps, self.params.teleport)(projected, data.edge_index))
        return torch.cat(
            [F.normalize(F.normalize(h - h[self.unlabeled].mean(0)) + 0.15 * projected), projected], 1
        )

    def fit_ridge(self, task, penalty):
        self.q = normalize_rows(task.candidates)
        self.prior = prior = self.q.mean(0)

        def compute_hat(x):
            return x[task.train] @ compute_ridge_solver(x[task.train], penalty)

        views = [*self.x.chunk(2, 1), self.x / math.sqrt(2)]
        x = min(
            views,
            key=lambda x: F.mse_loss(predict_leave_one_out(compute_hat(x), self.q - prior), self.q - prior),
        )
        if self.params.ridge_prior:
            self.q = compute_candidate_weights(compute_hat(x), task.candidates)
        self.scores = x @ (compute_ridge_solver(x[task.train], penalty) @ (self.q - prior))
        if self.params.self_training:
            scale = math.sqrt(10 * task.classes / len(self.unlabeled))
            solver = compute_ridge_solver(torch.cat([x[task.train], scale * x[self.unlabeled]]), penalty)
            for _ in range(4):
                self.scores = x @ (
                    solver @ torch.cat([self.q - prior, scale * (self.predict_pseudo_labels() - prior)])
                )
            self.pseudo_labels, self.pseudo_label_weight = (
                self.predict_pseudo_labels(),
                min(1, 10 * task.classes / len(task.train)),
            )

    def predict_pseudo_labels(self):
        scores = self.scores[self.unlabeled]
        return (2.5 * (scores + self.prior) / scores.std(correction=0)).softmax(1)

    def loss(self, nodes, weights):
        loss = candidate_loss(self.network(self.inputs[nodes]), weights)
        if self.params.self_training:
            sampled = torch.randint(len(self.unlabeled), (256,), device=nodes.device)
            logits = self.network(self.inputs[self.unlabeled[sampled]])
            loss = loss + self.pseudo_label_weight * F.cross_entropy(logits, self.pseudo_labels[sampled])
        return loss

    def forward(self, network, nodes):
        logits = network(self.inputs[nodes])
        return (
            average_predictions(logits, self.scores[nodes] + self.prior) if self.params.ridge_vote else logits
        )


class GraphNetwork(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.first, self.norms, self.head = map(copy_layers, (network.first, network.norms, network.head))
        self.layers = nn.ModuleList(build_sage_conv(layer) for layer in network.layers)
        self.count_head = network.count_head and copy_layers(network.count_head)

    def forward(self, x, data):
        degrees = degree(data.edge_index[1], len(x))[:, None]
        h = torch.cat([x, neighbor_mean(x, data.edge_index) - x, torch.log(1 + degrees)], 1)
        h = torch.sin(2 * self.first(h))
        for layer, norm in zip(self.layers, self.norms, strict=True):
            h = h + F.relu(norm(layer(h, data.edge_index)))
        pools = global_add_pool, global_mean_pool, global_max_pool
        logits = self.head(torch.cat([pool(h, data.batch) for pool in pools], 1))
        if self.count_head:
            logits = logits + self.count_head(global_add_pool(F.pad(x, (0, 1), value=1), data.batch))
        return logits


class GraphReference(nn.Module):
    """`graphs` holds one `Data` per item. The kernel is exact: every training graph is a landmark."""

    def __init__(self, method, task, graphs):
        super().__init__()
        self.params, device = method.params, task.train.device
        self.network = GraphNetwork(method.recipe.network)
        self.directions, self.phases = method.recipe.kernel.directions, method.recipe.kernel.phases
        x = torch.cat([graphs[item].x for item in task.unlabelled.tolist()]).to(device)
        self.is_attribute = ~((x == 0) | (x == 1)).all(0)
        self.mean, std = x.mean(0), x.std(0, correction=0)
        self.std = torch.where(std > 0, std, 1)

        loader = DataLoader([graphs[item] for item in task.train.tolist()], self.params.batch_size)
        parts = [
            torch.cat(part)
            for part in zip(*(self.compute_signature_parts(d.to(device)) for d in loader), strict=True)
        ]
        self.lengths = [torch.sqrt(3 * part.var(0, correction=0).sum() + 1e-6) for part in parts]
        self.signatures = self.concatenate_parts(parts)
        gram = self.kernel(self.signatures)
        inverse = torch.linalg.inv(gram + 0.1 * self.params.penalty * torch.eye(len(gram), device=device))
        self.q = normalize_rows(task.candidates)
        self.prior = self.q.mean(0)
        if self.params.ridge_prior:
            self.q = compute_candidate_weights(gram @ inverse, task.candidates)
        self.dual = inverse @ (self.q - self.prior)

    def scale_features(self, data):
        return torch.asinh(torch.where(self.is_attribute, (data.x - self.mean) / self.std, data.x))

    def compute_signature_parts(self, data):
        x = self.scale_features(data)
        one_hop = neighbor_mean(x, data.edge_index)
        neighborhood = torch.cat([x, one_hop, neighbor_mean(one_hop, data.edge_index)], 1) / math.sqrt(2)
        node_basis, neighborhood_basis, max_basis = self.directions.tensor_split([x.shape[1], 4 * x.shape[1]])
        return (
            global_mean_pool(torch.cos(x @ node_basis + self.phases), data.batch),
            global_mean_pool(torch.cos(neighborhood @ neighborhood_basis + self.phases), data.batch),
            global_max_pool(x @ max_basis, data.batch),
        )

    def concatenate_parts(self, parts):
        return torch.cat([part / length for part, length in zip(parts, self.lengths, strict=True)], 1)

    def kernel(self, signatures):
        return torch.exp(-(torch.cdist(signatures, self.signatures) ** 2))

    def loss(self, data, weights):
        x = self.scale_features(data)
        x = x + self.params.feature_noise * self.is_attribute * torch.randn_like(x)
        return candidate_loss(self.network(x, data), weights)

    def forward(self, network, data):
        logits = network(self.scale_features(data), data)
        if self.params.ridge_vote:
            logits = average_predictions(
                logits,
                self.kernel(self.concatenate_parts(self.compute_signature_parts(data))) @ self.dual
                + self.prior,
            )
        return logits


def train_epochs(method, task, data, scored):
    """Train the reference of `method`, and yield the logits of the `scored` items after each epoch.

    `data` is the full graph of a node task, or the list of all graphs of a graph task.
    """
    params, device = method.params, task.train.device
    if task.graphs.level == "node":
        model, items = NodeReference(method, task, data.to(device)), range(data.num_nodes)
    else:
        model, items = GraphReference(method, task, data), data
    training = list(enumerate(items[item] for item in task.train.tolist()))
    loader = DataLoader(training, params.batch_size, shuffle=len(training) > params.batch_size)
    scoring = DataLoader([items[item] for item in scored.tolist()], params.batch_size)
    model, num_steps = model.to(device), params.epochs * len(loader)

    def update_average(old, new, count):
        return (old + (new - old) / (count + 1).clamp(max=max(1, num_steps / 10)).double()).to(old.dtype)

    def compute_lr_factor(step):
        return min(1, (step + 1) / (0.05 * num_steps)) * (1 + math.cos(math.pi * step / num_steps)) / 2

    average = AveragedModel(model.network, avg_fn=update_average, use_buffers=True).eval()
    optimizer = torch.optim.AdamW(model.parameters(), params.lr, weight_decay=params.weight_decay)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, compute_lr_factor)
    for _ in range(params.epochs):
        model.train()
        for rows, batch in loader:
            loss = (
                model.loss(batch.to(device), model.q[rows])
                * len(rows)
                / min(params.batch_size, len(training))
            )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            if params.averaging:
                average.update_parameters(model.network)
        network = average if params.averaging else model.network.eval()
        with torch.no_grad():
            logits = [model(network, batch.to(device)) for batch in scoring]
        yield torch.cat(logits) if logits else None
