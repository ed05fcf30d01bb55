"""Picks the reader for a corpus's layout, and checks that the table has the columns it needs."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from paraling.corpus.labels import UNLABELLED, name_key, split_of, unknown_speakers
from paraling.corpus.readers.audformat_database import read_audformat
from paraling.corpus.readers.kaldi import read_kaldi
from paraling.corpus.readers.manifest import read_table, with_our_columns
from paraling.corpus.readers.pattern import read_folder
from paraling.corpus.readers.personality import read_personality
from paraling.corpus.readers.table import FILL_IN, Table, TableOptions, column_key, stack
from paraling.corpus.settings import CorpusSettings, Places, ProtocolSettings
from paraling.errors import ParalingError
from paraling.sections import listed, nearest
from paraling.wording import counted, first_few

_READERS: dict[str, Callable[[Path, TableOptions], Table]] = {
    "manifest": lambda path, options: read_table(path, options, options.file_keys()),
    "folder": lambda folder, _: read_folder(folder),
    "kaldi": read_kaldi,
    "audformat": read_audformat,
    "speaker_personality": read_personality,
}


def read_source(settings: CorpusSettings, base: Path) -> Table:
    """Read a corpus of any layout as one table. The config's paths start from `base`."""
    wanted = frozenset(map(column_key, _needed_columns(settings)))
    labels = frozenset(column_key(task.column or name) for name, task in settings.tasks.items())
    options = TableOptions(
        settings.columns, settings.encoding, settings.tables, wanted, labels, settings.pattern
    )
    layout = next(layout for layout in _READERS if getattr(settings, layout) is not None)
    parts = [
        (split, with_our_columns(_READERS[layout](_path(place, base), options), options))
        for split, place in _places(getattr(settings, layout))
    ]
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
    table.notes += _shared_speaker_notes(parts)
    return table


def _shared_speaker_notes(parts: list[tuple[str | None, Table]]) -> list[str]:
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
    names = [task.column or name for name, task in settings.tasks.items()] + settings.groups
    names += [task.score_by for task in settings.tasks.values() if task.score_by]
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
