"""Sampling and validation of tasks."""

from dataclasses import replace

import pytest
import torch

from tests.support.data.tasks import sample_test_task
from tests.support.datasets import create_labeled_dataset, load_test_dataset
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.task import check_task
from weakgraph.bench.utils.errors import InputError


def create_ambiguous_dataset(num_items=100):
    dataset = create_labeled_dataset([num_items // 2, num_items // 2, 0])
    candidates = torch.eye(3, dtype=torch.bool)[dataset.labels] | torch.tensor([False, False, True])
    return replace(dataset, labels=torch.full((num_items,), -1), candidates=candidates)


@pytest.mark.parametrize("folds", [None, 5])
def test_sample_task_samples_a_label_budget_without_true_labels(folds):
    dataset = create_ambiguous_dataset()
    with_truth = replace(dataset, labels=torch.arange(100) // 50)
    hidden, sampled = (sample_test_task(data, shots=4, folds=folds) for data in (dataset, with_truth))
    assert (len(sampled.train), len(sampled.validation), len(sampled.test)) == (12, 12, 20)
    assert len(torch.cat([sampled.train, sampled.validation, sampled.test]).unique()) == 44
    assert torch.equal(hidden.train, sampled.train)


def test_sample_task_excludes_unlabeled_items():
    dataset = create_labeled_dataset([50, 50])
    dataset.labels[:30] = -1
    sampled = sample_test_task(dataset, noise=0.9)
    assert torch.cat([sampled.train, sampled.validation, sampled.test]).sort().values.tolist() == [
        *range(30, 100)
    ]
    assert not sampled.candidates[:30].any()


def test_sample_task_preserves_real_candidates():
    dataset = create_ambiguous_dataset()
    sampled = sample_test_task(dataset)
    assert (len(sampled.train), len(sampled.validation), len(sampled.test)) == (70, 10, 20)
    assert torch.equal(sampled.candidates, dataset.candidates)


@pytest.mark.parametrize(
    ("dataset", "task", "cause"),
    [
        (create_labeled_dataset([20, 10]), {"shots": 17}, "no class can supply 17 shots; the largest has 16"),
        (create_labeled_dataset([20, 10]), {"shots": 16}, "no labeled items to validate on"),
        (create_labeled_dataset([20, 10]), {"shots": 0}, "at least 1"),
        (create_labeled_dataset([20, 10]), {"noise": 1}, "below 1"),
        (create_labeled_dataset([20, 10]), {"noise": 0.5, "noise_model": "instance"}, "both in every set"),
        (create_labeled_dataset([2, 2]), {}, "no labeled items to test on"),
        (
            create_labeled_dataset([9, 9], split=torch.zeros(18).long()),
            {},
            "its split leaves no labeled items to test",
        ),
        (create_labeled_dataset([20, 10]), {"protocol": "srp-paper"}, "needs a number of shots"),
        (create_labeled_dataset([125, 63]), {"protocol": "prism-paper"}, "class 'b' out of the test set"),
        (create_labeled_dataset([99, 99]), {"protocol": "prism-paper", "shots": 5}, "leave shots out"),
        (create_labeled_dataset([99, 99], "node"), {"protocol": "prism-paper"}, "for graph tasks"),
        (create_ambiguous_dataset(), {"shots": 30}, "a budget of 90 items, and 80 are available"),
        (create_ambiguous_dataset(), {"noise": 0.1}, "leave noise out"),
        (create_ambiguous_dataset(), {"protocol": "prism-paper"}, "needs true labels"),
    ],
)
def test_check_task_rejects_unsupported_task(dataset, task, cause):
    with pytest.raises(InputError, match=cause):
        check_task(dataset, TaskSpec(**task))


def test_check_task_rejects_prism_paper_on_mutag(mirror):
    with pytest.raises(InputError, match="out of the test set"):
        check_task(load_test_dataset("MUTAG", "prism-paper"), TaskSpec(protocol="prism-paper"))
