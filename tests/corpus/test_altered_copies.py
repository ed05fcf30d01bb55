"""Altered copies are treated as exact copies are. The voices are synthetic unless shared."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from paraling.audio import copy_proof, measurement
from paraling.corpus.loading import load_dataset
from paraling.corpus.settings import CorpusSettings
from paraling.corpus.synthetic import write_demo
from paraling.errors import ParalingError
from small_corpus import load, load_all, refusal, save

RATE = 16000
ALTERATIONS = {
    "gain": lambda x: (0.9 * x, RATE, "WAV"),
    "rate": lambda x: (soxr.resample(x, RATE, 44100), 44100, "WAV"),
    "telephone rate": lambda x: (soxr.resample(x, RATE, 8000), 8000, "WAV"),
    "mp3": lambda x: (x, RATE, "MP3"),
    "one sample less": lambda x: (x[1:], RATE, "WAV"),
    "polarity and stereo": lambda x: (np.c_[-x, -x / 2], RATE, "WAV"),
    "added silence": lambda x: (np.pad(x, 1234), RATE, "WAV"),
    "all": lambda x: (soxr.resample(x[800:] / 2, RATE, 44100), 44100, "MP3"),
}


@pytest.fixture
def rows(tmp_path):
    with write_demo(tmp_path, speakers=4, clips_per_speaker=4, seconds=1.5).open() as file:
        return [
            {key: row[key] for key in ("file", "speaker", "split")} | {"emotion": row["arousal"]}
            for row in csv.DictReader(file)
        ]


def signal_of(folder, row):
    return soundfile.read(folder / row["file"])[0]


def write_copy(folder, row, alteration="all", name="copy.wav"):
    signal, rate, container = ALTERATIONS[alteration](signal_of(folder, row))
    soundfile.write(folder / name, signal, rate, format=container)
    return {"file": name}


def check(folder):
    settings = CorpusSettings.model_validate({"manifest": "table.csv", "tasks": "emotion"})
    return load_dataset({"c": settings}, base=folder, cache=folder / "c", seed=0, sample_rate=RATE)


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_a_copy_under_another_speaker_is_a_fault(tmp_path, rows, alteration):
    message = refusal(tmp_path, [*rows, rows[-1] | write_copy(tmp_path, rows[0], alteration)])
    assert "Found 2 faults" in message
    assert "`copy.wav` holds the same audio as `audio/s01_01.wav`" in message


def test_skipping_drops_every_copy(tmp_path, rows):
    copies = [
        rows[0] | write_copy(tmp_path, rows[0], "gain", "quiet.wav"),
        rows[0] | write_copy(tmp_path, rows[0], "gain", "quiet again.wav"),
        rows[-1] | write_copy(tmp_path, rows[0]),
    ]
    dataset = load(tmp_path, rows + copies, on_bad_clip="skip")
    assert [clip.file for clip in dataset.clips] == [row["file"] for row in rows[1:]]


def test_a_copy_under_the_same_speaker_gets_a_note(tmp_path, rows):
    dataset = load(tmp_path, [*rows, rows[0] | write_copy(tmp_path, rows[0])])
    assert "for one speaker: audio/s01_01.wav = copy.wav" in dataset.notes[0]


def test_a_copy_of_a_test_clip_is_not_trained_on(tmp_path, rows):
    save(tmp_path / "lent.csv", [*rows[:8], rows[0] | write_copy(tmp_path, rows[-1])])
    save(tmp_path / "tested.csv", rows[8:])
    corpora = {name: {"manifest": f"{name}.csv", "tasks": "emotion"} for name in ("lent", "tested")}
    corpora["lent"]["evaluate"] = False
    corpora["tested"]["protocol"] = {"train_on": ["lent"]}
    with pytest.raises(ParalingError, match=r"(?s)1 fault:.*s04_04.wav` is a test clip, but holds"):
        load_all(tmp_path, corpora)


@pytest.mark.parametrize(
    ("start", "end", "fault"),
    [(41, 42.5, "holds the same audio"), (35, 45, "shares its audio"), (38, 41.4, None)],
)
def test_a_stretch_of_a_long_file_that_is_a_file_too(tmp_path, rows, start, end, fault):
    hiss = np.random.default_rng(0).normal(0, 0.02, (2, 41 * RATE))
    soundfile.write(
        tmp_path / "long.wav", np.r_[hiss[0], signal_of(tmp_path, rows[0]), hiss[1]], RATE
    )
    rows = [row | {"start": "", "end": ""} for row in rows]
    rows.append(rows[-1] | {"file": "long.wav", "start": start, "end": end})
    if fault:
        assert fault in refusal(tmp_path, rows)
    else:
        assert len(load(tmp_path, rows).clips) == len(rows)


def test_a_copied_recording_does_not_chain_its_overlapping_windows(tmp_path, rows):
    talk = np.concatenate([signal_of(tmp_path, row) for row in rows[:4]])
    windows = []
    for name, gain in (("talk.wav", 1), ("copy.wav", 0.5)):
        soundfile.write(tmp_path / name, gain * talk, RATE)
        windows += [rows[0] | {"file": name, "start": i / 5, "end": i / 5 + 2} for i in range(6)]
    rows = [row | {"start": "", "end": ""} for row in rows[4:]]
    (note, *_) = load(tmp_path, windows + rows).notes
    assert "copy.wav = talk.wav" in note and "copy.wav = copy.wav" not in note


def test_the_demo_has_no_copies(tmp_path):
    dataset = load(tmp_path, manifest=str(write_demo(tmp_path)), tasks=["arousal"])
    assert len(dataset.clips) == 96 and not any("same audio" in note for note in dataset.notes)


def test_a_repeated_check_finds_the_same_without_numpy(tmp_path, rows):
    save(tmp_path / "table.csv", [*rows, rows[0] | write_copy(tmp_path, rows[0])])
    code = """
