"""The cells of a text table, a workbook or a Parquet file, as text, before a header is found."""

import csv
import datetime
import itertools
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path

from paraling.corpus.locate import audio_stem
from paraling.corpus.readers.table import check_row_count, column_key
from paraling.corpus.readers.text import MAX_TABLE_BYTES, check_size, read_text
from paraling.errors import ParalingError

Line = tuple[int, list[str]]  # a row's number as an editor shows it, and its cells


def text_lines(path: Path, encoding: str | None, max_bytes: int = MAX_TABLE_BYTES) -> list[str]:
    """Return a text table's lines, without their ends."""
    lines = read_text(path, encoding, max_bytes=max_bytes).split("\n")
    if damaged := next((number for number, line in enumerate(lines, 1) if "\0" in line), None):
        raise ParalingError(
            f"{path}, line {damaged}: Found a NUL byte. Save the table as UTF-8 text, "
            "or give the corpus its `encoding`, such as `utf-16-le`."
        )
    return lines if lines[-1] else lines[:-1]


def delimited_lines(lines: Sequence[str], delimiter: str) -> Iterator[Line]:
    """Yield the rows that are not empty. Raises csv.Error where a stray quote would swallow rows.

    Many TSV files are written with no quoting, so there a stray quote is read as text.
    """
    done = width = 0
    while done < len(lines):
        line = lines[done]
        record, count = line.split(delimiter), 1
        if '"' in line or delimiter == " ":
            quoted, spanned = _quoted_record(lines, done, delimiter)
            others = lines[done + 1 : done + spanned]
            is_stray = quoted is None or any(_is_row(o, record, delimiter, width) for o in others)
            if delimiter != "\t" and is_stray:
                raise csv.Error(f'row {done + 1}: A quote (") is opened and not closed.')
            joins_cells = delimiter == "\t" and len(quoted or ()) < len(record) == width
            if quoted is not None and not is_stray and not joins_cells:
                record, count = quoted, spanned
        cells = [cell.strip() for cell in record]
        if any(cells):
            yield done + 1, cells
            width = len(cells)
        done += count


def _quoted_record(
    lines: Sequence[str], first: int, delimiter: str
) -> tuple[list[str] | None, int]:
    """Return the cells of the record that starts at line `first`, and how many lines it takes.

    The cells are None if the record takes several lines and its quotes are not in order.
    """

    def parsed(*, strict: bool) -> tuple[list[str], int]:
        rest = (lines[i] + "\n" for i in range(first, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=strict)
        return next(reader), reader.line_num

    try:
        cells, count = parsed(strict=False)
        return parsed(strict=True) if count > 1 else (cells, count)
    except csv.Error:
        return None, 1


def _is_row(line: str, opening: list[str], delimiter: str, width: int) -> bool:
    """Whether a line within quotes is a row like the one whose cells are `opening`."""
    cells = line.split(delimiter)
    if files := [i for i, cell in enumerate(opening) if audio_stem(cell.strip('" '))]:
        return files[0] < len(cells) and bool(audio_stem(cells[files[0]].strip('" ')))
    return delimiter == "\t" and len(cells) == len(opening) == width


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


def parquet_lines(path: Path, named: Set[str]) -> list[Line]:
    """Return the column names as row 0, and then the rows.

    Lists, which may be audio or features, are read only for the keys in `named`.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    check_size(path)
    try:
        with pq.ParquetFile(path) as file:
            check_row_count(file.metadata.num_rows, str(path))
            names = [
                field.name
                for field in file.schema_arrow
                if not pa.types.is_nested(field.type) or column_key(field.name) in named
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
