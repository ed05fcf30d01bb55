"""JSON and JSON Lines as a table: a row for each object, and a column for each key."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from paraling.corpus.labels import split_of
from paraling.corpus.locate import recipe_folder
from paraling.corpus.readers.header import MissingHeaderError
from paraling.corpus.readers.lhotse import is_lhotse, lhotse_records
from paraling.corpus.readers.sheets import text_lines
from paraling.corpus.readers.table import (
    MAX_ROWS,
    Row,
    Table,
    TableOptions,
    check_row_count,
    column_key,
    usual_column,
)
from paraling.errors import ParalingError

Record = tuple[str, Any]  # where an object stands in its file, and the object

_NOT_SPACE = re.compile(r"\S")
_NO_TEXT = re.compile("[\0\ud800-\udfff]")  # JSON can spell these, though no text holds them
_EMOBOX_KEYS = {"dataset", "wav", "length", "channel"}


def read_json_table(
    lines: list[str], path: Path, options: TableOptions, anchors: set[str]
) -> Table:
    """Read objects that have a key in `anchors`. With no anchors, any objects will do."""
    records = _records(lines, path)
    top = list(islice(records, 1))
    records = chain(top, records)
    if lhotse := bool(top) and is_lhotse(top[0][1]):
        beside = path.with_name(path.name.replace("supervisions", "recordings"))
        found = beside != path and beside.is_file()
        recordings = _records(text_lines(beside, options.encoding), beside) if found else ()
        records = lhotse_records(records, [recording for _, recording in recordings])
    table = _table(records, path, anchors | options.known_keys() - options.ignored)
    if not table.rows:
        raise ParalingError(f"{path}: The table is empty.")
    if anchors and not anchors & table.columns.keys():
        raise MissingHeaderError(path, "file", list(table.columns.values()))
    if any("\\u" in line for line in lines):
        for row in table.rows:
            if _NO_TEXT.search("".join(row.cells.values())):
                row.fault, row.cells = "An escape (`\\u`) spells no valid character.", {}
    if emobox := table.columns.keys() >= _EMOBOX_KEYS:
        table.not_stretch |= {"channel", "length"}  # Its `channel` counts the file's channels.
    if emobox or lhotse:
        files = [row.cells.get("wav" if emobox else "file", "") for row in table.rows[:100]]
        folder = recipe_folder(path.parent, files, levels=3)
        for row in table.rows:
            row.folder = folder
    return table


def _records(lines: list[str], path: Path) -> Iterator[Record]:
    """Yield each line's object, or the objects that the file's one value holds."""
    values = _values("\n".join(lines), path)
    first = list(islice(values, 2))
    if len(first) != 1:
        return chain(first, values)
    whole = first[0][1]
    if isinstance(whole, list):
        return _numbered(whole)
    if not isinstance(whole, dict) or is_lhotse(whole):
        return iter(first)
    files = [value for name, value in whole.items() if usual_column(name) == "file"]
    lists = {k: v for k, v in whole.items() if isinstance(v, list) and v and isinstance(v[0], dict)}
    if any(isinstance(value, str) for value in files):
        return iter(first)
    if lists and all(map(split_of, lists)):
        return (
            (f"{split} {where}", item | {"split": split} if isinstance(item, dict) else item)
            for split, items in lists.items()
            for where, item in _numbered(items)
        )
    if len(lists) == 1:  # as in {"version": 1, "data": [...]}
        return _numbered(*lists.values())
    if not all(isinstance(value, dict | list) for value in whole.values()):
        return iter(first)
    if any(usual_column(name) for name in whole):
        return _by_column(whole, path)
    return (
        (f"item {key!a}", {"id": key} | item if isinstance(item, dict) else item)
        for key, item in whole.items()
    )


def _numbered(items: list[Any]) -> Iterator[Record]:
    return ((f"item {number}", item) for number, item in enumerate(items, 1))


def _by_column(whole: dict[str, Any], path: Path) -> Iterator[Record]:
    """Read a list or a map for each column, as pandas' `to_json` writes by default."""
    columns = {k: v if isinstance(v, dict) else dict(enumerate(v)) for k, v in whole.items()}
    if len({frozenset(column) for column in columns.values()}) > 1:
        raise ParalingError(f"{path}: The columns do not all have the same rows.")
    rows = next(iter(columns.values()))
    return _numbered([{name: column[row] for name, column in columns.items()} for row in rows])


def _values(text: str, path: Path) -> Iterator[Record]:
    """Yield the text's top-level values. Numbers stay text, so they keep their spelling."""
    decode = json.JSONDecoder(
        parse_float=str,
        parse_int=str,
        parse_constant=lambda name: None if name == "NaN" else name,
        object_pairs_hook=_without_repeats,
    ).raw_decode
    line, start, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, start := found.start())
        try:
            value, end = decode(text, start)
        except json.JSONDecodeError as error:
            raise ParalingError(
                f"{path}, line {error.lineno}, column {error.colno}: Not JSON. {error.msg}."
            ) from None
        except KeyError as error:
            raise ParalingError(f"{path}, from line {line}: {error} is given twice.") from None
        except RecursionError:
            raise ParalingError(f"{path}, line {line}: The values are nested too deeply.") from None
        yield f"row {line}", value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Raise KeyError for a repeated key, whose first value would be lost."""
    if len(record := dict(pairs)) < len(pairs):
        seen: set[str] = set()
        raise KeyError(next(key for key, _ in pairs if key in seen or seen.add(key)))  # type: ignore[func-returns-value]
    return record


def _table(records: Iterable[Record], path: Path, read: set[str]) -> Table:
    """`read` has the keys of the columns that will be used, of which an object may have one."""
    columns: dict[str, str] = {}
    keys_of: dict[tuple[str, ...], list[str]] = {}
    rows, source, folder = [], path.name, str(path.parent)
    for place, record in islice(records, MAX_ROWS + 1):
        if not isinstance(record, dict):
            fault = str(record) if isinstance(record, ParalingError) else None
            fault = fault or 'Expected an object, such as {"file": "a.wav", "speaker": "p1"}.'
            rows.append(Row(f"{source}, {place}", {}, folder, fault))
            continue
        try:
            names, cells = tuple(record), list(map(str.strip, record.values()))
        except TypeError:
            flat = list(_flat(record))
            names, cells = tuple(name for name, _ in flat), [cell for _, cell in flat]
        if (keys := keys_of.get(names)) is None:
            keys = keys_of[names] = list(map(column_key, names))
            if twice := [key for key in read.intersection(keys) if keys.count(key) > 1]:
                raise ParalingError(
                    f"{path}, {place}: Two keys are named `{twice[0]}`. Rename one."
                )
            for key, name in zip(keys, names, strict=True):
                columns.setdefault(key, _NO_TEXT.sub("?", name))
        rows.append(Row(f"{source}, {place}", dict(zip(keys, cells, strict=True)), folder))
    check_row_count(len(rows), str(path))
    if rows and not columns:
        raise ParalingError(f"{rows[0].place}: {rows[0].fault or 'The object is empty.'}")
    return Table(source, columns, rows)


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield names and cells. The key `path` within the key `audio` is named `audio_path`."""
    for name, value in record.items():
        if isinstance(value, list) and len(value) < 2:
            value = next(iter(value), None)
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}_")
        elif value is None or isinstance(value, str):
            yield prefix + name, (value or "").strip()
        else:
            yield prefix + name, json.dumps(value, ensure_ascii=False)
