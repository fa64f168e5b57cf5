"""Stored trials and cached encoders are reused until a version changes, so results and keys must not drift.

After raising a version, record the new results: python -m tests.golden.test_golden
To write this machine's bit-exact hashes instead: python -m tests.golden.test_golden --exact FILE
"""

import argparse
import hashlib
import json
import os
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch

from tests.golden.cases import CASES, GRAPHS, NODES, NUM_ITEMS, build_sweep, select_built_in
from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.preparation.jobs import resolve_trial_inputs
from weakgraph.bench.search.sampler import SEARCH_VERSION
from weakgraph.bench.tasks.task import sample_task
from weakgraph.bench.training.trial import train_method
from weakgraph.bench.utils.threads import use_single_thread
from weakgraph.methods.base.method import CORE_VERSION, METHODS

GOLDEN_PATH = Path(__file__).with_name("golden.json")
TOLERANCE = 1e-3
PROTOCOL_NAMES = ("strict", "srp-paper", "prism-paper")
NOISE_MODELS = ("uniform", "instance", "pair", "missing")
# The 2-hop subgraphs have repeated eigenvalues, whose eigenvectors depend on the processor.
PORTABLE_PARAMS = {"prism on nodes": {"spectral": False}}
SCORE_FIELDS = ("validation", "accuracy", "covering_rate", "macro_f1", "disambiguation")


