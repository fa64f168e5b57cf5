"""The time of a registered PyG model, beside the same model in a hand-written loop.

Run from the repository's root, on an idle machine: python -m benchmarks.registered_model
"""

import copy
import time
from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCN, GINEConv, global_add_pool

from benchmarks.speed.timing import print_header, print_row
from weakgraph.bench.execution.local_trial import LocalTrial
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.training.trial import build_task
from weakgraph.methods import register_model

REPEATS = 3
CASES = [
    ("stock-gcn", "Cora", 200),
    ("stock-gcn", "PubMed", 50),
    ("stock-gine", "MUTAG", 100),
    ("stock-gine", "Mutagenicity", 5),
]


@register_model("stock-gcn")
def build_gcn(in_channels: int, out_channels: int) -> nn.Module:
    return GCN(in_channels, 16, 2, out_channels, dropout=0.5, cached=True)


@register_model("stock-gine")
class GINE(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, edge_dim: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(
            GINEConv(nn.Sequential(nn.Linear(width, 32), nn.ReLU(), nn.Linear(32, 32)), edge_dim=edge_dim)
            for width in (in_channels, 32)
        )
        self.head = nn.Linear(32, out_channels)

    def forward(self, x, edge_index, edge_attr, batch):
        for conv in self.convs:
            x = conv(x, edge_index, edge_attr).relu()
        return self.head(global_add_pool(x, batch))


def create_handwritten_loop(trial: LocalTrial) -> Callable[[], None]:
    """Return a function that trains, validates each epoch and keeps the best state, as the harness does."""
    split, labels, epochs = trial.sampled_task, trial.inputs.dataset.labels, trial.spec.params["epochs"]
    task = build_task(trial.spec, trial.inputs, split.train, split.candidates[split.train])
    data, num_features = task.graphs.to_pyg(), task.graphs.features
    if task.graphs.level == "node":
        build = lambda: build_gcn(num_features, task.classes)  # noqa: E731
        train, validation = [split.train], [split.validation]

        def predict(model, nodes):
            return model(data.x, data.edge_index)[nodes], labels[nodes]
    else:
        build = lambda: GINE(num_features, task.classes, task.graphs.num_edge_features)  # noqa: E731
        for graph, label in zip(data, labels, strict=True):
            graph.y = label
        train = DataLoader([data[index] for index in split.train], 32, shuffle=True)
        validation = list(DataLoader([data[index] for index in split.validation], 512))

        def predict(model, batch):
            return model(batch.x, batch.edge_index, batch.edge_attr, batch.batch), batch.y

    def run_loop() -> None:
        model, best_correct = build(), -1
        optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4)
        for _ in range(epochs):
            model.train()
            for batch in train:
                optimizer.zero_grad()
                F.cross_entropy(*predict(model, batch)).backward()
                optimizer.step()
            model.eval()
            with torch.no_grad():
                outputs = [predict(model, batch) for batch in validation]
            if (correct := sum((logits.argmax(1) == y).sum() for logits, y in outputs)) >= best_correct:
                best_correct, best_state = correct, copy.deepcopy(model.state_dict())
        model.load_state_dict(best_state)

    return run_loop


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    start_time = time.process_time()
    function()
    return time.process_time() - start_time


def main() -> None:
    torch.set_num_threads(1)
    print_header("Model", "Dataset", "Epochs", "Registered, s", "Hand-written, s", "Time ratio")
    for method, dataset, epochs in CASES:
        sweep = {"datasets": dataset, "methods": method, "seeds": 1, "params": {"epochs": epochs}}
        trial = LocalTrial.from_cell(create_plan(sweep).cells[0])
        functions = (trial.train, create_handwritten_loop(trial))
        timings = [[measure_cpu_seconds(function) for function in functions] for _ in range(REPEATS)]
        registered, handwritten = map(min, zip(*timings, strict=True))
        ratio = f"{registered / handwritten:.2f}"
        print_row(method, dataset, str(epochs), f"{registered:.2f}", f"{handwritten:.2f}", ratio)


if __name__ == "__main__":
    main()
