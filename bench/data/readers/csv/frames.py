"""Conversion of DataFrames, Arrow tables and Parquet files to the `Table` that a CSV file gives."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from weakgraph.bench.data.readers.csv.table import Table, add_column
from weakgraph.bench.data.validation.limits import check_limit
from weakgraph.bench.utils.errors import InputError

MAX_EXACT_INTEGER = 2.0**53


def read_parquet(path: Path) -> pa.Table:
    """Read a Parquet file, after checking the uncompressed size in its footer."""
    try:
        with pq.ParquetFile(path) as file:
            metadata = file.metadata
            groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
            check_limit(f"{path.name}, uncompressed,", "bytes", sum(g.total_byte_size for g in groups))
            num_cells = sum(g.column(i).num_values for g in groups for i in range(g.num_columns))
            check_limit(path.name, "table cells", num_cells)
            return file.read()
    except pa.ArrowException as error:
        raise InputError(f"Could not read {path.name} as Parquet: {error}") from error


def convert_frame(frame: pd.DataFrame | pa.Table, name: str, id_header: str = "") -> Table:
    """Return `frame` as a `Table`. An unnamed index is a column only if `id_header` is "index"."""
    table = Table(name, ",", {}, range(len(frame)), [], row_unit="row")
    columns = _list_frame_columns(frame) if isinstance(frame, pd.DataFrame) else _list_arrow_columns(frame)
    for column_number, (header, values) in enumerate(columns, 1):
        header = header.strip().lower()
        if pa.types.is_dictionary(values.type):
            values = values.cast(values.type.value_type)
        add_column(table, header, _format_cells(values), column_number, name, id_header)
        if header in table.columns and (
            pa.types.is_floating(values.type) or pa.types.is_integer(values.type)
        ):
            table.numbers[header] = values
    return table


def _list_frame_columns(frame: pd.DataFrame) -> list[tuple[str, pa.ChunkedArray]]:
    # set_index(drop=False) leaves the index as a column too.
    levels = [level for level, name in enumerate(frame.index.names) if name not in frame.columns]
    columns = [(frame.index.names[level], frame.index.get_level_values(level)) for level in levels]
    is_default_index = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    return [
        ("" if header is None else str(header), _convert_series(values))
        for header, values in [*([] if is_default_index else columns), *frame.items()]
    ]


def _list_arrow_columns(frame: pa.Table) -> list[tuple[str, pa.ChunkedArray]]:
    columns = list(zip(frame.column_names, frame.columns, strict=True))
    # pandas stores an unnamed index as the last column, or as a range in the metadata.
    if columns and columns[-1][0] == "__index_level_0__":
        return [("", columns[-1][1]), *columns[:-1]]
    for index in (frame.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and (index["name"], index["start"], index["step"]) != (None, 0, 1):
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == len(frame) and index["name"] not in frame.column_names:
                columns.insert(0, (index["name"] or "", pa.chunked_array([values], pa.int64())))
    return columns


def _convert_series(values: Any) -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.to_numpy()
    try:
        array = pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:
        array = pa.array([_format_object(value) for value in values], pa.large_string())
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _format_object(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | set | frozenset):
        return "|".join(_format_object(element) or "nan" for element in value)
    return "" if pd.isna(value) else str(value)


def _format_cells(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the text of each cell. A list is joined with |, which separates candidates and elements."""
    kind = values.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        lists = values.combine_chunks().cast(pa.large_list(kind.value_type))
        elements = _format_cells(pa.chunked_array([lists.values])).combine_chunks()
        if pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type):
            elements = pc.if_else(pc.equal(elements, ""), "nan", elements)
        lists = pa.LargeListArray.from_arrays(lists.offsets, elements)
        joined = pc.binary_join(lists, pa.scalar("|", pa.large_string()))
        values = pa.chunked_array([pc.if_else(values.is_null().combine_chunks(), None, joined)])
    elif pa.types.is_boolean(kind):
        values = pc.if_else(values, "True", "False")
    elif pa.types.is_floating(kind):
        values = values.cast(pa.float32()) if pa.types.is_float16(kind) else values
        values = pc.if_else(pc.is_nan(values), None, values)
        # pandas stores an integer column with a gap as floats, and Arrow writes large floats as 1e+10.
        is_integer = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), MAX_EXACT_INTEGER))
        if pc.all(is_integer).as_py():
            values = values.cast(pa.int64())
    try:
        text = values.cast(pa.large_string())
    except pa.ArrowException:
        text = pa.chunked_array([[_format_object(value) for value in values.to_pylist()]], pa.large_string())
    return pc.utf8_trim_whitespace(text.fill_null(""))
