"""The datasets and trials of the golden test."""

import random

import torch
from torch_geometric.data import Data

from weakgraph.methods import ENCODERS, METHODS, OBJECTIVES
from weakgraph.methods.base.method import CORE_VERSION

NUM_ITEMS, NUM_CLASSES = 72, 3
SMALL_ENCODER = {"objective": "random", "width": 16, "layers": 2}
PRETRAINING_PARAMS = {"epochs": 2, "most_items": 40, "batch_size": 20}
# Eight epochs of two steps pass every warm-up (at most 30% of the epochs), two refreshes and three turns.
TRAINING_PARAMS = {"epochs": 8, "lr": 0.01, "batch_size": 8, "width": 16, "refresh": 3, "turn": 2}
TRAINING_PARAMS |= {"pca_dim": 4, "pool": 24, "pool_batch": 8, "negatives": 16}


def sample_features(rng, labels, num_features, density=1.0):
    """Return multiples of 1/256, which every processor stores exactly, shifted by class."""
    return torch.tensor(
        [
            [
                (rng.random() < density) * (rng.randrange(1, 512) / 256 + (index % NUM_CLASSES == label))
                for index in range(num_features)
            ]
            for label in labels
        ]
    )


def to_edge_index(pairs):
    return torch.tensor(sorted({*pairs, *((target, source) for source, target in pairs)})).T


def generate_node_dataset(name, num_features, density=1.0):
    rng, labels = random.Random(name), [node % NUM_CLASSES for node in range(NUM_ITEMS)]
    offsets = [3, 6, 9, 12, 15, 18, 1, 2]
    pairs = [
        (node, (node + step) % NUM_ITEMS) for node in range(NUM_ITEMS) for step in rng.sample(offsets, 2)
    ]
    x = sample_features(rng, labels, num_features, density)
    return {"name": name, "data": Data(x, to_edge_index(pairs), y=torch.tensor(labels))}


def has_distinct_eigenvalues(edge_index):
    """A repeated eigenvalue has no unique eigenvector, so PRISM's result would depend on the processor."""
    adjacency = torch.sparse_coo_tensor(edge_index, torch.ones(edge_index.shape[1]), check_invariants=True)
    scale = adjacency.to_dense().sum(1).rsqrt()
    return torch.linalg.eigvalsh(scale[:, None] * adjacency.to_dense() * scale).diff().min() > 0.01


def generate_graph_dataset(name):
    rng, graphs = random.Random(name), []
    while len(graphs) < NUM_ITEMS:
        label, num_nodes = len(graphs) % NUM_CLASSES, rng.randrange(7, 12)
        pairs = [(node, rng.randrange(node)) for node in range(1, num_nodes) for _ in range(2)]
        if has_distinct_eigenvalues(edge_index := to_edge_index(pairs)):
            x = sample_features(rng, [rng.choice([label, 0, 1, 2]) for _ in range(num_nodes)], 6)
            graphs.append(Data(x, edge_index, y=torch.tensor([label])))
    return {"name": name, "data": graphs}


GRAPHS = generate_graph_dataset("graphs")
NODES = generate_node_dataset("nodes", 24)
SPARSE_NODES = generate_node_dataset("sparse-nodes", 270, density=0.08)


def select_built_in(registry):
    return {name: cls for name, cls in registry.items() if cls.__module__.startswith("weakgraph.methods.")}


def generate_cases():
    """Yield each case's name with its (code versions, dataset, method, encoder)."""
    for name, method in select_built_in(METHODS).items():
        versions, encoder = [CORE_VERSION, method.version], SMALL_ENCODER if method.uses_encoder else None
        datasets = [GRAPHS, NODES]
        if name in ("gin", "wl-kernel"):
            datasets = [GRAPHS]
        if name == "graphlora-transfer":
            transfer = {"objective": "dgi", "architecture": "gat", "source": "digits-knn"}
            datasets, encoder = [NODES], encoder | transfer | {"params": PRETRAINING_PARAMS}
        if name == "appnp":
            datasets = [NODES]
        if name in ("gat", "gcn"):
            datasets.append(SPARSE_NODES)
        if name in ("cc", "gpf-plus", "smoothed-features", "srp", "strong"):
            datasets.append(SPARSE_NODES)
        if name in ("grand", "label-propagation", "poisson", "uniprompt"):
            datasets = [NODES, SPARSE_NODES] if name == "grand" else [NODES]
        for dataset in datasets:
            yield f"{name} on {dataset['name']}", (versions, dataset, name, encoder)
    for name, objective in select_built_in(OBJECTIVES).items():
        encoder = SMALL_ENCODER | {"objective": name, "params": PRETRAINING_PARAMS}
        yield name, ([CORE_VERSION, objective.version], NODES, "linear-probe", encoder)
    for name in select_built_in(ENCODERS):
        yield name, ([CORE_VERSION], GRAPHS, "fine-tune", SMALL_ENCODER | {"architecture": name})


CASES = dict(generate_cases())


def build_sweep(name):
    """Return the one-trial sweep of a case."""
    _, dataset, method, encoder = CASES[name]
    fields = METHODS[method].Params.model_fields
    params = {key: value for key, value in TRAINING_PARAMS.items() if key in fields}
    task = {"datasets": [dataset], "shots": 5, "noise": 0.4, "seeds": 1}
    return task | {"methods": method, "encoders": encoder, "params": params}
