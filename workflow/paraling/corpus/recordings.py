"""From a table's rows to the stretches of audio that they name."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from paraling.audio.facts import AudioFacts
from paraling.audio.limits import END_SLACK_SECONDS, SHORTEST_CLIP_SECONDS, order_fault
from paraling.audio.probe import probe_files
from paraling.corpus.labels import name_key, unknown_speakers
from paraling.corpus.locate import Locator
from paraling.corpus.readers.numbers import NumberColumn, is_number
from paraling.corpus.readers.stretch_columns import way_out
from paraling.corpus.readers.table import Row, Table
from paraling.errors import ParalingError
from paraling.wording import counted, first_few

TIME_FORMS = "takes seconds or h:mm:ss"
_NAMED_CHANNELS = {"l": 0, "left": 0, "r": 1, "right": 1} | {c: i for i, c in enumerate("abcdefgh")}
_SECONDS_IN_A_DAY = 86_400
_PADDING_SECONDS = 0.25  # by which programs may disagree on the length of a compressed file
_NO_FACTS = AudioFacts()

_Located = Sequence[tuple[Row, str]]  # each row with the path of its file


@dataclass(frozen=True, slots=True)
class Recording:
    file: str  # as the table has it, with forward slashes
    path: str  # absolute
    start: float | None  # None and None for a whole file; an `end` of None is the file's end
    end: float | None
    speaker: str | None  # None where the cell is empty, or says that the speaker is unknown
    channel: int | None = None  # from 0; None where the channels are averaged


def locate_recordings(table: Table, *, audio: bool = True) -> list[tuple[Row, Recording]]:
    """Return the rows whose audio exists and whose times can be read. Others get their `fault`.

    Raises ParalingError where a whole column of durations or channels is in doubt. With `audio`
    false, no file is looked for, and a path is just the name joined to its folder.
    """
    located = _locate_files(table, audio)
    facts = {}
    if audio and _depends_on_audio(table):
        probed = probe_files((path for _, path in located), table.probe_cache)
        facts = {path: about for path, about in probed.items() if not about.fault}
    times = _TimeReader(table)
    _check_lone_durations(table, located, facts, times)
    channels = _channel_numbers(table, located, facts)
    unknown = unknown_speakers({row.cells.get("speaker", "") for row in table.rows})
    found = []
    for row, path in located:
        try:
            start, end = times.stretch(row, facts.get(path, _NO_FACTS))
        except ParalingError as error:
            row.fault = str(error)
            continue
        speaker = row.cells.get("speaker", "")
        known = speaker if speaker and speaker not in unknown else None
        channel = channels.get(row.stretch.get("channel", ""))
        found.append((row, Recording(_file(row), path, start, end, known, channel)))
    return found


def _file(row: Row) -> str:
    return row.cells.get("file", "").replace("\\", "/")


def _locate_files(table: Table, audio: bool) -> _Located:
    locator, located = Locator(), []
    for row in table.rows:
        if row.fault:
            continue
        try:
            if not (file := _file(row)):
                raise ParalingError("The `file` cell is empty.")
            if audio:
                path = locator.find(file, row.folder, below=table.search_below)
            else:
                path = os.path.normpath(file if file[0] == "/" else f"{row.folder}/{file}")
            if re.search("[\ud800-\udfff]", file):  # how Python holds bytes that are not text
                raise ParalingError("The file's name is not valid UTF-8. Rename it.")
        except ParalingError as error:
            row.fault = str(error)
        else:
            located.append((row, path))
    if below := locator.found_below & {path for _, path in located}:
        example = "/".join(min(below).split("/")[-2:])
        table.notes.append(f"Found {counted(len(below), 'file')} in subfolders, as `{example}`.")
    if len({row.folder for row in table.rows}) > 1:
        _tell_namesakes_apart(located)
    return located


def _tell_namesakes_apart(located: _Located) -> None:
    """Add the folders to a name that means several files, since a clip is known by its name."""
    paths = defaultdict(set)
    for row, path in located:
        paths[_file(row)].add(path)
    for row, path in located:
        if len(namesakes := paths[_file(row)]) > 1:
            row.cells["file"] = os.path.relpath(path, os.path.commonpath(list(namesakes)))


def _depends_on_audio(table: Table) -> bool:
    """Whether the files' lengths, rates or channels are needed to understand the table."""
    return bool(table.end_slack or table.stretch_names.keys() & {"duration", "channel"}) or any(
        "sample" in cell for row in table.rows for cell in row.stretch.values()
    )


