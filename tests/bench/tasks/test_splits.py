"""The protocols' split strategies."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data.tasks import sample_test_task
from tests.support.datasets import create_labeled_dataset, load_test_dataset
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.task import check_task, sample_task


def count_by_class(dataset, sampled):
    parts = (sampled.train, sampled.validation, sampled.test)
    return [dataset.labels[items].bincount(minlength=dataset.num_classes).tolist() for items in parts]


@given(
    st.lists(st.integers(1, 40), min_size=1, max_size=5),
    st.sampled_from([1, 3, 10, "all"]),
    st.sampled_from(["uniform", "pair", "missing"]),
    st.integers(0, 99),
)
def test_strict_split_is_disjoint_with_fixed_test_set(sizes, shots, model, seed):
    dataset = create_labeled_dataset([30, *sizes])
    sampled = sample_test_task(dataset, shots=shots, noise=0.4, noise_model=model, seed=seed)
    used = torch.cat([sampled.train, sampled.validation, sampled.test])
    assert len(used.unique()) == len(used)
    assert sampled.train.tolist() == sorted(sampled.train.tolist())
    assert torch.equal(sampled.test, sample_test_task(dataset, seed=seed).test)
    assert sampled.candidates.any(1).all()
    assert min(count_by_class(dataset, sampled)[0]) >= 1


def test_strict_split_sizes_with_small_classes():
    dataset = create_labeled_dataset([100, 50, 8, 1])
    assert count_by_class(dataset, sample_test_task(dataset)) == [
        [70, 35, 5, 1],
        [10, 5, 1, 0],
        [20, 10, 2, 0],
    ]
    assert count_by_class(dataset, sample_test_task(dataset, shots=5)) == [
        [5, 5, 5, 1],
        [5, 5, 1, 0],
        [20, 10, 2, 0],
    ]
    assert check_task(dataset, TaskSpec(shots=5)) == [
        "toy: shots=5, but these classes have fewer items available for training, "
        "and all of those are used: 'd' has 1.",
        "toy: the test set has 0 items of class 'd'.",
    ]
    assert torch.isin(
        sample_test_task(dataset, shots=2).train, sample_test_task(dataset, shots=5).train
    ).all()
    assert not torch.equal(sample_test_task(dataset).test, sample_test_task(dataset, seed=1).test)


@pytest.mark.parametrize(("level", "num_test"), [("node", 40), ("graph", 81)])
def test_srp_paper_split_sizes(level, num_test):
    dataset = create_labeled_dataset([100, 100, 3], level)
    sampled = sample_test_task(dataset, protocol="srp-paper", shots=5)
    assert count_by_class(dataset, sampled)[:2] == [[5, 5, 3], [0, 0, 0]]
    assert len(sampled.test) == num_test
    assert not torch.isin(sampled.test, sampled.train).any()


def test_srp_paper_split_samples_test_set_uniformly():
    dataset = create_labeled_dataset([400, 100])
    rare = [
        count_by_class(dataset, sample_test_task(dataset, protocol="srp-paper", shots=50, seed=s))[2][1]
        for s in range(30)
    ]
    assert np.mean(rare) == pytest.approx(200 * 50 / 400, abs=2)


def test_prism_paper_split_matches_reference():
    dataset = create_labeled_dataset([70, 60, 80])
    source_labels = dataset.labels[dataset.origin.argsort()]
    torch.manual_seed(0)
    np.random.seed(0)
    shuffled = [
        (source_labels == c).nonzero()[:, 0][torch.randperm(size)] for c, size in enumerate([70, 60, 80])
    ]
    train, validation = torch.cat([s[:56] for s in shuffled]), torch.cat([s[56:59] for s in shuffled])
    sets = (
        torch.from_numpy(np.random.uniform(0, 1, (168, 3)) < 0.3) | torch.eye(3).bool()[source_labels[train]]
    )

    sampled = sample_test_task(dataset, protocol="prism-paper", noise=0.3, seed=4)
    assert set(dataset.origin[sampled.train].tolist()) == set(train.tolist())
    assert set(dataset.origin[sampled.validation].tolist()) == set(validation.tolist())
    assert torch.equal(sampled.candidates[dataset.origin.argsort()[train]], sets)
    assert torch.equal(
        sampled.candidates[sampled.validation], torch.eye(3).bool()[dataset.labels[sampled.validation]]
    )
    assert sampled.candidates[sampled.test].sum(1).max() > 1


@pytest.mark.parametrize(("name", "sizes"), [("ENZYMES", (480, 30, 90)), ("Letter-high", (1800, 105, 345))])
def test_prism_paper_split_has_published_sizes(mirror, name, sizes):
    sampled = sample_task(load_test_dataset(name, "prism-paper"), TaskSpec(protocol="prism-paper", noise=0.3))
    assert (len(sampled.train), len(sampled.validation), len(sampled.test)) == sizes


def test_predefined_split_contains_shots():
    dataset = create_labeled_dataset([60, 60], split=torch.arange(120) % 4 - 1)
    for sampled in (sample_test_task(dataset, seed=3), sample_test_task(dataset, shots=2)):
        for part, items in enumerate((sampled.train, sampled.validation, sampled.test)):
            assert (dataset.split[items] == part).all()
        assert len(sampled.test) == 30
    assert count_by_class(dataset, sampled)[:2] == [[2, 2], [2, 2]]


def test_predefined_split_samples_validation_from_train():
    dataset = create_labeled_dataset([60, 60], split=torch.arange(120) % 2 * 2)
    sampled = sample_test_task(dataset)
    assert (dataset.split[sampled.validation] == 0).all()
    assert len(sampled.train) + len(sampled.validation) == len(sampled.test) == 60
    assert "no validation items" in check_task(dataset, TaskSpec())[0]
