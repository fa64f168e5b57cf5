"""Encoding of the feature and label columns of a user's tables."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.problems import DatasetError
from weakgraph.bench.data.raw_graphs import SourceSchema
from weakgraph.bench.data.readers.csv.numbers import (
    MISSING_VALUES,
    normalize_decimal,
    normalize_integer,
    read_numbers,
)
from weakgraph.bench.data.readers.csv.suggestions import suggest_label_keys
from weakgraph.bench.data.readers.csv.table import Table
from weakgraph.bench.data.readers.csv.vectors import read_vectors
from weakgraph.bench.data.readers.encoding import encode_candidate_sets, sort_naturally
from weakgraph.bench.data.split_codes import SPLIT_CODES, TEST, TRAIN
from weakgraph.bench.data.validation.labels import CaptionError, find_unlabeled_values, validate_classes
from weakgraph.bench.data.validation.limits import check_feature_limits, check_label_limits, check_limit
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list

MIN_IDENTIFIER_VALUES = 10
MIN_IDENTIFIER_UNIQUENESS = 0.8


@dataclass(frozen=True)
class FeatureHints:
    """Constraints on the feature columns, from the dataset keys or a saved model."""

    categories: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The columns that are categorical even if they look numeric, with any categories already known."""
    required: Collection[str] = ()
    """The columns that are features even if they look like an identifier or a split."""


def read_features(
    table: Table, names: list[str], hints: FeatureHints, item_of_row: np.ndarray
) -> dict[str, Any]:
    """Return the feature fields of `RawGraphs`. `item_of_row` is each row's node or graph index."""
    check_feature_limits(table.name, len(table), len(names))
    table = replace(table, optional_columns=set(names) - {*hints.required, *hints.categories})
    inferred = [name for name in names if name not in hints.categories]
    vectors = {name: elements for name in inferred if (elements := read_vectors(table, name))}
    scalars = read_numbers(table, [name for name in inferred if name not in vectors])
    numbers: dict[str, np.ndarray] = {}
    for name in inferred:
        numbers |= {name: scalars[name]} if name in scalars else vectors.get(name, {})
    text_names = [name for name in names if name not in scalars and name not in vectors]
    optional = [name for name in text_names if name not in hints.categories and name not in hints.required]
    if identifiers := [name for name in optional if _is_identifier(table, name, item_of_row)]:
        table.notes.append(f"{table.name}: identifier columns not used: {format_list(identifiers)}")
    texts = {
        name: _encode_categories(table, name, hints.categories.get(name, ()))
        for name in text_names
        if name not in identifiers
    }
    for name in optional:
        if name in texts and _is_split_column(texts[name][0]):
            raise DatasetError(
                f"{table.name}: column {name!r} holds a split, not a feature. Set "
                f"`columns: {{split: {name}}}`, or list it in `ignore_columns` or `feature_columns`.",
                {"columns": {"split": name}},
            )
    type_names = [(name, category) for name, (categories, _) in texts.items() for category in categories]
    check_feature_limits(table.name, len(table), len(numbers) + len(type_names))
    if texts:
        counts = [f"{name} ({len(categories)})" for name, (categories, _) in texts.items()]
        table.notes.append(f"text columns read as categories: {format_list(counts)}")
    if num_empty := sum(int((codes < 0).sum()) for _, codes in texts.values()):
        table.notes.append(f"empty text cells, encoded as all zeros: {num_empty:,}")
    one_hot = [codes[:, None] == torch.arange(len(categories)) for categories, codes in texts.values()]
    attributes = np.stack(list(numbers.values()), 1) if numbers else np.empty((len(table), 0), np.float32)
    return {
        "attributes": torch.from_numpy(attributes),
        "attribute_names": list(numbers),
        "types": torch.cat(one_hot, 1) if one_hot else torch.empty(len(table), 0, dtype=torch.bool),
        "type_names": type_names,
    }


def read_labels(table: Table, schema: SourceSchema, options: DatasetOptions) -> dict[str, Any]:
    """Return the label fields of `RawGraphs`."""
    column = schema.label_column
    cells, rows = table.factorize_column(column)
    sets = [
        {name.strip() for name in text.split("|")} if text else set() for text in _normalize_unicode(cells)
    ]
    values = set().union(*sets) - {""}
    unlabeled = find_unlabeled_values(values, schema, options, table.notes)
    spellings = _merge_integer_spellings(values) | {"": ""}
    is_mixed = np.array([bool(names & unlabeled and names - unlabeled) for names in sets])
    table.reject_rows(is_mixed[rows], column, "has a candidate that is in `unlabeled_values`")
    sets = [{spellings[name] for name in names - unlabeled} for names in sets]
    classes = set().union(*sets) - {""}
    class_names = sort_naturally(classes)
    counts = dict.fromkeys([*class_names, ""], 0)
    for names, count in zip(sets, np.bincount(rows).tolist(), strict=True):
        for name in names:
            counts[name] += count
    # Run first, because a caption or a continuous column would fail the next checks with another cause.
    try:
        validate_classes(class_names, np.array([counts[name] for name in class_names]), schema, options)
    except CaptionError as error:
        raise DatasetError(str(error), suggest_label_keys(table, schema.other_columns)) from error
    table.reject_rows(_contains_any(sets, {""})[rows], column, "has an empty candidate")
    check_label_limits(table.name, len(table), len(classes))
    _reject_spelling_variants(
        table, column, sets, rows, compare_numbers=column not in options.categorical_columns
    )
    class_lists = {name for name in classes if _is_class_list(name, classes)}
    table.reject_rows(
        _contains_any(sets, class_lists)[rows], column, "seems to list classes. Separate candidates with |"
    )
    ambiguous = [repr(name) for name in class_names if name.lower() in MISSING_VALUES]
    if ambiguous and options.unlabeled_values is None:
        table.notes.append(f"{format_list(ambiguous)} read as a class; `unlabeled_values` can change that")
    indices = {name: index for index, name in enumerate(class_names)}
    members = np.zeros((len(sets), len(class_names)), dtype=bool)
    for index, names in enumerate(sets):
        members[index, [indices[name] for name in names]] = True
    return {"class_names": class_names} | encode_candidate_sets(torch.from_numpy(members[rows]))


