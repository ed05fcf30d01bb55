"""A user's table of features, or another tool's predictions, lined up with a corpus's clips.

Importing this module imports numpy and pyarrow. Bad input never raises: it is listed in `faults`,
and the arrays may be used only if that list is empty.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paraling.corpus.dataset import Clip, Label
from paraling.corpus.labels import name_key
from paraling.corpus.readers.clip_matching import match_rows
from paraling.corpus.readers.numbers import NumberColumn
from paraling.corpus.readers.operations import with_our_columns
from paraling.corpus.readers.sheets import cell_text
from paraling.corpus.readers.stretch_columns import choose_stretch_columns
from paraling.corpus.readers.table import Row, Table, TableOptions, column_key, usual_column
from paraling.corpus.readers.wide_table import WideTable, read_wide_table
from paraling.corpus.recordings import locate_recordings
from paraling.errors import ParalingError
from paraling.wording import counted, first_few

_ROW_COUNTER = re.compile(r"|unnamed:\d+(\.\d+)?|indexlevel\d+|level\d|index|idx|row|id|\.\.\.1")
_NEVER_FEATURES = re.compile(r"(label|class|target|speaker|fold)s?(id|code)?|corpus|task|system")
_PREDICTION_KEYS = ("prediction", "predictions", "predicted", "pred", "predictedlabel", "ypred")
_PROBABILITY = re.compile(r"prob(?:ability|a)?[_ ](.+)", re.IGNORECASE)
_PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_SUM_TOLERANCE = 0.005  # for each class, since probabilities may be rounded to two decimals


@dataclass
class ClipFeatures:
    columns: list[str] = field(default_factory=list)
    values: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class ClipPredictions:
    predictions: list[Label] = field(default_factory=list)
    probabilities: np.ndarray | None = None
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_features(
    path: Path,
    clips: Sequence[Clip],
    *,
    used_columns: Iterable[str] = (),
    corpus_columns: Iterable[str] = (),
    corpora: Iterable[str] = (),
) -> ClipFeatures:
    """Return the features' names, and their values as float32 of shape (clips, columns).

    `used_columns` hold the corpus's labels, speakers, folds and groups, and are never features.
    Neither are the other `corpus_columns`, unless the table has nothing else, as when one table
    is both the manifest and the features. A Parquet column of lists gives `NAME_0`, `NAME_1`, ...
    """
    try:
        matched = _MatchedTable(read_wide_table(path), clips, {}, corpora)
        features = ClipFeatures(notes=matched.notes)
        blocks = []
        for position in _feature_positions(matched, used_columns, corpus_columns):
            name, block = matched.table.names[position], matched.numbers(position, np.float32)
            blocks.append(block.reshape(len(clips), -1) if clips else block.reshape(0, 1))
            listed = [f"{name}_{i}" for i in range(blocks[-1].shape[1])]
            features.columns += [name] if block.ndim == 1 else listed
    except ParalingError as error:
        return ClipFeatures(faults=[str(error)])
    features.values = np.ascontiguousarray(np.vstack([block.T for block in blocks]).T)
    features.faults = matched.faults()
    return features


def read_predictions(
    path: Path,
    clips: Sequence[Clip],
    classes: Sequence[str] = (),
    *,
    task: str | None = None,
    mapping: Mapping[str, str] | None = None,
    corpora: Iterable[str] = (),
) -> ClipPredictions:
    """Return each clip's prediction, and any probabilities with shape (clips, classes).

    A prediction is one of `classes`, or a number if there are none. `mapping` is the task's `map`,
    so the table may use the old names. Where the table has a `task` column that names `task`,
    only those rows are read.
    """
    try:
        matched = _MatchedTable(
            read_wide_table(path), clips, {"task": task} if task else {}, corpora
        )
        keys = list(map(column_key, matched.table.names))
        found = [i for key in _PREDICTION_KEYS for i, other in enumerate(keys) if other == key]
        if not found or keys.count(keys[found[0]]) > 1:
            raise ParalingError(
                f"{path}: Needs one column named `prediction`. "
                f"It has: {first_few(matched.table.names, 12)}."
            )
        if not classes:
            numbers = matched.numbers(found[0], np.float64).tolist()
            return ClipPredictions(numbers, None, matched.faults(), matched.notes)
        spellings = {name_key(old): new for old, new in (mapping or {}).items()}
        own = {name_key(name): name for name in classes}
        known = {old: own[name_key(new)] for old, new in spellings.items() if name_key(new) in own}
        known |= own
        predictions: list[Label] = []
        for clip, cell in enumerate(matched.cells(found[0])):
            predictions.append(known.get(name_key(_unescaped(cell)), ""))
            if not predictions[-1]:
                cause = f"`{cell}` is not a class" if cell else "The prediction is empty"
                matched.blame(clip, f"{cause}. Allowed: {first_few(classes, 20)}.")
        probabilities = _probabilities(matched, classes, known)
    except ParalingError as error:
        return ClipPredictions(faults=[str(error)])
    return ClipPredictions(predictions, probabilities, matched.faults(), matched.notes)


class _MatchedTable:
    """A table's columns in the order of the clips. It collects the faults of the cells it reads."""

    def __init__(
        self,
        table: WideTable,
        clips: Sequence[Clip],
        only: Mapping[str, str],
        corpora: Iterable[str],
    ) -> None:
        self.table = table
        columns = {column_key(name): name for name in table.names}
        stretch = choose_stretch_columns(columns, TableOptions()).keys
        if "end" in stretch or "start" not in stretch:
            stretch.pop("duration", None)  # It cuts nothing here, and may be a feature.
        self.naming = {
            i
            for i, name in enumerate(table.names)
            if usual_column(name) == "file" or column_key(name) in stretch.values()
        }
        rows = self._rows()
        positions = {id(row): position for position, row in enumerate(rows.rows)}
        rows.rows = [
            row for row in rows.rows if row.cells["file"] not in ("", rows.columns["file"])
        ]
        for key, value in only.items():
            rows.rows = [row for row in rows.rows if row.cells.get(key) == value] or rows.rows
        matches = match_rows(rows.source, locate_recordings(rows, audio=False), clips, corpora)
        if clips and len(matches.faults) > 20 and not any(matches.rows):
            more = counted(len(matches.faults) - 5, "more fault")
            example = f" It starts with `{rows.rows[0].cells['file']}`." if rows.rows else ""
            matches.faults[5:] = [f"{rows.source}: {more}; no clip has a row of its own.{example}"]
        self.notes = matches.notes
        self._faults = [f"{r.place}: {r.fault}" for r in rows.rows if r.fault] + matches.faults
        self._matched = matches.rows
        self._present = np.array([row is not None for row in matches.rows], bool)
        self._order = pa.array([row and positions[id(row)] for row in matches.rows], pa.int64())
        self._blamed: dict[int, list[str]] = defaultdict(list)

    def _rows(self) -> Table:
        """Return the columns that say which clip a row is for, as a table of text."""
        names, source = self.table.names, self.table.path.name
        keys = {
            i: key
            for i, key in enumerate(map(column_key, names))
            if i in self.naming or key in ("corpus", "task", "system")
        }
        if repeated := [key for key, count in Counter(keys.values()).items() if count > 1]:
            raise ParalingError(f"{source}: Two columns are named `{repeated[0]}`. Rename one.")
        columns = [map(_unescaped, self.table.cells(i)) for i in keys]
        rows = [
            Row(f"{source}, row {number}", dict(zip(keys.values(), cells, strict=True)), "")
            for number, *cells in zip(self.table.row_numbers, *columns, strict=True)
        ]
        header = {key: names[i] for i, key in keys.items()}
        return with_our_columns(
            Table(source, header, rows, self.table.decimal_comma), TableOptions()
        )

    def blame(self, clip: int, fault: str) -> None:
        """Record a fault of the clip's row. A clip with no row has been listed already."""
        if self._present[clip]:
            self._blamed[clip].append(fault)

    def faults(self) -> list[str]:
        return self._faults + [
            f"{row.place}: {' '.join(faults[:3])}"
            + f" The row has {len(faults) - 3:,} more such cells." * (len(faults) > 3)
            for clip, faults in sorted(self._blamed.items())
            if (row := self._matched[clip])
        ]

    def cells(self, position: int) -> list[str]:
        return list(map(cell_text, self.table.columns[position].take(self._order).to_pylist()))

    def numbers(self, position: int, dtype: type[np.floating]) -> np.ndarray:
        """Return a column with shape (clips,), or (clips, length) if its cells are lists."""
        name, column = self.table.names[position], self.table.columns[position].take(self._order)
        try:
            if pa.types.is_nested(column.type):
                exact = _list_numbers(column)
            elif pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
                exact = _text_numbers(column, decimal_comma=self.table.decimal_comma)
            else:
                exact = _floats(column)
        except pa.ArrowException:
            exact = np.full(len(column), np.nan)
        with np.errstate(over="ignore"):
            values = exact.astype(dtype)
        wrong = ~np.isfinite(values).all(axis=tuple(range(1, values.ndim))) & self._present
        if 1 < wrong.sum() == self._present.sum():
            first = cell_text(column[int(wrong.argmax())].as_py())[:40]
            self._faults.append(
                f"{self.table.path.name}: No cell of the column `{name}` is a finite number; the "
                f"first is {f'`{first}`' if first else 'empty'}. Correct or remove the column."
            )
            return values
        for clip in np.flatnonzero(wrong).tolist():
            if values.ndim > 1:
                self.blame(clip, f"`{name}` needs {values.shape[1]} finite numbers.")
            else:
                cell = cell_text(column[clip].as_py())
                found = f"`{cell[:40]}`" if cell else "an empty cell"
                self.blame(clip, f"`{name}` needs a finite number, not {found}.")
        return values


