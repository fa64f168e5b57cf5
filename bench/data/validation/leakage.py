"""Detection of feature columns that encode the label, in time linear in the feature matrix.

Predictive accuracy is no criterion: a measurement may separate the classes perfectly. A leak is one of a few
exact structures, on enough labels that it cannot be a coincidence.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import yaml
from scipy.special import gammaln

from weakgraph.bench.data.problems import DatasetError
from weakgraph.bench.data.raw_graphs import RawGraphs, SourceSchema
from weakgraph.bench.data.readers.csv.vectors import get_source_column

MAX_COINCIDENCE_PROBABILITY = 1e-5
SCREENING_ITEMS = 200
MAX_TRANSITION_RATIO = 0.25
"""Labels count as sorted if they change this fraction as often as in a random order, or less."""


@dataclass(frozen=True)
class _LabelIndex:
    labels: np.ndarray
    """Per item; -1 without an exact label."""
    item_starts: np.ndarray
    """The first node of each item."""
    nodes_by_class: list[np.ndarray]
    """One array per class that has an exact label."""
    num_columns: int

    def is_significant(self, known_nodes: np.ndarray, num_groups: int) -> bool:
        """Whether shuffled labels are a function of `num_groups` values with negligible probability."""
        known_items = np.logical_or.reduceat(known_nodes, self.item_starts) & (self.labels >= 0)
        if 2 * known_items.sum() < (self.labels >= 0).sum():
            return False
        counts = np.bincount(self.labels[known_items])
        log_permutations = gammaln(counts.sum() + 1) - gammaln(counts + 1).sum()
        log_functions = num_groups * math.log(len(self.nodes_by_class)) + math.log(self.num_columns)
        return bool(log_functions - log_permutations < math.log(MAX_COINCIDENCE_PROBABILITY))


def validate_no_leak(raw: RawGraphs, schema: SourceSchema, selection_key: str = "feature_columns") -> None:
    """Raise InputError, naming the leaking columns, if the features encode the label."""
    leaks = list(_find_leaks(raw)) or list(_find_true_class_columns(raw))
    if not leaks:
        return
    causes = "; ".join(f"{schema.describe_features(names)} {cause}" for names, cause in leaks)
    columns = list(dict.fromkeys(name for names, _ in leaks for name in names))
    # As YAML, so that a name such as "a, b" or "#id" can be pasted.
    value = yaml.safe_dump(columns, default_flow_style=True, allow_unicode=True, width=math.inf).strip()
    raise DatasetError(
        f"{causes}. As a feature, that leaks the test labels. Set `ignore_columns: {value}` for the "
        f"dataset or, to accept it, list all features in `{selection_key}`.",
        {"ignore_columns": columns},
    )


def _find_leaks(raw: RawGraphs) -> Iterator[tuple[list[str], str]]:
    labels = raw.labels.numpy()
    ptr = np.arange(raw.num_nodes + 1) if raw.level == "node" else raw.ptr.numpy()
    # A stable sort of 16-bit integers is a radix sort; the limit on classes keeps them in range.
    node_labels = np.repeat(labels, np.diff(ptr)).astype(np.int16)
    boundaries = np.bincount(node_labels + 1).cumsum()
    groups = [nodes for nodes in np.split(node_labels.argsort(kind="stable"), boundaries)[1:] if len(nodes)]
    if len(groups) < 2:
        return
    index = _LabelIndex(labels, ptr[:-1], groups, len(raw.attribute_names) + len(raw.type_names))
    x = raw.attributes.numpy()

    def get_names(columns: list[int]) -> list[str]:
        return list(dict.fromkeys(get_source_column(raw.attribute_names[column]) for column in columns))

    for columns in _find_label_copies(x, index):
        yield get_names(columns), f"{'is' if len(get_names(columns)) == 1 else 'are'} a recoding of the label"
    for column in _find_row_numbers(x, index):
        yield get_names([column]), "numbers the rows in an order that is sorted by class"
    for name in _find_pure_categories(raw, index):
        yield [name], "determines the label: each of its categories occurs in one class only"


def _find_label_copies(x: np.ndarray, index: _LabelIndex) -> Iterator[list[int]]:
    """Columns that are constant within each class and distinguish all classes, alone or as a one-hot code."""
    num_classes = len(index.nodes_by_class)
    extremes = [
        (np.fmin.reduce(rows), np.fmax.reduce(rows)) for rows in (x[nodes] for nodes in index.nodes_by_class)
    ]
    minimum, maximum = np.stack(extremes, 1)
    columns = np.flatnonzero((minimum == maximum).all(0) & (minimum != minimum[0]).any(0)).tolist()
    partial_codes = [column for column in columns if len(set(minimum[:, column])) < num_classes]
    for group in [*([column] for column in sorted(set(columns) - set(partial_codes))), partial_codes]:
        is_injective = len(set(map(tuple, minimum[:, group].tolist()))) == num_classes
        if is_injective and index.is_significant(~np.isnan(x[:, group]).any(1), num_classes):
            yield group


def _find_row_numbers(x: np.ndarray, index: _LabelIndex) -> Iterator[int]:
    """Columns that count the nodes or the graphs, in an order in which the label seldom changes."""
    if not x.size or not index.is_significant(np.ones(len(x), bool), len(index.nodes_by_class)):
        return
    counts = np.bincount(index.labels[index.labels >= 0]).astype(float)
    expected_transitions = counts.sum() - (counts**2).sum() / counts.sum()
    min_transitions = len(index.nodes_by_class) - 1
    max_transitions = min_transitions + MAX_TRANSITION_RATIO * (expected_transitions - min_transitions)
    for column in np.flatnonzero(x.max(0) >= x.min(0) + len(index.labels) - 1):
        values = x[:, column].astype(np.float64)
        if (values != values.round()).any():
            continue
        item_values = np.minimum.reduceat(values, index.item_starts)
        is_item_constant = (item_values == np.maximum.reduceat(values, index.item_starts)).all()
        if not is_item_constant and _argsort_row_numbers(values) is None:
            continue
        order = _argsort_row_numbers(
            item_values, max_step=2 * (1 if is_item_constant else len(x) / len(item_values))
        )
        if order is not None:
            labels = index.labels[order]
            if np.count_nonzero(np.diff(labels[labels >= 0])) <= max_transitions:
                yield int(column)


def _argsort_row_numbers(values: np.ndarray, max_step: float = 2) -> np.ndarray | None:
    """Return the order of distinct integers that are monotonic, or at most `max_step` apart on average."""
    steps = np.diff(values)
    if (steps > 0).all() or (steps < 0).all():
        return np.arange(len(values))
    if np.ptp(values) > max_step * len(values):
        return None
    order = np.full(int(np.ptp(values)) + 1, -1)
    order[(values - values.min()).astype(np.int64)] = np.arange(len(values))
    order = order[order >= 0]
    return order if len(order) == len(values) else None


def _find_pure_categories(raw: RawGraphs, index: _LabelIndex) -> Iterator[str]:
    if raw.types is None:
        return
    types = raw.types.numpy()
    classes_per_category = np.sum([types[nodes].any(0) for nodes in index.nodes_by_class], 0)
    for name, positions in _group_categories(raw).items():
        counts = classes_per_category[positions]
        if counts.max() == 1 and index.is_significant(types[:, positions].any(1), int(counts.sum())):
            yield name


def _group_categories(raw: RawGraphs) -> dict[str, list[int]]:
    """Return the columns of `raw.types` that each categorical column has."""
    categories = defaultdict(list)
    for position, (name, _) in enumerate(raw.type_names):
        categories[name].append(position)
    return categories


def _find_true_class_columns(raw: RawGraphs) -> Iterator[tuple[list[str], str]]:
    """Columns that hold the true class behind candidate sets. A graph is represented by its first node."""
    if raw.candidates is None:
        return
    items = raw.candidates.any(1).nonzero()[:, 0].numpy()
    nodes = items if raw.level == "node" else raw.ptr.numpy()[items]
    candidates = raw.candidates.numpy()[items]
    columns = dict(zip(raw.attribute_names, raw.attributes.numpy().T, strict=True))
    if raw.types is not None:
        for name, positions in _group_categories(raw).items():
            one_hot = raw.types.numpy()[:, positions]
            columns[name] = np.where(one_hot.any(1), one_hot.argmax(1), np.nan)
    frequencies = candidates.mean(0)
    num_classes = np.count_nonzero(frequencies)
    max_log_probability = math.log(MAX_COINCIDENCE_PROBABILITY / max(len(columns), 1))
    for name, values in columns.items():
        # Nearly every column fails on the first items, which saves a pass over items × classes.
        if not _intersect_candidates(values[nodes[:SCREENING_ITEMS]], candidates)[0].any(1).all():
            continue
        common, sizes = _intersect_candidates(values[nodes], candidates)
        if len(sizes) != num_classes or not common.any(1).all() or common.any(0).sum() < num_classes:
            continue
        log_probability = sizes @ np.log(np.where(common, frequencies, 1).min(1))
        if log_probability + num_classes * math.log(num_classes) < max_log_probability:
            yield [get_source_column(name)], "holds the true class: each value always has the same candidate"


def _intersect_candidates(values: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, per distinct value, the candidates that all its items share, and the number of its items."""
    codes, distinct = pd.factorize(values)
    if len(distinct) > candidates.shape[1]:
        return np.zeros((1, candidates.shape[1]), bool), np.array([len(values)])
    non_missing = np.flatnonzero(codes >= 0)
    common = np.ones((len(distinct), candidates.shape[1]), bool)
    np.logical_and.at(common, codes[non_missing], candidates[non_missing])
    return common, np.bincount(codes[non_missing])
