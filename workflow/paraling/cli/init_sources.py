"""Where `paraling init` finds a corpus's tables and audio, as keys of the config."""

import re
from collections import defaultdict
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from paraling.cli.init_text import Keys
from paraling.corpus import naming
from paraling.corpus.labels import split_of
from paraling.corpus.locate import Locator, audio_stem, visible_folders
from paraling.corpus.readers.header import MissingHeaderError
from paraling.corpus.readers.manifest import is_table, read_manifest, read_table, table_suffix
from paraling.corpus.readers.stretch_columns import choose_stretch_columns
from paraling.corpus.readers.table import STRETCH_ROLES, Table, TableOptions, usual_column
from paraling.corpus.readers.tiers import TIER_SUFFIXES
from paraling.errors import ParalingError
from paraling.wording import first_few

_AUDIO_FOLDERS = ("wav", "audio", "Audios", "AudioWAV", "clips")
_TABLE_FOLDERS = ("lab", "Labels")
_IEMOCAP_TABLES = "Session*/dialog/EmoEvaluation/*.txt"
_NO_TIMES = dict.fromkeys(STRETCH_ROLES, "none")


def source_keys(path: Path) -> Keys:
    """Return the keys that name the source of a table or a folder, and its audio."""
    return _manifest_keys(path) if path.is_file() else _folder_keys(path)


