"""Noise models, which turn true labels into candidate sets."""

import numpy as np
import torch
from torch import Tensor

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.schemas.protocols import PROTOCOLS
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.splits import Split
from weakgraph.bench.utils.hashing import derive_seed

MISS_RATE = 0.2
"""Under the `missing` model, the probability that a set with a wrong class loses the true class."""


def sample_candidates(dataset: Dataset, task: TaskSpec, split: Split) -> Tensor:
    """Return boolean candidate sets [num_items, num_classes]. An unlabeled item's row is empty."""
    if dataset.candidates is not None:
        return dataset.candidates
    is_true = dataset.labels[:, None] == torch.arange(dataset.num_classes)
    if task.noise == 0:
        return is_true
    if task.flips_labels:
        return flip_labels(dataset, task).index_put((split.test,), is_true[split.test])
    uniform = _sample_uniform(dataset, task, split)
    is_distractor = (
        (uniform < _compute_distractor_probabilities(dataset, task, split, is_true))
        & ~is_true
        & dataset.labeled_mask[:, None]
    )
    if PROTOCOLS[task.protocol].validation_labels == "true":
        is_distractor[split.validation] = False
    if task.noise_model == "missing":
        is_true = is_true & ~((uniform < MISS_RATE) & is_distractor.any(1, keepdim=True))
    return is_true | is_distractor


def flip_labels(dataset: Dataset, task: TaskSpec) -> Tensor:
    """Return one-hot labels, each replaced by a uniformly sampled wrong class with probability `task.noise`.

    The random values are independent of `task.noise`, so the flips are nested as it grows.
    """
    rng = np.random.RandomState(derive_seed("flips", task.seed))
    is_flipped = rng.random_sample(dataset.num_items) < task.noise
    offsets = torch.from_numpy(is_flipped * rng.randint(1, dataset.num_classes, dataset.num_items))
    labels = (dataset.labels + offsets) % dataset.num_classes
    return (labels[:, None] == torch.arange(dataset.num_classes)) & dataset.labeled_mask[:, None]


def _sample_uniform(dataset: Dataset, task: TaskSpec, split: Split) -> Tensor:
    """Sample a value per item and class. It is independent of `task.noise`, so sets grow monotonically."""
    shape = (dataset.num_items, dataset.num_classes)
    if (fixed_seed := PROTOCOLS[task.protocol].fixed_noise_seed) is None:
        return torch.from_numpy(
            np.random.RandomState(derive_seed("candidates", task.seed)).random_sample(shape)
        )
    # The published code samples for the training graphs in split order. Test graphs use the next values.
    items = torch.cat([split.train, split.test])
    uniform = torch.ones(shape, dtype=torch.float64)
    uniform[items] = torch.from_numpy(
        np.random.RandomState(fixed_seed).random_sample((len(items), dataset.num_classes))
    )
    return uniform


def _compute_distractor_probabilities(
    dataset: Dataset, task: TaskSpec, split: Split, is_true: Tensor
) -> Tensor | float:
    """Return the probability that each wrong class is added to each item's set."""
    if task.noise_model == "pair":
        return is_true.roll(1, 1).double() * task.noise
    if task.noise_model == "instance":
        from weakgraph.bench.tasks.annotator import compute_annotator_logits

        logits = compute_annotator_logits(dataset.original or dataset, split.train.sort().values)
        probabilities = logits.double().masked_fill(is_true, -torch.inf).softmax(1)
        return task.noise * dataset.num_classes * probabilities
    return task.noise
