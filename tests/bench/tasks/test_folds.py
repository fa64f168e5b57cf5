"""Stratified cross-validation."""

from dataclasses import replace

import pytest
import torch

from tests.support.data.pyg_graphs import create_copies, sample_originals
from tests.support.data.tasks import sample_test_task
from tests.support.datasets import create_labeled_dataset, load_test_dataset
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.task import check_task
from weakgraph.bench.utils.errors import InputError


def count_by_class(dataset, items):
    return dataset.labels[items].bincount(minlength=dataset.num_classes).tolist()


def test_assign_folds_tests_each_labeled_item_once_per_repetition():
    dataset = create_labeled_dataset([52, 23, 9])
    dataset = replace(dataset, labels=dataset.labels.masked_fill(dataset.origin < 2, -1))
    labeled = dataset.labeled_mask.nonzero()[:, 0].tolist()
    tasks = [sample_test_task(dataset, folds=5, seed=seed) for seed in range(10)]
    for repetition in (tasks[:5], tasks[5:]):
        assert sorted(torch.cat([task.test for task in repetition]).tolist()) == labeled
    for task in tasks:
        assert sorted(torch.cat([task.train, task.validation, task.test]).tolist()) == labeled
        assert len(task.test) in (16, 17)
        assert count_by_class(dataset, task.test) in [[10, b, c] for b in (4, 5) for c in (1, 2)]
        assert count_by_class(dataset, task.validation) == [5, 2, 1]
    assert len({tuple(task.test.tolist()) for task in tasks}) == 10


def test_sample_task_takes_shots_from_the_training_folds():
    dataset = create_labeled_dataset([40, 40])
    full, few = (sample_test_task(dataset, folds=4, seed=2, shots=shots) for shots in ("all", 3))
    assert torch.equal(few.test, full.test)
    assert count_by_class(dataset, few.train) == count_by_class(dataset, few.validation) == [3, 3]
    assert len(torch.cat([few.train, few.validation, few.test]).unique()) == 32


def test_assign_folds_keeps_copies_together():
    dataset = load_test_dataset(create_copies())
    tested = []
    for seed in range(5):
        train, validation, test = sample_originals(dataset, folds=5, seed=seed)
        assert len(set(train)) + len(set(validation)) + len(set(test)) == 60
        assert sorted(original % 2 for original in test) == [0] * 18 + [1] * 18
        tested += test
    assert sorted(tested) == sorted([*range(60)] * 3)


def test_assign_folds_partitions_real_candidate_sets():
    dataset = create_labeled_dataset([30], candidates=torch.ones(30, 2, dtype=torch.bool))
    dataset = replace(dataset, labels=torch.full((30,), -1), class_names=("a", "b"))
    tests = [sample_test_task(dataset, folds=3, seed=seed).test for seed in range(3)]
    assert [len(test) for test in tests] == [10] * 3
    assert len(torch.cat(tests).unique()) == 30


def test_check_task_reports_class_smaller_than_folds():
    assert check_task(create_labeled_dataset([40, 5, 4]), TaskSpec(folds=5)) == [
        "toy: these classes have fewer items than folds=5, so some test folds lack them: 'c' has 4."
    ]


@pytest.mark.parametrize(
    ("fields", "task", "message"),
    [
        ({}, {"folds": 21}, "folds=21 exceeds its 20 labeled items"),
        ({"groups": torch.arange(20) // 2}, {"folds": 11}, "exceeds its 10 distinct labeled graphs"),
        ({"split": torch.arange(20) % 3}, {"folds": 2}, "conflicts with its predefined split"),
        ({}, {"folds": 2, "protocol": "srp-paper", "shots": 1}, "srp-paper does not support folds=2"),
    ],
)
def test_check_task_rejects_unsupported_folds(fields, task, message):
    with pytest.raises(InputError, match=message):
        check_task(create_labeled_dataset([10, 10], **fields), TaskSpec(**task))
