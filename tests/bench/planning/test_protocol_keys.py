"""The sweep keys `split`, `noise_model: flip` and `selection: accuracy`."""

import json

import pandas as pd
import pytest
import torch

from tests.support.data.pyg_graphs import MASKS, create_graph
from tests.support.plans import assert_rejected, list_trial_keys, plan_sweep
from weakgraph.bench.planning.summary import format_plan
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.task import sample_task
from weakgraph.bench.utils.errors import InputError

NODES = torch.arange(60)


def create_ambiguous_graph(is_ambiguous, **masks):
    candidates = torch.eye(3, dtype=torch.bool)[NODES % 3] | is_ambiguous[:, None]
    return create_graph(candidates=candidates, **masks)


def test_task_spec_serializes_folds_only_if_set():
    assert list(TaskSpec().model_dump()) == ["protocol", "shots", "noise", "noise_model", "seed"]
    assert TaskSpec.model_validate_json(TaskSpec(folds=5).model_dump_json()).folds == 5


@pytest.mark.parametrize(
    ("masks", "split", "expected"),
    [
        ({}, "random", ""),
        ({}, {"folds": 3}, "3-fold"),
        (MASKS, "public", ""),
        (MASKS, "RANDOM", "random"),
        (MASKS, {"folds": 3}, "3-fold"),
    ],
)
def test_create_plan_records_split_that_differs_from_default(masks, split, expected):
    default, plan = (plan_sweep(datasets=[create_graph(**masks)], split=value) for value in (None, split))
    assert {cell.info.split for cell in plan.cells} == {expected}
    assert (list_trial_keys(plan) == list_trial_keys(default)) == (expected == "")
    assert (f", {expected} split\n" in format_plan(plan)) == (expected != "")


@pytest.mark.parametrize(("folds", "num_seeds"), [(3, 12), (5, 10), (10, 10), (20, 20)])
def test_create_plan_rounds_default_seeds_to_whole_repetitions(folds, num_seeds):
    plan = plan_sweep(datasets=[create_graph()], split={"folds": folds}, seeds=None)
    assert [cell.info.seed for cell in plan.cells] == plan.info.sweep["seeds"] == list(range(num_seeds))
    assert not any("repetition" in note for note in plan.info.notes)


def test_create_plan_reports_partial_repetition():
    plan = plan_sweep(split={"folds": 5}, seeds=7)
    assert len(plan.cells) == 7
    (note,) = plan.info.notes
    assert "only 2 of the 5 folds of a repetition. `seeds: 10`" in note


def test_create_plan_groups_duplicates_of_public_dataset_only_in_folds(mirror):
    def count_leaks(split):
        cells = plan_sweep(datasets="MUTAG", split=split, seeds=10).cells
        dataset = cells[0].inputs.dataset
        tasks = [sample_task(dataset, cell.defaults.task) for cell in cells]
        return sum(torch.isin(dataset.first_copy[t.test], dataset.first_copy[t.train]).sum() for t in tasks)

    assert count_leaks({"folds": 10}) == 0 < count_leaks(None)


def test_replay_selects_the_rows_of_its_split(tmp_path):
    setting = TaskSpec().model_dump() | {"dataset": "digits", "entry": "cc", "budget": 2}
    rows = [
        setting | {"split": split, "params": json.dumps({"lr": lr})}
        for split, lr in [("", 0.1), ("5-fold", 0.2)]
    ]
    pd.DataFrame(rows).to_csv(path := tmp_path / "runs.csv", index=False)
    assert plan_sweep(split={"folds": 5}, seeds=1, replay=path).cells[0].defaults.params["lr"] == 0.2
    with pytest.raises(InputError, match="no row with protocol strict, split 3-fold"):
        plan_sweep(split={"folds": 3}, seeds=1, replay=path)


def test_plan_cells_treats_flipped_labels_as_unambiguous():
    def list_searched(**keys):
        return plan_sweep(methods="proden", search={"trials": 2}, **keys).cells[0].info.searched

    assert list_searched(noise=0.3, noise_model="flip") == list_searched() != list_searched(noise=0.3)


def test_create_plan_reports_uninformative_flip_noise():
    assert plan_sweep(noise=0.89, noise_model="flip").info.notes == []
    assert "no likelier to be the true class" in plan_sweep(noise=0.9, noise_model="flip").info.notes[0]


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"noise": 0.3, "noise_model": "flip"},
        {"datasets": [create_ambiguous_graph(MASKS["train_mask"] & (NODES % 4 == 0), **MASKS)]},
    ],
)
def test_create_plan_accepts_accuracy_with_exact_validation_labels(keys):
    assert plan_sweep(selection="accuracy", **keys).cells[0].info.selection == "accuracy"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"split": "public"}, "does not apply to digits, which has no built-in published split"),
        ({"split": "public", "datasets": [create_graph()]}, "has no `split` column or masks"),
        ({"split": {"folds": 1}}, "folds should be greater than or equal to 2, not 1"),
        ({"split": 10}, "a mapping such as {folds: 10}, not 10"),
        ({"split": {"folds": 5}, "protocol": "srp-paper"}, "`split: {folds: 5}` conflicts with"),
        ({"split": "public", "protocol": "prism-paper"}, "`split: public` conflicts with"),
        ({"parts": [{"split": {"folds": 5}}, {"split": {"folds": 3}}]}, "must have the same `split`"),
        ({"noise_model": "flip", "protocol": "prism-paper"}, "`noise_model: flip` conflicts with"),
        ({"selection": "accuracy", "protocol": "srp-paper"}, "`selection: accuracy` conflicts with"),
        ({"selection": "accuracy", "noise": [0, 0.3]}, "uniform noise=0.3 gives them several candidates"),
        ({"selection": "accuracy", "datasets": [create_ambiguous_graph(NODES < 7)]}, "but 7 items"),
    ],
)
def test_create_plan_rejects_inapplicable_keys(keys, message):
    assert_rejected(keys, message)
