"""The cells of a text table, a workbook or a Parquet file, as text, before a header is found."""

import csv
import datetime
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from paraling.corpus.readers.table import check_row_count
from paraling.corpus.readers.text import check_size
from paraling.errors import ParalingError

Line = tuple[int, list[str]]  # a row's number as an editor shows it, and its cells


def delimited_lines(lines: Sequence[str], delimiter: str) -> Iterator[Line]:
    """The rows that are not empty. Raises csv.Error where a stray quote would swallow rows."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    done = 0
    try:
        for record in reader:
            if reader.line_num > done + 1:
                spanned = lines[done : reader.line_num]
                next(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
            cells = [cell.strip() for cell in record]
            if any(cells):
                yield done + 1, cells
            done = reader.line_num
    except csv.Error:
        raise csv.Error(f'row {done + 1}: A quote (") is opened and not closed.') from None


def workbook_sheets(path: Path) -> dict[str, list[Line]]:
    import openpyxl

    check_size(path)
    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        try:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state a size that cuts rows off
            return {sheet.title: _lines(sheet.values, path) for sheet in book.worksheets}
        finally:
            book.close()
    except ParalingError:
        raise
    except Exception as error:  # openpyxl passes on whatever zipfile and its XML parser raise
        raise ParalingError(f"{path}: Not a readable xlsx workbook ({error}).") from None


def parquet_lines(path: Path) -> list[Line]:
    """The column names as row 0, then the rows."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    check_size(path)
    try:
        with pq.ParquetFile(path) as file:
            check_row_count(file.metadata.num_rows, str(path))
            names = [
                field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)
            ]
            table = file.read(names)
        # Arrow prints a float32 as it was typed, where Python would print its float64 value.
        columns = [
            column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column
            for column in table.columns
        ]
        rows = zip(*(column.to_pylist() for column in columns), strict=True)
    except (pa.ArrowException, OSError) as error:
        raise ParalingError(f"{path}: Not a readable Parquet file ({error}).") from None
    return _lines(itertools.chain([names], rows), path, first=0)


def _lines(rows: Iterable[Iterable[object]], path: Path, first: int = 1) -> list[Line]:
    lines: list[Line] = []
    for number, row in enumerate(rows, first):
        cells = [cell_text(value) for value in row]
        if any(cells):
            check_row_count(len(lines), str(path))
            lines.append((number, cells))
    return lines


def cell_text(value: object) -> str:
    """Spell a typed cell as a CSV file would. A length of time becomes seconds."""
    if value is None or value != value:
        return ""
    if isinstance(value, datetime.timedelta):
        value = value / datetime.timedelta(seconds=1)
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).strip()
