"""The steps around training: loading, preparation, and a whole sweep from the command line."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
from torch_geometric.data import Data

from benchmarks.speed.reference_training import to_data_list
from benchmarks.speed.timing import measure_seconds, print_header, print_row
from references.prism import compute_eigenpairs
from weakgraph.bench.data.catalog import resolve_dataset
from weakgraph.bench.data.loading import load_dataset
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.preparation.jobs import resolve_trial_inputs
from weakgraph.bench.utils.environment import override_environment

SWEEP = "{datasets: Cora, methods: srp, encoders: published-graphcl, protocol: srp-paper, seeds: 10}"


def _compute_reference_bases(x: torch.Tensor, weight: torch.Tensor) -> None:
    v = torch.linalg.svd(weight, full_matrices=False).Vh.T
    residual = x - x @ v @ v.T
    torch.linalg.svd(residual - residual.mean(0), full_matrices=False)


def _compute_reference_eigenpairs(graphs: list[Data]) -> None:
    for graph in graphs:
        compute_eigenpairs(graph, 16)


def _time_preparation(method: str, name: str) -> None:
    encoders = {"encoders": "published-graphcl"} if method == "srp" else {}
    (cell,) = create_plan({"datasets": name, "methods": method, "seeds": 1} | encoders).cells
    inputs, job = resolve_trial_inputs(cell.inputs), cell.inputs.prepared
    dependencies = (inputs.dataset, inputs.weights) if inputs.weights else (inputs.dataset,)
    our_seconds = measure_seconds(partial(job.compute, *dependencies, progress=lambda done: None))
    if method == "srp":
        reference = measure_seconds(
            partial(_compute_reference_bases, inputs.dataset.x, inputs.weights["layers.0.linear.weight"])
        )
    else:
        reference = measure_seconds(
            partial(
                _compute_reference_eigenpairs,
                to_data_list(inputs.dataset, torch.arange(inputs.dataset.num_items)),
            )
        )
    stage = "SRP's bases" if method == "srp" else "PRISM's eigenpairs"
    print_row(f"{stage}, {name}", f"{our_seconds:.2f}", f"{reference:.2f}", f"{reference / our_seconds:.1f}×")


def _time_command(*arguments: str) -> float:
    command = [Path(sys.executable).with_name("weakgraph"), *arguments]
    return measure_seconds(partial(subprocess.run, command, check=True, capture_output=True))


def print_report(selected: list[str], device: str) -> None:
    print_header("Step", "Ours, s", "Stock PyG, s", "Ratio")
    for method, name in (
        ("srp", "Cora"),
        ("srp", "CiteSeer"),
        ("srp", "PubMed"),
        ("prism", "ENZYMES"),
        ("prism", "NCI109"),
    ):
        _time_preparation(method, name)
    print_header("Step", "First time, s", "Again, s")
    with tempfile.TemporaryDirectory() as directory:
        # Downloads are left out: the cache is emptied only if there is a mirror.
        with override_environment(
            **({"WEAKGRAPH_CACHE": directory} if os.environ.get("WEAKGRAPH_MIRROR") else {})
        ):
            for name in ("Cora", "PubMed", "ENZYMES", "NCI109"):
                load = partial(load_dataset, resolve_dataset(name, Path()), "strict")
                print_row(f"Loading {name}", *(f"{measure_seconds(load):.2f}" for _ in range(2)))
        sweep, out = Path(directory, "sweep.yaml"), f"{directory}/out"
        sweep.write_text(SWEEP)
        run = partial(_time_command, "run", str(sweep), "--out", out, "--workers", "2")
        print_row("`weakgraph run`: SRP on Cora, 10 seeds, 2 workers", f"{run():.1f}", f"{run():.1f}")
        print_row("`weakgraph report` on it", f"{_time_command('report', out):.1f}", "")