import pathlib, sys
from paraling.corpus.loading import load_dataset
from paraling.corpus.settings import CorpusSettings
settings, here = CorpusSettings(manifest="table.csv", tasks="emotion"), pathlib.Path(sys.argv[1])
dataset = load_dataset({"c": settings}, base=here, cache=here / "c", seed=0, sample_rate=16000)
print(dataset.notes, "numpy" in sys.modules)
"""
    notes = check(tmp_path).notes
    assert "copy.wav" in notes[0]
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert output == f"{notes} False\n"


@pytest.mark.parametrize("damaged", [False, True])
def test_a_new_row_is_compared_with_the_kept_fingerprints(tmp_path, rows, monkeypatch, damaged):
    save(tmp_path / "table.csv", rows)
    check(tmp_path)
    if damaged:
        os.truncate(tmp_path / "c" / "fingerprints.cache", 999)
    measured, measure = [], measurement.measure
    monkeypatch.setattr(measurement, "measure", lambda *args: measured.append(1) or measure(*args))
    save(tmp_path / "table.csv", [*rows, rows[-1] | write_copy(tmp_path, rows[0])])
    with pytest.raises(ParalingError, match="holds the same audio"):
        check(tmp_path)
    assert len(measured) == 1 + damaged * len(rows)


def test_a_verdict_on_a_file_that_changed_meanwhile_is_not_kept(tmp_path, rows, monkeypatch):
    save(tmp_path / "table.csv", [*rows, rows[-1] | write_copy(tmp_path, rows[0])])
    read_segments = copy_proof.read_segments

    def replace_then_read(*args):
        write_copy(tmp_path, rows[1])
        return read_segments(*args)

    with monkeypatch.context() as patch:
        patch.setattr(copy_proof, "read_segments", replace_then_read)
        check(tmp_path)
    write_copy(tmp_path, rows[0])
    with pytest.raises(ParalingError, match="holds the same audio"):
        check(tmp_path)


@pytest.mark.slow
def test_real_copies_are_found_but_not_second_takes_or_held_vowels(shared, tmp_path):
    corpora = Path(shared, "corpora")
    paths = sorted([*corpora.glob("ravdess/audio/*-01.flac"), *corpora.glob("als/audio/*")])
    rows = [{"file": path, "speaker": i, "emotion": "ab"[i % 2]} for i, path in enumerate(paths)]
    copies = [
        row | write_copy(tmp_path, row, name=f"{i}.mp3") | {"speaker": f"copy {i}"}
        for i, row in enumerate(rows[::10])
    ]
    kept = {clip.speaker for clip in load(tmp_path, rows + copies, on_bad_clip="skip").clips}
    assert kept == {str(i) for i in range(len(rows)) if i % 10}
