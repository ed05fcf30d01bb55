"""Adds another table's columns to the clips, by the columns that both have."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from functools import cache

from paraling.corpus.labels import name_key, split_of, value_key
from paraling.corpus.locate import audio_stem, loose_name
from paraling.corpus.readers.stretch_columns import (
    choose_stretch_columns,
    facts_of_speakers,
    way_out,
)
from paraling.corpus.readers.table import Row, Table, TableOptions, check_row_count, column_key
from paraling.errors import ParalingError
from paraling.wording import counted, first_few, listing

_Key = tuple[str, ...]


class JoinedTable:
    """A table under `join`. Each clip needs one row of it, or one for each rater."""

    def __init__(self, table: Table, ignored: Set[str], rated: Set[str]) -> None:
        """`ignored` keys are never matched on. `rated` are those of tasks with several raters."""
        if damaged := next((row for row in table.rows if row.fault), None):
            raise ParalingError(f"{damaged.place}: {damaged.fault}")
        self._table, self._ignored, self._rated = table, ignored, rated
        self._depth = _fewest_folders(table.rows)
        self._indexes: dict[tuple[_Key, int], dict[_Key, list[Row]]] = {}
        self._used: set[int] = set()
        self._shared: list[str] = []

    def add_to(self, clips: Table) -> None:
        """Give each row its partner's cells. A row with no partner, or with two, gets a fault."""
        shared = self._shared = self._shared_keys(clips)
        depth = min(self._depth, _fewest_folders(clips.rows)) if "file" in shared else 0
        if (tuple(shared), depth) not in self._indexes:
            self._indexes[tuple(shared), depth] = defaultdict(list)
            for row, key in zip(self._table.rows, _keys(self._table, shared, depth), strict=True):
                if any(key):
                    self._indexes[tuple(shared), depth][key].append(row)
        index, keys = self._indexes[tuple(shared), depth], _keys(clips, shared, depth)
        if "file" in shared:
            self._mark_namesakes(clips.rows, keys)
        added = self._table.columns.keys() - clips.columns.keys()
        extras = {
            key: [{name: row.cells.get(name, "") for name in added} for row in index[key]]
            for key in index.keys() & keys
        }
        self._used.update(id(row) for key in extras for row in index[key])
        # Rows that are multiplied would count any other table's ratings several times.
        has_ratings = bool(self._rated) and self._rated <= added
        rows = []
        for row, key in zip(clips.rows, keys, strict=True):
            cells = extras.get(key, ())
            if row.fault or not cells or (len(cells) > 1 and not has_ratings):
                row.fault = row.fault or self._fault(row, index.get(key, []), clips)
            elif len(cells) > 1:
                rows += [
                    Row(partner.place, row.cells | its, row.folder)
                    for partner, its in zip(index[key], cells, strict=True)
                ]
                check_row_count(len(rows), self._table.source)
                continue
            else:
                row.cells.update(cells[0])
            rows.append(row)
        clips.rows = rows
        clips.columns |= {key: name for key, name in self._table.columns.items() if key in added}
        clips.origins = self._table.origins | clips.origins
        clips.not_stretch |= self._table.not_stretch & added
        if shared == ["speaker"]:
            clips.not_stretch |= facts_of_speakers(added)
        # `1,250` is read as a decimal only if every table that could hold it says so.
        clips.decimal_comma &= self._table.decimal_comma

    def notes(self) -> list[str]:
        """Say how the table was matched, and which of its rows fit no clip."""
        names = listing(f"`{self._table.columns[key]}`" for key in self._shared)
        note = f"Joined {self._table.source} on {names}."
        if unused := [row.place for row in self._table.rows if id(row) not in self._used]:
            note += f" No clip fits {counted(len(unused), 'row')}: {first_few(unused, 3)}."
        return [note]

    def _shared_keys(self, clips: Table) -> list[str]:
        shared = [key for key in clips.columns if key in self._table.columns.keys() - self._ignored]
        # Where both tables' `speaker` is read from their `ID`, it is enough to match `speaker`.
        both = (clips, self._table)
        for key in list(shared):
            written = {column_key(table.columns[key]) for table in both} - {key}
            shared = [other for other in shared if other not in written or other in clips.origins]
        if not shared:
            ours, theirs = (", ".join(dict.fromkeys(table.columns.values())) for table in both)
            raise ParalingError(
                f"{self._table.source}: The table shares no column with {clips.source}. It has "
                f"{theirs}, and the clips have {ours}. Give two of them one name, "
                "as in `columns: {speaker: ID}`."
            )
        if shared == ["speaker"] and facts_of_speakers(self._table.columns.keys()):
            return shared
        starts = [choose_stretch_columns(t.columns, TableOptions()).keys.get("start") for t in both]
        if (
            starts[1]
            and starts[0] not in (None, starts[1])
            and not self._ignored & {"start", *starts}
        ):
            name = self._table.columns[starts[1]]
            raise ParalingError(
                f"{self._table.source}: The table and the clips have times under different names. "
                f"Match them, as in `columns: {{{starts[0]}: {name}}}`. {way_out(name)}"
            )
        return shared

    def _mark_namesakes(self, rows: Sequence[Row], keys: Sequence[_Key]) -> None:
        """Two files whose names differ only in their folders cannot both be one row's partner."""
        files = defaultdict(set)
        for row, key in zip(rows, keys, strict=True):
            files[key].add(row.cells.get("file", ""))
        for row, key in zip(rows, keys, strict=True):
            if len(files[key]) > 1 and len({_file_key(file) for file in files[key]}) > 1:
                row.fault = row.fault or (
                    f"{self._table.source} does not tell {first_few(sorted(files[key]))} apart. "
                    "Write their folders there too."
                )

    def _fault(self, row: Row, partners: Sequence[Row], clips: Table) -> str:
        cells = listing(f"{clips.columns[k]} `{row.cells.get(k, '')}`" for k in self._shared)
        if partners:
            return (
                f"Several rows have {cells}: {first_few(row.place for row in partners)}. "
                "Keep one. If they are ratings, give the task `raters`, and list all tables of "
                "ratings in one entry of `join`."
            )
        way_out = " If two columns only share a name, add `columns: {NAME: none}`."
        fault = f"{self._table.source} has no row with {cells}.{way_out * (len(self._shared) > 1)}"
        padded = any(re.match(r"0\d+$", row.cells.get(key, "")) for key in self._shared)
        return fault + " Leading zeros count, and spreadsheets often drop them." * padded


def _keys(table: Table, shared: Sequence[str], depth: int) -> list[_Key]:
    """Return what each row is matched by. Of a file, `depth` folders count."""
    special: dict[str, Callable[[str], str]] = {
        "file": lambda cell: "/".join(_file_key(cell).split("/")[-1 - depth :]),
        "speaker": name_key,
        "split": lambda cell: split_of(cell) or name_key(cell),
    }
    spellings = [(key, cache(special.get(key, value_key))) for key in shared]
    columns = [[spell(row.cells.get(key, "")) for row in table.rows] for key, spell in spellings]
    return list(zip(*columns, strict=True))


def _file_key(file: str) -> str:
    return loose_name(audio_stem(file) or file).replace("\\", "/").removeprefix("./")


def _fewest_folders(rows: Sequence[Row]) -> int:
    files = filter(None, (row.cells.get("file") for row in rows))
    return min((file.replace("\\", "/").removeprefix("./").count("/") for file in files), default=0)
