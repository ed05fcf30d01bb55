"""Columns read from file names, and a folder of audio as a table."""

import os
import re
from pathlib import Path

from paraling.corpus.locate import audio_stem, visible_folders
from paraling.corpus.readers.stretch_columns import CHANNEL_NAME
from paraling.corpus.readers.table import Row, Table, check_row_count, column_key
from paraling.errors import ParalingError
from paraling.files import users_path

_FIELD = re.compile(r"\{([^{}:]+)(?::([1-9]\d?))?\}")
_TWO_OPEN_FIELDS = re.compile(r"\{[^{}:]+\}(\{[^{}]+:\d+\})*(\{[^{}:]+\}|\*)")
_TOKEN = re.compile(rf"{_FIELD.pattern}|\*+|.")
_WILD = re.compile(rf"{_FIELD.pattern}|\*")


def read_folder(folder: Path) -> Table:
    """Return a row for each audio file at any depth, hidden ones aside."""
    if not folder.is_dir():
        raise ParalingError(f"{folder}: There is no such folder.")
    files: list[str] = []
    for here, names in visible_folders(str(folder), _refuse):
        inside = Path(here).relative_to(folder)
        files += [str(inside / name) for name in names if audio_stem(name)]
        check_row_count(len(files), str(folder))
    if not files:
        raise ParalingError(f"{folder}: The folder holds no audio files.")
    rows = [Row(file, {"file": file}, str(folder)) for file in sorted(files)]
    return Table(folder.name, {"file": "file"}, rows)


def matching_paths(place: str, base: Path) -> list[tuple[Path, dict[str, str]]]:
    """Return each path that fits a place in the config, with the values of its `{fields}`.

    `*` and fields stay within one name, `**` is any folders, and hidden names are passed over.
    """
    path = users_path(place, base)
    if not _WILD.search(place) or os.path.lexists(path):
        return [(path, {})]
    found: list[tuple[Path, dict[str, str]]] = [(base.resolve(), {})]
    for part in Path(os.path.expanduser(place.replace("\\", "/"))).parts:  # noqa: PTH111
        if part == "**":
            found = [(Path(f), its) for top, its in found for f, _ in visible_folders(str(top))]
        elif not _WILD.search(part):
            found = [(folder / part, its) for folder, its in found]
        else:
            regex, names = _regex(part, "+?"), [field[1] for field in _FIELD.finditer(part)]
            found = [
                (child, its | dict(zip(names, match.groups(), strict=True)))
                for folder, its in found
                for child in sorted(folder.glob("[!.]*"))
                if (match := regex.match(child.name))
            ]
    if not (found := [(Path(os.path.normpath(each)), its) for each, its in found if each.exists()]):
        raise ParalingError(f"{path}: No file fits this pattern.")
    return found


def _refuse(error: OSError) -> None:
    raise ParalingError(f"{error.filename}: {error.strerror}.")


def apply_pattern(table: Table, pattern: str) -> Table:
    """Add a column for each `{name}`. The pattern matches the end of a path, folder by folder."""
    stem, suffix = _stem_and_suffix(pattern)
    names = [field[1] for field in _FIELD.finditer(stem)]
    keys = list(map(column_key, names))
    if re.search("[{}]", _FIELD.sub("", stem)) or _TWO_OPEN_FIELDS.search(stem):
        raise ParalingError(
            f"The pattern `{pattern}` needs fields such as `{{speaker}}`, with text between them "
            "or with a width, as in `{speaker:2}{emotion}`."
        )
    if len(set(keys)) < len(keys) or "file" in keys:
        raise ParalingError(f"The pattern `{pattern}` names a column twice. Use `*` for one.")
    shortest, longest = _regex(stem, "+?"), _regex(stem, "+")
    doubtful = []
    for row in table.rows:
        name, own_suffix = _stem_and_suffix(row.cells.get("file", ""))
        match = shortest.search(name)
        if not match or (suffix and own_suffix and suffix != own_suffix):
            row.fault = row.fault or f"The name does not fit the pattern `{pattern}`."
            continue
        row.cells |= zip(keys, map(str.strip, match.groups()), strict=True)
        if "*" not in stem and (other := longest.search(name)) and other.groups() != match.groups():
            doubtful.append((name, match.groups()))
    if doubtful:
        name, values = min(doubtful)
        reading = ", ".join(f"{key} `{value}`" for key, value in zip(names, values, strict=True))
        table.notes.append(
            f"{len(doubtful):,} of the names fit the pattern in more than one way. "
            f"`{name}` is read as {reading}."
        )
    table.columns |= zip(keys, names, strict=True)
    # A name describes its whole file, so the field `{channel}` picks no channel of it.
    table.not_stretch |= set(filter(CHANNEL_NAME.fullmatch, keys))
    return table


def _stem_and_suffix(path: str) -> tuple[str, str]:
    path = path.replace("\\", "/")
    stem = audio_stem(path) or path
    return stem, path[len(stem) :].lower()


def _regex(stem: str, repeat: str) -> re.Pattern[str]:
    def translated(token: re.Match[str]) -> str:
        if token[1]:
            return f"([^/]{{{token[2]}}})" if token[2] else f"([^/]{repeat})"
        return "[^/]*" if token[0][0] == "*" else re.escape(token[0])

    return re.compile(f"(?:^|/){_TOKEN.sub(translated, stem)}$", re.IGNORECASE)
