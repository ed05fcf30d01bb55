"""An audformat database as one table.

The files are read directly: the audformat package would unpickle any `.pkl` copy beside them.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from paraling.corpus.readers.manifest import read_table
from paraling.corpus.readers.numbers import NumberColumn
from paraling.corpus.readers.table import Row, Table, TableOptions, column_key
from paraling.corpus.readers.text import read_text
from paraling.errors import ParalingError

Stretch = tuple[float, float | None]
_WHOLE: Stretch = (0.0, None)


def read_audformat(folder: Path, options: TableOptions) -> Table:
    """Join the tables on (file, start, end). A file's own values go to each of its segments."""
    path = folder / "db.yaml"
    try:
        header = yaml.load(read_text(path), Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        tables = [_read_part(folder, header, name, options) for name in _names(header, options)]
    except (yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
        raise ParalingError(f"{path}: Not the header of an audformat database ({error}).") from None

    read = options.known_keys() - {"file", "start", "end"}
    by_file: dict[str, dict[Stretch, Row]] = defaultdict(dict)
    for table in tables:
        for row in table.rows:
            first = by_file[row.cells.get("file", "")].setdefault(_stretch(row), row)
            for key in sorted(read & row.cells.keys()):
                known, value = first.cells.get(key), row.cells[key]
                if known and value and known != value:
                    raise ParalingError(
                        f"{first.place} and {row.place} disagree on `{key}`: `{known}` and "
                        f"`{value}`. Choose with `tables` among: {', '.join(header['tables'])}."
                    )
                first.cells[key] = known or value
    rows = [row for stretches in by_file.values() for row in _clips(stretches, read)]
    columns = {key: name for table in tables for key, name in table.columns.items()}
    return Table(folder.name, columns, rows)


def _names(header: dict[str, Any], options: TableOptions) -> list[str]:
    for name in options.tables:
        if name not in header["tables"]:
            raise ParalingError(f"No table `{name}`. There are: {', '.join(header['tables'])}.")
    return list(options.tables or header["tables"])


def _read_part(folder: Path, header: dict[str, Any], name: str, options: TableOptions) -> Table:
    """One table, with its split and with what its schemes say about each label."""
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
        table.columns |= {key: key for values in traits.values() for key in values}
        for row in table.rows if traits else ():
            row.cells = traits.get(row.cells.get(column_key(column), ""), {}) | row.cells
    return table


def _traits(
    folder: Path, header: dict[str, Any], labels: Any, options: TableOptions
) -> dict[str, dict[str, str]]:
    """A scheme's facts about each of its labels, such as each speaker's age."""
    if isinstance(labels, str):
        level = column_key(next(iter(header["misc_tables"][labels]["levels"])))
        rows = _stored(folder, labels, {level}, options).rows
        return {row.cells.get(level, ""): row.cells for row in rows}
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


def _clips(stretches: dict[Stretch, Row], read: set[str]) -> list[Row]:
    if len(stretches) > 1 and (whole := stretches.pop(_WHOLE, None)):
        for row in stretches.values():
            row.cells |= {key: row.cells.get(key) or whole.cells.get(key, "") for key in read}
    return list(stretches.values())
