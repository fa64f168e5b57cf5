from dataclasses import replace

import pytest
import torch

from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.preparation.jobs import resolve_trial_inputs
from weakgraph.bench.tasks.task import sample_task
from weakgraph.bench.training import loop
from weakgraph.bench.training.trial import build_task, run_trial, train_method


def plan_trial(**sweep):
    defaults = {
        "datasets": "digits",
        "methods": "cc",
        "seeds": 1,
        "params": {"epochs": 12, "width": 8, "lr": 0.05},
    }
    (cell,) = create_plan(defaults | sweep).cells
    return cell.defaults, resolve_trial_inputs(cell.inputs)


def test_run_trial_restores_the_last_best_epoch():
    # Find a trial whose best score is tied and is not at its last epoch.
    for seed in range(10):
        spec, inputs = plan_trial(
            shots=1, audit=True, seeds=[seed], params={"epochs": 80, "width": 8, "lr": 0.05}
        )
        record = run_trial(spec, inputs)
        validation = record.curves["validation"]
        best_epochs = [epoch for epoch, score in enumerate(validation, 1) if score == max(validation)]
        if len(best_epochs) > 1 and best_epochs[-1] < 80:
            break
    assert len(best_epochs) > 1 and best_epochs[-1] < 80
    assert (record.epoch, record.validation) == (best_epochs[-1], max(validation))
    assert record.accuracy == record.curves["test_accuracy"][record.epoch - 1]
    assert record.test_chosen_accuracy == max(record.curves["test_accuracy"])


def test_run_trial_selection_is_independent_of_audit():
    plain, audited = (run_trial(*plan_trial(shots=3, noise=0.3, audit=audit)) for audit in (False, True))
    assert "test_accuracy" not in plain.curves and plain.test_chosen_accuracy is None
    assert (plain.epoch, plain.auroc, plain.curves["loss"]) == (
        audited.epoch,
        audited.auroc,
        audited.curves["loss"],
    )


def test_run_trial_under_srp_paper_selects_on_test_accuracy():
    record = run_trial(*plan_trial(protocol="srp-paper", shots=3))
    assert record.validation is None
    assert record.accuracy == max(record.curves["test_accuracy"])


def test_run_trial_under_prism_paper_validates_every_ten_epochs_and_hides_other_graphs():
    spec, inputs = plan_trial(protocol="prism-paper", noise=0.3)
    assert run_trial(spec, inputs).curves["epoch"] == [10, 12]
    sampled_task = sample_task(inputs.dataset, spec.task)
    task = build_task(spec, inputs, sampled_task.train, sampled_task.candidates[sampled_task.train])
    assert torch.equal(task.unlabelled, sampled_task.train)


@pytest.mark.parametrize("method", ["cc", "prism"])
def test_run_trial_scores_disambiguation_only_for_ambiguous_labels(method):
    exact, ambiguous = (run_trial(*plan_trial(methods=method, shots=10, noise=noise)) for noise in (0, 0.2))
    assert (exact.disambiguation, exact.mean_candidates) == (None, 1)
    assert 1 / ambiguous.mean_candidates < ambiguous.disambiguation < 1
    assert ("disambiguation" in ambiguous.curves) == (method == "prism")


def test_run_trial_records_divergence_as_a_failure():
    spec, inputs = plan_trial(shots=3)
    broken = replace(inputs, dataset=replace(inputs.dataset, x=inputs.dataset.x * torch.inf))
    record = run_trial(spec, broken)
    assert (record.status, record.accuracy) == ("failed", None)
    assert "diverged" in record.error and "Traceback" in record.traceback


def test_predictor_matches_beyond_its_cache_limit(monkeypatch):
    spec, inputs = plan_trial(shots=3)
    result, items = train_method(spec, inputs, sample_task(inputs.dataset, spec.task)), torch.arange(600)
    monkeypatch.setattr(loop, "MAX_CACHED_BYTES", 10_000_000)
    monkeypatch.setattr(loop, "NODES_PER_CACHED_CHUNK", 3000)
    predict = loop.Predictor(result.method, result.graphs, items)
    for _ in range(2):
        torch.testing.assert_close(predict(), result.logits(items))
        assert predict.cached_batches and len(predict.uncached_items)
