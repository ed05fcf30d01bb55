import random
from dataclasses import replace

import pytest

from paraling.audio.facts import AudioFacts
from paraling.corpus.dataset import Clip, Fold
from paraling.corpus.findings import audio_notes
from paraling.corpus.loading import load_dataset
from paraling.corpus.protocols import scoring_gaps
from paraling.corpus.settings import CorpusSettings
from small_corpus import load, save, write_noise

LABELS = ["a", "b", "c"] * 20


def notes_for(labels, **columns):
    """One clip per label; each keyword gives a fact for every clip."""
    clips, facts = [], []
    for n in range(len(labels)):
        given_facts = {name: values[n] for name, values in columns.items()}
        facts.append(found := AudioFacts(**{"seconds": 1, "sample_rate": 16000} | given_facts))
        clips.append(Clip("toy", f"{n}.wav", None, None, f"/{n}", "s", str(n), found.seconds))
    return audio_notes(clips, facts)


def test_an_ordinary_corpus_has_no_notes():
    draw = random.Random(0).random
    assert notes_for(LABELS, seconds=[1 + draw() for _ in LABELS]) == []


def test_mixed_rates_are_counted():
    (note,) = notes_for(LABELS, sample_rate=[8000] * 6 + [48000] * 54)
    assert note.startswith("toy: ") and "6 at 8000 Hz, 54 at 48000 Hz" in note


def test_clipped_and_silent_files_are_named():
    clipped, silent = notes_for(LABELS, clipped=[True] * 60, silent=[n == 7 for n in range(60)])
    assert "clipping" in clipped and "60 files: 0.wav" in clipped and "55 more" in clipped
    assert silent == "toy: silent audio in 1 clip: 7.wav."


def test_a_silent_segment_of_a_long_file_is_named():
    facts = [AudioFacts(seconds=60, sample_rate=8000, silences=((2, 3), (10, 20)))] * 4
    clip = Clip("toy", "a.wav", None, None, "/a", "s", "", 2)
    clips = [replace(clip, start=start, end=start + 2) for start in (0, 2, 12, 19)]
    assert audio_notes(clips, facts) == ["toy: silent audio in 1 clip: a.wav from 12 s."]


def test_each_channel_has_its_own_facts():
    clips = [Clip("toy", "a.wav", None, None, "/a", "s", "", 2, channel=n) for n in (0, 1)]
    facts = [AudioFacts(silent=False), AudioFacts(silent=True)]
    assert audio_notes(clips, facts) == ["toy: silent audio in 1 clip: a.wav on channel B."]


def test_clips_without_audio_give_no_finding():
    paths = ["/a" if label == "a" else "" for label in LABELS]
    clips = [Clip("toy", "a.wav", None, None, path, "s", "", len(path)) for path in paths]
    facts = [AudioFacts(sample_rate=8000 * bool(path)) for path in paths]
    assert audio_notes(clips, facts) == []


def test_held_out_sets_that_lack_classes_are_noted():
    def gaps(*held_out):
        folds = [Fold(str(n), [], devel, test) for n, (devel, test) in enumerate(held_out)]
        return scoring_gaps(folds, dict(enumerate(LABELS)), "classification")

    every = [0, 1, 2]
    assert gaps((every, every), (every, [99])) == []
    assert gaps((every, [0, 1])) == ["The class `c` is trained on, but no test clip has it."]
    lacking, one_in_test, one_in_devel = gaps((every, [0, 1]), ([0, 3], [2]))
    assert "lack a class in 1 of 2 folds (`0`)" in lacking
    assert "test clips all have one label in 1 of 2 folds (`1`)" in one_in_test
    assert "simplest setting" in one_in_devel


def label_notes_for(folder, columns, speakers=40, clips=4, **keys):
    """Each column is a function of the speaker's and the clip's number."""
    rows = [
        {"file": f"{s}_{n}.wav", "speaker": s} | {k: cell(s, n) for k, cell in columns.items()}
        for s in range(speakers)
        for n in range(clips)
    ]
    save(folder / "table.csv", rows)
    settings = CorpusSettings.model_validate({"manifest": "table.csv", "tasks": ["y"]} | keys)
    how = {"base": folder, "cache": None, "seed": 0, "sample_rate": 16000, "audio": False}
    return load_dataset({"toy": settings}, **how).notes


def test_speakers_with_one_class_are_noted(tmp_path):
    (note,) = label_notes_for(tmp_path, {"y": lambda s, n: s % 2})
    assert "40 of 40 speakers have only one class" in note and "score_by: speaker" in note
    (note,) = label_notes_for(tmp_path, {"y": lambda s, n: (s if s < 30 else n) % 2})
    assert "30 of 40 speakers" in note and "score_by" not in note
    assert label_notes_for(tmp_path, {"y": lambda s, n: (s if s < 20 else n) % 2}) == []


@pytest.mark.parametrize("kind", ["classification", "regression"])
@pytest.mark.parametrize("clips", [4, 60])
def test_a_column_that_predicts_the_label_is_noted_unless_it_has_a_control(tmp_path, kind, clips):
    columns = {
        "y": lambda s, n: s % 2,
        "Job": lambda s, n: ("host", "guest")[s % 2 if s > 7 else 0],
        "name": lambda s, n: f"person {s}",
        "take": lambda s, n: n,
        "sex": lambda s, n: "fm"[s % 2],
    }
    keys = {"clips": clips, "tasks": {"y": {"kind": kind}}}
    *others, note = label_notes_for(tmp_path, columns, **keys)
    assert note.startswith("toy: task y: `Job` (") and "%) alone predicts the label" in note
    assert clips > 4 or "`Job` (90 %)" in note
    assert label_notes_for(tmp_path, columns, groups=["job"], **keys) == others


def test_random_columns_of_speakers_are_seldom_noted(tmp_path):
    draw = random.Random(0)
    values = [[draw.choice("abc") for _ in range(20)] for _ in range(100)]
    columns = {f"c{k}": lambda s, n, v=v: v[s] for k, v in enumerate(values)}
    notes = label_notes_for(tmp_path, columns | {"y": lambda s, n: s % 2}, speakers=20, clips=10)
    assert "".join(notes).count("`c") <= 1


def test_a_column_of_numbers_is_noted_where_it_cannot_be_a_feature(tmp_path):
    rows = [
        {"file": f"{s}.wav", "speaker": s, "emotion": "ab"[8 <= s < 32], "year": f"{1950 + s},5"}
        for s in range(40)
    ]
    for row in rows:
        write_noise(tmp_path / row["file"])
    assert "`year` (100 %) alone predicts" in load(tmp_path, rows).notes[-1]
    assert len(label_notes_for(tmp_path, {"y": lambda s, n: s < 16, "f0": lambda s, n: s})) == 1
