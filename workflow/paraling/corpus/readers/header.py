"""Finds the delimiter, the sheet and the header of a table as it was saved."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from paraling.corpus.readers.sheets import Line, delimited_lines, workbook_sheets
from paraling.corpus.readers.table import Row, Table, TableOptions, check_row_count, column_key
from paraling.errors import ParalingError
from paraling.wording import first_few

HEADER_WITHIN = 50  # rows
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
PARQUET_SUFFIXES = (".parquet", ".pq")
_DELIMITERS = "\t;,| "


class MissingHeaderError(ParalingError):
    """No row near the top of a table names the column that every such table needs."""

    def __init__(self, path: Path, column: str, first_row: list[str]) -> None:
        self.cause = (
            f"{path}: Found no header with a `{column}` column. "
            f"The table starts: {first_few(first_row, 12)[:200]!r}."
        )
        super().__init__(
            f"{self.cause} Name the column with `columns: {{file: NAME}}`, or build the names, as "
            "in `columns: {file: 'dia{Dialogue}_utt{Turn}'}`. For a table with no header, list all "
            "its columns, as in `columns: [file, speaker, emotion]`. For a table of one recording, "
            "mark the recording's name in the table's, as in `manifest: '{file}_turns.csv'`."
        )


def chosen_sheets(path: Path, options: TableOptions, anchors: set[str]) -> dict[str, list[Line]]:
    """Return the sheets that `options` names, or else the one whose header has an anchor."""
    if (suffix := path.suffix.lower()) not in (".xlsx", ".xlsm"):
        raise ParalingError(f"{path}: {suffix} files are not read. Save it as xlsx or CSV.")
    sheets = workbook_sheets(path)
    if unknown := [name for name in options.tables if name not in sheets]:
        raise ParalingError(f"{path}: No sheet `{unknown[0]}`. It has: {', '.join(sheets)}.")
    names = list(options.tables) or [
        name
        for name, lines in sheets.items()
        if any(_header_fit(cells, options, anchors)[0] for _, cells in lines[:HEADER_WITHIN])
    ]
    if len(names) > 1 and not options.tables:
        raise ParalingError(
            f"{path}: Several sheets list clips. "
            f"Say which to read, as in `tables: [{', '.join(names)}]`."
        )
    return {name: sheets[name] for name in names or list(sheets)[:1]}


def find_delimiter(lines: list[str], options: TableOptions, anchors: set[str]) -> str:
    return max(_DELIMITERS, key=lambda each: _delimiter_fit(lines, each, options, anchors))


def _delimiter_fit(
    lines: list[str], delimiter: str, options: TableOptions, anchors: set[str]
) -> list[int]:
    """How well a delimiter splits the top of a file. A space wins only where no other fits."""
    top: list[list[str]] = []
    with suppress(csv.Error):
        for _, cells in itertools.islice(delimited_lines(lines, delimiter), HEADER_WITHIN):
            top.append(cells)
    fits = [_header_fit(cells, options, anchors) for cells in top]
    if options.header:
        return [sum(known > 0 for known, _ in fits), delimiter != " "]
    known, width = max(fits, default=(0, 0))
    if delimiter == " ":
        return [known if known > 1 else -1, 0]
    return [known, width]


def _header_fit(cells: list[str], options: TableOptions, anchors: set[str]) -> tuple[int, int]:
    """How many known names a row has if it could be the header, and how many cells."""
    width = sum(map(bool, cells))
    if options.header:
        return int(len(options.header) in (width, len(cells))), width
    if not anchors:
        return 1, width
    keys = set(map(column_key, cells))
    known = anchors | options.known_keys()
    return (len(keys & known) if keys & anchors else 0), width


def find_header(top: list[Line], path: Path, options: TableOptions, anchors: set[str]) -> int:
    """Return the position of the header among a table's first rows."""
    if not top:
        raise ParalingError(f"{path}: The table is empty.")
    fits = [_header_fit(cells, options, anchors) for _, cells in top]
    best = fits.index(max(fits))
    if not fits[best][0]:
        raise MissingHeaderError(path, "file" if "file" in anchors else min(anchors), top[best][1])
    return best


def table_of(
    lines: Iterable[Line], path: Path, source: str, options: TableOptions, anchors: set[str]
) -> Table:
    """Make a table of the rows below the header. `source` names it in messages."""
    lines = iter(lines)
    top = list(itertools.islice(lines, HEADER_WITHIN))
    header = options.header
    if not header or not top:
        position = find_header(top, path, options, anchors)
        header, top = top[position][1], top[position + 1 :]
    keys = [column_key(name) for name in header]
    read = anchors | options.known_keys() - options.ignored
    if repeated := [key for key, count in Counter(keys).items() if count > 1 and key in read]:
        raise ParalingError(f"{path}: Two columns are named `{repeated[0]}`. Rename one.")

    rows: list[Row] = []
    folder, lower_header = str(path.parent), [name.lower() for name in header]
    for number, cells in itertools.chain(top, lines):
        if cells[0].lower() == lower_header[0] and [c.lower() for c in cells] == lower_header:
            continue  # the header again, where tables were joined
        if len(cells) < len(keys):
            cells += [""] * (len(keys) - len(cells))
        row = Row(f"{source}, row {number}", dict(zip(keys, cells, strict=False)), folder)
        if any(cells[len(keys) :]):
            row.cells.clear()  # They may be in the wrong columns.
            row.fault = (
                f"The row has {len(cells)} cells, but there are {len(keys)} columns. "
                "Put a cell that holds the delimiter in double quotes."
            )
        rows.append(row)
        check_row_count(len(rows), str(path))
    return Table(source, {key: name for key, name in zip(keys, header, strict=True) if key}, rows)
