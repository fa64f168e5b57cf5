"""Detection and parsing of numeric CSV columns, with either decimal mark."""

import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weakgraph.bench.data.readers.csv.table import Table

MISSING_VALUES = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-")
_SPACES = " '’\u00a0\u202f"
_THOUSANDS_SEPARATORS = {".": "," + _SPACES, ",": "." + _SPACES}
# Matches more than the parser accepts, so that "12%", "$5" and "(3)" are errors instead of categories.
_NUMERIC_PATTERN = rf"^[-+–($€£¥ ]*(inf|infinity|[.,]?\d[\d.,{_SPACES}]*(e[-+]?\d+)?)[-%‰)$€£¥{_SPACES}]*$"


@dataclass(frozen=True, eq=False)
class _NumericColumn:
    name: str
    rows: np.ndarray
    """Each row's index into the distinct cells, which the other arrays describe."""
    is_missing: np.ndarray
    values_by_mark: dict[str, np.ndarray]
    """The values under each decimal mark; NaN where a cell cannot be parsed with it."""

    def find_invalid(self, mark: str) -> np.ndarray:
        return np.isnan(self.values_by_mark[mark]) & ~self.is_missing

    @property
    def valid_marks(self) -> list[str]:
        return [mark for mark in self.values_by_mark if not self.find_invalid(mark).any()]


def read_numbers(table: Table, names: list[str]) -> dict[str, np.ndarray]:
    """Return the values of each column in `names` that is mostly numeric, with NaN for missing values."""
    columns = [
        column for name in names if name not in table.numbers and (column := _parse_column(table, name))
    ]
    required_marks = {column.valid_marks[0] for column in columns if len(column.valid_marks) == 1}
    values = {column.name: _resolve_values(table, column, required_marks) for column in columns}
    for name in table.numbers.keys() & names:
        values[name] = _to_float32(table, name, table.numbers[name].to_numpy().astype(np.float64))
    return values


def is_number(cells: pa.Array) -> np.ndarray:
    """Whether each lower-case cell is one number under either decimal mark."""
    return ~(np.isnan(_parse_cells(cells, ".")) & np.isnan(_parse_cells(cells, ",")))


def normalize_integer(text: str) -> str:
    """Return `1` for `+1` and `1.0`. Other text, including `007`, is unchanged."""
    match = re.fullmatch(r"(?:\+|([-−]))?(0|[1-9]\d*)(?:\.0+|,00?)?", text)
    return f"{'-' if match[1] and match[2] != '0' else ''}{match[2]}" if match else text


def normalize_decimal(text: str) -> str:
    """Return one spelling per value for a decimal number, such as `0.50` or `01`; other text is unchanged."""
    return str(Decimal(text).as_integer_ratio()) if re.fullmatch(r"[-+]?\d{0,99}\.?\d{1,99}", text) else text


def _parse_column(table: Table, name: str) -> _NumericColumn | None:
    cells, rows = table.factorize_column(name)
    cells = pc.replace_substring(pc.utf8_lower(cells), "−", "-")
    is_missing = np.asarray(pc.is_in(cells, pa.array(MISSING_VALUES)))
    is_numeric = np.asarray(pc.match_substring_regex(cells, _NUMERIC_PATTERN))
    if 2 * is_numeric[rows].sum() < (~is_missing)[rows].sum():
        return None
    return _NumericColumn(
        name, rows, is_missing, {mark: _parse_cells(cells, mark) for mark in _THOUSANDS_SEPARATORS}
    )


def _parse_cells(cells: pa.Array, mark: str) -> np.ndarray:
    integer = rf"(\d+|[1-9]\d{{0,2}}([{_THOUSANDS_SEPARATORS[mark]}]\d{{3}})+)"
    is_valid = pc.match_substring_regex(cells, rf"^[-+]?({integer}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?$")
    normalized = pc.replace_substring_regex(
        pc.if_else(is_valid, cells, None), f"[+{_THOUSANDS_SEPARATORS[mark]}]", ""
    )
    return pc.replace_substring(normalized, mark, ".").cast(pa.float64()).to_numpy(zero_copy_only=False)


def _resolve_values(table: Table, column: _NumericColumn, required_marks: set[str]) -> np.ndarray:
    """Select the column's decimal mark and parse it. `required_marks` are those that some column requires."""
    mark = min(column.values_by_mark, key=lambda mark: column.find_invalid(mark)[column.rows].sum())
    table.reject_rows(
        column.find_invalid(mark)[column.rows],
        column.name,
        "is not a plain number, but the column is numeric. Correct it, "
        "or list the column in `categorical_columns` or `ignore_columns`",
    )
    if len(column.valid_marks) == 2:
        mark = (
            next(iter(required_marks)) if len(required_marks) == 1 else "," if table.delimiter == ";" else "."
        )
        cells, _ = table.factorize_column(column.name)
        is_ambiguous = (column.values_by_mark["."] != column.values_by_mark[","]) & ~column.is_missing
        has_separator = np.asarray(pc.match_substring(cells, _THOUSANDS_SEPARATORS[mark][0]))
        table.reject_rows(
            (is_ambiguous & has_separator & (len(required_marks) != 1))[column.rows],
            column.name,
            "could have a decimal mark or a thousands separator. Write it with no separator, or add a 0",
        )
    return _to_float32(table, column.name, column.values_by_mark[mark][column.rows])


def _to_float32(table: Table, name: str, values: np.ndarray) -> np.ndarray:
    table.reject_rows(np.abs(values) > np.finfo(np.float32).max, name, "is too large for float32")
    return values.astype(np.float32)
