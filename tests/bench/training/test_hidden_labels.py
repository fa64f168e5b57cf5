"""Given the split and the candidate sets, the true labels affect nothing but the scores."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch_geometric.data import Data

from weakgraph import bench
from weakgraph.bench.diagnostics.spectrum import fit_linear_model
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.prediction import refit
from weakgraph.bench.preparation.jobs import resolve_trial_inputs
from weakgraph.bench.search.sampler import STARTUP_TRIAL_COUNT
from weakgraph.bench.tasks.task import sample_task
from weakgraph.bench.training.trial import train_method

SWEEP = {
    "datasets": "digits-knn",
    "encoders": {"objective": "random", "width": 16},
    "shots": 2,
    "noise": 0.3,
    "seeds": 1,
    "params": {"epochs": 6, "batch_size": 20},
}


def run_search(cell, relabel):
    """Return every trial's parameters and epoch with the best trial's index and logits, and its accuracy."""
    inputs = resolve_trial_inputs(cell.inputs)
    sampled_task = sample_task(inputs.dataset, cell.defaults.task)
    sampled_task = replace(sampled_task, test=sampled_task.test[:100])
    inputs = replace(inputs, dataset=replace(inputs.dataset, labels=relabel(inputs.dataset.labels)))
    history, trials = [], []
    for index in range(len(cell.info.trial_keys)):
        params = cell.search.suggest_params(index, history)
        trials.append(train_method(cell.defaults.model_copy(update={"params": params}), inputs, sampled_task))
        history.append((params, trials[-1].record.validation))
    best = max(trials, key=lambda trial: trial.record.validation or 0)
    selection = (
        history,
        [trial.record.epoch for trial in trials],
        trials.index(best),
        best.logits(sampled_task.test).tolist(),
    )
    return selection, best.record.accuracy


def depends_on_hidden_labels(**sweep):
    (cell,) = create_plan(SWEEP | sweep).cells
    selection, accuracy = run_search(cell, lambda labels: labels)
    relabeled_selection, relabeled_accuracy = run_search(cell, lambda labels: (labels + 1) % 10)
    assert accuracy != relabeled_accuracy
    return selection != relabeled_selection


@pytest.mark.parametrize(
    "method", ["srp", {"name": "prism", "params": {"width": 16, "epochs": 20}}], ids=["srp", "prism"]
)
def test_search_is_independent_of_hidden_labels(method):
    # Enough trials for the last ones to come from TPE, and an audit, which reads test labels every epoch.
    assert not depends_on_hidden_labels(
        methods=[method], search={"trials": STARTUP_TRIAL_COUNT + 3}, audit=True
    )


def test_search_by_accuracy_under_flip_is_independent_of_hidden_labels():
    assert not depends_on_hidden_labels(
        methods="cc", noise_model="flip", selection="accuracy", search={"trials": 3}, audit=True
    )


def test_search_under_srp_paper_depends_on_test_labels():
    assert depends_on_hidden_labels(methods="srp", protocol="srp-paper", params={"epochs": 20, "lr": 0.01})


def make_hidden_test_data(shift=0):
    """Nodes 0 to 29 have candidates. `shift` changes y on the others, of which 40 to 59 are the test set."""
    nodes = torch.arange(60)
    y = nodes % 3
    return Data(
        x=torch.randn(60, 4, generator=torch.Generator().manual_seed(0)),
        edge_index=torch.stack([nodes[:-1], nodes[1:]]),
        y=torch.where(nodes < 30, y, (y + shift) % 3),
        candidates=torch.eye(3)[y] * (nodes < 30)[:, None],
        train_mask=nodes < 40,
        test_mask=nodes >= 40,
    )


def plan_in_memory_sweep(data, **keys):
    return create_plan(
        {"datasets": [data], "methods": "cc", "seeds": 1, "params": {"epochs": 3, "width": 8}} | keys
    )


def mock_results(monkeypatch, plan):
    """Make `predict` select the plan's only trial, without running a sweep."""
    (cell,) = plan.cells
    run = cell.info.model_dump() | {
        "key": cell.info.trial_keys[0],
        "params": json.dumps(cell.defaults.params),
    }
    monkeypatch.setattr(refit, "read_results", lambda _: SimpleNamespace(info=plan.info))
    monkeypatch.setattr(refit, "build_tables", lambda results: results)
    monkeypatch.setattr(refit, "select_best_run", lambda *_: (run, "The only trial."))


def test_predict_with_all_labels_never_reads_y_beside_candidates(monkeypatch, tmp_path):
    tables = []
    for data in map(make_hidden_test_data, (0, 1)):
        mock_results(monkeypatch, plan_in_memory_sweep(data))
        tables.append(bench.predict(tmp_path, data, all_labels=True))
    assert tables[0].equals(tables[1])
    assert tables[0]["used_for"].ne("").tolist() == [True] * 30 + [False] * 30


def test_fit_linear_model_never_reads_y_beside_candidates():
    weights = []
    for data in map(make_hidden_test_data, (0, 1)):
        # The second split tests on nodes that the first does not.
        data.train_mask, data.test_mask = torch.arange(60) < 30, torch.stack([data.test_mask, data.y < 0], 1)
        data.test_mask[30:40, 1] = True
        (cell,) = plan_in_memory_sweep(data).cells
        weights.append(
            fit_linear_model(cell.inputs.dataset, sample_task(cell.inputs.dataset, cell.defaults.task))
        )
    assert torch.equal(*weights)


@pytest.mark.parametrize("stores_split_key", [True, False])
def test_predict_saves_a_model_of_a_sweep_that_ignored_masks(monkeypatch, tmp_path, stores_split_key):
    plan = plan_in_memory_sweep(data := make_hidden_test_data(), split="random")
    if not stores_split_key:
        del plan.info.sweep["split"]
    mock_results(monkeypatch, plan)
    table = bench.predict(tmp_path, data, save=tmp_path / "model")
    assert table["used_for"][:30].value_counts().to_dict() == {"train": 21, "test": 6, "validation": 3}
    assert bench.predict(tmp_path / "model", data)["class"].equals(table["class"])


def test_predict_with_folds_and_flip_trains_on_no_true_test_labels(monkeypatch, tmp_path):
    data = make_hidden_test_data()
    del data.candidates
    mock_results(monkeypatch, plan_in_memory_sweep(data, split={"folds": 3}, noise=0.6, noise_model="flip"))
    table = bench.predict(tmp_path, data, save=tmp_path / "model")
    is_test, true_labels = table["used_for"] == "test", data.y.numpy().astype(str)
    assert is_test.sum() == 20
    assert (table["label"] == true_labels)[is_test].all()
    assert (
        "which the sweep flipped, like the validation labels, with probability 0.6" in table.attrs["notes"][1]
    )
    assert bench.predict(tmp_path / "model", data)["class"].equals(table["class"])
    refitted = bench.predict(tmp_path, data, all_labels=True)
    assert refitted["label"][~is_test].equals(table["label"][~is_test])
    assert (refitted["label"] != true_labels)[is_test].any()


def test_train_method_restores_the_global_generator():
    (cell,) = create_plan(SWEEP | {"methods": "cc"}).cells
    before = torch.get_rng_state()
    run_search(cell, lambda labels: labels)
    assert torch.equal(torch.get_rng_state(), before)
