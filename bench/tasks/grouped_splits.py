"""Partitions of items that keep each group of duplicate graphs on one side."""

from collections import Counter, defaultdict

import torch
from torch import Tensor

from weakgraph.bench.data.dataset import Dataset


def partition_by_quota(dataset: Dataset, items: Tensor, quotas: list[int]) -> tuple[Tensor, Tensor]:
    """Return whole groups with about `quotas[s]` items of each stratum s, and the remaining items.

    Groups are considered in the order of `items`. A stratum always keeps one group in the remainder, and
    one with a positive quota contributes at least one group if it can.
    """
    groups = count_strata_by_group(dataset, items)
    remaining_groups = Counter(stratum for counts in groups.values() for stratum in counts)
    selected_counts: Counter[int] = Counter()
    selected: list[int] = []

    def select_group(group: int) -> None:
        if all(remaining_groups[stratum] > 1 for stratum in groups[group]):
            counts = groups.pop(group)
            selected.append(group)
            selected_counts.update(counts)
            remaining_groups.subtract(counts.keys())

    for group, counts in list(groups.items()):
        # The change in the squared distance from the quotas.
        if sum(n * (n + 2 * (selected_counts[s] - quotas[s])) for s, n in counts.items()) < 0:
            select_group(group)
    for group, counts in list(groups.items()):
        if all(quotas[stratum] and not selected_counts[stratum] for stratum in counts):
            select_group(group)
    if not selected and any(quotas):
        for group in list(groups):
            if not selected:
                select_group(group)
    return _partition_items(dataset, items, selected)


def partition_for_shots(dataset: Dataset, items: Tensor, shots: int) -> tuple[Tensor, Tensor]:
    """Return whole groups that supply `shots` items per class, and the remaining items.

    A class contributes `shots` distinct graphs if that leaves as many for the remainder. On both sides
    one copy of every graph precedes any second copy.
    """
    groups = count_strata_by_group(dataset, items)
    group_totals = Counter(stratum for counts in groups.values() for stratum in counts)
    item_counts: Counter[int] = Counter()
    group_counts: Counter[int] = Counter()
    selected = []
    for group, counts in groups.items():
        if any(item_counts[s] < shots or group_counts[s] < min(shots, group_totals[s] // 2) for s in counts):
            selected.append(group)
            item_counts.update(counts)
            group_counts.update(counts.keys())
    first, second = _partition_items(dataset, items, selected)
    return _order_distinct_first(dataset, first), _order_distinct_first(dataset, second)


def _get_groups(dataset: Dataset, items: Tensor) -> Tensor:
    assert dataset.groups is not None
    return dataset.groups[items]


def count_strata_by_group(dataset: Dataset, items: Tensor) -> dict[int, Counter[int]]:
    """Copies may have different labels, so a group may span several strata."""
    groups: dict[int, Counter[int]] = defaultdict(Counter)
    for group, stratum in zip(
        _get_groups(dataset, items).tolist(), dataset.strata[items].tolist(), strict=True
    ):
        groups[group][stratum] += 1
    return groups


def _partition_items(dataset: Dataset, items: Tensor, groups: list[int]) -> tuple[Tensor, Tensor]:
    selected = torch.isin(_get_groups(dataset, items), torch.tensor(groups, dtype=torch.long))
    return items[selected], items[~selected]


def _order_distinct_first(dataset: Dataset, items: Tensor) -> Tensor:
    seen: Counter[int] = Counter()
    ranks = []
    for group in _get_groups(dataset, items).tolist():
        ranks.append(seen[group])
        seen[group] += 1
    return items[torch.tensor(ranks).argsort(stable=True)]
