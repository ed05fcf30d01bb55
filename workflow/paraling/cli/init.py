"""`paraling init`: looks at a corpus, and writes a commented config that has passed the check."""

import tempfile
from contextlib import suppress
from pathlib import Path

from paraling.cli.init_text import Keys, config_lines
from paraling.corpus import guess
from paraling.corpus.checked_corpus import DEFAULT_FOLDS
from paraling.corpus.dataset import Dataset
from paraling.corpus.labels import split_of
from paraling.corpus.loading import load_dataset
from paraling.corpus.locate import audio_stem
from paraling.corpus.readers.manifest import read_manifest, read_table
from paraling.corpus.readers.pattern import read_folder
from paraling.corpus.readers.personality import TRAITS
from paraling.corpus.readers.sources import read_source
from paraling.corpus.readers.table import Row, Table, TableOptions
from paraling.corpus.recordings import locate_recordings
from paraling.corpus.settings import CorpusSettings
from paraling.errors import ParalingError
from paraling.files import slug
from paraling.wording import first_few

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
_PLAIN_NAMES = ("manifest", "labels", "metadata", "audio")  # their folder says more
_MOST_TRIED = 4  # label columns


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
    table = _table(keys, [])
    if "speaker" not in table.columns:
        if speaker := guess.speaker_column(table):
            keys["columns"] = keys.get("columns", {}) | {"speaker": speaker}
        else:
            keys["speaker_per_clip"] = True
    table = _table(keys, list(table.columns))
    tasks = {
        table.columns[key]: {"kind": kind} if kind == "regression" else {}
        for key, kind in guess.label_columns(table).items()
        if "speaker_personality" not in keys or key in TRAITS
    }
    if not tasks:
        raise ParalingError(
            f"{path}: Found no labels among: {first_few(table.columns.values(), 20)}. Give a table "
            "with a label column, a folder per class, or files named as in 03_anger_1.wav."
        )
    keys, fault = _first_that_runs(keys, tasks, table)
    with config.open("x", encoding="utf-8") as file:
        file.write("\n".join(config_lines(name, keys, tasks, table, fault)) + "\n")
    return config


def _table(keys: Keys, columns: list[str]) -> Table:
    settings = CorpusSettings.model_validate(keys | {"tasks": columns or ["file"]})
    return read_source(settings, Path.cwd())


def _place(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _manifest_keys(path: Path) -> Keys:
    keys: Keys = {"manifest": _place(path)}
    try:
        table = read_manifest(path, TableOptions())
    except ParalingError:
        column = guess.file_column(read_table(path, TableOptions(), set()))
        if not column or audio_stem(column):
            raise
        keys["columns"] = {"file": column}
        table = read_manifest(path, TableOptions(keys["columns"]))
    return keys | _audio_keys(table, path.parent)


def _audio_keys(table: Table, folder: Path) -> Keys:
    """The key `audio`, where the files are in a usual place other than beside the table."""
    near = [
        start / sub for start in (folder, folder.parent) for sub in ("", "wav", "audio", "clips")
    ]
    for start in near:
        rows = [Row(row.place, row.cells, str(start)) for row in table.rows[:20]]
        if locate_recordings(Table(table.source, table.columns, rows)):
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
    pattern = guess.file_pattern(guess.cells_of(read_folder(folder), "file"))
    return {"folder": _place(folder), "pattern": pattern}


def _first_that_runs(keys: Keys, tasks: Keys, table: Table) -> tuple[Keys, str | None]:
    """Add a task and a protocol that pass the check, or else the likeliest and their fault."""
    speakers = len(set(guess.cells_of(table, "speaker")))
    few = "speaker" in table.columns and speakers < DEFAULT_FOLDS
    # A given split is never replaced: its faults are for the user to see.
    protocol = "split" if "split" in table.columns else "loso" if few else {"folds": DEFAULT_FOLDS}
    tries = [keys | {"tasks": {name: tasks[name]}, "protocol": protocol} for name in tasks]
    faults = []
    with tempfile.TemporaryDirectory() as cache:
        for tried in tries[:_MOST_TRIED]:
            try:
                dataset = _study(tried | {"on_bad_clip": "skip"}, Path(cache))
            except ParalingError as error:
                faults.append(str(error))
            else:
                return tried | ({"on_bad_clip": "skip"} if dataset.skipped else {}), None
    return tries[0], faults[0]


def _study(keys: Keys, cache: Path) -> Dataset:
    corpora = {"corpus": CorpusSettings.model_validate(keys)}
    return load_dataset(corpora, base=Path.cwd(), cache=cache, seed=0, sample_rate=16_000)
