"""`paraling init`: writes a commented config with what it can be sure of, and asks for the rest."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from paraling.cli.init_text import Keys, config_lines
from paraling.corpus import naming
from paraling.corpus.checked_corpus import DEFAULT_FOLDS
from paraling.corpus.labels import LOOKS_MISSING, UNLABELLED, split_of
from paraling.corpus.loading import load_dataset
from paraling.corpus.locate import Locator, audio_stem
from paraling.corpus.readers.manifest import MissingHeaderError, read_table
from paraling.corpus.readers.numbers import is_number
from paraling.corpus.readers.pattern import read_folder
from paraling.corpus.readers.personality import TRAITS
from paraling.corpus.readers.sources import read_source, unfilled_faults
from paraling.corpus.readers.table import (
    FILL_IN,
    STRETCH_ROLES,
    Table,
    TableOptions,
    column_key,
    name_columns,
)
from paraling.corpus.settings import CorpusSettings
from paraling.errors import ParalingError
from paraling.files import slug
from paraling.wording import first_few

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
_AUDIO_FOLDERS = ("", "wav", "audio", "clips")
_PLAIN_NAMES = ("manifest", "labels", "metadata", "audio")  # their folder says more


def write_config(path: Path) -> Path:
    """Write NAME.yaml in the current folder, for a manifest or a folder. Never overwrites."""
    path = path.absolute()
    if not path.exists():
        raise ParalingError(f"{path}: There is no such file or folder.")
    named = path.parent if path.stem.lower() in _PLAIN_NAMES else path
    name = slug(named.resolve().stem).partition(".")[0]
    config = Path.cwd() / f"{name}.yaml"
    if config.exists() or config.is_symlink():
        raise ParalingError(f"{config} exists. Rename it, or run `init` in another folder.")

    keys = _manifest_keys(path) if path.is_file() else _folder_keys(path)
    known = _add_pattern(keys)
    table = _survey(keys)
    if "speaker" not in table.columns:
        speaker = naming.speaker_column(table.columns) or FILL_IN
        keys["columns"] = keys.get("columns", {}) | {"speaker": speaker}
    keys["tasks"] = _tasks(keys, table, known)
    speakers = keys.get("columns", {}).get("speaker", "speaker")
    if "split" in table.columns:
        keys["protocol"] = "split"
    elif 0 < len(_values(table, speakers)) < DEFAULT_FOLDS:
        keys["protocol"] = "loso"

    settings = CorpusSettings.model_validate(keys)
    questions = unfilled_faults(table, settings)
    fault = None if questions else _first_fault(settings)
    lines = config_lines(name, keys, table, known and known.name, fault)
    with config.open("x", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
    for message in questions or ([f"It does not run yet: {fault}"] if fault else []):
        print(message, file=sys.stderr)
    return config


def _survey(keys: Keys) -> Table:
    """Read the corpus with all its columns. Times and channels are left for the check to judge."""
    ignored = dict.fromkeys(STRETCH_ROLES, "none")
    keys = keys | {"columns": keys.get("columns", {}) | ignored, "tasks": [FILL_IN]}
    return read_source(CorpusSettings.model_validate(keys), Path.cwd())


def _values(table: Table, column: str) -> set[str]:
    key = column_key(column)
    return {row.cells.get(key, "") for row in table.rows} - set(UNLABELLED)


def _add_pattern(keys: Keys) -> naming.KnownCorpus | None:
    """Make columns of the file names, for a folder or for a table that names no speakers."""
    table = read_folder(Path(keys["folder"])) if "folder" in keys else _survey(keys)
    if "speaker" in table.columns or naming.speaker_column(table.columns):
        return None
    files = [file.replace("\\", "/") for file in _values(table, "file")]
    if not files:
        return None
    known = naming.known_corpus(files)
    pattern = known.pattern if known else naming.numbered_pattern(files)
    for field in re.findall(r"\{(\w+)", pattern):
        if column_key(field) in table.columns:  # The table's own column stands.
            pattern = re.sub(rf"\{{{field}\b", f"{{{field}_in_name", pattern)
    if "folder" in keys or re.search(r"\}.*\{|\*", pattern):
        keys["pattern"] = pattern
    return known


def _tasks(keys: Keys, table: Table, known: naming.KnownCorpus | None) -> Keys:
    if "speaker_personality" in keys:
        return {trait: {} for trait in TRAITS}
    if not (label := naming.label_column(table.columns)):
        return {FILL_IN: {}}
    values = {value for value in _values(table, label) if value.lower() not in LOOKS_MISSING}
    if known and (names := {code: name for code, name in known.emotions.items() if code in values}):
        return {label: {"map": names} if "{emotion_in_name" not in keys["pattern"] else {}}
    fractions = any(re.search(r"[.,]\d*[1-9]", value) for value in values)
    return {label: {"kind": "regression"} if fractions and all(map(is_number, values)) else {}}


def _place(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _manifest_keys(path: Path) -> Keys:
    keys: Keys = {"manifest": _place(path)}
    try:
        table = read_table(path, TableOptions(), TableOptions().file_keys())
    except MissingHeaderError:
        table = read_table(path, TableOptions(), set())
        of_audio = [
            name
            for key, name in table.columns.items()
            if 2 * sum(bool(audio_stem(r.cells.get(key, ""))) for r in table.rows) > len(table.rows)
        ]
        if len(of_audio) != 1 or audio_stem(of_audio[0]):  # A header that names a file is a row.
            raise
        keys["columns"] = {"file": of_audio[0]}
    name_columns(table, TableOptions(keys.get("columns", {})))
    return keys | _audio_keys(table, path.parent)


def _audio_keys(table: Table, folder: Path) -> Keys:
    """Return the key `audio`, where the files are in a usual place other than beside the table."""
    locator = Locator()
    for start in (near / sub for near in (folder, folder.parent) for sub in _AUDIO_FOLDERS):
        for row in table.rows[:20]:
            with suppress(ParalingError):
                locator.find(row.cells.get("file", "").replace("\\", "/"), str(start))
                return {} if start == folder else {"audio": _place(start)}
    return {}


def _folder_keys(folder: Path) -> Keys:
    if (folder / "db.yaml").is_file():
        return {"audformat": _place(folder)}
    if (folder / "Personality_Scores").is_dir():
        return {"speaker_personality": _place(folder)}
    if (folder / "wav.scp").is_file():
        return {"kaldi": _place(folder)}
    if kaldi := [p.parent for p in sorted(folder.glob("*/wav.scp")) if split_of(p.parent.name)]:
        return {"kaldi": {part.name: _place(part) for part in kaldi}}

    manifests = {}
    for path in sorted([*folder.glob("*.*"), *folder.glob("lab/*.*")]):
        if path.suffix.lower() in _TABLE_SUFFIXES:
            with suppress(ParalingError):
                manifests[path] = _manifest_keys(path)
    splits = {path.stem: keys for path, keys in manifests.items() if split_of(path.stem)}
    if len(splits) > 1:
        by_split = {split: keys["manifest"] for split, keys in splits.items()}
        return next(iter(splits.values())) | {"manifest": by_split}
    if len(manifests) > 1:
        raise ParalingError(
            f"{folder}: Give one of its tables: {first_few(p.name for p in manifests)}."
        )
    if manifests:
        return manifests.popitem()[1]
    return {"folder": _place(folder)}


def _first_fault(settings: CorpusSettings) -> str | None:
    try:
        load_dataset({"corpus": settings}, base=Path.cwd(), cache=None, seed=0, sample_rate=16_000)
    except ParalingError as error:
        return str(error).split("\n")[:2][-1].strip().removeprefix("corpus: ")
    return None