def place(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def tables_in(folder: Path) -> list[Path]:
    """Return the folder's tables. A `.txt` file is more often a README, so it is left out."""
    paths = sorted(folder.glob("[!.]*.*"))
    return [path for path in paths if is_table(path) and table_suffix(path) != ".txt"]


def _manifest_keys(path: Path) -> Keys:
    keys: Keys = {"manifest": place(path)}
    try:
        table = read_manifest(path, TableOptions(_NO_TIMES))
    except MissingHeaderError:
        if ending := _ending(path.name, _audio_stems(path.parent)):
            return {"manifest": place(path.with_name(f"{{file}}{ending}"))}
        if not (source := _source_of_names(read_table(path, TableOptions(), set()), path.parent)):
            raise
        keys["columns"] = {"file": source}
        table = read_manifest(path, TableOptions(keys["columns"] | _NO_TIMES))
    return keys | _audio_keys(table, path.parent)


def _audio_stems(folder: Path) -> set[str]:
    return {audio_stem(path.name) for path in folder.glob("[!.]*")} - {""}


def _ending(table: str, stems: Set[str]) -> str | None:
    """Return `_turns.csv` for a table `rec1_turns.csv`, if `rec1` is among the recordings."""
    cuts = [mark.start() for mark in re.finditer("[_.-]", table) if table[: mark.start()] in stems]
    return table[cuts[-1] :] if cuts else None


def _source_of_names(table: Table, folder: Path) -> str | None:
    """Return the one column of audio files, or else the template that spells their names."""
    rows = [{name: row.cells.get(k, "") for k, name in table.columns.items()} for row in table.rows]
    names = table.columns.values()
    if not rows or any(map(audio_stem, names)):  # A header that names a file is a row.
        return None
    of_audio = [n for n in names if 2 * sum(bool(audio_stem(row[n])) for row in rows) > len(rows)]
    if of_audio:
        return of_audio[0] if len(of_audio) == 1 else None
    stems = {audio_stem(name) for _, files in visible_folders(str(folder)) for name in files}
    return naming.file_template(rows, stems - {""})


def _audio_keys(table: Table, folder: Path) -> Keys:
    """Return the key `audio`, where the files are in a usual place other than beside the table."""
    own = Path(table.rows[0].folder) if table.rows else folder
    usual = [near / sub for near in (folder, folder.parent) for sub in _AUDIO_FOLDERS]
    locator = Locator()
    for start in (own, *usual, folder.parent, None):
        for row in table.rows[:20]:
            file = row.cells.get("file", "").replace("\\", "/")
            with suppress(ParalingError):
                below = start not in (own, folder.parent)
                if audio_stem(locator.find(file, str(start or folder), below=below)):
                    return {} if start == own else {"audio": place(start or folder)}
    return {}


def _folder_keys(folder: Path) -> Keys:
    if (folder / "db.yaml").is_file():
        return {"audformat": place(folder)}
    if (folder / "Personality_Scores").is_dir():
        return {"speaker_personality": place(folder)}
    if (folder / "wav.scp").is_file():
        return {"kaldi": place(folder)}
    if kaldi := [p.parent for p in sorted(folder.glob("*/wav.scp")) if split_of(p.parent.name)]:
        return {"kaldi": {part.name: place(part) for part in kaldi}}
    if any(folder.glob(_IEMOCAP_TABLES)):
        return {"manifest": place(folder / _IEMOCAP_TABLES), "audio": place(folder)}
    return _listing_keys(folder) or _recording_table_keys(folder) or {"folder": place(folder)}


def _listing_keys(folder: Path) -> Keys | None:
    """Return the keys for the folder's one table of clips, or for its table for each split."""
    paths = [path for sub in ("", *_TABLE_FOLDERS) for path in tables_in(folder / sub)]
    paths += [path for path in sorted(folder.glob("*/metadata.*")) if split_of(path.parent.name)]
    manifests, stems = {}, _audio_stems(folder)
    for path in paths:
        if table_suffix(path) in TIER_SUFFIXES or _ending(path.name, stems):
            continue  # It is about one recording.
        supervisions = path.with_name(path.name.replace("recordings", "supervisions"))
        # EmoBox saves each table in two formats, and lhotse's supervisions bring their recordings.
        if not any(p != path and p in paths for p in (supervisions, path.with_suffix(".jsonl"))):
            with suppress(ParalingError):
                manifests[path] = _manifest_keys(path)
    splits = {split: keys for path, keys in manifests.items() if (split := _split_in_name(path))}
    if 1 < len(splits) == sum(map(bool, map(_split_in_name, manifests))):
        by_split = {split: keys["manifest"] for split, keys in splits.items()}
        return next(iter(splits.values())) | {"manifest": by_split}
    if len(manifests) > 1:
        raise ParalingError(
            f"{folder}: Give one of its tables: {first_few(p.name for p in manifests)}."
        )
    return next(iter(manifests.values()), None)


def _split_in_name(table: Path) -> str | None:
    words = [table.parent.name] if table.stem == "metadata" else re.split("[_.-]", table.name)
    splits = list(filter(split_of, words))
    return splits[0] if len(splits) == 1 else None


def _recording_table_keys(folder: Path) -> Keys | None:
    """Return a pattern of paths, where most recordings have a file of intervals beside them."""
    tables: dict[str, list[Path]] = defaultdict(list)  # by the pattern of their names
    recordings = []
    for here, names in visible_folders(str(folder)):
        stems = set(map(audio_stem, names)) - {""}
        recordings += [f"{here}/{name}" for name in names if audio_stem(name)]
        for path in (Path(here, name) for name in names if not audio_stem(name)):
            if table_suffix(path) in TIER_SUFFIXES:
                tables[f"*{path.suffix}"].append(path)
            elif table_suffix(path) in (".csv", ".tsv") and (ending := _ending(path.name, stems)):
                tables[f"{{file}}{ending}"].append(path)
    common = [name for name, paths in tables.items() if 2 * len(paths) > len(recordings)]
    found = [name for name in common if _has_intervals(tables[name][0])]
    if not found or (recordings and naming.known_corpus(recordings)):
        return None
    if len(found) > 1:
        examples = first_few(place(tables[name][0]) for name in found)
        raise ParalingError(f"{folder}: Give one of its kinds of table, such as: {examples}.")
    depths = {len(path.relative_to(folder).parts) for path in tables[found[0]]}
    within = ["**"] if len(depths) > 1 else [f"{{folder{n}}}" for n in range(1, depths.pop())]
    keys = {"manifest": place(folder.joinpath(*within, found[0]))}
    first = read_table(tables[found[0]][0], TableOptions(), TableOptions().any_keys())
    return keys | (_audio_keys(first, folder) if "file" in first.columns else {})


def _has_intervals(path: Path) -> bool:
    """Whether a recording's table has times, and was not written by an aligner or an extractor."""
    with suppress(ParalingError):
        table = read_table(path, TableOptions(), TableOptions().any_keys())
        if table_suffix(path) in TIER_SUFFIXES:
            return not {row.cells["tier"] for row in table.rows} <= {"words", "phones"}
        times = choose_stretch_columns(table.columns, TableOptions()).keys
        return "start" in times and "file" not in map(usual_column, table.columns)
    return False
