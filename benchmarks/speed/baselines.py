"""The methods that are timed against a stock-PyG training loop of their own."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from benchmarks.speed import graph_baselines, reference_training
from benchmarks.speed.gnn_training import train_network
from benchmarks.speed.propagation_training import run_propagation, train_full_batch
from references import propagation


class Baseline(NamedTuple):
    train_reference: Callable[..., Iterator[object]]
    """A generator function of (method, task, dataset, scored_items, device), where `method` is untrained.
    It trains the stock-PyG form for one epoch and predicts `scored_items` before each yield."""
    datasets: tuple[str, ...]
    sweep_keys: dict[str, Any]
    times_preparation: bool = False
    """Whether each timed trial also runs `prepare`, because the stock form repeats that work."""


BASELINES = {
    **{
        name: Baseline(partial(train_network, name), ("Cora", "PubMed"), {"split": "public"})
        for name in ("gcn", "gat", "graphsage", "appnp", "mlp")
    },
    # These two train nothing, so `epochs` is the number of whole trials that their time is the mean of.
    "label-propagation": Baseline(
        partial(run_propagation, propagation.propagate_labels),
        ("Cora", "PubMed"),
        {"split": "public", "params": {"epochs": 20}},
    ),
    "poisson": Baseline(
        partial(run_propagation, propagation.solve_poisson),
        ("Cora", "PubMed"),
        {"split": "public", "params": {"epochs": 20}},
    ),
    "grand": Baseline(partial(train_full_batch, propagation.GRAND), ("Cora", "PubMed"), {"split": "public"}),
    "uniprompt": Baseline(
        partial(train_full_batch, propagation.UniPrompt),
        ("Cora", "PubMed"),
        {"shots": 5, "encoders": {"objective": "random", "layers": 2}},
    ),
    "gin": Baseline(graph_baselines.train_gin, ("ENZYMES", "NCI1"), {}),
    "wl-kernel": Baseline(
        graph_baselines.train_wl_kernel, ("MUTAG", "NCI1"), {"params": {"epochs": 20}}, times_preparation=True
    ),
    "smoothed-features": Baseline(
        reference_training.train_smoothed_features,
        ("Cora", "PubMed", "ENZYMES", "NCI109"),
        {"protocol": "srp-paper", "encoders": "published-graphcl"},
    ),
}
