"""From a table's rows to the stretches of audio that they name."""

import os
import re
from dataclasses import dataclass

from paraling.audio.limits import order_fault
from paraling.corpus.locate import Locator
from paraling.corpus.readers.numbers import NumberColumn
from paraling.corpus.readers.table import Row, Table
from paraling.errors import ParalingError


@dataclass(frozen=True, slots=True)
class Recording:
    file: str  # as the table has it, with forward slashes
    path: str  # absolute
    start: float | None  # None and None for a whole file; an `end` of None is the file's end
    end: float | None
    speaker: str | None
    channel: int | None = None  # from 0; None where the channels are averaged


def locate_recordings(table: Table, *, audio: bool = True) -> list[tuple[Row, Recording]]:
    """Return the rows whose audio exists and whose times can be read. Others get their `fault`.

    With `audio` false, no file is looked for, and a path is just the name joined to its folder.
    """
    locator = Locator()
    times = NumberColumn(
        (row.cells.get(key, "") for row in table.rows for key in ("start", "end")),
        decimal_comma=table.decimal_comma,
    )
    found = []
    for row in table.rows:
        if row.fault:
            continue
        file = row.cells.get("file", "").replace("\\", "/")
        try:
            if not file:
                raise ParalingError("The `file` cell is empty.")
            if audio:
                path = locator.find(file, row.folder)
            else:
                path = os.path.normpath(f"{'' if file[0] == '/' else row.folder + '/'}{file}")
            if re.search("[\ud800-\udfff]", file):  # how Python holds bytes that are not text
                raise ParalingError("The file's name is not valid UTF-8. Rename it.")
            start, end = _stretch(row, times)
        except ParalingError as error:
            row.fault = str(error)
        else:
            found.append((row, Recording(file, path, start, end, row.cells.get("speaker") or None)))
    return found


def _stretch(row: Row, times: NumberColumn) -> tuple[float | None, float | None]:
    try:
        start = times.seconds(row.cells.get("start", "")) or 0.0
        end = times.seconds(row.cells.get("end", ""))
    except ParalingError as error:
        raise ParalingError(f"{error} `start` and `end` take seconds or h:mm:ss.") from None
    if fault := order_fault(start, end):
        raise ParalingError(f"{fault[0].upper()}{fault[1:]}.")
    return (None, None) if start == 0 and end is None else (start, end)
