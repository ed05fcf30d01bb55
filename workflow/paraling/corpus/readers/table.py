"""The one table that every layout is read into, and how its columns are named."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from paraling.errors import ParalingError

MAX_ROWS = 1_000_000
FILL_IN = "FILL_IN"  # what `init` writes in a config where the user has to name a column
STRETCH_ROLES = ("start", "end", "duration", "channel")

# Headers that stand for one of our columns when the table has none of that name.
_USUAL_NAMES = {
    "file": ("path", "filename", "filepath", "audio", "audiofile", "audiopath", "wav", "wavpath"),
    "speaker": ("speakerid", "spk", "spkid", "spkr", "spkrid", "speakers", "speakername"),
    "split": ("partition", "splitset"),
}


@dataclass(slots=True)
class Row:
    """A row as it was written, before anything in it is checked."""

    place: str  # where to find it: "manifest.csv, row 7"
    cells: dict[str, str]  # by `column_key`; an absent cell is empty
    folder: str  # where a relative `file` starts
    fault: str | None = None
    stretch: dict[str, str] = field(default_factory=dict)  # the cells of the `STRETCH_ROLES`


@dataclass
class Table:
    """A corpus's rows of text, from any layout."""

    source: str  # names the table in messages
    columns: dict[str, str]  # from `column_key` to the name as written
    rows: list[Row]
    decimal_comma: bool = False  # whether `1,234` is known to be less than 2
    notes: list[str] = field(default_factory=list)
    stretch_names: dict[str, str] = field(default_factory=dict)  # the column of each stretch role
    not_stretch: set[str] = field(default_factory=set)  # keys that only look like a stretch role
    end_slack: float = 0.0  # seconds by which the format lets an end pass the file's end
    probe_cache: Path | None = None  # where findings on the audio are kept, if it must be read

    def __post_init__(self) -> None:
        check_row_count(len(self.rows), self.source)


@dataclass(frozen=True)
class TableOptions:
    columns: Mapping[str, str] | Sequence[str] = ()  # renames, or a header for a table with none
    encoding: str | None = None
    tables: Sequence[str] = ()
    wanted: frozenset[str] = field(default_factory=frozenset)  # keys of tasks, groups and folds
    labels: frozenset[str] = field(default_factory=frozenset)  # keys of tasks
    pattern: str | None = None

    @property
    def renames(self) -> dict[str, str]:
        """The config's map from our column names to the table's."""
        given = self.columns.items() if isinstance(self.columns, Mapping) else ()
        return {ours: theirs for ours, theirs in given if theirs.lower() != "none"}

    @property
    def sources(self) -> dict[str, str]:
        """The renames as keys, without those that the user has yet to fill in."""
        pairs = self.renames.items()
        return {column_key(ours): column_key(theirs) for ours, theirs in pairs if theirs != FILL_IN}

    @property
    def ignored(self) -> set[str]:
        """The keys that the config sets to `none`."""
        given = self.columns if isinstance(self.columns, Mapping) else ()
        return {column_key(name) for name in given if name not in self.renames}

    @property
    def header(self) -> list[str]:
        return [] if isinstance(self.columns, Mapping) else list(self.columns)

    def known_keys(self) -> set[str]:
        """Return the keys of the columns that will be read under those names."""
        return {*_USUAL_NAMES, "start", "end", "channel", *self.wanted, *self.sources.values()}

    def file_keys(self) -> set[str]:
        """Return every header that could name the audio files."""
        renamed = [pair for pair in self.renames.items() if "file" in map(column_key, pair)]
        return {"file", *_USUAL_NAMES["file"], *(column_key(n) for pair in renamed for n in pair)}


def column_key(name: str) -> str:
    """Return what is left of a column's name without letter case and word separators."""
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


def name_columns(table: Table, options: TableOptions, *, only: str | None = None) -> Table:
    """Give columns our names: those that the config renames, then those with a usual name.

    With `only`, just the column of that key is named.
    """
    sources = {ours: theirs for ours, theirs in options.sources.items() if only in (None, ours)}
    for ours, theirs in options.renames.items():
        if column_key(ours) in sources and column_key(theirs) not in table.columns:
            reverse = f" Write `{theirs}: {ours}`." if column_key(ours) in table.columns else ""
            raise ParalingError(
                f"{table.source}: `columns` takes `{ours}` from `{theirs}`, but the columns are: "
                f"{', '.join(table.columns.values())}.{reverse}"
            )
    for key in options.ignored & {"speaker", "split"}:
        table.columns.pop(key, None)
        for row in table.rows:
            row.cells.pop(key, None)
    taken = {*options.sources.values(), *options.ignored}
    for ours, usual in _USUAL_NAMES.items():
        present = [key for key in usual if key in table.columns and key not in taken]
        if present and only in (None, ours) and ours not in {*table.columns, *options.ignored}:
            sources.setdefault(ours, present[0])
    if sources:
        for row in table.rows:
            row.cells |= {ours: row.cells.get(theirs, "") for ours, theirs in sources.items()}
        table.columns |= {ours: table.columns[theirs] for ours, theirs in sources.items()}
    return table


def stack(parts: Iterable[tuple[str | None, Table]]) -> Table:
    """Put tables one below the other. A table that comes with a split gives it to its rows."""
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
        {role: name for table in tables for role, name in table.stretch_names.items()},
        end_slack=max(table.end_slack for table in tables),
    )
