"""The loops that a PyG user writes around `references.propagation`."""

from collections.abc import Iterator

import torch

from benchmarks.speed.reference_training import create_adam, take_step, to_data
from references.propagation import build_label_matrix


def run_propagation(propagate, method, task, dataset, scored_items, device) -> Iterator[torch.Tensor]:
    y = build_label_matrix(dataset.num_items, task.train, task.candidates)
    yield propagate(dataset.edge_index.to(device), y, task.train, method.params)[scored_items]


def train_full_batch(reference_class, method, task, dataset, scored_items, device) -> Iterator[torch.Tensor]:
    model = reference_class(method, to_data(dataset).to(device)).to(device)
    optimizer = create_adam(model, method.params)
    while True:
        take_step(optimizer, model.train().loss(task.train, task.candidates))
        with torch.no_grad():
            logits = model.eval()()[scored_items]
        yield logits
