"""Picks the reader for a corpus's layout, and checks that the table has the columns it needs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from paraling.corpus.labels import UNLABELLED, name_key, split_of, unknown_speakers
from paraling.corpus.readers.audformat_database import read_audformat
from paraling.corpus.readers.header import MissingHeaderError
from paraling.corpus.readers.joins import JoinedTable
from paraling.corpus.readers.kaldi import read_kaldi
from paraling.corpus.readers.manifest import read_clip_table, read_table
from paraling.corpus.readers.operations import NewValues, keep_rows, with_our_columns
from paraling.corpus.readers.pattern import matching_paths, read_folder
from paraling.corpus.readers.personality import read_personality
from paraling.corpus.readers.table import (
    FILL_IN,
    Table,
    TableOptions,
    column_key,
    name_columns,
    stack,
)
from paraling.corpus.readers.tiers import check_tiers_found
from paraling.corpus.settings import CorpusSettings, Places, ProtocolSettings
from paraling.errors import ParalingError
from paraling.files import users_path
from paraling.sections import listed, nearest
from paraling.wording import counted, first_few

_READERS: dict[str, Callable[[Path, TableOptions], Table]] = {
    "folder": lambda folder, _: read_folder(folder),
    "kaldi": read_kaldi,
    "audformat": read_audformat,
    "speaker_personality": read_personality,
}

_Part = tuple[str | None, Table]  # a table, and the split that the config gives all its rows


def read_source(settings: CorpusSettings, base: Path) -> Table:
    """Read a corpus of any layout as one table. The config's paths start from `base`."""
    audio = {split: str(users_path(place, base)) for split, place in _places(settings.audio or [])}
    options = _options(settings, list(audio.values()))
    layout = next((layout for layout in _READERS if getattr(settings, layout)), "manifest")

    def read_clips(path: Path, fields: Mapping[str, str]) -> Table:
        if layout in _READERS:
            return _READERS[layout](path, options)
        return read_clip_table(path, options, has_files=not settings.join and "file" not in fields)

    parts = _read_parts(getattr(settings, layout), base, read_clips)
    values = NewValues(settings.values)
    joins = _joined_tables(settings, base, options, parts[0][1], values)
    for split, part in parts:
        with_our_columns(part, options, values, joins, split)
    table = stack(part for _, part in parts)
    if not table.rows:
        raise ParalingError(f"{table.source}: The table lists no clips.")
    # A table of test clips may lack the labels, but no other table may.
    for split, part in parts:
        absent = (options.wanted | options.filtered) & table.columns.keys() - part.columns.keys()
        if absent and part.rows and split_of(split or "") != "test":
            raise ParalingError(f"{part.source}: There is no column `{min(absent)}`.")
    check_tiers_found(table, settings.tables)
    table.notes += [note for joined in joins for note in joined.notes()]
    table.notes += values.notes(table) + _shared_speaker_notes(parts)
    keep_rows(table, settings.where)
    if audio:
        _set_audio(table, audio)
    return table


def _options(settings: CorpusSettings, audio: list[str]) -> TableOptions:
    labels = [
        column for name, task in settings.tasks.items() for column in task.label_columns(name)
    ]
    return TableOptions(
        settings.columns,
        settings.encoding,
        settings.tables,
        frozenset(map(column_key, _needed_columns(settings))),
        frozenset(map(column_key, labels)),
        settings.pattern,
        frozenset(map(column_key, settings.where)),
        audio,
    )


def _read_parts(
    places: Places, base: Path, read: Callable[[Path, Mapping[str, str]], Table]
) -> list[_Part]:
    """Read every table that the places name. The fields in a table's path become its columns."""
    found = [
        (split, path, fields)
        for split, place in _places(places)
        for path, fields in matching_paths(place, base)
    ]
    names = Counter(path.name for _, path, _ in found)
    parts: list[_Part] = []
    for split, path, fields in found:
        table = read(path, {column_key(name): value for name, value in fields.items()})
        _check_fields(table, fields)
        for name, value in (fields | ({"split": split} if split else {})).items():
            table.fill(name, value)
            table.not_stretch.add(column_key(name))
        if names[path.name] > 1 and path.is_file():
            table.source = f"{path.parent.name}/{table.source}"
            for row in table.rows:
                row.place = f"{path.parent.name}/{row.place}"
        parts.append((split or fields.get("split"), table))
    return parts


def _check_fields(table: Table, fields: Mapping[str, str]) -> None:
    """A field of the path must not replace other values, such as an interviewer's name."""
    for name, value in fields.items():
        key = column_key(name)
        same = {"", name_key(value), split_of(value)} - {None}
        for cell in sorted({row.cells.get(key, "") for row in table.rows} if key != "file" else ()):
            if not same & {name_key(cell), split_of(cell)}:
                raise ParalingError(
                    f"{table.source}: Its path gives `{name}` the value `{value}`, but its own "
                    f"column has `{cell}`. Rename the field, as to `{{{name}_in_path}}`, and say "
                    "under `columns` which of the two counts."
                )


