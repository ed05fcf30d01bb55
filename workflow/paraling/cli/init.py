"""`paraling init`: writes a commented config with what it can be sure of, and asks for the rest."""

import re
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from paraling.cli.init_sources import place, source_keys, tables_in
from paraling.cli.init_text import Keys, config_lines
from paraling.corpus import naming
from paraling.corpus.labels import LOOKS_MISSING, UNLABELLED, name_key, usual_spellings
from paraling.corpus.loading import load_dataset
from paraling.corpus.protocol_settings import DEFAULT_FOLDS
from paraling.corpus.readers.manifest import read_table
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
    usual_column,
)
from paraling.corpus.settings import CorpusSettings
from paraling.errors import ParalingError
from paraling.files import slug
from paraling.wording import first_few

_PLAIN_NAMES = ("manifest", "labels", "metadata", "audio")  # their folder says more
# Limits on the search for a table of speakers.
_MOST_TABLES = 20
_SPEAKER_TABLE_BYTES = 1_000_000


def write_config(path: Path) -> Path:
    """Write NAME.yaml in the current folder, for a manifest or a folder. Never overwrites."""
    path = path.absolute()
    if not path.exists():
        raise ParalingError(f"{path}: There is no such file or folder.")
    named = (
        path.parent if Path(path.name.removesuffix(".gz")).stem.lower() in _PLAIN_NAMES else path
    )
    name = slug(named.resolve().stem).partition(".")[0]
    config = Path.cwd() / f"{name}.yaml"
    if config.exists() or config.is_symlink():
        raise ParalingError(f"{config} exists. Rename it, or run `init` in another folder.")

    keys = source_keys(path)
    known = _add_pattern(keys)
    table = _survey(keys)
    if "speaker" not in table.columns:
        speaker = naming.speaker_column(table.columns) or FILL_IN
        keys["columns"] = keys.get("columns", {}) | {"speaker": speaker}
    speakers = keys.get("columns", {}).get("speaker", "speaker")
    if people := _speaker_tables(keys, table, path if path.is_dir() else path.parent, speakers):
        keys["join"] = people
        table = _survey(keys)
    keys["tasks"] = _tasks(keys, table, known)
    if "tier" in table.columns:  # The labels' tier says which intervals are the clips.
        with suppress(ParalingError):
            table = _survey(keys)
    advice = _score_by_speaker(keys["tasks"], table, speakers)
    if "split" in table.columns:
        keys["protocol"] = "split"
    elif 0 < len(_values(table, speakers)) < DEFAULT_FOLDS:
        keys["protocol"] = "loso"

    settings = CorpusSettings.model_validate(keys)
    questions = unfilled_faults(table, settings)
    fault = None if questions else _first_fault(settings)
    lines = config_lines(name, keys, table, known and known.name, fault, advice)
    with config.open("x", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
    for message in questions or ([f"It does not run yet: {fault}"] if fault else []):
        print(message, file=sys.stderr)
    return config


def _survey(keys: Keys) -> Table:
    """Read the corpus with all its columns. Times and channels are left for the check to judge."""
    ignored = dict.fromkeys(STRETCH_ROLES, "none")
    keys = {"tasks": [FILL_IN]} | keys | {"columns": keys.get("columns", {}) | ignored}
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
    if "folder" in keys or re.search(r"[}*].*\{|\}.*\*", pattern):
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
    task = {"kind": "regression"} if fractions and all(map(is_number, values)) else {}
    if naming.rater_column(table.columns) and len(_values(table, "file")) < len(table.rows):
        task["raters"] = "mean" if task else "vote"
    return {label: task}


def _speaker_tables(keys: Keys, clips: Table, folder: Path, speakers: str) -> list[str]:
    """Return the table in `folder` that has one row for each speaker, if there is just one."""
    key, found = column_key(speakers), []
    for path in tables_in(folder)[:_MOST_TABLES] if key in clips.columns else ():
        with suppress(ParalingError):
            if path.stat().st_size > _SPEAKER_TABLE_BYTES:
                continue
            other = read_table(path, TableOptions(), {key, column_key(clips.columns[key])})
            if other.columns.keys() <= clips.columns.keys() or "file" in map(
                usual_column, other.columns
            ):
                continue
            joined = _survey(keys | {"join": [place(path)]})
            if [row.fault for row in joined.rows] == [row.fault for row in clips.rows]:
                found.append(place(path))
    return found if len(found) == 1 else []


def _score_by_speaker(tasks: Keys, table: Table, speakers: str) -> list[str]:
    """Give `score_by` to each task whose label is the speaker's. Returns advice for comments."""
    voices = defaultdict(list)
    for row in table.rows:
        voices[name_key(row.cells.get(column_key(speakers), ""))].append(row.cells)
    voices.pop("", None)
    if all(len(rows) == 1 for rows in voices.values()):
        return []

    def is_the_speakers(column: str) -> bool:
        key = column_key(column)
        labels = [
            {name_key(r.get(key, "")) for r in rows} - {*UNLABELLED} for rows in voices.values()
        ]
        return max(map(len, labels)) == 1 and len(set().union(*labels)) > 1

    advice = []
    if FILL_IN in tasks:
        others = dict.fromkeys(table.columns.values()).keys() - {
            table.columns[column_key(speakers)]
        }
        if names := sorted(filter(is_the_speakers, others)):
            advice.append(
                f"Each speaker has one value of {first_few(names, 10)}. For such a label, add "
                "{score_by: speaker}, and with two classes {positive: CLASS}."
            )
    for label in filter(is_the_speakers, tasks):
        tasks[label]["score_by"] = "speaker"
        advice.append(f"Each speaker has one {label}, so `score_by` gives each one decision.")
        classes = set(usual_spellings(_values(table, label)).values())
        if len(classes) == 2 and "kind" not in tasks[label] and "map" not in tasks[label]:
            if positive := naming.class_to_detect(classes):
                tasks[label]["positive"] = positive
            else:
                either = " or ".join(f"`positive: {name}`" for name in sorted(classes))
                advice.append(f"For sensitivity and specificity, add {either}.")
    return advice


def _first_fault(settings: CorpusSettings) -> str | None:
    try:
        load_dataset({"corpus": settings}, base=Path.cwd(), cache=None, seed=0, sample_rate=16_000)
    except ParalingError as error:
        return str(error).split("\n")[:2][-1].strip().removeprefix("corpus: ")
    return None
