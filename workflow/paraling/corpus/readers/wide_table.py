"""A table that may have thousands of columns, held by Arrow with no Python object for each cell."""

import csv
import itertools
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from paraling.corpus.readers.header import (
    HEADER_WITHIN,
    PARQUET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    MissingHeaderError,
    chosen_sheets,
    find_delimiter,
    find_header,
)
from paraling.corpus.readers.sheets import Line, cell_text, delimited_lines, text_lines
from paraling.corpus.readers.table import TableOptions, check_row_count
from paraling.corpus.readers.text import check_size
from paraling.errors import ParalingError

MAX_BYTES = 2_000_000_000
_OPTIONS = TableOptions()
_ANCHORS = _OPTIONS.file_keys()


@dataclass
class WideTable:
    path: Path
    names: list[str]
    columns: list[Any]  # an Arrow array for each name; those of text files and workbooks hold text
    row_numbers: list[int]  # as an editor shows them
    decimal_comma: bool = False
    index_names: tuple[str, ...] = ()  # the columns that pandas marked as its index

    def cells(self, position: int) -> list[str]:
        """Return one column as text."""
        return [cell_text(value) for value in self.columns[position].to_pylist()]


def read_wide_table(path: Path) -> WideTable:
    """Read a CSV, TSV, xlsx or Parquet table that has a `file` column."""
    suffix = path.suffix.lower()
    try:
        if suffix in PARQUET_SUFFIXES:
            table = _read_parquet(path)
        elif suffix in WORKBOOK_SUFFIXES:
            (lines,) = chosen_sheets(path, _OPTIONS, _ANCHORS).values()
            table = _from_lines(lines, path)
        else:
            table = _read_delimited(path)
    except MissingHeaderError as error:
        raise ParalingError(f"{error.cause} Name the column of audio files `file`.") from None
    except csv.Error as error:
        raise ParalingError(f"{path}, {error}") from None
    check_row_count(len(table.row_numbers), str(path))
    return table


def _read_parquet(path: Path) -> WideTable:
    check_size(path, MAX_BYTES)
    try:
        with pq.ParquetFile(path) as file:
            check_row_count(file.metadata.num_rows, str(path))
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise ParalingError(f"{path}: Not a readable Parquet file ({error}).") from None
    find_header([(0, table.column_names)], path, _OPTIONS, _ANCHORS)
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    index_names = tuple(name for name in index if isinstance(name, str))
    numbers = list(range(1, len(table) + 1))
    return WideTable(path, table.column_names, table.columns, numbers, index_names=index_names)


def _read_delimited(path: Path) -> WideTable:
    lines = text_lines(path, None, MAX_BYTES)
    delimiter = find_delimiter(lines, _OPTIONS, _ANCHORS)
    top = list(itertools.islice(delimited_lines(lines, delimiter), HEADER_WITHIN))
    number, names = top[find_header(top, path, _OPTIONS, _ANCHORS)]
    numbers = list(range(number + 1, len(lines) + 1))
    with suppress(pa.ArrowInvalid):
        body = _parsed_by_arrow(lines[number:], len(names), delimiter)
        if len(body) == len(numbers) and delimiter != " ":
            return WideTable(path, names, body.columns, numbers, delimiter == ";")
    # Arrow takes only regular tables, with one row on each line.
    table = _from_lines(list(delimited_lines(lines, delimiter)), path)
    table.decimal_comma = delimiter == ";"
    return table


def _parsed_by_arrow(lines: list[str], width: int, delimiter: str) -> Any:
    positions = list(map(str, range(width)))
    return pyarrow.csv.read_csv(
        pa.py_buffer("\n".join([*lines, ""]).encode()),
        pyarrow.csv.ReadOptions(column_names=positions, block_size=1 << 26, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
    )


def _from_lines(lines: list[Line], path: Path) -> WideTable:
    (_, names), *rows = lines[find_header(lines[:HEADER_WITHIN], path, _OPTIONS, _ANCHORS) :]
    for number, cells in rows:
        if any(cells[len(names) :]):
            raise ParalingError(
                f"{path}, row {number}: The row has {len(cells)} cells, but there are "
                f"{len(names)} columns. Put a cell that holds the delimiter in double quotes."
            )
    columns = [
        pa.array([cells[i] if i < len(cells) else "" for _, cells in rows], pa.string())
        for i in range(len(names))
    ]
    return WideTable(path, names, columns, [number for number, _ in rows])