def hash_json(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def hash_tensor(tensor):
    return hash_json([str(tensor.dtype), tensor.shape, tensor.detach().numpy().tobytes().hex()])


@contextmanager
def use_default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def convert_to_float64(source):
    """Return a dataset or a job, with its dependencies, on float64 features."""
    if source is None:
        return None
    if isinstance(source, Dataset):
        return replace(source, x=source.x.double())
    return replace(
        source, key=f"{source.key}-float64", dependencies=tuple(map(convert_to_float64, source.dependencies))
    )


def train_cell(cell, dtype):
    """Return the training result and the logits of every item."""
    task, plan = sample_task(cell.inputs.dataset, cell.defaults.task), cell.inputs
    if dtype == torch.float64:
        fields = ("dataset", "weights", "prepared")
        plan = replace(plan, **{name: convert_to_float64(getattr(plan, name)) for name in fields})
    with use_default_dtype(dtype), use_single_thread():
        result = train_method(cell.defaults, resolve_trial_inputs(plan), task)
        return result, result.logits(torch.arange(NUM_ITEMS))


def get_keys(cell):
    """Return the trial key, and the cache keys of the encoder and of the method's preparation."""
    jobs = {"encoder": cell.inputs.weights, "preparation": cell.inputs.prepared}
    return {"trial": cell.info.trial_keys[0][:16]} | {name: job.key[:16] for name, job in jobs.items() if job}


def snapshot_trial(name):
    # In float32, Adam turns the rounding error of a zero gradient into a step that depends on the processor.
    sweep = build_sweep(name)
    sweep["params"] |= PORTABLE_PARAMS.get(name, {})
    (cell,) = create_plan(sweep).cells
    result, logits = train_cell(cell, torch.float64)
    logits, record = logits.clamp(min=-100), result.record
    return {
        "versions": CASES[name][0],
        "keys": get_keys(cell),
        "epoch": record.epoch,
        "scores": [getattr(record, field) for field in SCORE_FIELDS],
        "losses": record.curves.get("loss", []),
        "logits": logits[0].tolist(),
        # One weighted sum per class covers every item and keeps the file small.
        "logit_sums": (torch.arange(NUM_ITEMS).double().cos() @ logits).tolist(),
    }


def snapshot_default_keys(method):
    """Hash the keys of a search from the method's default parameters, which the trials here override."""
    case = f"{method} on nodes" if f"{method} on nodes" in CASES else f"{method} on graphs"
    sweep = build_sweep(case) | {"params": {}, "search": {"trials": 3}}
    (cell,) = create_plan(sweep).cells
    return {
        "versions": [CORE_VERSION, METHODS[method].version, SEARCH_VERSION],
        "keys": hash_json([cell.info.trial_keys, cell.info.entry_key]),
    }


def snapshot_search(sampler):
    """Propose ten trials from fixed scores: enough for TPE to follow its random trials."""
    space = {"lr": [0.001, 0.01, 0.1], "dropout": [0.0, 0.2, 0.5], "layers": [1, 2, 3]}
    if sampler != "grid":
        space |= {"lr": {"low": 1e-4, "high": 0.1, "log": True}, "layers": {"low": 1, "high": 4}}
    search = {"trials": 10, "sampler": sampler, "only": list(space)}
    sweep = build_sweep("cc on nodes") | {"methods": {"name": "cc", "space": space}, "params": {}}
    (cell,) = create_plan(sweep | {"search": search}).cells
    history = []
    for index in range(10):
        history.append(
            (cell.search.suggest_params(index, history), None if index == 3 else index * 7 % 10 / 10)
        )
    return {
        "versions": [CORE_VERSION, METHODS["cc"].version, SEARCH_VERSION],
        "keys": hash_json(cell.info.trial_keys),
        # Logarithms give small learning rates the same relative tolerance as large ones.
        "log_lr": torch.tensor([params["lr"] for params, _ in history]).log().tolist(),
        **{name: [params[name] for params, _ in history] for name in ("dropout", "layers")},
    }


def snapshot_tasks(dataset_name, protocol, shots):
    """Hash the keys, the splits and the candidate sets under each noise model."""
    snapshot, dataset = {"versions": [CORE_VERSION]}, {"graphs": GRAPHS, "nodes": NODES}[dataset_name]
    for noise_model in NOISE_MODELS:
        # Instance noise trains a network for each split, so it gets one seed.
        seeds = [1] if noise_model == "instance" else [0, 1]
        sweep = {"datasets": [dataset], "methods": "cc", "protocol": protocol, "shots": shots, "seeds": seeds}
        cells = create_plan(sweep | {"noise": 0.3, "noise_model": noise_model}).cells
        with use_default_dtype(torch.float64):
            tasks = [
                sample_task(convert_to_float64(cell.inputs.dataset), cell.defaults.task) for cell in cells
            ]
        snapshot[noise_model] = {
            "keys": hash_json([cell.info.trial_keys for cell in cells]),
            "splits": hash_json([[t.train.tolist(), t.validation.tolist(), t.test.tolist()] for t in tasks]),
            "candidates": hash_json([task.candidates.tolist() for task in tasks]),
        }
    return snapshot


def snapshot_fingerprints(protocol):
    shots = "all" if protocol == "prism-paper" else 5
    datasets = ["digits", GRAPHS] + ([] if protocol == "prism-paper" else ["digits-knn", NODES])
    plan = create_plan(
        {"datasets": datasets, "methods": "cc", "protocol": protocol, "shots": shots, "seeds": 1}
    )
    return {"versions": [CORE_VERSION]} | {info.name: info.fingerprint for info in plan.info.datasets}


TASK_SETTINGS = [
    ("nodes", "strict", 5),
    ("graphs", "strict", "all"),
    ("nodes", "srp-paper", 5),
    ("graphs", "prism-paper", "all"),
]
SNAPSHOTS = {
    **{name: partial(snapshot_trial, name) for name in CASES},
    **{f"default keys of {name}": partial(snapshot_default_keys, name) for name in select_built_in(METHODS)},
    **{f"{sampler} search": partial(snapshot_search, sampler) for sampler in ("tpe", "random", "grid")},
    **{"tasks of {} under {}, {} shots".format(*key): partial(snapshot_tasks, *key) for key in TASK_SETTINGS},
    **{f"fingerprints under {name}": partial(snapshot_fingerprints, name) for name in PROTOCOL_NAMES},
}


def find_changed_fields(actual, expected):
    def is_equal(field):
        if isinstance(expected.get(field), list):
            return actual.get(field) == pytest.approx(expected[field], rel=TOLERANCE, abs=TOLERANCE / 10)
        return actual.get(field) == expected.get(field)

    return [field for field in actual | expected if not is_equal(field)]


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_snapshot_changes_only_with_a_version(name):
    actual, expected = SNAPSHOTS[name](), json.loads(GOLDEN_PATH.read_text()).get(name, {})
    assert actual["versions"] == expected.get("versions"), "Run python -m tests.golden.test_golden."
    changes = {field: (actual[field], expected[field]) for field in find_changed_fields(actual, expected)}
    assert not changes, "Results or keys changed: raise the class's version, or CORE_VERSION for shared code."


def record_snapshots():
    """Record new snapshots and those with a new version. The others must match, and stay as recorded."""
    recorded, snapshots = json.loads(GOLDEN_PATH.read_text()), {}
    for name, take_snapshot in SNAPSHOTS.items():
        snapshot = json.loads(json.dumps(take_snapshot()), parse_float=lambda s: float(f"{float(s):.5g}"))
        if snapshot["versions"] == recorded.get(name, {}).get("versions"):
            if fields := find_changed_fields(snapshot, recorded[name]):
                raise SystemExit(f"{name}: {', '.join(fields)} changed without a new version.")
            snapshot = recorded[name]
        snapshots[name] = snapshot
    lines = (f"{json.dumps(name)}: {json.dumps(snapshot)}" for name, snapshot in snapshots.items())
    GOLDEN_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def hash_trial(name):
    """Hash a trial in float32, as a sweep runs it, without any rounding."""
    (cell,) = create_plan(build_sweep(name)).cells
    result, logits = train_cell(cell, torch.float32)
    return {
        "keys": get_keys(cell),
        "logits": hash_tensor(logits),
        "curves": {key: hash_json(curve) for key, curve in result.record.curves.items()},
        "record": result.record.model_dump(exclude={"curves", "train_seconds"}, exclude_none=True),
        "state_dict": {key: hash_tensor(tensor) for key, tensor in result.method.state_dict().items()},
    }


def write_exact_hashes(path):
    hashes = {name: hash_trial(name) if name in CASES else SNAPSHOTS[name]() for name in SNAPSHOTS}
    path.write_text(json.dumps(hashes, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Record golden.json.")
    parser.add_argument("--exact", type=Path, metavar="FILE", help="write bit-exact hashes to FILE instead")
    exact_path = parser.parse_args().exact
    torch.set_num_threads(1)
    # A cached encoder or preparation would hide a change to the code that computes it.
    with tempfile.TemporaryDirectory() as os.environ["WEAKGRAPH_CACHE"]:
        if exact_path:
            write_exact_hashes(exact_path)
        else:
            record_snapshots()
