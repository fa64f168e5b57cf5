"""Assignment of the labeled items to the folds of stratified cross-validation."""

import numpy as np
import torch
from torch import Tensor

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.tasks.grouped_splits import count_strata_by_group
from weakgraph.bench.utils.hashing import derive_seed


def assign_folds(dataset: Dataset, num_folds: int, repetition: int) -> Tensor:
    """Return each item's fold index, or -1 if it is unlabeled. Each repetition is a different partition."""
    rng = np.random.RandomState(derive_seed("folds", repetition))
    order = torch.from_numpy(rng.permutation(dataset.num_items))
    order = order[dataset.labeled_mask[order]]
    folds = torch.full((dataset.num_items,), -1)
    if dataset.groups is None:
        # One round-robin over all strata balances both the folds and each stratum to within one item.
        folds[order[dataset.strata[order].argsort(stable=True)]] = torch.arange(len(order)) % num_folds
    else:
        folds[order] = _assign_groups(dataset, order, num_folds)[dataset.groups[order]]
    return folds


def _assign_groups(dataset: Dataset, items: Tensor, num_folds: int) -> Tensor:
    """Return each group's fold: largest group first, to the fold with the fewest items of its strata."""
    groups = count_strata_by_group(dataset, items)
    stratum_sizes = np.zeros((dataset.num_classes, num_folds), dtype=np.int64)
    fold_sizes = np.zeros(num_folds, dtype=np.int64)
    group_folds = np.full(dataset.num_items, -1)
    for group, counts in sorted(groups.items(), key=lambda item: -item[1].total()):
        overlap = np.array(list(counts.values())) @ stratum_sizes[list(counts)]
        best_folds = np.flatnonzero(overlap == overlap.min())
        group_folds[group] = fold = best_folds[fold_sizes[best_folds].argmin()]
        fold_sizes[fold] += counts.total()
        for stratum, count in counts.items():
            stratum_sizes[stratum, fold] += count
    return torch.from_numpy(group_folds)
