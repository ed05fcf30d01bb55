import random
from dataclasses import replace
from itertools import combinations_with_replacement

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraling.audio.facts import AudioFacts
from paraling.corpus.dataset import Clip, Fold, Task
from paraling.corpus.findings import _best_range, audio_notes, shortcuts
from paraling.corpus.protocols import scoring_gaps

LABELS = ["a", "b", "c"] * 20


def notes_for(labels, kind="classification", **columns):
    """One clip per label; each keyword gives a fact for every clip."""
    clips, facts = [], []
    for n in range(len(labels)):
        given_facts = {name: values[n] for name, values in columns.items()}
        facts.append(found := AudioFacts(**{"seconds": 1, "sample_rate": 16000} | given_facts))
        clips.append(Clip("toy", f"{n}.wav", None, None, f"/{n}", "s", str(n), found.seconds))
    task = Task("toy", "mood", kind, dict(enumerate(labels)), [], "")
    return audio_notes(clips, facts) + [finding.note for finding in shortcuts(task, clips, facts)]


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
    task = Task("toy", "mood", "classification", dict(enumerate(LABELS)), [], "")
    assert audio_notes(clips, facts) == shortcuts(task, clips, facts) == []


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


def test_a_class_with_a_rate_of_its_own_is_reported():
    _, note = notes_for(LABELS, sample_rate=[16000, 44100, 16000] * 20)
    assert "sample rate alone nearly predicts mood" in note and "100 % UAR" in note


def test_a_class_of_middling_duration_is_reported():
    seconds = [3 + n / 100 if label == "b" else (1, 5)[n % 2] for n, label in enumerate(LABELS)]
    (note,) = notes_for(LABELS, seconds=seconds)
    assert "duration alone nearly predicts mood: 3.01 to 3.58 s tells 'b'" in note


def test_a_numeric_label_that_follows_duration_is_reported():
    ages = [float(age) for age in range(20, 60)]
    (note,) = notes_for(ages, "regression", seconds=[age / 10 for age in ages])
    assert "2 to 3.9 s tells values up to 39" in note


def test_a_handful_of_clips_or_one_class_proves_nothing():
    assert notes_for("aabb", seconds=[1, 2, 3, 4]) == notes_for("aaa", seconds=[1, 2, 3]) == []


values = st.lists(st.integers(0, 9), min_size=1, max_size=20)


@given(values, values)
def test_the_best_range_equals_a_search_of_all_ranges(members, others):
    def lead(low, high):
        inside = [sum(low <= v <= high for v in side) / len(side) for side in (members, others)]
        return inside[0] - inside[1]

    found, low, high = _best_range(members, sorted(members + others))
    best = max(lead(*ends) for ends in combinations_with_replacement(range(10), 2))
    assert found == pytest.approx(best) == lead(low, high)
