"""Picks the reader for a corpus's layout, and checks that the table has the columns it needs."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from paraling.corpus.labels import split_of
from paraling.corpus.readers.audformat_database import read_audformat
from paraling.corpus.readers.kaldi import read_kaldi
from paraling.corpus.readers.manifest import read_manifest
from paraling.corpus.readers.pattern import apply_pattern, read_folder
from paraling.corpus.readers.personality import read_personality
from paraling.corpus.readers.table import Table, TableOptions, column_key, name_columns, stack
from paraling.corpus.settings import CorpusSettings, Places, ProtocolSettings
from paraling.errors import ParalingError
from paraling.sections import listed, nearest

_READERS: dict[str, Callable[[Path, TableOptions], Table]] = {
    "manifest": read_manifest,
    "folder": lambda folder, _: read_folder(folder),
    "kaldi": read_kaldi,
    "audformat": read_audformat,
    "speaker_personality": read_personality,
}


def read_source(settings: CorpusSettings, base: Path) -> Table:
    wanted = frozenset(map(column_key, _needed_columns(settings)))
    options = TableOptions(settings.columns, settings.encoding, settings.tables, wanted)
    layout = next(layout for layout in _READERS if getattr(settings, layout) is not None)
    parts = []
    for split, place in _places(getattr(settings, layout)):
        table = _READERS[layout](_path(place, base), options)
        if settings.pattern:
            apply_pattern(table, settings.pattern)
        if layout != "manifest":  # which names its own, to find `file`
            name_columns(table, options.renames)
        parts.append((split, table))
    table = stack(parts)
    if not table.rows:
        raise ParalingError(f"{table.source}: The table lists no clips.")
    if settings.audio:
        folder = str(_path(settings.audio, base))
        for row in table.rows:
            row.folder = folder
    # A table of test clips may lack the labels, but no other table may.
    for split, part in parts:
        if split_of(split or "") != "test" and (
            absent := wanted & table.columns.keys() - part.columns.keys()
        ):
            raise ParalingError(f"{part.source}: There is no column `{min(absent)}`.")
    return table


def column_faults(table: Table, settings: CorpusSettings) -> list[str]:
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
    names = [task.column or name for name, task in settings.tasks.items()] + settings.groups
    if settings.protocol == "split":
        names.append("split")
    elif isinstance(settings.protocol, ProtocolSettings) and settings.protocol.column:
        names.append(settings.protocol.column)
    return list(dict.fromkeys(names))


def _places(given: Places) -> Iterator[tuple[str | None, str]]:
    if not isinstance(given, dict):
        yield from ((None, place) for place in listed(given))
        return
    for split, places in given.items():
        if not split_of(split):
            raise ParalingError(f"`{split}` is not a split. Allowed: train, devel, test.")
        yield from ((split, place) for place in listed(places))


def _path(place: str, base: Path) -> Path:
    return Path(os.path.normpath(base.resolve() / os.path.expanduser(place.replace("\\", "/"))))  # noqa: PTH111
