"""Every method against its reference."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from benchmarks.speed import reference_training
from benchmarks.speed.baselines import BASELINES
from benchmarks.speed.reference_training import PARTIAL, PROMPTS
from benchmarks.speed.timing import (
    COMPARISON_HEADERS,
    Epochs,
    Timing,
    format_comparison,
    is_selected,
    measure_matrix_rate,
    print_header,
    print_row,
    time_epochs,
)
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.preparation.jobs import resolve_trial_inputs
from weakgraph.bench.schemas.records import TrialSpec
from weakgraph.bench.tasks.task import sample_task
from weakgraph.bench.training import loop
from weakgraph.bench.training.inputs import TrialInputs
from weakgraph.bench.training.trial import build_method, build_task
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.ops.snapshots import assume_weights_unchanged

NODE_DATASETS, GRAPH_DATASETS, WIDE_MODEL_DATASETS = (
    ("Cora", "PubMed"),
    ("ENZYMES", "NCI109"),
    ("ENZYMES", "Letter-high"),
)


class Case(NamedTuple):
    method: str
    dataset: str
    baseline: str | None = None
    """The method whose reference is timed, if it is not `method`."""


def generate_cases() -> Iterator[Case]:
    yield Case("srp", "CiteSeer")
    for method in ("srp", *PROMPTS):
        yield from (Case(method, dataset) for dataset in (*NODE_DATASETS, *GRAPH_DATASETS))
    for method, baseline in BASELINES.items():
        yield from (Case(method, dataset) for dataset in baseline.datasets)
    # The reference SRP does less work, so these ratios are lower bounds.
    yield from (Case("srp-prism", dataset, "srp") for dataset in (*NODE_DATASETS, *GRAPH_DATASETS))
    yield Case("graphlora-transfer", "Cora")
    for dataset in (*WIDE_MODEL_DATASETS, *NODE_DATASETS):
        yield from (Case(method, dataset) for method in (*PARTIAL, "strong"))
        # The reference PRISM loops over pairs, so it is no fair baseline.
        yield Case("prism", dataset, "cc")
        if dataset in WIDE_MODEL_DATASETS:
            yield from (Case("pico", dataset, "cc"), Case("deer", dataset, "cc"))


def _create_sweep(method: str, dataset: str) -> dict[str, Any]:
    sweep: dict[str, Any] = {"datasets": dataset, "methods": method, "seeds": 1}
    if method in BASELINES:
        return sweep | BASELINES[method].sweep_keys
    if method == "graphlora-transfer":
        encoder = {"objective": "dgi", "architecture": "gat", "source": "CiteSeer", "params": {"epochs": 1}}
        return sweep | {"shots": 5, "encoders": encoder}
    if method == "strong":
        return (
            sweep
            | {"noise": 0.3}
            | ({"shots": 5} if dataset in NODE_DATASETS else {"protocol": "prism-paper"})
        )
    if method not in (*PARTIAL, "prism"):
        return sweep | {"protocol": "srp-paper", "encoders": "published-graphcl"}
    params = {"warmup": 0} if method in ("cavl", "deer", "pico", "prism") else {}
    if dataset in NODE_DATASETS:
        return sweep | {"shots": 5, "noise": 0.3, "params": params}
    return sweep | {"protocol": "prism-paper", "noise": 0.3, "params": params | {"width": 512}}


@cache
def load_trial(method: str, dataset: str) -> tuple[TrialSpec, TrialInputs]:
    (cell,) = create_plan(_create_sweep(method, dataset)).cells
    return cell.defaults, resolve_trial_inputs(cell.inputs)


def build_epochs(method: str, dataset: str, is_reference: bool, device: str) -> Epochs:
    """Return a generator function that sets up a trial, then trains and evaluates one epoch per item."""
    spec, inputs = load_trial(method, dataset)
    sampled_task = sample_task(inputs.dataset, spec.task)
    # prism-paper scores a twentieth of the data every ten epochs, which is left out on both sides.
    scored_items = {"srp-paper": sampled_task.test, "strict": sampled_task.validation}.get(
        spec.task.protocol, sampled_task.test[:0]
    )

    def run_trial() -> Iterator[object]:
        task = build_task(
            spec, inputs, sampled_task.train, sampled_task.candidates[sampled_task.train], device
        )
        if not is_reference and method in BASELINES and BASELINES[method].times_preparation:
            task.prepared.update(METHODS[method].prepare(task.graphs, task.encoder))
        model = build_method(spec, task)
        model.before_training(task)
        arguments = model, task, inputs.dataset, scored_items, device
        if is_reference and method in BASELINES:
            yield from BASELINES[method].train_reference(*arguments)
        elif is_reference:
            yield from reference_training.train_epochs(method, *arguments)
        else:
            predict = loop.Predictor(model, model.get_items(task.graphs), scored_items)
            with assume_weights_unchanged():
                for _ in loop.train_epochs(model, task):
                    yield predict() if len(scored_items) else None

    def iterate_epochs() -> Iterator[object]:
        # A method without epochs yields once, so each of its timed items is a whole trial.
        while True:
            yield from run_trial()

    return iterate_epochs


@cache
def _time_method(method: str, dataset: str, is_reference: bool, device: str) -> tuple[Timing, int]:
    timing = time_epochs(
        build_epochs(method, dataset, is_reference, device), device, count_operations=not is_reference
    )
    return timing, load_trial(method, dataset)[0].params["epochs"]


def print_report(selected: list[str], device: str) -> None:
    print_header("Method", "Dataset", *COMPARISON_HEADERS, "Ours, MB", "Stock PyG, MB")
    for case in generate_cases():
        if not is_selected(selected, case.method, case.dataset):
            continue
        our_timing, epochs = _time_method(case.method, case.dataset, False, device)
        reference, _ = _time_method(case.baseline or case.method, case.dataset, True, device)
        floor = our_timing.operations / measure_matrix_rate(device)
        print_row(
            f"`{case.method}`" + (f" against `{case.baseline}`" if case.baseline else ""),
            case.dataset,
            *format_comparison(
                our_timing.get_mean_epoch_seconds(epochs), reference.get_mean_epoch_seconds(epochs), floor
            ),
            *(f"{timing.megabytes:.0f}" for timing in (our_timing, reference)),
        )
