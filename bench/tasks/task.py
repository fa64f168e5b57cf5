"""Sampling and validation of a task: the split and candidate sets that all methods share at one seed."""

from dataclasses import dataclass

import torch
from torch import Tensor

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.data.preprocessing.duplicates import count_repeats
from weakgraph.bench.data.split_codes import TEST, TRAIN, UNUSED, VALIDATION
from weakgraph.bench.schemas.protocols import PROTOCOLS
from weakgraph.bench.schemas.records import Selection, TaskSpec
from weakgraph.bench.tasks.noise import sample_candidates
from weakgraph.bench.tasks.splits import Split, count_shots_per_stratum, get_split_column, sample_split
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list


@dataclass(frozen=True, eq=False)
class SampledTask:
    """A split and its candidate sets. `train`, `validation` and `test` are sorted item indices."""

    train: Tensor
    validation: Tensor
    test: Tensor
    candidates: Tensor
    """Boolean, of shape [num_items, num_classes]."""


def sample_task(dataset: Dataset, task: TaskSpec) -> SampledTask:
    """Sample the split and the candidate sets, deterministically in `task.seed`.

    Args:
        dataset: The dataset, loaded under `task.protocol`.
        task: The protocol, shots, noise and seed.

    Returns:
        The item indices of each set, and every item's candidates.

    Raises:
        InputError: If the protocol or the dataset does not support `task`.
    """
    split = _sample_valid_split(dataset, task)
    train, validation, test = (items.sort().values for items in split)
    return SampledTask(train, validation, test, sample_candidates(dataset, task, split))


def check_task(dataset: Dataset, task: TaskSpec, selection: Selection = "covering-rate") -> list[str]:
    """Validate a task without sampling its candidate sets.

    Args:
        dataset: The dataset, loaded under `task.protocol`.
        task: The protocol, shots and noise.
        selection: The validation score that selects the epoch.

    Returns:
        The notes to show in the plan, which apply to every seed.

    Raises:
        InputError: If the protocol or the dataset does not support `task` or `selection`.
    """
    split = _sample_valid_split(dataset, task)
    if selection == "accuracy" and (cause := _find_validation_ambiguity(dataset, task)):
        raise InputError(
            f"{dataset.name}: `selection: accuracy` needs one class per validation label, but {cause}. "
            "Use `covering-rate`, which equals accuracy on exact labels."
        )
    notes = [*dataset.notes, *dataset.split_notes]
    if dataset.candidates is None:
        notes += _describe_small_classes(dataset, task, split)
    elif task.shots != "all":
        notes.append(
            f"real candidate sets hide the classes, so shots={task.shots} is a budget of "
            f"{len(split.train):,} training items, sampled without regard to class"
        )
    if dataset.split is not None:
        notes += _check_predefined_split(dataset, task, split)
    notes += _describe_duplicates(dataset)
    if task.noise and task.noise_model == "instance" and dataset.num_classes == 2:
        notes.append("with two classes, instance noise is uniform noise at twice the rate")
    if task.flips_labels and task.noise >= (dataset.num_classes - 1) / dataset.num_classes:
        notes.append(
            f"with {dataset.num_classes} classes and flip noise={task.noise:g}, "
            "a label is no likelier to be the true class than any one wrong class"
        )
    return [f"{dataset.name}: {note}." for note in notes]


def _find_validation_ambiguity(dataset: Dataset, task: TaskSpec) -> str | None:
    if task.adds_candidates:
        return f"{task.noise_model} noise={task.noise:g} gives them several candidates"
    if dataset.candidates is None:
        return None
    is_ambiguous = dataset.candidates.sum(1) > 1
    if dataset.split is not None:
        seeds = range(len(dataset.split_columns))
        is_ambiguous &= torch.stack([_get_validation_pool(dataset, seed) for seed in seeds]).any(0)
    count = int(is_ambiguous.sum())
    return f"{count:,} items that can be in the validation set have several candidates" if count else None