def _unescaped(cell: str) -> str:
    """Remove the apostrophe that our own tables put before text that looks like a formula."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def _floats(column: Any) -> np.ndarray:
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _text_numbers(column: Any, *, decimal_comma: bool) -> np.ndarray:
    """Read a column of text as numbers, with NaN for each cell that is none."""
    with suppress(pa.ArrowInvalid):
        return _floats(column)
    column = pc.utf8_trim_whitespace(column)
    if decimal_comma and not pc.any(pc.match_substring(column, ".")).as_py():
        column = pc.replace_substring(column, ",", ".")
    if not pc.any(pc.match_substring_regex(column, "[,\N{MINUS SIGN}]")).as_py():
        return _floats(pc.if_else(pc.match_substring_regex(column, _PLAIN_NUMBER), column, None))
    cells = [cell or "" for cell in column.to_pylist()]
    numbers, values = NumberColumn(cells, decimal_comma=decimal_comma), np.full(len(cells), np.nan)
    for i, cell in enumerate(cells):
        with suppress(ParalingError):
            values[i] = numbers.number(cell)
    return values


def _list_numbers(column: Any) -> np.ndarray:
    """Stack a column of lists, with NaN for each list whose length is not the usual one."""
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    usual = int(np.bincount(lengths[lengths > 0], minlength=2)[1:].argmax()) + 1
    values = np.full((len(column), usual), np.nan)
    regular = lengths == usual
    values[regular] = _floats(pc.list_flatten(column.filter(regular))).reshape(-1, usual)
    return values


def _holds_words(column: Any) -> bool:
    """Whether a column holds names or remarks, and no number in any spelling."""
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return False

    def has(cells: Any, shape: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(cells, shape, ignore_case=True)).as_py())

    number = r"^\W*(\d[\d\We]*|nan?|inf)$"
    return not has(column[:10], number) and not has(column, number) and has(column, r"\pL")


def _feature_positions(
    matched: _MatchedTable, used_columns: Iterable[str], corpus_columns: Iterable[str]
) -> list[int]:
    table = matched.table
    used, in_corpus = set(map(column_key, used_columns)), set(map(column_key, corpus_columns))
    others = {i: column_key(name) for i, name in enumerate(table.names) if i not in matched.naming}
    allowed = [
        i
        for i, key in others.items()
        if not (key in used or usual_column(key) or table.names[i] in table.index_names)
        and not (_ROW_COUNTER.fullmatch(key) or _NEVER_FEATURES.fullmatch(key))
        and not _holds_words(table.columns[i])
    ]
    kept = [i for i in allowed if others[i] not in in_corpus] or allowed
    if not kept:
        raise ParalingError(
            f"{table.path}: No column holds features. Beside `file`, the table needs columns of "
            "numbers that are not labels, speakers, folds or row numbers."
        )
    if repeated := [name for name, n in Counter(table.names[i] for i in kept).items() if n > 1]:
        raise ParalingError(f"{table.path}: Two columns are named `{repeated[0]}`. Rename one.")
    if others[kept[0]] in in_corpus:
        matched.notes.append(
            f"{table.path.name}: The features are columns of the corpus's own table: "
            f"{first_few((f'`{table.names[i]}`' for i in kept), 30)}. Any that follows from a "
            "label would give it away: list such columns under the table's `ignore`."
        )
    if left_out := sorted(others.keys() - set(kept)):
        names = (f"`{table.names[i]}`" if others[i] else "a column with no name" for i in left_out)
        matched.notes.append(
            f"{table.path.name}: Left out {first_few(dict.fromkeys(names), 12)}. "
            "Words, row numbers and what the corpus uses or you `ignore` are not features."
        )
    return kept


def _probabilities(
    matched: _MatchedTable, classes: Sequence[str], known: Mapping[str, str]
) -> np.ndarray | None:
    """Read the `probability_CLASS` columns, and add up those that `map` makes one class."""
    source = matched.table.path.name
    by_class = defaultdict(list)
    for position, name in enumerate(matched.table.names):
        # A table of several tasks has empty columns for the classes of the others.
        if (match := _PROBABILITY.fullmatch(name)) and any(matched.cells(position)):
            if name_key(match[1]) not in known:
                raise ParalingError(
                    f"{source}: `{name}` names no class. Allowed: {first_few(classes, 20)}."
                )
            by_class[known[name_key(match[1])]].append(matched.numbers(position, np.float64))
    if not by_class:
        return None
    if absent := [f"`probability_{name}`" for name in classes if name not in by_class]:
        raise ParalingError(
            f"{source}: There is no {first_few(absent)}. Give every class a probability, or none."
        )
    shares = np.column_stack([np.sum(by_class[name], axis=0) for name in classes])
    sums = shares.sum(axis=1)
    wrong = (shares < 0).any(axis=1) | (abs(sums - 1) > _SUM_TOLERANCE * len(classes) + 1e-9)
    for clip in np.flatnonzero(wrong).tolist():
        matched.blame(clip, "The probabilities must lie between 0 and 1, and add up to 1.")
    return shares
