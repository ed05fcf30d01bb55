"""An audformat database as one table.

The files are read directly: the audformat package would unpickle any `.pkl` copy beside them.
"""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from paraling.corpus.readers.manifest import read_table
from paraling.corpus.readers.numbers import NumberColumn
from paraling.corpus.readers.table import Row, Table, TableOptions, column_key, usual_column
from paraling.corpus.readers.text import read_text
from paraling.errors import ParalingError
from paraling.wording import counted

Stretch = tuple[float, float | None]
_WHOLE: Stretch = (0.0, None)


def read_audformat(folder: Path, options: TableOptions) -> Table:
    """Join the tables on (file, start, end). The tables of the tasks' labels define the clips."""
    path = folder / "db.yaml"
    try:
        header = yaml.load(read_text(path), Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        tables = [_read_part(folder, header, name, options) for name in _names(header, options)]
    except (yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
        raise ParalingError(f"{path}: Not the header of an audformat database ({error}).") from None

    columns = {key: name for table in tables for key, name in table.columns.items()}
    read = options.known_keys() | set(filter(usual_column, columns))
    read -= {"file", "start", "end", *options.ignored}
    labels = {options.sources.get(key, key) for key in options.labels}
    named = bool(options.tables) or not labels & columns.keys()
    by_file: dict[str, dict[Stretch, Row]] = defaultdict(dict)
    labelled: dict[str, set[Stretch]] = defaultdict(set)
    in_split: dict[str, set[Stretch]] = defaultdict(set)
    for table in tables:
        defines_clips = named or labels & table.columns.keys()
        for row in table.rows:
            file, stretch = row.cells.get("file", ""), _stretch(row)
            _merge(by_file[file].setdefault(stretch, row), row, read, header)
            if defines_clips or "split" in table.columns:
                (labelled if defines_clips else in_split)[file].add(stretch)

    rows, uncut = [], 0
    for file, stretches in by_file.items():
        # A test set may come without labels.
        clips = labelled[file] or in_split[file] or stretches.keys() & {_WHOLE}
        uncut += clips == {_WHOLE} and len(stretches) > 1
        rows += _clips(stretches, clips - {_WHOLE} or clips, read)
    note = (
        f"Tables with no task's labels have segments in {counted(uncut, 'file')}. They do not cut "
        "the clips, unless `tables` names them."
    )
    others = columns.keys() - {"start", "end", "channel"}  # Times come from the index alone.
    return Table(folder.name, columns, rows, notes=[note] if uncut else [], not_stretch=others)


def _merge(first: Row, row: Row, read: set[str], header: dict[str, Any]) -> None:
    """Add a row's cells to the first row for the same stretch."""
    for key, value in row.cells.items():
        known = first.cells.get(key)
        if key in read and known and value and known != value:
            raise ParalingError(
                f"{first.place} and {row.place} disagree on `{key}`: `{known}` and "
                f"`{value}`. Choose with `tables` among: {', '.join(header['tables'])}."
            )
        first.cells[key] = known or value


def _names(header: dict[str, Any], options: TableOptions) -> list[str]:
    for name in options.tables:
        if name not in header["tables"]:
            raise ParalingError(f"No table `{name}`. There are: {', '.join(header['tables'])}.")
    return list(options.tables or header["tables"])


def _read_part(folder: Path, header: dict[str, Any], name: str, options: TableOptions) -> Table:
    """Read one table, with its split and with what its schemes say about each label."""
    table = _stored(folder, name, {"file"}, options)
    about = header["tables"][name]
    split = header.get("splits", {}).get(about.get("split_id"), {}).get("type")
    if split in ("train", "dev", "test"):
        table.columns["split"] = "split"
        for row in table.rows:
            row.cells["split"] = split
    for column, details in (about.get("columns") or {}).items():
        scheme = header.get("schemes", {}).get((details or {}).get("scheme_id"), {})
        traits = _traits(folder, header, scheme.get("labels"), options)
        prefixes = [f"{column}_"] + [""] * _owns_scheme(column, details, header, options)
        names = {trait: [p + trait for p in prefixes] for its in traits.values() for trait in its}
        table.columns = {column_key(n): n for its in names.values() for n in its} | table.columns
        cells = {
            label: {column_key(name): its[trait] for trait in its for name in names[trait]}
            for label, its in traits.items()
        }
        for row in table.rows if traits else ():
            row.cells = cells.get(row.cells.get(column_key(column), ""), {}) | row.cells
    return table


def _owns_scheme(column: str, details: Any, header: dict[str, Any], options: TableOptions) -> bool:
    """Whether the scheme's traits go under their own names, as `gender` does for the speaker."""
    users = {
        column_key(name)
        for table in header["tables"].values()
        for name, other in (table.get("columns") or {}).items()
        if (other or {}).get("scheme_id") == (details or {}).get("scheme_id")
    }
    speaker = options.sources.get("speaker")
    is_speaker = column_key(column) == speaker if speaker else usual_column(column) == "speaker"
    return is_speaker or len(users) == 1


def _traits(
    folder: Path, header: dict[str, Any], labels: Any, options: TableOptions
) -> dict[str, dict[str, str]]:
    """Return a scheme's facts about each of its labels, such as each speaker's age."""
    if isinstance(labels, str):
        level = column_key(next(iter(header["misc_tables"][labels]["levels"])))
        rows = _stored(folder, labels, {level}, options).rows
        return {row.cells.pop(level, ""): row.cells for row in rows}
    return {
        label: {column_key(k): v for k, v in traits.items() if isinstance(v, str) and v != "null"}
        for label, traits in (labels.items() if isinstance(labels, dict) else ())
        if isinstance(traits, dict)
    }


def _stored(folder: Path, name: str, anchors: set[str], options: TableOptions) -> Table:
    for path in (folder / f"db.{name}.parquet", folder / f"db.{name}.csv"):
        if path.exists():
            return read_table(path, TableOptions(encoding=options.encoding), anchors)
    raise ParalingError(
        f"{folder}: There is no db.{name}.parquet or db.{name}.csv. Pickled tables are not read: "
        "save the database with `storage_format='parquet'`."
    )


def _stretch(row: Row) -> Stretch:
    times = NumberColumn(())
    try:
        start, end = (times.seconds(row.cells.get(key, "")) for key in ("start", "end"))
    except ParalingError as error:
        raise ParalingError(f"{row.place}: {error}") from None
    return start or 0.0, end


def _clips(stretches: dict[Stretch, Row], clips: set[Stretch], read: set[str]) -> list[Row]:
    """Return one file's clips. Each fills its gaps from the other rows that overlap it.

    The whole file's row comes first. Other segments count only where they all agree.
    """
    whole = stretches[_WHOLE].cells if _WHOLE in stretches else {}
    whole = {key: value for key, value in whole.items() if key not in ("start", "end")}
    others = [(stretch, row) for stretch, row in stretches.items() if stretch not in clips]
    givers = {key: [(s, row.cells[key]) for s, row in others if row.cells.get(key)] for key in read}
    rows = []
    for (start, end), row in stretches.items():
        if (start, end) not in clips:
            continue
        row.cells |= {key: value for key, value in whole.items() if not row.cells.get(key)}
        for key in (key for key in read if not row.cells.get(key)):
            values = {
                value
                for (first, last), value in givers[key]
                if first < (end or math.inf) and start < (last or math.inf)
            }
            row.cells[key] = values.pop() if len(values) == 1 else ""
        rows.append(row)
    return rows
