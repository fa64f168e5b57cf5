"""The split of a table: one column of names, or PyG's boolean mask columns."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import Tensor

from weakgraph.bench.data.readers.csv.numbers import normalize_integer
from weakgraph.bench.data.readers.csv.table import Table
from weakgraph.bench.data.readers.masks import MASK_NAMES, build_split
from weakgraph.bench.data.split_codes import SPLIT_CODES, TEST, TRAIN
from weakgraph.bench.utils.errors import InputError

BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1"), 1) | dict.fromkeys(
    ("false", "f", "no", "n", "0", ""), 0
)
_INVALID = -2
_MASK_HEADER = re.compile(
    rf"(?:is|in|mask)?[_. -]?({'|'.join(filter(None, SPLIT_CODES))})(?:[_. -]?mask)?(?:[_. -]?(\d+))?"
)


def find_mask_columns(table: Table, names: Iterable[str]) -> dict[str, tuple[int, int]]:
    """Return the split code and the split index of each mask column among `names`.

    A header without "mask", such as `is_valid`, may be a feature. It counts only if boolean columns of that
    form partition the rows into train and test.
    """
    matches = {name: match for name in names if (match := _MASK_HEADER.fullmatch(name))}
    columns = {name: (SPLIT_CODES[match[1]], int(match[2] or 0)) for name, match in matches.items()}
    if explicit := {name: key for name, key in columns.items() if "mask" in name}:
        return explicit
    flags = {name: values for name in columns if (values := _decode_column(table, name, BOOLEANS)).min() >= 0}
    columns = {name: columns[name] for name in flags}
    first_split = [
        name for name in columns if columns[name][1] == min(index for _, index in columns.values())
    ]
    has_train_and_test = {TRAIN, TEST} <= {columns[name][0] for name in first_split}
    return (
        columns if has_train_and_test and np.sum([flags[name] for name in first_split], 0).max() == 1 else {}
    )


def read_split(
    table: Table, column: str | None, mask_columns: Mapping[str, tuple[int, int]], notes: list[str]
) -> Tensor | None:
    """Return the split codes from `column` or from `mask_columns`, or None if the table has neither."""
    if column and mask_columns:
        raise InputError(
            f"{table.name} defines the split twice: in {column!r} and in {', '.join(mask_columns)}. "
            "List one or the other in `ignore_columns`."
        )
    if column:
        codes = _decode_column(table, column, SPLIT_CODES)
        table.reject_rows(codes == _INVALID, column, "is not train, validation, test or empty")
        return torch.from_numpy(codes)
    if not mask_columns:
        return None
    masks: dict[str, dict[int, np.ndarray]] = {}
    for name, (code, index) in sorted(mask_columns.items(), key=lambda item: item[1]):
        flags = _decode_column(table, name, BOOLEANS)
        table.reject_rows(
            flags == _INVALID, name, "is not true, false, 1 or 0. Correct it, or use `ignore_columns`"
        )
        if index in masks.setdefault(MASK_NAMES[code], {}):
            raise InputError(f"{table.name}: {name!r} is a second {MASK_NAMES[code]}. Use `ignore_columns`.")
        masks[MASK_NAMES[code]][index] = flags == 1
    try:
        return build_split(
            {name: torch.from_numpy(np.stack(list(flags.values()), 1)) for name, flags in masks.items()},
            notes,
        )
    except InputError as error:
        raise InputError(f"{table.name}: {error} Correct them, or use `ignore_columns`.") from error


def _decode_column(table: Table, column: str, codes: Mapping[str, int]) -> np.ndarray:
    """Return each row's code, or `_INVALID` if its value has none."""
    cells, rows = table.factorize_column(column)
    values = [normalize_integer(text.lower()) for text in cells.to_pylist()]
    return np.array([codes.get(value, _INVALID) for value in values])[rows]