class _TimeReader:
    def __init__(self, table: Table) -> None:
        cells = [
            cell
            for row in table.rows
            for role, cell in row.stretch.items()
            if role != "channel" and cell
        ]
        self.numbers = NumberColumn(
            (cell.partition(" ")[0] for cell in cells), decimal_comma=table.decimal_comma
        )
        self._table = table
        # pandas saves a length of time in a workbook as a plain number of days.
        self._in_days = any(len(cell) > 12 for cell in cells) and all(
            is_number(cell) and "," not in cell and 0 <= float(cell) < SHORTEST_CLIP_SECONDS
            for cell in cells
        )
        if self._in_days:
            table.notes.append("The times are read as fractions of a day, as pandas saves them.")

    def seconds(self, row: Row, role: str, facts: AudioFacts) -> float | None:
        try:
            value = self.numbers.seconds(row.stretch.get(role, ""), facts.sample_rate)
        except ParalingError as error:
            name = self._table.stretch_names[role]
            raise ParalingError(f"{error} `{name}` {TIME_FORMS}.") from None
        return round(value * _SECONDS_IN_A_DAY, 6) if value and self._in_days else value

    def stretch(self, row: Row, facts: AudioFacts) -> tuple[float | None, float | None]:
        if not row.stretch:
            return None, None
        start, end = self.seconds(row, "start", facts) or 0.0, self.seconds(row, "end", facts)
        if end is None and "start" in row.stretch:
            duration = self.seconds(row, "duration", facts)
            if (
                duration is None
                and start
                and "duration" in row.stretch
                and "end" not in row.stretch
            ):
                raise ParalingError("The row has a start, but no duration.")
            if duration is not None and (
                start or abs(duration - facts.seconds) > END_SLACK_SECONDS
            ):
                end = round(start + duration, 9)
        if (
            end
            and facts.seconds
            and END_SLACK_SECONDS < end - facts.seconds <= self._table.end_slack
        ):
            end = facts.seconds
        if fault := order_fault(start, end):
            raise ParalingError(f"{fault[0].upper()}{fault[1:]}.")
        return (None, None) if start == 0 and end is None else (start, end)


def _check_lone_durations(
    table: Table, located: _Located, facts: Mapping[str, AudioFacts], times: _TimeReader
) -> None:
    """Refuse a duration with no start, unless it restates the length of the file."""

    def restates(row: Row, about: AudioFacts) -> bool:
        cell = row.stretch["duration"]
        try:
            value = times.seconds(row, "duration", about)
        except ParalingError:
            return not re.search(r"\d", cell)  # Words such as `long` are no times.
        decimals = re.search(r"[.,](\d*?)0*(?: [a-z]+)?$", cell)
        rounding = 10.0 ** -len(decimals[1]) if decimals else 1.0
        units = (1, 1000, about.sample_rate) if is_number(cell) else (1,)
        end = times.seconds(row, "end", about)
        return value is None or any(
            abs(value / unit - length) <= _PADDING_SECONDS + rounding / unit
            for unit in units
            for length in (about.seconds, end or about.seconds)
        )

    differing = [
        (row, facts[path])
        for row, path in located
        if "duration" in row.stretch and "start" not in row.stretch and path in facts
        if not restates(row, facts[path])
    ]
    if differing:
        (row, about), name = differing[0], table.stretch_names["duration"]
        raise ParalingError(
            f"{row.place}: `{name}` is {row.stretch['duration']}, but `{_file(row)}` lasts "
            f"{about.seconds:g} s. They differ in {counted(len(differing), 'row')}. If the clips "
            f"are stretches of their files, add a column `start`. {way_out(name, 'duration')}"
        )


def _channel_numbers(
    table: Table, located: _Located, facts: Mapping[str, AudioFacts]
) -> dict[str, int]:
    """Return the channel, counted from 0, that each value of the channel column names."""
    by_file = defaultdict(set)
    for row, path in located:
        if cell := row.stretch.get("channel"):
            by_file[path].add(cell)
    if not by_file:
        return {}
    name = table.stretch_names["channel"]
    keys = {cell: name_key(cell) for cells in by_file.values() for cell in cells}
    most = max((facts[path].channels for path in by_file if path in facts), default=0)
    if most == 1 and all(len(cells) == 1 for cells in by_file.values()):
        table.notes.append(f"Every file has one channel, so the column `{name}` picks none.")
        return {}
    if set(keys.values()) <= _NAMED_CHANNELS.keys():
        return {cell: _NAMED_CHANNELS[key] for cell, key in keys.items()}
    cause = "do not all name channels"
    if all(re.fullmatch(r"1?\d", key) for key in keys.values()):
        numbers = {cell: int(key) for cell, key in keys.items()}
        lowest, highest, count = min(numbers.values()), max(numbers.values()), most or 2
        if lowest == 0 and (highest < count or not most):
            return numbers
        if lowest > 0 and highest == count:
            return {cell: number - 1 for cell, number in numbers.items()}
        fits = "could count from 0 or from 1" if highest < count else "do not fit"
        cause = f"{fits}, in files with {counted(count, 'channel')}"
    if not most:
        return {}  # With no audio to read, the channel could only tell rows apart.
    raise ParalingError(
        f"{table.source}: The values of `{name}` ({first_few(sorted(keys))}) {cause}. "
        f"Write A or L for the first channel, and B or R for the second. {way_out(name, 'channel')}"
    )
