"""The one table that every layout is read into, and how its columns are named."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from paraling.corpus.locate import Locator, audio_stem
from paraling.errors import ParalingError
from paraling.wording import first_few

MAX_ROWS = 1_000_000
FILL_IN = "FILL_IN"  # what `init` writes in a config where the user has to name a column
STRETCH_ROLES = ("start", "end", "duration", "channel")

# Headers that stand for one of our columns when the table has none of that name.
_USUAL_NAMES = {
    "file": (
        *("path", "filename", "filepath", "audio", "audiofile", "audiopath", "wav", "wavpath"),
        *("audiofilepath", "audiofilename"),
    ),
    "speaker": ("speakerid", "spk", "spkid", "spkr", "spkrid", "speakers", "speakername"),
    "split": ("partition", "splitset"),
}
_USUAL_TIMES = ("start", "starttime", "begin", "begintime", "onset", "xmin", "tmin", "from")
_FIELD = re.compile(r"\{([^{}]+)\}")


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
    search_below: bool = False  # whether a bare file name is also looked for in subfolders
    origins: dict[str, str] = field(default_factory=dict)  # for each key that we named, its source

    def __post_init__(self) -> None:
        check_row_count(len(self.rows), self.source)

    def fill(self, name: str, value: str) -> None:
        """Give every row the same value in one column."""
        self.columns[key := column_key(name)] = name
        for row in self.rows:
            row.cells[key] = value


@dataclass(frozen=True)
class TableOptions:
    columns: Mapping[str, str] | Sequence[str] = ()  # renames, or a header for a table with none
    encoding: str | None = None
    tables: Sequence[str] = ()
    wanted: frozenset[str] = field(default_factory=frozenset)  # keys of tasks, groups and folds
    labels: frozenset[str] = field(default_factory=frozenset)  # keys of tasks
    pattern: str | None = None
    filtered: frozenset[str] = field(default_factory=frozenset)  # keys under `where`
    audio: Sequence[str] = ()  # the folders that the config names for audio
    locator: Locator = field(default_factory=Locator)

    def has_audio(self, file: str, table: Path) -> bool:
        """Whether `file` would be found, if the table at that path named it."""
        for folder in self.audio or [str(table.parent)]:
            with suppress(ParalingError):
                if audio_stem(self.locator.find(file, folder, below=bool(self.audio))):
                    return True
        return False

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
        return {*_USUAL_NAMES, "start", "end", "channel", *self.named_keys()}

    def named_keys(self) -> set[str]:
        """Return the keys of the table's columns that the config names."""
        fields = [key for text in self.renames.values() for keys in _fields(text) for key in keys]
        return {*self.wanted, *self.filtered, *self.sources.values(), *fields}

    def pattern_keys(self) -> set[str]:
        """Return the keys of the columns that `pattern` reads from file names."""
        return {keys[0].partition(":")[0] for keys in _fields(self.pattern or "")}

    def any_keys(self) -> set[str]:
        """Return the keys that mark the header of a table that need not name files."""
        return {*self.known_keys(), *chain(*_USUAL_NAMES.values()), *_USUAL_TIMES}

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


def is_template(text: str) -> bool:
    """Whether a value under `columns` is text with fields to fill in, or one file's name."""
    return bool(_FIELD.search(text) or audio_stem(text))


def _fields(template: str) -> list[list[str]]:
    """Return the keys of each field. `{a|b}` has two, of which the first with a value counts."""
    return [list(map(column_key, names.split("|"))) for names in _FIELD.findall(template)]


def name_columns(table: Table, options: TableOptions, *, only: str | None = None) -> bool:
    """Make the config's columns whose sources the table has, and those with a usual name.

    With `only`, just the column of that key is made. Returns whether any was.
    """
    sources, templates = {}, {}
    for ours, theirs in options.renames.items():
        if (key := column_key(ours)) in table.origins or only not in (None, key):
            continue
        if column_key(theirs) in table.columns.keys() - table.origins.keys():
            sources[key] = column_key(theirs)
        elif is_template(theirs) and all(table.columns.keys() & keys for keys in _fields(theirs)):
            templates[ours] = _filled(theirs, table.rows)
    table.origins |= sources | dict.fromkeys(map(column_key, templates), "")
    taken = {*options.sources.values(), *options.ignored}
    for ours, usual in _USUAL_NAMES.items():
        present = [key for key in usual if key in table.columns and key not in taken]
        if present and only in (None, ours) and ours not in {*table.columns, *table.origins}:
            sources |= {} if ours in options.ignored else {ours: present[0]}
    made = {ours: [row.cells.get(key) for row in table.rows] for ours, key in sources.items()}
    made |= {column_key(ours): cells for ours, cells in templates.items()}
    table.columns |= {ours: table.columns[theirs] for ours, theirs in sources.items()}
    table.columns |= {column_key(ours): ours for ours in templates}
    for key in options.ignored & {"speaker", "split"} & table.columns.keys():
        del table.columns[key]
        made[key] = [None] * len(table.rows)
    for key, cells in made.items():
        for row, cell in zip(table.rows, cells, strict=True):
            if cell is None:
                row.cells.pop(key, None)
            else:
                row.cells[key] = cell
    return bool(made)


def _filled(template: str, rows: list[Row]) -> list[str | None]:
    """Fill the template in for each row. A row that leaves a field empty gets no value."""
    first, *texts = _FIELD.split(template)[::2]
    values: list[str | None] = [first] * len(rows)
    for keys, text in zip(_fields(template), texts, strict=True):
        cells = (next(filter(None, map(row.cells.get, keys)), None) for row in rows)
        values = [
            None if value is None or cell is None else value + cell + text
            for value, cell in zip(values, cells, strict=True)
        ]
    return values


def check_named(table: Table, options: TableOptions) -> None:
    """Refuse an entry of `columns` whose source no table had."""
    for ours, theirs in options.renames.items():
        if theirs != FILL_IN and column_key(ours) not in table.origins:
            is_reversed = column_key(ours) in table.columns and not is_template(theirs)
            raise ParalingError(
                f"{table.source}: `columns` takes `{ours}` from `{theirs}`, but the columns are: "
                f"{', '.join(dict.fromkeys(table.columns.values()))}."
                + f" Write `{theirs}: {ours}`."
                * is_reversed
            )


def stack(tables: Iterable[Table]) -> Table:
    """Put tables one below the other."""
    tables = list(tables)
    return Table(
        first_few(table.source for table in tables),
        {key: name for table in tables for key, name in table.columns.items()},
        [row for table in tables for row in table.rows],
        all(table.decimal_comma for table in tables),
        [note for table in tables for note in table.notes],
        {role: name for table in tables for role, name in table.stretch_names.items()},
        not_stretch={key for table in tables for key in table.not_stretch},
        end_slack=max(table.end_slack for table in tables),
        origins={key: source for table in tables for key, source in table.origins.items()},
    )