def _joined_tables(
    settings: CorpusSettings, base: Path, options: TableOptions, clips: Table, values: NewValues
) -> list[JoinedTable]:
    """Read the tables of `join`. A list of all columns, and `tables`, describe only the clips'."""
    options = replace(options, columns={} if options.header else options.columns, tables=())
    anchors = {*clips.columns, *options.any_keys(), *options.pattern_keys()}
    rated = {
        column_key(column)
        for name, task in settings.tasks.items()
        for column in task.label_columns(name)
        if task.raters
    }

    def read(path: Path, _: Mapping[str, str]) -> Table:
        with suppress(MissingHeaderError):
            return read_table(path, options, anchors)
        return read_table(path, options, set())  # The join will say that no column is shared.

    joins = []
    for places in settings.join:
        parts = _read_parts(places, base, read)
        for _, part in parts:
            while name_columns(part, options):
                pass
            values.apply(part, done=set())
        table = stack(part for _, part in parts)
        anchors.update(table.columns)
        joins.append(JoinedTable(table, options.ignored, rated))
    return joins


def _set_audio(table: Table, folders: Mapping[str | None, str]) -> None:
    """Make each row's path start from the folder of its split, or from the one for all."""
    table.search_below = True
    by_name = {
        spelling(split): folder
        for spelling in (split_of, name_key)
        for split, folder in folders.items()
        if split
    }
    for row in table.rows:
        cell = row.cells.get("split", "")
        if (
            folder := folders.get(None)
            or by_name.get(name_key(cell))
            or by_name.get(split_of(cell))
        ):
            row.folder = folder
        else:
            row.fault = row.fault or f"`audio` names no folder for the split `{cell}`."


def _shared_speaker_notes(parts: list[_Part]) -> list[str]:
    """Tables from different sources may each have a speaker `01`."""
    tables = defaultdict(set)
    for position, (split, part) in enumerate(parts if len(parts) > 1 else ()):
        cells = {row.cells.get("speaker", "") for row in part.rows}
        for cell in cells - unknown_speakers(cells) - {""}:
            tables[split, name_key(cell)].add(position)
    shared = sorted({f"`{name}`" for (_, name), its in tables.items() if len(its) > 1})
    note = (
        f"Several tables name the speakers {first_few(shared)}. Each name is taken to be one "
        "person. If the tables number their speakers separately, give them different names."
    )
    return [note] if shared else []


def unfilled_faults(table: Table, settings: CorpusSettings) -> list[str]:
    """Say what to write wherever the config still has `FILL_IN`."""
    faults = []
    if isinstance(settings.columns, dict) and FILL_IN in settings.columns.values():
        faults.append(
            f"Say who speaks in each clip: in `speaker: {FILL_IN}`, replace {FILL_IN} by the name "
            "of the speakers' column. Only if no voice occurs in two clips, write `none` there "
            "and add `speaker_per_clip: true`."
        )
    if FILL_IN in _needed_columns(settings):
        faults.append(
            f"Say what to predict: under `tasks`, replace {FILL_IN} by the labels' column."
        )
    if faults:
        choices = "".join(f"\n    {line}" for line in column_summaries(table))
        faults[-1] += (
            f" The columns are:{choices}" if choices else " Add a table with such columns."
        )
    return faults


def column_summaries(table: Table) -> list[str]:
    """Describe each column that could hold speakers or labels by its count and first values."""
    taken = {table.columns.get(key) for key in ("file", "start", "end")}
    lines = {}
    for key, name in table.columns.items():
        values = sorted({row.cells.get(key, "") for row in table.rows} - set(UNLABELLED))
        if len(values) > 1 and name not in taken:
            examples = first_few((" ".join(value.split())[:24] for value in values), 6)
            lines[name] = f"{name}: {counted(len(values), 'value')} ({examples})"
    return list(lines.values())


def column_faults(table: Table, settings: CorpusSettings) -> list[str]:
    """Return a sentence for each column that the config needs and the table lacks."""
    faults = [
        f"{table.source}: There is no column `{name}`. "
        + nearest(name, dict.fromkeys(table.columns.values()))
        for name in _needed_columns(settings)
        if column_key(name) not in table.columns
    ]
    if "speaker" not in table.columns and not settings.speaker_per_clip:
        faults.append(
            f"{table.source}: There is no `speaker` column, so one voice could be in both training "
            "and test. Add it, name it with `columns: {speaker: NAME}`, or if each clip has its "
            "own speaker set `speaker_per_clip: true`."
        )
    return faults


def used_columns(table: Table, settings: CorpusSettings) -> list[str]:
    """Return the table's names for the columns of speakers, splits, folds, labels and groups."""
    keys = ["speaker", "split", *map(column_key, _needed_columns(settings))]
    return list(dict.fromkeys(table.columns[key] for key in keys if key in table.columns))


def _needed_columns(settings: CorpusSettings) -> list[str]:
    names = [column for name, task in settings.tasks.items() for column in task.label_columns(name)]
    names += settings.groups
    names += [task.score_by for task in settings.tasks.values() if task.score_by]
    if settings.protocol == "split":
        names.append("split")
    elif isinstance(settings.protocol, ProtocolSettings) and settings.protocol.column:
        names.append(settings.protocol.column)
    return list(dict.fromkeys(names))


def _places(given: Places | dict[str, str]) -> Iterator[tuple[str | None, str]]:
    if not isinstance(given, dict):
        yield from ((None, place) for place in listed(given))
        return
    for split, places in given.items():
        if not split_of(split):
            raise ParalingError(f"`{split}` is not a split. Allowed: train, devel, test.")
        yield from ((split, place) for place in listed(places))
