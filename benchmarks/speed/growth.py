"""How a trial's time and memory grow, on generated graphs of ogbn-arxiv's and CIFAR10 superpixels' size."""

from collections.abc import Iterator
from functools import partial

import torch
from torch_geometric.utils import remove_self_loops, to_undirected

from benchmarks.speed.timing import (
    get_peak_megabytes,
    is_selected,
    measure_seconds,
    print_header,
    print_row,
    run_in_subprocess,
)
from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.data.items import build_items
from weakgraph.bench.schemas.protocols import PROTOCOLS
from weakgraph.bench.schemas.records import TaskSpec, TrialSpec
from weakgraph.bench.tasks.task import sample_task
from weakgraph.bench.training.inputs import TrialInputs
from weakgraph.bench.training.trial import train_method
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.encoders.base import build_encoder
from weakgraph.methods.partial_label.prism import eigenpairs
from weakgraph.methods.specs import EncoderShape

EPOCHS = 2


def _create_dataset(
    level: str, x: torch.Tensor, edges: torch.Tensor, ptr: torch.Tensor, classes: int
) -> Dataset:
    items = len(x) if level == "node" else len(ptr) - 1
    edge_index, names = to_undirected(remove_self_loops(edges)[0]), tuple(map(str, range(classes)))
    return Dataset(
        "generated",
        level,
        x,
        edge_index,
        ptr,
        torch.randint(classes, (items,)),
        names,
        torch.arange(items),
        "",
    )


def generate_citations(scale: float) -> Dataset:
    """170,000 nodes and 1.2 million edges; the k-th most cited node is cited in proportion to k^-⅔."""
    nodes, edges = int(170_000 * scale), int(1_200_000 * scale)
    cited = torch.randperm(nodes)[(nodes * torch.rand(edges, dtype=torch.float64) ** 3).long()]
    edge_index = torch.stack([torch.randint(nodes, (edges,)), cited])
    return _create_dataset("node", torch.randn(nodes, 128), edge_index, torch.tensor([0, nodes]), 40)


def generate_superpixels(scale: float) -> Dataset:
    """60,000 graphs of 120 nodes, with about 8 neighbors each."""
    graphs = int(60_000 * scale)
    sources = torch.arange(120 * graphs).repeat(4)
    edge_index = torch.stack([sources, sources // 120 * 120 + torch.randint(120, sources.shape)])
    return _create_dataset(
        "graph", torch.randn(120 * graphs, 5), edge_index, torch.arange(graphs + 1) * 120, 10
    )


def _measure(method: str, generate, scale: float) -> tuple[float, float, float]:
    """Return the seconds of the preparation and of a trial, and the peak memory in megabytes."""
    torch.manual_seed(0)
    # Both sizes must take the same path. This process ends with the measurement.
    eigenpairs.MAX_PREPARED_NODES = 0
    dataset, method_class, prepared = generate(scale), METHODS[method], {}
    architecture, layers = ("gcn", 2) if dataset.level == "node" else ("gin", 5)
    shape = (
        EncoderShape(architecture, dataset.x.shape[1], layers=layers) if method_class.uses_encoder else None
    )
    encoder, limit = shape and build_encoder(shape), PROTOCOLS["strict"].subgraph_limit
    preparation_seconds = measure_seconds(
        lambda: prepared.update(method_class.prepare(build_items(dataset, limit), encoder))
    )
    inputs = TrialInputs(dataset, shape, encoder.state_dict() if encoder else {}, prepared)
    # The labeled items grow with the data.
    task = TaskSpec(shots=int((50 if dataset.level == "node" else 200) * scale), noise=0.1)
    spec = TrialSpec(task=task, method=method, params={"epochs": EPOCHS})
    return (
        preparation_seconds,
        measure_seconds(lambda: train_method(spec, inputs, sample_task(dataset, task))),
        get_peak_megabytes(),
    )


def _generate_rows(selected: list[str]) -> Iterator[tuple]:
    for generate in (generate_citations, generate_superpixels):
        for method in filter(
            lambda method: is_selected(selected, method, generate.__name__.removeprefix("generate_")),
            ("srp", "prism"),
        ):
            small, large = (
                run_in_subprocess(partial(_measure, method, generate, scale)) for scale in (0.1, 1)
            )
            times = (f"{small[part]:.1f} → {large[part]:.1f}" for part in (0, 1))
            growth = sum(large[:2]) / sum(small[:2])
            yield (
                f"`{method}`",
                generate.__name__.removeprefix("generate_"),
                *times,
                f"{growth:.1f}×",
                f"{large[2] / 1000:.1f}",
            )


def print_report(selected: list[str], device: str) -> None:
    print_header(
        "Method",
        "Data",
        "Preparation, s",
        "Trial, s",
        "Growth",
        "Peak, GB",
    )
    for row in _generate_rows(selected):
        print_row(*row)