def _is_split_column(categories: Iterable[str]) -> bool:
    """Whether the categories of a text column are the names of a split's parts."""
    codes = {SPLIT_CODES.get(category.lower()) for category in categories}
    return None not in codes and {TRAIN, TEST} <= codes


def _is_identifier(table: Table, name: str, item_of_row: np.ndarray) -> bool:
    """Whether nearly every value of a text column occurs in one item only."""
    cells, rows = table.factorize_column(name)
    is_present = ~np.isin(
        rows, np.flatnonzero(np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING_VALUES))))
    )
    num_values = np.count_nonzero(np.bincount(rows[is_present]))
    if num_values < MIN_IDENTIFIER_VALUES:
        return False
    num_pairs = len(pc.unique(pa.array((item_of_row * len(cells) + rows)[is_present])))
    return bool(num_values >= MIN_IDENTIFIER_UNIQUENESS * num_pairs)


def _encode_categories(table: Table, name: str, known: Collection[str]) -> tuple[list[str], Tensor]:
    """Return a text column's categories, and each row's category index, or -1 if its cell is empty."""
    cells, rows = table.factorize_column(name)
    advice = "A text column is one-hot encoded; list one that holds names or free text in `ignore_columns`."
    try:
        check_limit(f"{table.name}: column {name!r}", "categories", len(cells), advice)
    except InputError as error:
        raise DatasetError(str(error), {"ignore_columns": [name]}) from error
    texts = _normalize_unicode(cells)
    spellings = _merge_integer_spellings(texts, known)
    texts = [spellings[text] for text in texts]
    _reject_spelling_variants(table, name, [{text} for text in texts], rows, compare_numbers=False)
    categories = sort_naturally(set(texts) - {""})
    indices = {category: index for index, category in enumerate(categories)}
    return categories, torch.from_numpy(np.array([indices.get(text, -1) for text in texts])[rows])


def _merge_integer_spellings(names: Collection[str], known: Iterable[str] = ()) -> dict[str, str]:
    """Map `1`, `+1` and `1.0` to one spelling: one in `known` if possible, else the shortest."""
    known = set(known)
    by_priority = sorted({*names, *known}, key=lambda name: (name in known, -len(name), name))
    canonical = {normalize_integer(name): name for name in by_priority}
    return {name: name if name in known else canonical[normalize_integer(name)] for name in names}


def _normalize_unicode(cells: pa.Array) -> list[str]:
    """Normalize to NFC, since macOS writes é as two code points and other systems as one."""
    return [unicodedata.normalize("NFC", text) for text in cells.to_pylist()]


def _reject_spelling_variants(
    table: Table, column: str, sets: list[set[str]], rows: np.ndarray, compare_numbers: bool
) -> None:
    """Reject two spellings of one name, which would otherwise become two classes or categories."""
    spellings: dict[str, str] = {}
    numbers: dict[str, str] = {}
    for name in (name for names in sets for name in sorted(names)):
        normalized = " ".join(
            unicodedata.normalize("NFKC", name).strip("\0\u200b\ufeff").removesuffix(".").split()
        )
        # Short names that differ in case, such as the atoms C and c, are meant to differ.
        first = spellings.setdefault(normalized.casefold() if len(normalized) > 2 else normalized, name)
        if first != name:
            cause = f"differs from {first!r} only in case, spacing or punctuation. Use one spelling"
            table.reject_rows(_contains_any(sets, {name})[rows], column, cause)
        if compare_numbers and (first := numbers.setdefault(normalize_decimal(name), name)) != name:
            cause = (
                f"equals {first!r} as a number. Use one spelling, or set `categorical_columns: [{column}]`"
            )
            table.reject_rows(_contains_any(sets, {name})[rows], column, f"{cause} if they are two classes")


def _is_class_list(name: str, classes: set[str]) -> bool:
    parts = {part.strip() for part in re.split("[,;/]", name)}
    return len(parts) > 1 and parts <= classes


def _contains_any(sets: list[set[str]], names: set[str]) -> np.ndarray:
    return np.array([not names.isdisjoint(members) for members in sets])
