"""Reads one table, in whichever format it was saved."""

import csv
import re
from pathlib import Path

from paraling.corpus.readers.header import (
    PARQUET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    MissingHeaderError,
    chosen_sheets,
    find_delimiter,
    table_of,
)
from paraling.corpus.readers.json_table import read_json_table
from paraling.corpus.readers.operations import with_our_columns
from paraling.corpus.readers.sheets import delimited_lines, parquet_lines, text_lines
from paraling.corpus.readers.table import Row, Table, TableOptions, is_template, stack
from paraling.corpus.readers.tiers import TIER_SUFFIXES, read_tiers
from paraling.errors import ParalingError

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", *JSON_SUFFIXES, *TIER_SUFFIXES),
    *(*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES),
)
_IEMOCAP_HEADER = "% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]"
_IEMOCAP_TURN = re.compile(
    r"\[.*?\]\s+(?P<file>(?P<session>Ses\d\d)[FM]_(?P<scenario>[a-z]+)\w+_(?P<sex>[FM])\w+)\s+"
    r"(?P<emotion>\w+)\s+\[(?P<valence>[^,]+), *(?P<activation>[^,]+), *(?P<dominance>[^,]+)\]"
)


def table_suffix(path: Path) -> str:
    """Return the extension that tells a file's format, in lower case and without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table(path: Path) -> bool:
    """Whether a file is named as a manifest, and not as audio."""
    return table_suffix(path) in TABLE_SUFFIXES


def read_manifest(path: Path, options: TableOptions) -> Table:
    """Read a table of clips with our names for its columns, and with its times."""
    return with_our_columns(read_clip_table(path, options), options)


def read_clip_table(path: Path, options: TableOptions, *, has_files: bool = True) -> Table:
    """Read a table of clips. One that names no files is about the recording of its own name.

    `has_files` is false where the files' names can come from elsewhere.
    """
    recording = Path(path.name.removesuffix(".gz")).stem
    if not has_files or any(map(is_template, options.renames.values())):
        table = read_table(path, options, options.any_keys())
    else:
        try:
            table = read_table(path, options, options.file_keys())
        except MissingHeaderError:
            if not options.has_audio(recording, path):
                raise
            table = read_table(path, options, options.any_keys())
    if not table.columns.keys() & options.file_keys() and options.has_audio(recording, path):
        table.fill("file", recording)
    return table


def read_table(path: Path, options: TableOptions, anchors: set[str]) -> Table:
    """Read a table whose header has a key in `anchors`. With none, it is the widest top row."""
    suffix = table_suffix(path)
    if suffix in WORKBOOK_SUFFIXES:
        return stack(
            table_of(lines, path, f"{path.name}, sheet {name}", options, anchors)
            for name, lines in chosen_sheets(path, options, anchors).items()
        )
    if suffix in PARQUET_SUFFIXES:
        cells = parquet_lines(path, options.named_keys())
        return table_of(cells, path, path.name, options, anchors)
    if suffix in TIER_SUFFIXES:
        return read_tiers(path, suffix, options)
    lines = text_lines(path, options.encoding)
    first = next((line.strip() for line in lines if line.strip()), "")
    if first and (suffix in JSON_SUFFIXES or first.startswith('{"')):
        return read_json_table(lines, path, options, anchors)
    if first == _IEMOCAP_HEADER:
        return _iemocap_turns(lines, path)
    delimiter = find_delimiter(lines, options, anchors)
    try:
        table = table_of(delimited_lines(lines, delimiter), path, path.name, options, anchors)
    except csv.Error as error:
        raise ParalingError(f"{path}, {error}") from None
    table.decimal_comma = delimiter == ";"
    return table


def _iemocap_turns(lines: list[str], path: Path) -> Table:
    """Read the line that sums up each turn's ratings. The turns come cut, so need no times."""
    rows = []
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith("["):
            rows.append(row := Row(f"{path.name}, row {number}", {}, str(path.parent)))
            if turn := _IEMOCAP_TURN.search(line):
                row.cells = turn.groupdict() | {"speaker": turn["session"] + turn["sex"]}
            else:
                row.fault = f"The line does not have the form `{_IEMOCAP_HEADER[2:]}`."
    return Table(path.name, {key: key for key in (*_IEMOCAP_TURN.groupindex, "speaker")}, rows)
