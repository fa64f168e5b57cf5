"""The full-batch loop that a PyG user writes around the classic baselines."""

from collections.abc import Iterator

import torch
from torch.nn import functional as F
from torch_geometric.data import Data

from benchmarks.speed.reference_training import create_adam, take_step
from references.gnn import Network


def train_network(name, method, task, dataset, scored_items, device) -> Iterator[None]:
    x = F.normalize(dataset.x, p=1) if method.normalizes_rows else dataset.x
    data = Data(x=x, edge_index=dataset.edge_index).to(device)
    model = Network(name, method.params, x.shape[1], task.classes, "node").to(device)
    optimizer, labels = create_adam(model, method.params), task.candidates.argmax(1)

    def compute_logits(nodes: torch.Tensor) -> torch.Tensor:
        # An MLP needs no other rows.
        return model(Data(x=data.x[nodes])) if name == "mlp" else model(data)[nodes]

    while True:
        model.train()
        take_step(optimizer, F.cross_entropy(compute_logits(task.train), labels))
        model.eval()
        with torch.no_grad():
            compute_logits(scored_items)
        yield
