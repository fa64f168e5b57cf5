"""Parsing of a CSV file into string columns, with each row's line number for error messages."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weakgraph.bench.data.problems import DatasetError
from weakgraph.bench.utils.errors import InputError

DELIMITERS = ",;\t|"
COMMENT_PREFIXES = ("#", "%")
MAX_HEADER_LINES = 50
MAX_HEADER_LENGTH = 10_000_000
CHUNK_CELLS = 1_000_000
INDEX_HEADER = "index"


class HeaderError(InputError):
    """A table lacks the header of a required role."""


@dataclass(eq=False)
class Table:
    name: str
    delimiter: str
    columns: dict[str, pa.ChunkedArray]
    """Keyed by lower-case header. Cells are stripped of whitespace."""
    line_numbers: Sequence[int]
    notes: list[str]
    row_unit: str = "line"
    """What `line_numbers` counts: a file's lines from 1, or a frame's rows from 0."""
    numbers: dict[str, pa.ChunkedArray] = field(default_factory=dict)
    """The values of the columns that have a numeric type in the source, and so need no parsing."""
    optional_columns: Collection[str] = ()
    """The columns whose errors `ignore_columns` resolves."""

    def __len__(self) -> int:
        return len(self.line_numbers)

    def reject_rows(self, is_invalid: np.ndarray, column: str, cause: str) -> None:
        """Raise InputError for the first row in the mask `is_invalid`, as "<column> <value> <cause>"."""
        if len(rows := np.flatnonzero(is_invalid)):
            value = str(self.columns[column][int(rows[0])].as_py())
            suffix = f" ({len(rows):,} {self.row_unit}s have this error)" if len(rows) > 1 else ""
            subject = f"{column} {value[:80]!r}" if value else f"an empty {column}"
            location = f"{self.row_unit} {self.line_numbers[int(rows[0])]}"
            keys = {"ignore_columns": [column]} if column in self.optional_columns else {}
            raise DatasetError(f"{self.name}, {location}: {subject} {cause}{suffix}.", keys)

    def factorize_column(self, column: str) -> tuple[pa.Array, np.ndarray]:
        """Return the column's distinct values, and each row's index into them."""
        encoded = self.columns[column].combine_chunks().dictionary_encode()
        return encoded.dictionary.cast(pa.large_string()), encoded.indices.to_numpy()


def read_table(path: Path, required: Mapping[str, str], optional: Collection[str] = ()) -> Table:
    """Read a CSV file. `required` maps each role that the table must have to its lower-case header.

    If nothing is required, one of the `optional` headers identifies the header line.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, delimiter, header_line = _find_header(file, path, required, optional)
            line_numbers = array("q")
            chunks = list(_read_chunks(file, path.name, delimiter, len(header), header_line, line_numbers))
    except UnicodeDecodeError as error:
        line = _find_undecodable_line(path)
        raise InputError(
            f"{path.name}, line {line}: this is not UTF-8 text. Save it as CSV UTF-8."
        ) from error
    table = Table(path.name, delimiter, {}, line_numbers, [])
    if header[0] == "column1" and _is_positional(required):
        table.notes.append(f"{path.name}: the columns are named by position, from line {header_line + 1}")
    elif header_line > 1:
        table.notes.append(f"{path.name}: lines skipped above the header: {header_line - 1}")
    for column_number, (name, *parts) in enumerate(zip(header, *chunks, strict=True), 1):
        cells = pa.chunked_array(parts, pa.large_string())
        location = f"{path.name}, line {header_line}"
        add_column(
            table,
            name,
            cells,
            column_number,
            location,
            required.get("id") or required.get("feature_node", ""),
        )
    return table


def sniff_header(path: Path) -> tuple[list[str], str, int]:
    """Return the likely header, delimiter and header line number, from the shape of the first lines.

    If the first row starts with an integer, it is data, and the headers are column1, column2 and so on.
    """
    lines = _read_first_lines(path)
    delimiter, width = _sniff_delimiter(lines)
    for line_number, line in enumerate(lines, 1):
        header = _split_header(line, delimiter)
        if (
            len(header) == width
            and any(header)
            and not (delimiter == " " and line.startswith(COMMENT_PREFIXES))
        ):
            if header[0].isdigit():
                return _name_by_position(width), delimiter, line_number - 1
            return _rename_duplicates(header, [f"{name}.1" for name in header]), delimiter, line_number
    return [], delimiter, 0


