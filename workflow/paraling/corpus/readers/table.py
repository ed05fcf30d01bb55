"""The one table that every layout is read into, and how its columns are named."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from paraling.errors import ParalingError

MAX_ROWS = 1_000_000

# Headers that stand for one of our columns when the table has none of that name.
_USUAL_NAMES = {
    "file": ("path", "filename", "filepath", "audio", "audiofile", "audiopath", "wav", "wavpath"),
    "speaker": ("speakerid", "spk", "spkid"),
    "split": ("partition",),
    "start": ("starttime",),
    "end": ("endtime",),
}


@dataclass(slots=True)
class Row:
    place: str  # where to find it: "manifest.csv, row 7"
    cells: dict[str, str]  # by `column_key`; an absent cell is empty
    folder: str  # where a relative `file` starts
    fault: str | None = None


@dataclass
class Table:
    source: str
    columns: dict[str, str]  # from `column_key` to the name as written
    rows: list[Row]
    decimal_comma: bool = False  # whether `1,234` is known to be less than 2
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_row_count(len(self.rows), self.source)


@dataclass(frozen=True)
class TableOptions:
    columns: Mapping[str, str] | Sequence[str] = ()  # renames, or a header for a table with none
    encoding: str | None = None
    tables: Sequence[str] = ()
    wanted: frozenset[str] = field(default_factory=frozenset)  # keys that will be read

    @property
    def renames(self) -> Mapping[str, str]:
        return self.columns if isinstance(self.columns, Mapping) else {}

    @property
    def header(self) -> list[str]:
        return [] if isinstance(self.columns, Mapping) else list(self.columns)

    def known_keys(self) -> set[str]:
        """The keys of every column that will be read."""
        return {*_USUAL_NAMES, *self.wanted, *map(column_key, self.renames.values())}

    def file_keys(self) -> set[str]:
        """Every header that could name the audio files."""
        renamed = [pair for pair in self.renames.items() if "file" in map(column_key, pair)]
        return {"file", *_USUAL_NAMES["file"], *(column_key(n) for pair in renamed for n in pair)}


def column_key(name: str) -> str:
    """What is left of a column's name without letter case and word separators."""
    return re.sub(r"[\s_\-\ufeff]+", "", unicodedata.normalize("NFC", name)).casefold()


def usual_column(name: str) -> str | None:
    """Return which of our columns a header usually stands for, if any."""
    key = column_key(name)
    return next((ours for ours, usual in _USUAL_NAMES.items() if key in (ours, *usual)), None)


def check_row_count(count: int, source: str) -> None:
    if count > MAX_ROWS:
        raise ParalingError(
            f"{source}: More than the limit of {MAX_ROWS:,} rows. Use a sample of the corpus."
        )


def name_columns(table: Table, renames: Mapping[str, str]) -> Table:
    """Give columns our names: those that the config renames, then those with a usual name."""
    sources = {column_key(ours): column_key(theirs) for ours, theirs in renames.items()}
    for ours, theirs in renames.items():
        if column_key(theirs) not in table.columns:
            reverse = f" Write `{theirs}: {ours}`." if column_key(ours) in table.columns else ""
            raise ParalingError(
                f"{table.source}: `columns` takes `{ours}` from `{theirs}`, but the columns are: "
                f"{', '.join(table.columns.values())}.{reverse}"
            )
    for ours, usual in _USUAL_NAMES.items():
        present = [key for key in usual if key in table.columns and key not in sources.values()]
        if present and ours not in table.columns:
            sources.setdefault(ours, present[0])
    if sources:
        for row in table.rows:
            row.cells |= {ours: row.cells.get(theirs, "") for ours, theirs in sources.items()}
        table.columns |= {ours: table.columns[theirs] for ours, theirs in sources.items()}
    return table


def stack(parts: Iterable[tuple[str | None, Table]]) -> Table:
    """Tables one below the other. A table that comes with a split gives it to its rows."""
    tables = []
    for split, table in parts:
        if split is not None:
            table.columns["split"] = "split"
            for row in table.rows:
                row.cells["split"] = split
        tables.append(table)
    return Table(
        ", ".join(table.source for table in tables),
        {key: name for table in tables for key, name in table.columns.items()},
        [row for table in tables for row in table.rows],
        all(table.decimal_comma for table in tables),
        [note for table in tables for note in table.notes],
    )
