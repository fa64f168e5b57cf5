"""Masks and split attributes of PyG objects."""

import pytest
import torch

from tests.support.data.pyg_graphs import (
    MASKS,
    NODE_INDICES,
    Y,
    create_graph,
    create_graphs,
    create_mask,
    plan_dataset,
    sample_sets,
)
from tests.support.datasets import load_test_dataset
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.task import check_task
from weakgraph.bench.utils.errors import InputError

MASKED_SETS = [[*range(18)], [*range(18, 30)], [*range(40, 60)]]


@pytest.mark.parametrize(
    "masks",
    [
        MASKS,
        {name: mask.long() for name, mask in MASKS.items()},
        {name: mask.numpy() for name, mask in MASKS.items()},
        {name: mask.nonzero()[:, 0] for name, mask in MASKS.items()},
        dict(zip(("train_idx", "valid_idx", "test_idx"), MASKED_SETS, strict=True)),
    ],
)
def test_read_split_from_masks(masks):
    dataset = load_test_dataset(create_graph(**masks))
    assert sample_sets(dataset) == sample_sets(dataset, seed=5) == MASKED_SETS
    train, validation, test = sample_sets(dataset, shots=2)
    assert (Y[train].bincount().tolist(), test) == ([2, 2, 2], MASKED_SETS[2])
    assert max(train) < 18 <= min(validation)


def test_read_split_column_is_selected_by_seed():
    first, second = create_mask(0, 20), create_mask(20, 40)
    columns = {"train_mask": torch.stack([first, second], 1), "val_mask": torch.stack([second, first], 1)}
    dataset = load_test_dataset(create_graph(**columns, test_mask=create_mask(40, 60)))
    assert [sample_sets(dataset, seed=seed)[0][0] for seed in range(4)] == [0, 20, 0, 20]
    columns["train_mask"][:, 1] = False
    with pytest.raises(InputError, match="to train on in column 1"):
        check_task(load_test_dataset(create_graph(**columns)), TaskSpec())


@pytest.mark.parametrize(
    ("names", "fitted", "test"),
    [
        (["train_mask", "val_mask"], range(30), range(30, 60)),
        (["train_mask", "test_mask"], range(18), range(40, 60)),
        (["test_mask"], range(40), range(40, 60)),
    ],
)
def test_read_split_completes_missing_masks(names, fitted, test):
    sets = sample_sets(load_test_dataset(create_graph(**{name: MASKS[name] for name in names})))
    assert (sorted(sets[0] + sets[1]), sets[2]) == ([*fitted], [*test])


def test_read_split_keeps_lone_train_mask():
    train, validation, test = sample_sets(load_test_dataset(create_graph(train_mask=create_mask(0, 3))))
    assert (train, len(validation), sorted(validation + test)) == ([0, 1, 2], 19, [*range(3, 60)])


def test_read_split_from_graph_level_masks():
    dataset = load_test_dataset(
        create_graphs(train_mask=NODE_INDICES < 3, val_mask=NODE_INDICES == 3, test_mask=NODE_INDICES > 3)
    )
    assert sample_sets(dataset) == [[0, 1, 2], [3], [4, 5]]


def test_read_split_attribute_overrides_masks():
    dataset = load_test_dataset(create_graph(split=NODE_INDICES // 20, **MASKS))
    assert sample_sets(dataset)[0] == [*range(20)]
    assert "not used: train_mask, val_mask, test_mask" in dataset.notes


def test_remove_split_equals_data_without_masks():
    expected, actual = load_test_dataset(create_graph()), plan_dataset(create_graph(**MASKS), split="random")
    assert (actual.fingerprint, actual.notes) == (expected.fingerprint, expected.notes)
    train_only = create_graph(train_mask=MASKS["train_mask"])
    assert any("only a train_mask" in note for note in check_task(plan_dataset(train_only), TaskSpec()))
    assert check_task(plan_dataset(train_only, split="random"), TaskSpec()) == check_task(
        expected, TaskSpec()
    )
    assert sample_sets(plan_dataset(create_graph(**MASKS))) == MASKED_SETS
    with pytest.raises(InputError, match="same `split`"):
        plan_dataset("digits", parts=[{"split": "random"}, {"shots": 1}])