def _get_validation_pool(dataset: Dataset, seed: int) -> Tensor:
    """Return a mask of the items of a predefined split that validation items are sampled from."""
    codes = get_split_column(dataset, seed)
    is_validation = (codes == VALIDATION) & dataset.labeled_mask
    return is_validation if is_validation.any() else codes == TRAIN


def _check_predefined_split(dataset: Dataset, task: TaskSpec, split: Split) -> list[str]:
    notes = []
    if len(split.validation) and (get_split_column(dataset, task.seed)[split.validation] == TRAIN).all():
        notes.append("its split has no validation items, so they are sampled from its training items")
    if (num_splits := len(dataset.split_columns)) > 1:
        notes.append(f"it has {num_splits} splits, and seed s uses split s mod {num_splits}")
        for seed in range(num_splits):
            _sample_valid_split(dataset, task.model_copy(update={"seed": seed}))
    return notes


def _describe_duplicates(dataset: Dataset) -> list[str]:
    if (first_copy := dataset.first_copy) is None:
        return []
    if dataset.split is not None:
        notes = []
        for part, name, other_sets in (
            (VALIDATION, "validation", "training"),
            (TEST, "test", "training or validation"),
        ):
            count = max(
                int(
                    torch.isin(
                        first_copy[codes == part], first_copy[(codes != UNUSED) & (codes < part)]
                    ).sum()
                )
                for codes in dataset.split_columns
            )
            if count:
                notes.append(f"{name} graphs that duplicate a {other_sets} graph in its split: {count:,}")
        return notes
    num_grouped = 0 if dataset.groups is None else count_repeats(dataset.groups)
    counts = {
        "duplicate graphs, kept on one side of each split": num_grouped,
        "duplicate graphs, which may fall on both sides of a split": count_repeats(
            first_copy[dataset.labeled_mask]
        )
        - num_grouped,
    }
    return [
        f"{description}: {count:,} of {dataset.num_items:,}" for description, count in counts.items() if count
    ]


def _sample_valid_split(dataset: Dataset, task: TaskSpec) -> Split:
    if reason := _find_setting_error(dataset, task):
        raise InputError(f"{dataset.name}: {reason}.")
    split = sample_split(dataset, task)
    if reason := _find_split_error(dataset, task, split):
        raise InputError(f"{dataset.name}: {reason}.")
    return split


def _find_setting_error(dataset: Dataset, task: TaskSpec) -> str | None:
    protocol = PROTOCOLS[task.protocol]
    if not 0 <= task.noise < 1:
        return f"noise is a probability, and must be at least 0 and below 1, not {task.noise}"
    if task.shots != "all" and task.shots < 1:
        return f"shots must be at least 1 or 'all', not {task.shots}"
    if task.folds and (reason := _find_folds_error(dataset, task)):
        return reason
    if task.flips_labels and not protocol.supports_label_flips:
        return f"{protocol.name} does not support flip noise; use strict"
    if task.noise_model == "instance" and dataset.num_classes == 2 and task.noise >= 0.5:
        return (
            f"with two classes, instance noise must be below 0.5; noise={task.noise} puts both in every set"
        )
    if dataset.candidates is not None:
        if not protocol.supports_real_candidates:
            return f"{task.protocol} needs true labels, and this data has real candidate sets; use strict"
        if task.noise:
            return f"noise={task.noise} needs true labels, not real candidate sets; leave noise out"
    if task.shots == "all" and not protocol.supports_all_labels:
        return f"{protocol.name} needs a number of shots, not 'all'"
    if task.shots != "all" and not protocol.supports_shots:
        return f"{protocol.name} has a fixed training set, but shots={task.shots}; leave shots out"
    if dataset.level not in protocol.default_shots:
        levels = " and ".join(protocol.default_shots)
        return f"{protocol.name} is for {levels} tasks, and this is a {dataset.level} task"
    return None


