"""Gives each row its tasks' labels. Rows that are ratings of one clip become one."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from paraling.corpus.checked_rows import CheckedRow, faultless
from paraling.corpus.labels import LOOKS_MISSING, class_of, name_key, read_labels
from paraling.corpus.naming import rater_column
from paraling.corpus.raters import Raters, winner
from paraling.corpus.readers.table import Table, TableOptions, column_key
from paraling.corpus.settings import CorpusSettings, TaskSettings


class _Dropped(str):
    """A rating that `drop` names. It takes part in a vote, and the clip leaves if it wins."""


_Ratings = dict[str, dict[int, list[Any]]]  # by task, and then by the `id` of a row


def read_tasks(
    entries: list[CheckedRow], table: Table, settings: CorpusSettings
) -> tuple[list[CheckedRow], dict[str, Raters], list[str]]:
    """Return the labelled rows, the record of each task that has raters, and notes."""
    ratings: _Ratings = {}
    notes = []
    for name, task in settings.tasks.items():
        keys = list(map(column_key, task.label_columns(name)))
        owners, cells = entries, [entry.row.cells.get(keys[0], "") for entry in entries]
        if task.raters:
            each = [(entry, cell) for entry in entries for cell in _ratings_in(entry, keys)]
            # R and pandas write `NA` for a rating that was not given, which must not win a vote.
            absent = LOOKS_MISSING - set(map(name_key, task.map))
            owners = [entry for entry, _ in each]
            cells = ["" if cell.lower() in absent else cell for _, cell in each]
        column = read_labels(
            cells,
            task=name,
            regression=task.kind == "regression" or task.raters == "mean",
            mapping=task.map,
            drop=task.drop,
            cuts=() if task.raters == "mean" else task.threshold,
            decimal_comma=table.decimal_comma,
            noun="ratings" if task.raters else "clips",
        )
        notes += column.notes
        for i, fault in column.faults.items():
            row = owners[i].row
            row.fault = f"{row.fault} {fault}" if row.fault else fault
        if task.raters:
            ratings[name] = defaultdict(list)
            dropped = {i: _Dropped(label) for i, label in column.dropped.items()}
            for i, rating in (column.labels | dropped).items():
                ratings[name][id(owners[i])].append(rating)
            continue
        for i, label in column.labels.items():
            entries[i].labels[name] = label
        for i in column.dropped:
            entries[i].dropped_by += (name,)
    if not ratings:
        return entries, {}, notes
    ignored = TableOptions(settings.columns).ignored
    rater = rater_column({key: name for key, name in table.columns.items() if key not in ignored})
    entries = _one_row_for_each_clip(entries, ratings, rater)
    raters = {n: _settle(n, settings.tasks[n], faultless(entries), ratings[n]) for n in ratings}
    return entries, raters, notes + [f"task {n}: {its.sentence}" for n, its in raters.items()]


def _ratings_in(entry: CheckedRow, keys: Sequence[str]) -> Iterator[str]:
    """Yield a row's ratings. A cell may hold a list of them, as JSON, Python or numpy write one."""
    for cell in (entry.row.cells.get(key, "") for key in keys):
        if not (cell.startswith("[") and cell.endswith("]")):
            yield cell
        elif cell[1:].lstrip().startswith(("{", "[")):
            entry.row.fault = "The list of ratings is nested. Give one word or number for each."
        else:
            bare = r"[^,\s][^,]*" if "," in cell else r"\S+"  # numpy writes no commas.
            for item in re.findall(rf"""'[^']*'|"[^"]*"|{bare}""", cell[1:-1]):
                yield "" if item == "None" else item.strip().strip("'\"")


def _one_row_for_each_clip(
    entries: list[CheckedRow], ratings: _Ratings, rater: str | None
) -> list[CheckedRow]:
    """A clip's first row takes the others' ratings, and keeps the cells on which all agree."""
    clips = defaultdict(list)
    for entry in faultless(entries):
        clips[entry.segment].append(entry)
    merged = set()
    for rows in clips.values():
        if rater:
            _mark_second_ratings(rows, ratings, rater)
        first, *others = faultless(rows) or rows[:1]
        said = (first.speaker, first.side, first.labels)
        if any((other.speaker, other.side, other.labels) != said for other in others):
            continue  # These rows are found to be at odds later, as repeats are.
        for other in others:
            merged.add(id(other))
            first.row.cells = dict(first.row.cells.items() & other.row.cells.items())
            for by_row in ratings.values():
                by_row[id(first)] += by_row.pop(id(other), [])
    return [entry for entry in entries if id(entry) not in merged]


def _mark_second_ratings(rows: Sequence[CheckedRow], ratings: _Ratings, rater: str) -> None:
    """A rater who is counted twice would sway the label, and raise the agreement."""
    key = column_key(rater)
    for by_row in ratings.values():
        rated = [entry for entry in rows if by_row.get(id(entry)) and entry.row.cells.get(key)]
        counts = Counter(name_key(entry.row.cells[key]) for entry in rated)
        for entry in rated:
            if counts[name_key(name := entry.row.cells[key])] > 1:
                entry.row.fault = (
                    f"`{name}` rates `{entry.recording.file}` more than once. Keep one rating, "
                    f"or count all with `columns: {{{rater}: none}}`."
                )


def _settle(
    name: str, task: TaskSettings, entries: Sequence[CheckedRow], ratings: Mapping[int, list[Any]]
) -> Raters:
    """Give each clip the label that its ratings come to."""
    assert task.raters
    units = []
    for entry in entries:
        if not (given := ratings.get(id(entry))):
            continue
        if task.raters == "vote":
            label = winner(given)
        elif numbers := [rating for rating in given if not isinstance(rating, _Dropped)]:
            given, mean = numbers, round(math.fsum(numbers) / len(numbers), 12)
            label = class_of(mean, task.threshold) if task.threshold else mean
        else:
            given, label = [], given[0]
        units.append(given)
        if isinstance(label, _Dropped):
            entry.dropped_by += (name,)
        elif label is not None:
            entry.labels[name] = label
    return Raters.of(task.raters, units)
