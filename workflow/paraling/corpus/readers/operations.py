"""What a config does to any layout's table: `pattern`, `columns`, `values`, `join` and `where`."""

import math
from collections.abc import Callable, Mapping, Sequence

from paraling.corpus.labels import LOOKS_MISSING, UNLABELLED, name_key, split_of, value_key
from paraling.corpus.readers.joins import JoinedTable
from paraling.corpus.readers.numbers import NumberColumn
from paraling.corpus.readers.pattern import apply_pattern
from paraling.corpus.readers.stretch_columns import read_stretch_columns
from paraling.corpus.readers.table import (
    Table,
    TableOptions,
    check_named,
    column_key,
    name_columns,
    usual_column,
)
from paraling.corpus.settings import RowCondition
from paraling.errors import ParalingError
from paraling.sections import nearest
from paraling.wording import first_few

_ANNOTATION_SUFFIXES = (".eaf", ".TextGrid", ".textgrid")


class NewValues:
    """The config's `values`, applied to table after table. Remembers which of them were met."""

    def __init__(self, values: Mapping[str, Mapping[str, str]]) -> None:
        self._values = values
        self._met: set[tuple[str, str]] = set()

    def apply(self, table: Table, done: set[str]) -> None:
        """Rename the values of the table's columns, but for those whose keys are in `done`."""
        for name, new_names in self._values.items():
            spelling = _spelling(name, table)
            loose = {spelling(old): new for old, new in new_names.items()}
            for key in _keys_of(name, table) - done:
                cells = {row.cells.get(key, "") for row in table.rows}
                self._met |= {(name, spelling(cell)) for cell in cells}
                new = {c: new_names.get(c, loose.get(spelling(c), c)) for c in cells}
                for row in table.rows:
                    if key in row.cells or not row.fault:
                        row.cells[key] = new[row.cells.get(key, "")]

    def notes(self, table: Table) -> list[str]:
        """Refuse a column that no table had, and note the values that no row had."""
        for name in self._values:
            _check_column(name, "values", table)
        unmet = [
            f"`{old}` in `{name}`"
            for name, new_names in self._values.items()
            for old in new_names
            if (name, _spelling(name, table)(old)) not in self._met
        ]
        return [f"`values` names {first_few(unmet)}, which no row has."] if unmet else []


def _keys_of(name: str, table: Table) -> set[str]:
    """Return the column's key, and that of `speaker`, `split` or a time that is read from it."""
    key = column_key(name)
    ours = {ours for ours, source in table.origins.items() if source == key not in table.origins}
    usual = usual_column(key)
    if usual and table.columns.get(usual) == table.columns.get(key):
        ours.add(usual)
    return {key, *ours} & table.columns.keys()


def _spelling(name: str, table: Table) -> Callable[[str], str]:
    """Return how the column's cells are compared. Speakers `1.1` and `1.10` are two people."""
    return name_key if "speaker" in _keys_of(name, table) else value_key


def _check_column(name: str, operation: str, table: Table) -> None:
    if column_key(name) not in table.columns:
        advice = nearest(name, dict.fromkeys(table.columns.values()))
        raise ParalingError(f"{table.source}: `{operation}` names no column `{name}`. {advice}")


def with_our_columns(
    table: Table,
    options: TableOptions,
    values: NewValues | None = None,
    joins: Sequence[JoinedTable] = (),
    split: str | None = None,
) -> Table:
    """Apply `pattern`, `columns`, `values` and `join` to a table of clips, and find its times.

    A column whose source comes with a joined table is made after that join. `split` is the one
    that the config gives all the rows.
    """
    pattern, done = options.pattern, set[str]()
    for joined in (None, *joins):
        if joined:
            joined.add_to(table)
            done |= table.columns.keys()
        while True:
            if pattern:
                name_columns(table, options, only="file")
                if "file" in table.columns:
                    _drop_annotation_suffixes(table)
                    apply_pattern(table, pattern)
                    pattern = None
            if not name_columns(table, options):
                break
        if split:
            table.fill("split", split)
            split = None
        if values:
            values.apply(table, done)
    check_named(table, options)
    if "file" not in table.columns:
        raise ParalingError(f"{table.source}: No column is named `file`. Check `columns`.")
    _drop_annotation_suffixes(table)
    return read_stretch_columns(table, options)


def _drop_annotation_suffixes(table: Table) -> None:
    """ELAN's and Praat's exports name the annotation file, which stands for the audio beside it."""
    for row in table.rows:
        if row.cells.get("file", "").endswith(_ANNOTATION_SUFFIXES):
            row.cells["file"] = row.cells["file"].rpartition(".")[0]


def keep_rows(table: Table, where: Mapping[str, RowCondition]) -> None:
    """Remove the rows that fail a condition. One whose fault hides the cell stays, as a fault."""
    count, unreadable = len(table.rows), {}
    for name, condition in where.items():
        _check_column(name, "where", table)
        key = column_key(name)
        cells = {row.cells.get(key, "") for row in table.rows}
        kept, faults = _passing(cells, name, condition, table)
        unreadable[key] = faults
        table.rows = [
            row
            for row in table.rows
            if row.cells.get(key, "") in kept or (row.fault and key not in row.cells)
        ]
        if not table.rows:
            found = first_few((f"`{cell}`" for cell in sorted(cells)), 10)
            raise ParalingError(f"{table.source}: `where` keeps no row. `{name}` has: {found}.")
    for key, faults in unreadable.items():
        for row in table.rows if faults else ():
            row.fault = row.fault or faults.get(row.cells.get(key, ""))
    if where:
        table.notes.append(f"`where` keeps {len(table.rows):,} of the {count:,} rows.")


def _passing(
    cells: set[str], name: str, condition: RowCondition, table: Table
) -> tuple[set[str], dict[str, str]]:
    """Return the cells whose rows stay, and the faults of those that should be numbers."""
    is_split = "split" in _keys_of(name, table)  # There `devel` also means `Development`.
    spelling = _spelling(name, table)
    names = {cell: {spelling(cell), split_of(cell) if is_split else None} for cell in cells}
    among, without = (set(map(spelling, v)) for v in (condition.among or (), condition.without))
    present = set().union(*names.values())
    given = [*(condition.among or ()), *condition.without]
    if unmet := [f"`{value}`" for value in given if spelling(value) not in present]:
        table.notes.append(f"`where` names {first_few(unmet)} in `{name}`, which no row has.")
    kept = {
        cell
        for cell, its in names.items()
        if (condition.among is None or its & among) and not its & without
    }
    if condition.lowest is None and condition.highest is None:
        return kept, {}
    lowest = -math.inf if condition.lowest is None else condition.lowest
    highest = math.inf if condition.highest is None else condition.highest
    numbers, faults = NumberColumn(kept, decimal_comma=table.decimal_comma), {}
    if missing := {cell for cell in kept if cell in UNLABELLED or cell.lower() in LOOKS_MISSING}:
        table.notes.append(f"`where` leaves out the rows that have no `{name}`.")
        kept -= missing
    for cell in list(kept):
        try:
            if not lowest <= numbers.number(cell) <= highest:
                kept.remove(cell)
        except ParalingError as error:
            faults[cell] = f"{error} `where` needs one in `{name}`. Rename it with `values`."
    return kept, faults