def _find_folds_error(dataset: Dataset, task: TaskSpec) -> str | None:
    assert task.folds is not None
    if not PROTOCOLS[task.protocol].supports_standard_splits:
        return f"{task.protocol} does not support folds={task.folds}; use strict"
    if dataset.split is not None:
        return f"folds={task.folds} conflicts with its predefined split"
    count, unit = int(dataset.labeled_mask.sum()), "labeled items"
    if dataset.groups is not None:
        count, unit = len(dataset.groups[dataset.labeled_mask].unique()), "distinct labeled graphs"
    return f"folds={task.folds:,} exceeds its {count:,} {unit}" if task.folds > count else None


def _find_split_error(dataset: Dataset, task: TaskSpec, split: Split) -> str | None:
    protocol = PROTOCOLS[task.protocol]
    if task.shots != "all" and dataset.candidates is not None:
        if len(split.train) != (budget := count_shots_per_stratum(dataset, task.shots)):
            return (
                f"shots={task.shots} is a budget of {budget:,} items, and {len(split.train):,} are available"
            )
    elif task.shots != "all" and (max_count := int(_count_by_class(dataset, split.train).max())) < task.shots:
        return f"no class can supply {task.shots} shots; the largest has {max_count} training items"
    if protocol.untested_class == "reject" and (
        untested := _format_classes(dataset, _count_by_class(dataset, split.test) == 0)
    ):
        return f"{protocol.name}'s split would leave class {untested} out of the test set; use strict"
    for part, items in zip(("train", "validate", "test"), split, strict=True):
        if not len(items) and (part != "validate" or protocol.has_validation_set):
            cause = (
                "its split leaves"
                if dataset.split is not None
                else f"a split of only {int(dataset.labeled_mask.sum()):,} labeled items leaves"
            )
            if dataset.split is None and dataset.groups is not None:
                cause = "it has so few distinct graphs that there are"
            if task.shots != "all" and (dataset.split is None or part != "test"):
                cause = f"shots={task.shots} leaves"
            advice = "" if dataset.split is None else "; `split: random` ignores its split"
            if (num_splits := len(dataset.split_columns)) > 1:
                advice = f" in column {task.seed % num_splits}{advice}"
            return f"{cause} no labeled items to {part} on{advice}"
    return None


def _describe_small_classes(dataset: Dataset, task: TaskSpec, split: Split) -> list[str]:
    train_counts, notes = _count_by_class(dataset, split.train), []
    if task.shots != "all" and (
        small_classes := _format_classes(dataset, train_counts < task.shots, train_counts)
    ):
        notes.append(
            f"shots={task.shots}, but these classes have fewer items available for training, "
            f"and all of those are used: {small_classes}"
        )
    elif untrained := _format_classes(dataset, train_counts == 0):
        notes.append(f"the training set has 0 items of class {untrained}")
    if task.folds:
        class_sizes = _count_by_class(dataset, dataset.labeled_mask.nonzero()[:, 0])
        if rare_classes := _format_classes(dataset, class_sizes < task.folds, class_sizes):
            notes.append(
                f"these classes have fewer items than folds={task.folds}, "
                f"so some test folds lack them: {rare_classes}"
            )
    elif PROTOCOLS[task.protocol].untested_class == "report" and (
        untested := _format_classes(dataset, _count_by_class(dataset, split.test) == 0)
    ):
        notes.append(f"the test set has 0 items of class {untested}")
    return notes


def _count_by_class(dataset: Dataset, items: Tensor) -> Tensor:
    return torch.bincount(dataset.labels[items], minlength=dataset.num_classes)


def _format_classes(dataset: Dataset, mask: Tensor, counts: Tensor | None = None) -> str:
    names = [
        repr(dataset.class_names[index]) + ("" if counts is None else f" has {int(counts[index]):,}")
        for index in mask.nonzero()[:, 0].tolist()
    ]
    return format_list(names)
