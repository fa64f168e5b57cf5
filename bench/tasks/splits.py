"""The protocols' strategies for splitting the labeled items into training, validation and test sets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.data.split_codes import TEST, TRAIN, VALIDATION
from weakgraph.bench.schemas.protocols import PROTOCOLS, Shots, SplitStrategy
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.folds import assign_folds
from weakgraph.bench.tasks.grouped_splits import partition_by_quota, partition_for_shots
from weakgraph.bench.utils.hashing import derive_seed


class Split(NamedTuple):
    """Item indices, in sampling order."""

    train: Tensor
    validation: Tensor
    test: Tensor


def sample_split(dataset: Dataset, task: TaskSpec) -> Split:
    """Split the labeled items with the strategy of `task.protocol`, without validating the result."""
    return _SPLITTERS[PROTOCOLS[task.protocol].split_strategy](dataset, task)


def count_shots_per_stratum(dataset: Dataset, shots: Shots) -> Shots:
    """Real candidate sets hide the classes, so their single stratum supplies the shots of all classes."""
    return shots if shots == "all" or dataset.candidates is None else shots * dataset.num_classes


def _shuffle_labeled_items(dataset: Dataset, seed: int) -> tuple[Tensor, np.random.RandomState]:
    rng = np.random.RandomState(derive_seed("split", seed))
    order = torch.from_numpy(rng.permutation(dataset.num_items))
    return order[dataset.labeled_mask[order]], rng


def _split_stratified(dataset: Dataset, task: TaskSpec) -> Split:
    order, _ = _shuffle_labeled_items(dataset, task.seed)
    task = task.model_copy(update={"shots": count_shots_per_stratum(dataset, task.shots)})
    if dataset.split is not None:
        return _sample_from_predefined_split(dataset, task, order)
    if task.folds:
        repetition, fold = divmod(task.seed, task.folds)
        is_test = assign_folds(dataset, task.folds, repetition)[order] == fold
        return Split(*_sample_validation(dataset, order[~is_test], task.shots), order[is_test])
    if dataset.groups is not None:
        quotas = [_count_test_items(len(items)) for items in _group_by_stratum(dataset, order)]
        test, remaining = partition_by_quota(dataset, order, quotas)
        return Split(*_sample_grouped_validation(dataset, remaining, task.shots), test)
    return _concatenate_splits(
        [_split_stratum(items, task.shots) for items in _group_by_stratum(dataset, order)]
    )


def get_split_column(dataset: Dataset, seed: int) -> Tensor:
    """Return the predefined split that `seed` uses."""
    return dataset.split_columns[seed % len(dataset.split_columns)]


def _apply_predefined_split(dataset: Dataset, seed: int, order: Tensor) -> Split:
    codes = get_split_column(dataset, seed)[order]
    return Split(*(order[codes == part] for part in (TRAIN, VALIDATION, TEST)))


def _split_stratum(items: Tensor, shots: Shots) -> Split:
    num_test = _count_test_items(len(items))
    return Split(*_split_train_validation(items[num_test:], shots), items[:num_test])


def _split_train_validation(items: Tensor, shots: Shots) -> tuple[Tensor, Tensor]:
    if shots != "all":
        return items[:shots], items[shots : 2 * shots]
    num_train = len(items) - _count_validation_items(len(items))
    return items[:num_train], items[num_train:]


def _count_test_items(num_items: int) -> int:
    return round(num_items / 5)


def _count_validation_items(num_items: int) -> int:
    # An eighth of the 80% outside the test set is 10% of all items.
    return max(round(num_items / 8), int(num_items > 1))


def _sample_validation(dataset: Dataset, items: Tensor, shots: Shots) -> tuple[Tensor, Tensor]:
    """Return stratified training and validation items, both taken from `items`."""
    if dataset.groups is not None:
        return _sample_grouped_validation(dataset, items, shots)
    parts = [_split_train_validation(stratum, shots) for stratum in _group_by_stratum(dataset, items)]
    train, validation = map(torch.cat, zip(*parts, strict=True))
    return train, validation


def _sample_grouped_validation(dataset: Dataset, items: Tensor, shots: Shots) -> tuple[Tensor, Tensor]:
    """Return training and validation items that share no group."""
    if shots == "all":
        quotas = [_count_validation_items(len(stratum)) for stratum in _group_by_stratum(dataset, items)]
        validation, train = partition_by_quota(dataset, items, quotas)
    else:
        train, validation = partition_for_shots(dataset, items, shots)
    return _take_shots(dataset, train, shots), _take_shots(dataset, validation, shots)


def _split_few_shot(dataset: Dataset, task: TaskSpec) -> Split:
    (order, rng), shots = _shuffle_labeled_items(dataset, task.seed), task.shots
    if dataset.split is not None:
        return _sample_from_predefined_split(dataset, task, order)
    if dataset.groups is None or shots == "all":
        train = _take_shots(dataset, order, shots)
        remaining = order[~torch.isin(order, train)]
    else:
        train, remaining = partition_for_shots(dataset, order, shots)
        train = _take_shots(dataset, train, shots)
    # Reshuffle: in `order`, the remaining items of a small class are all near the end.
    remaining = remaining[rng.permutation(len(remaining))]
    num_test = len(order) // 5 if dataset.level == "node" else 2 * len(order) // 5
    return Split(train, order[:0], remaining[:num_test])


def _split_fixed_quota(dataset: Dataset, task: TaskSpec) -> Split:
    """Reproduce the published split, which samples from the source order and ignores `task.seed`."""
    order = dataset.origin.argsort()
    order = order[dataset.labeled_mask[order]]
    if dataset.split is not None:
        return _apply_predefined_split(dataset, task.seed, order)
    num_train, num_validation = (
        4 * len(order) // (5 * dataset.num_classes),
        len(order) // (20 * dataset.num_classes),
    )
    generator = torch.Generator().manual_seed(0)
    shuffled = [
        items[torch.randperm(len(items), generator=generator)] for items in _group_by_stratum(dataset, order)
    ]
    if dataset.groups is not None:
        train, remaining = partition_by_quota(dataset, torch.cat(shuffled), [num_train] * dataset.num_classes)
        return Split(train, *partition_by_quota(dataset, remaining, [num_validation] * dataset.num_classes))
    return _concatenate_splits(
        [Split(*items.tensor_split([num_train, num_train + num_validation])) for items in shuffled]
    )


def _sample_from_predefined_split(dataset: Dataset, task: TaskSpec, order: Tensor) -> Split:
    train, validation, test = _apply_predefined_split(dataset, task.seed, order)
    if not PROTOCOLS[task.protocol].has_validation_set:
        validation = order[:0]
    elif not len(validation):
        return Split(*_sample_validation(dataset, train, task.shots), test)
    train, validation = (_take_shots(dataset, items, task.shots) for items in (train, validation))
    return Split(train, validation, test)


def _take_shots(dataset: Dataset, items: Tensor, shots: Shots) -> Tensor:
    return (
        items
        if shots == "all"
        else torch.cat([stratum[:shots] for stratum in _group_by_stratum(dataset, items)])
    )


def _group_by_stratum(dataset: Dataset, items: Tensor) -> tuple[Tensor, ...]:
    """Group `items` by class, preserving their order. Real candidate sets form a single stratum."""
    if dataset.candidates is not None:
        return (items,)
    labels = dataset.labels[items]
    return items[labels.argsort(stable=True)].split(labels.bincount(minlength=dataset.num_classes).tolist())


def _concatenate_splits(splits: list[Split]) -> Split:
    return Split(*(torch.cat(parts) for parts in zip(*splits, strict=True)))


_SPLITTERS: dict[SplitStrategy, Callable[[Dataset, TaskSpec], Split]] = {
    "stratified": _split_stratified,
    "few-shot": _split_few_shot,
    "fixed-quota": _split_fixed_quota,
}
