"""Guesses at what a corpus's columns and file names mean. Only `init` guesses, and it says so."""

import re
from collections.abc import Sequence

from paraling.corpus.dataset import TaskKind
from paraling.corpus.labels import LOOKS_MISSING, UNLABELLED, name_key, split_of
from paraling.corpus.locate import audio_stem
from paraling.corpus.readers.numbers import NumberColumn
from paraling.corpus.readers.table import Table
from paraling.errors import ParalingError

_MOST_CLASSES = 20
_SPEAKER_WORDS = "speaker|spk|actor|subject|participant|talker|person|patient|client"
_SPEAKER_COLUMN = re.compile(rf"({_SPEAKER_WORDS}|voice|sprecher)(id|name|no|nr|code|number)?")
_SPEAKER_VALUE = re.compile(rf"({_SPEAKER_WORDS}|[spmf])[ _-]?\d+", re.IGNORECASE)
_LABEL_COLUMN = re.compile("label|class|target|emotion|state")
_NOT_LABELS = re.compile(r"file|speaker|split|start|end|duration|(utt|clip|text)?id|.*fold|part\d+")
_PUBLISHED = {
    r"\d\d[ab]\d\d[WLEAFTN][a-z]": "{speaker:2}{text:3}{emotion:1}{version:1}",  # EmoDB
    r"03-0[12](-\d\d){5}": "03-{channel}-{emotion}-{intensity}-{text}-{take}-{speaker}",  # RAVDESS
}


def file_column(table: Table) -> str | None:
    """The first column in which most cells name audio files."""
    for key, name in table.columns.items():
        if 2 * sum(bool(audio_stem(cell)) for cell in cells_of(table, key)) > len(table.rows):
            return name
    return None


def speaker_column(table: Table) -> str | None:
    return next((name for k, name in table.columns.items() if _SPEAKER_COLUMN.fullmatch(k)), None)


def label_columns(table: Table) -> dict[str, TaskKind]:
    """The keys of columns that could be tasks, the likeliest first."""
    taken = {table.columns.get(key) for key in ("file", "speaker", "split", "start", "end")}
    kinds: dict[str, TaskKind] = {}
    for key, name in table.columns.items():
        cells = [cell for cell in cells_of(table, key) if cell not in UNLABELLED]
        count = len(set(map(name_key, set(cells))))
        if name in taken or _NOT_LABELS.fullmatch(key) or count < 2:
            continue
        if count > 2 and _are_amounts(cells, table, many=count > _MOST_CLASSES or key == "age"):
            kinds[key] = "regression"
        elif count <= min(_MOST_CLASSES, len(cells) / 3):
            kinds[key] = "classification"
    order = sorted(kinds, key=lambda key: (not _LABEL_COLUMN.search(key), kinds[key]))
    return {key: kinds[key] for key in order}


def _are_amounts(cells: list[str], table: Table, *, many: bool) -> bool:
    """Whether the cells are numbers, other than a few whole ones that may be class codes."""
    numbers = NumberColumn(cells, decimal_comma=table.decimal_comma)
    try:
        values = [numbers.number(cell) for cell in cells if cell.lower() not in LOOKS_MISSING]
    except ParalingError:
        return False
    return many or not all(value.is_integer() for value in values)


def cells_of(table: Table, key: str) -> list[str]:
    return [row.cells.get(key, "") for row in table.rows]


def file_pattern(files: Sequence[str]) -> str:
    """A field for each folder and each word of the name, with the speaker and label guessed."""
    *_, stems = paths = _aligned([audio_stem(file).split("/") for file in files])
    for shape, pattern in _PUBLISHED.items():
        if all(re.fullmatch(shape, stem) for stem in stems):
            return pattern
    folders = paths[:-1]
    separator = max("_- .", key=lambda mark: sum(mark in stem for stem in stems))
    split_stems = [[word or separator for word in stem.split(separator)] for stem in stems]
    words = [list(word) for word in zip(*split_stems, strict=False)]
    ragged = len(set(map(len, split_stems))) > 1
    names = _field_names([*folders, *words], len(folders))
    fields = ["*" if name is None else f"{{{name}}}" for name in names]
    in_name = fields[len(folders) :]
    # Where some names have more words, the last field takes the rest unless a `*` does.
    if ragged and names[-1] not in ("label", "speaker"):
        in_name[-1] = "*"
    return "/".join([*fields[: len(folders)], separator.join(in_name)])


def _aligned(paths: list[list[str]]) -> list[list[str]]:
    """The components that all paths have, counted from the end, one list per depth."""
    return [list(level) for level in zip(*map(reversed, paths), strict=False)][::-1]


def _field_names(parts: list[list[str]], folders: int) -> list[str | None]:
    distinct = [set(part) for part in parts]
    free = [i for i, values in enumerate(distinct) if 1 < len(values) <= len(parts[i]) / 2]
    names: list[str | None] = [f"part{i + 1}" if i in free else None for i in range(len(parts))]

    def give(name: str, candidates: list[int]) -> None:
        if candidates and name not in names:
            names[chosen := candidates[0]] = name
            free[:] = [i for i in free if parts[i] != parts[chosen]]

    def after_speaker_word(i: int) -> bool:
        return i > 0 and all(_SPEAKER_COLUMN.fullmatch(word.lower()) for word in distinct[i - 1])

    give("split", [i for i in free if all(map(split_of, distinct[i]))])
    give("speaker", [i for i in free if all(map(_SPEAKER_VALUE.fullmatch, distinct[i]))])
    give("speaker", [i for i in free if after_speaker_word(i)])
    few = [i for i in free if len(distinct[i]) <= _MOST_CLASSES]
    worded = [i for i in few if not any(re.search(r"\d", value) for value in distinct[i])]
    give("label", sorted(worded, key=lambda i: (len(distinct[i]), i >= folders, -i)) or few[:1])
    # The last word usually counts takes, which would be a harmful guess at the speaker.
    give("speaker", [i for i in free if len(distinct[i]) >= 4 and i < len(parts) - 1])
    return names
