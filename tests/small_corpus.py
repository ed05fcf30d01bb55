"""A tiny corpus of synthetic noise, and ways to save and load its table."""

import csv
import io
import random
import wave
from dataclasses import replace

import pytest

from paraling.corpus.loading import load_dataset
from paraling.corpus.settings import CorpusSettings
from paraling.errors import ParalingError

SPLITS = {"01": "train", "02": "train", "3": "train", "03": "devel", "NA": "test", "Jörg": "test"}
EMOTIONS = ("anger", "fröhlich")


def write_noise(path, seconds=0.12):
    """Audio that depends on the file's name alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draw = random.Random(path.stem)
    high_bytes = draw.randbytes(int(16000 * seconds))
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(b"".join(bytes((byte, byte % 16)) for byte in high_bytes))


def make_corpus(folder):
    """Write the audio and `clean.csv`, and return the rows."""
    rows = []
    for number, (speaker, split) in enumerate(SPLITS.items()):
        for emotion in EMOTIONS:
            for take in (1, 2):
                file = f"wav/{speaker}_{emotion}_{take}.wav"
                write_noise(folder / file)
                rows.append(
                    {
                        "file": file,
                        "speaker": speaker,
                        "split": split,
                        "emotion": emotion,
                        "age": f"{20 + number}.5",
                    }
                )
    save(folder / "clean.csv", rows)
    return rows


def as_text(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(as_text(rows), encoding="utf-8")


def load_all(folder, corpora):
    settings = {name: CorpusSettings.model_validate(keys) for name, keys in corpora.items()}
    return load_dataset(settings, base=folder, cache=None, seed=0, sample_rate=16000)


def load(folder, rows=None, /, **keys):
    """The dataset of `rows`, or of the source that `keys` name."""
    if rows is not None:
        save(folder / "table.csv", rows)
        keys["manifest"] = "table.csv"
    return load_all(folder, {"small": {"tasks": ["emotion"]} | keys})


def refusal(folder, rows=None, /, **keys):
    with pytest.raises(ParalingError) as caught:
        load(folder, rows, **keys)
    return str(caught.value)


def essence(dataset):
    """All that scores depend on: not the order of rows, nor how files are spelled."""
    names = [replace(clip, file="", path="") for clip in dataset.clips]
    return {
        (task.corpus, task.name, task.kind, task.protocol): (
            {names[i]: label for i, label in task.labels.items()},
            [
                (f.name, *({names[i] for i in part} for part in (f.train, f.devel, f.test)))
                for f in task.folds
            ],
        )
        for task in dataset.tasks
    }


def make_recordings(folder):
    """Write five speakers' recordings of two turns each, and `clean.csv`. Returns its rows."""
    rows = []
    for speaker in ("p1", "p2", "p3", "p4", "p5"):
        write_noise(folder / f"rec_{speaker}.wav", seconds=1)
        for emotion, start, end in zip(EMOTIONS, ("0.1", "0.5"), ("0.35", "0.9"), strict=True):
            turn = {"start": start, "end": end, "speaker": speaker, "emotion": emotion}
            rows.append({"file": f"rec_{speaker}.wav"} | turn)
    save(folder / "clean.csv", rows)
    return rows


def text_grid(tiers):
    """Praat's short text format, of a map from each tier's name to its (start, end, text)."""
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "",
        0,
        9,
        "<exists>",
        len(tiers),
    ]
    for name, intervals in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', 0, 9, len(intervals)]
        lines += [part for start, end, text in intervals for part in (start, end, f'"{text}"')]
    return "".join(f"{line}\n" for line in lines)
