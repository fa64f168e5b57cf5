"""Checks that a label column holds classes: no continuous target, caption or missing-value marker."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.problems import DatasetError
from weakgraph.bench.data.raw_graphs import SourceSchema
from weakgraph.bench.data.readers.csv.numbers import MISSING_VALUES, normalize_integer
from weakgraph.bench.utils.errors import InputError, create_unknown_name_error
from weakgraph.bench.utils.text import format_list

MIN_SUSPECT_CLASSES = 11
"""A column with fewer distinct values is never reported as continuous or as a caption."""
MAX_ORDINAL_CLASSES = 20
# "None" is a common class name, as in none, mild, severe.
MISSING_MARKERS = {*MISSING_VALUES, "unknown", "unlabeled", "unlabelled"} - {"none"}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


class CaptionError(InputError):
    """The label column is a caption or an identifier, so another column may hold the classes."""


def find_unlabeled_values(
    values: Collection[str], schema: SourceSchema, options: DatasetOptions, notes: list[str]
) -> set[str]:
    """Return those of the distinct label `values` that `unlabeled_values` lists."""
    markers = {normalize_integer(value) for value in options.unlabeled_values or ()} - {""}
    matches = {value for value in values if normalize_integer(value) in markers}
    if absent := sorted(markers - set(map(normalize_integer, matches))):
        if not matches:
            error = create_unknown_name_error(
                "`unlabeled_values` entry", absent[0], sorted(values)[:100] or ["none"]
            )
            raise InputError(f"{schema.describe_label()}: {error}")
        notes.append(f"`unlabeled_values` that no label has: {format_list(absent)}")
    return matches


def validate_classes(
    class_names: Sequence[str], counts: np.ndarray, schema: SourceSchema, options: DatasetOptions
) -> None:
    """Raise InputError if the labels are not classes. `counts` is the number of items per class."""
    if schema.label_column.lower() not in map(str.lower, options.categorical_columns):
        _validate_cardinality(class_names, counts, schema)
    if options.unlabeled_values is None and (markers := _find_missing_markers(class_names)):
        raise DatasetError(
            f"{schema.describe_label()} has the value {markers[0]!r}, which is ambiguous: it may be a class "
            f"or mark an unlabeled item. Set `unlabeled_values: {markers}` for the dataset, "
            "or `unlabeled_values: []` if every value is a class.",
            {"unlabeled_values": markers},
        )


def _validate_cardinality(class_names: Sequence[str], counts: np.ndarray, schema: SourceSchema) -> None:
    counts = counts[counts > 0]
    num_classes, num_labels, num_singletons = len(counts), int(counts.sum()), int((counts == 1).sum())
    if num_classes < MIN_SUSPECT_CLASSES:
        return
    names = [name for name in class_names if name.lower() not in MISSING_MARKERS]
    if all(map(_NUMBER.fullmatch, names)) and _is_continuous(names, num_labels, num_singletons):
        error_type, cause = InputError, "is continuous, and only classification is supported"
    elif 2 * num_singletons > num_labels:
        error_type, cause = CaptionError, "is a caption or an identifier, not a class"
    else:
        return
    alternative = (
        "Select the class column with `columns: {label: NAME}`; the other columns are "
        f"{format_list(schema.other_columns, 20)}. "
    )
    raise error_type(
        f"{schema.describe_label()} {cause}: it has {num_classes:,} distinct values in {num_labels:,} labels "
        f"({format_list(names, 3)}). {alternative if schema.other_columns else ''}"
        f"If the values are classes, set `categorical_columns: [{schema.label_column}]`."
    )


def _is_continuous(names: Sequence[str], num_labels: int, num_singletons: int) -> bool:
    values = np.array([float(name.replace(",", ".")) for name in names])
    if (values != values.round()).any():
        return len(values) > MAX_ORDINAL_CLASSES or num_labels < 5 * len(values)
    # Class indices are contiguous. Counts and prices leave gaps, and have values that occur once.
    has_gaps = np.ptp(values) > 1.25 * len(values)
    return bool(len(values) > MAX_ORDINAL_CLASSES and has_gaps and 5 * num_singletons > len(values))


def _find_missing_markers(class_names: Sequence[str]) -> list[str]:
    """Two values alone are two classes, such as -1 and 1; several negative numbers are a scale."""
    negatives = [name for name in class_names if re.fullmatch(r"-[1-9]\d*", normalize_integer(name))]
    markers = [name for name in class_names if name.lower() in MISSING_MARKERS]
    markers += negatives if len(negatives) == 1 else []
    return markers if len(class_names) - len(markers) >= 2 else []
