"""Lossless CSV encoding of result tables, with strings escaped against formula injection."""

from pathlib import Path

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from weakgraph.bench.schemas.columns import MEASUREMENT_COLUMNS, OPTIONAL_COLUMNS
from weakgraph.bench.utils.errors import InputError

# A spreadsheet evaluates a cell with this prefix as a formula, unless an apostrophe precedes it.
FORMULA_PATTERN = r"('*[=+\-@\t\r])"
SIGNED_NUMBER_PATTERN = r"[+-]\d+(?:\.\d+)?"
NULLABLE_INTEGER_COLUMNS = ["epoch", "trainable_parameters", "train_items", "validation_items", "test_items"]
INTEGER_COLUMNS = ["budget", "seed", "trial", "trials", "failed_trials"]
FLOAT_COLUMNS = [*MEASUREMENT_COLUMNS, "noise", "published"]
NOTE_LIST = TypeAdapter(list[str])


def to_csv(table: pd.DataFrame) -> str:
    """Return `table` as CSV text. A string that a spreadsheet would evaluate gets a leading apostrophe."""
    text = table.select_dtypes(exclude=["number", "bool"]).astype(str)
    escaped = {
        name: column.mask(
            column.str.match(FORMULA_PATTERN) & ~column.str.fullmatch(SIGNED_NUMBER_PATTERN), "'" + column
        )
        for name, column in text.items()
    }
    counts = {name: table[name].round().astype("Int64") for name in NULLABLE_INTEGER_COLUMNS if name in table}
    return table.assign(**escaped, **counts).to_csv(index=False, lineterminator="\n")


def read_csv(path: Path, columns: list[str]) -> pd.DataFrame:
    """Read a runs.csv or trials.csv.

    Args:
        path: The file.
        columns: The columns to return. All are required, except those in `OPTIONAL_COLUMNS`.

    Returns:
        The typed columns, with the escaping of `to_csv` removed.

    Raises:
        InputError: If the file is unreadable, lacks a column or has an invalid value.
    """
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
        table = table.assign(**{name: "" for name in OPTIONAL_COLUMNS if name not in table})
        missing = [name for name in columns if name not in table]
        if missing:
            raise ValueError(f"it lacks the columns {', '.join(missing[:4])}{', ...' * (len(missing) > 4)}")
        return pd.DataFrame({name: _parse_column(name, table[name]) for name in columns})
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as weakgraph's results: {str(error).strip()}") from error


def decode_plan_notes(text: str) -> list[str]:
    """Parse a `plan_notes` value: a JSON list of strings, or an empty string."""
    try:
        return NOTE_LIST.validate_json(text or "[]")
    except ValidationError:
        raise ValueError(f"plan_notes must be a JSON list of strings, not {text!r}") from None


def _parse_column(name: str, column: pd.Series) -> pd.Series:
    if name in INTEGER_COLUMNS:
        return column.map(int).astype(int)
    if name in FLOAT_COLUMNS:
        return column.map(lambda text: float(text or "nan")).astype(float)
    if name == "plan_notes":
        for text in column.unique():
            decode_plan_notes(text)
    if name == "shots":
        return column.map(lambda text: text if text == "all" else int(text)).astype(object)
    if name in ("encoder_varies", "fixed_split"):
        return column.str.lower() == "true"
    return column.str.replace(f"^'{FORMULA_PATTERN}", r"\1", regex=True)
