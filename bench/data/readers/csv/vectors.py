"""Columns whose cells each hold a vector, such as "0.1, -0.9" or "[0.1 -0.9]"."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weakgraph.bench.data.readers.csv.numbers import MISSING_VALUES, is_number
from weakgraph.bench.data.readers.csv.table import Table
from weakgraph.bench.data.validation.limits import check_feature_limits

_ELEMENT = r"([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan)"
# A cell has one kind of separator, so that the decimal commas in "0,5; 0,7" are never split.
_SEPARATORS = (",", r"\s*,\s+", r"\s*;\s*", r"\s*\|\s*", r"\s+")
_VECTOR = "^(" + "|".join(f"{_ELEMENT}({separator}{_ELEMENT})*" for separator in _SEPARATORS) + ")$"
# The bins of pandas.cut, such as "(0, 10]", are categories.
_HALF_OPEN_INTERVAL = r"^\([^\[]*\]$|^\[[^(]*\)$"
_BRACKETS = r"^(array|tensor)?[\[({]+\s*|\s*[\])}]+$"


def read_vectors(table: Table, name: str) -> dict[str, np.ndarray] | None:
    """Return one numeric column per element, named `name[i]`, or None if most cells are not vectors."""
    if (
        name in table.numbers
        or not pc.any(pc.match_substring_regex(table.columns[name], r"[\s,;|\[]")).as_py()
    ):
        return None
    cells, rows = table.factorize_column(name)
    cells = pc.replace_substring(pc.utf8_lower(cells), "−", "-")
    is_missing = np.asarray(pc.is_in(cells, pa.array([*MISSING_VALUES, "[]"])))
    contents = pc.replace_substring_regex(cells, _BRACKETS, "")
    is_interval = np.asarray(pc.match_substring_regex(cells, _HALF_OPEN_INTERVAL))
    is_valid = np.asarray(pc.match_substring_regex(contents, _VECTOR)) & ~is_missing & ~is_interval
    # "(3)" is an accountant's negative number, and "1,200" a number too.
    is_vector = np.asarray(pc.match_substring_regex(cells, r"[\s,;|\[]")) & is_valid
    if not is_vector.any():
        return None
    is_scalar = is_number(pc.utf8_trim(cells, "()"))
    if 2 * (is_vector & ~is_scalar)[rows].sum() <= (~is_missing)[rows].sum():
        return None
    advice = f"Correct it, or list {name} in `categorical_columns` or `ignore_columns`"
    table.reject_rows(
        (~is_valid & ~is_missing)[rows], name, f"is not a vector of numbers like the others. {advice}"
    )
    elements = pc.split_pattern_regex(contents.filter(is_valid), r"[\s,;|]+")
    lengths = np.zeros(len(cells), np.int64)
    lengths[is_valid] = pc.list_value_length(elements)
    width = int(np.bincount(lengths[rows][is_valid[rows]]).argmax())
    table.reject_rows((is_valid & (lengths != width))[rows], name, f"is not {width} numbers long. {advice}")
    check_feature_limits(table.name, len(table), width)
    values = np.full((len(cells), width), np.nan)
    values[is_valid] = np.asarray(pc.utf8_ltrim(elements.flatten(), "+").cast(pa.float64())).reshape(
        -1, width
    )
    table.reject_rows(
        (np.abs(values) > np.finfo(np.float32).max).any(1)[rows], name, "is too large for float32"
    )
    return {f"{name}[{i}]": column for i, column in enumerate(values.astype(np.float32)[rows].T)}


def get_source_column(feature_name: str) -> str:
    """Return `feat` for the vector element `feat[3]`, and any other name unchanged."""
    return re.sub(r"\[\d+\]$", "", feature_name)