def _find_header(
    file: TextIO, path: Path, required: Mapping[str, str], optional: Collection[str]
) -> tuple[list[str], str, int]:
    """Return the header, delimiter and line number of the first line that has the required columns."""
    lines = _read_first_lines(path)
    delimiter, width = _sniff_delimiter(lines)
    # A title may contain a header's word, so a space separates headers only if it separates the cells.
    delimiters = DELIMITERS + " " * (delimiter == " ")
    candidates = (
        (_rename_duplicates(_split_header(line, candidate), required.values()), candidate, line_number)
        for line_number, line in enumerate(lines, 1)
        for candidate in delimiters
    )
    is_header = set(required.values()).issubset if required else set(optional).intersection
    match = next((candidate for candidate in candidates if is_header(candidate[0])), None)
    if match is None and not required:
        match = sniff_header(path)
        if not match[0] or match[0][0] == "column1":
            raise InputError(f"{path.name} has no header. Add one, or set `columns: {{id: column1}}`.")
    if match is None and _is_positional(required) and set(required.values()) <= set(_name_by_position(width)):
        # A row such as "#DIV/0!,5" is data, which must be rejected instead of skipped.
        is_data = (
            bool(line.strip())
            and (
                not line.startswith(COMMENT_PREFIXES)
                or (line[1:2] != " " and len(_split_header(line, delimiter)) == width)
            )
            for line in lines
        )
        match = _name_by_position(width), delimiter, list(is_data).index(True)
    if match is None:
        file.read(CHUNK_CELLS)  # A wrong encoding is the more precise cause.
        expected = " and ".join(map(repr, required.values()))
        keys = ", ".join(f"{role}: HEADER" for role in required)
        raise HeaderError(
            f"{path.name}: none of the first {MAX_HEADER_LINES} lines is a header with {expected}. "
            f"Name other headers with `columns: {{{keys}}}`, or, in a file without a header, "
            "use column1, column2 and so on."
        )
    for _ in range(match[2]):
        file.readline()
    return match


def _read_first_lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return list(islice(iter(lambda: file.readline(MAX_HEADER_LENGTH), ""), MAX_HEADER_LINES))


def _sniff_delimiter(lines: list[str]) -> tuple[str, int]:
    """Return the delimiter that splits most lines into equally many cells, and that number of cells."""
    rows = [line for line in lines if line.strip() and not line.startswith(COMMENT_PREFIXES)]
    best, best_count = (",", 1 if rows else 0), len(rows) // 2
    for delimiter in "\t;,| ":
        widths = Counter(len(_split_header(row, delimiter)) for row in rows)
        for width, count in widths.most_common(1):
            if width > 1 and count > best_count and (delimiter != " " or best[1] == 1):
                best, best_count = (delimiter, width), count
    return best


def _split_header(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(
            csv.reader(
                [line.strip() if delimiter == " " else line], delimiter=delimiter, skipinitialspace=True
            )
        )
    except csv.Error:
        return []
    return [cell.strip().lower() for cell in cells]


def _rename_duplicates(header: list[str], accepted: Collection[str]) -> list[str]:
    """Rename the second `name` to `name.1`, as pandas does, if that is in `accepted`."""
    header = list(header)
    for name in (name.removesuffix(".1") for name in accepted if name.endswith(".1") and name != ".1"):
        if header.count(name) == 2:
            header[header.index(name, header.index(name) + 1)] = f"{name}.1"
    return header


def _is_positional(required: Mapping[str, str]) -> bool:
    return bool(required) and all(re.fullmatch(r"column\d+", name) for name in required.values())


def _name_by_position(num_columns: int) -> list[str]:
    return [f"column{number}" for number in range(1, num_columns + 1)]


def _read_chunks(
    file: TextIO, name: str, delimiter: str, num_columns: int, header_line: int, line_numbers: array[int]
) -> Iterator[list[pa.Array]]:
    """Yield chunks of non-blank rows as columns, and append their line numbers to `line_numbers`."""
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
    cells: list[str] = []
    next_line = header_line + 1
    try:
        for row in reader:
            line, next_line = next_line, header_line + reader.line_num + 1
            if not "".join(row).strip():
                continue
            if len(row) != num_columns:
                if len(row) < num_columns or "".join(row[num_columns:]).strip():
                    raise InputError(
                        f"{name}, line {line}: {len(row)} cells, but the header has {num_columns}."
                    )
                del row[num_columns:]
            cells += row
            line_numbers.append(line)
            if len(cells) >= CHUNK_CELLS:
                yield _to_columns(cells, num_columns)
                cells = []
    except csv.Error as error:
        raise InputError(
            f"{name}, line {next_line}: a quote is misplaced or not closed ({error})."
        ) from error
    yield _to_columns(cells, num_columns)


def _to_columns(cells: list[str], num_columns: int) -> list[pa.Array]:
    trimmed = pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))
    return [trimmed.take(np.arange(column, len(cells), num_columns)) for column in range(num_columns)]


def add_column(
    table: Table, name: str, cells: pa.ChunkedArray, column_number: int, location: str, id_header: str
) -> None:
    """Add a column. An unnamed first column is named "index" if that is `id_header`."""
    is_unnamed = name in ("", "unnamed: 0")
    if is_unnamed and column_number == 1 and id_header == INDEX_HEADER:
        name, is_unnamed = INDEX_HEADER, False
    if name in table.columns:
        raise InputError(f"{location}: two columns are named {name!r}.")
    if not is_unnamed:
        table.columns[name] = cells
    elif not pc.any(pc.not_equal(cells, "")).as_py():
        return
    elif table.row_unit == "row" and column_number == 1:
        table.notes.append(f"{table.name}: the unnamed index is not used")
    elif column_number == 1 and pc.all(pc.utf8_is_digit(cells)).as_py():
        # As a feature, the row index that pandas and R write would leak labels sorted by class.
        table.notes.append(f"{table.name}: the unnamed first column is ignored as a row index")
    else:
        raise InputError(f"{location}: column {column_number} has no header.")


def _find_undecodable_line(path: Path) -> int:
    with path.open(encoding="utf-8", errors="replace") as file:
        return next(line_number for line_number, line in enumerate(file, 1) if "\ufffd" in line)
