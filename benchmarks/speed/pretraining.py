"""Every pretraining objective against its reference, on the same graphs or sampled subgraphs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

from benchmarks.speed.reference_training import create_adam, take_step
from benchmarks.speed.timing import (
    COMPARISON_HEADERS,
    format_comparison,
    is_selected,
    measure_matrix_rate,
    print_header,
    print_row,
    time_epochs,
)
from references import pretraining as reference_objectives
from weakgraph.bench.data.catalog import resolve_dataset
from weakgraph.bench.data.items import build_items
from weakgraph.bench.data.loading import load_dataset
from weakgraph.methods.encoders.base import build_encoder
from weakgraph.methods.graph.items import GraphItems, Items
from weakgraph.methods.pretraining.base import OBJECTIVES, ObjectiveParams, pretrain
from weakgraph.methods.specs import EncoderShape

REFERENCES = {
    "graphcl": reference_objectives.GraphCL,
    "simgrace": reference_objectives.SimGRACE,
    "dgi": reference_objectives.DGI,
    "graphmae": reference_objectives.GraphMAE,
    "edge-prediction": reference_objectives.EdgePrediction,
}
NUM_ITEMS = 512


def _to_data(graphs: Items, item: torch.Tensor) -> Data:
    batch = graphs.batch(item)
    return Data(x=batch.x.dense(), edge_index=torch.stack([batch.adjacency.col, batch.adjacency.row]))


def _train_ours(name: str, shape: EncoderShape, graphs: Items, params: ObjectiveParams) -> Iterator[object]:
    while True:
        yield pretrain(name, shape, graphs, params, seed=0)


def _train_reference(
    name: str, shape: EncoderShape, data: list[Data], params: ObjectiveParams
) -> Iterator[None]:
    model = REFERENCES[name](OBJECTIVES[name](build_encoder(shape), params))
    optimizer = create_adam(model, params)
    while True:
        for batch in DataLoader(data, params.batch_size, shuffle=True):
            take_step(optimizer, model.loss(batch))
        yield


def print_report(selected: list[str], device: str) -> None:
    print_header("Objective", "Dataset", *COMPARISON_HEADERS)
    for dataset_name in ("Cora", "NCI109"):
        dataset = load_dataset(resolve_dataset(dataset_name, Path()), "strict")
        graphs = build_items(dataset, ObjectiveParams().subgraph_nodes)
        architecture, layers = ("gcn", 2) if dataset.level == "node" else ("gin", 5)
        shape = EncoderShape(architecture, graphs.features, layers=layers)
        # Both sides get the same items, already extracted.
        sample = graphs.batch(torch.arange(NUM_ITEMS))
        sample_graphs = GraphItems(sample.x.values, sample.adjacency, sample.ptr, sample.x.index)
        data = [_to_data(sample_graphs, item) for item in torch.arange(NUM_ITEMS).split(1)]
        for name in filter(lambda name: is_selected(selected, name, dataset_name), REFERENCES):
            params = OBJECTIVES[name].Params(epochs=1)
            our_timing = time_epochs(
                partial(_train_ours, name, shape, sample_graphs, params), count_operations=True
            )
            reference = time_epochs(partial(_train_reference, name, shape, data, params))
            floor = our_timing.operations / measure_matrix_rate("cpu")
            print_row(
                f"`{name}`",
                dataset_name,
                *format_comparison(our_timing.epoch_seconds, reference.epoch_seconds, floor),
            )
