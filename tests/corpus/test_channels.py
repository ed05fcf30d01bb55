"""Rows that name a channel are checked on that channel alone."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from paraling.corpus import checked_rows
from paraling.corpus.recordings import Recording


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Check (file, channel) rows of synthetic noise, each under its own speaker."""
    left, right = np.random.default_rng(0).integers(-8000, 8000, (2, 8000), np.int16)
    files = {"call": np.c_[left, right], "twice": np.c_[left, left], "left": left}
    for name, samples in files.items():
        soundfile.write(tmp_path / name, samples, 8000, format="WAV")

    def check(*clips):
        rows = [SimpleNamespace(place=f"row {i}", fault=None) for i in range(len(clips))]
        recordings = [
            Recording(file, str(tmp_path / file), None, None, None, channel)
            for file, channel in clips
        ]
        monkeypatch.setattr(
            checked_rows, "locate_recordings", lambda _: list(zip(rows, recordings, strict=True))
        )
        entries = [replace(e, speaker=e.row.place) for e in checked_rows.probe_rows(None, None)]
        checked_rows.mark_repeats(entries)
        checked_rows.mark_copies(checked_rows.faultless(entries))
        shared = checked_rows.audio_on_two_sides(checked_rows.faultless(entries))
        return [row.fault for row in rows if row.fault] + shared

    return check


def test_the_two_channels_of_a_call_are_different_audio(check):
    assert check(("call", 0), ("call", 1)) == []


@pytest.mark.parametrize(
    ("clips", "fault"),
    [
        ([("call", 1), ("call", 1)], "repeats row 0"),
        ([("twice", 0), ("twice", 1)], "holds the same audio"),
        ([("call", 0), ("left", None)], "holds the same audio"),
        ([("call", 1), ("call", None)], "shares its audio"),
        ([("call", 0), ("call", 2)], "the file has channels 0 to 1"),
        ([("left", 1)], "the file has only channel 0"),
    ],
)
def test_faults_go_by_channel(check, clips, fault):
    assert fault in check(*clips)[-1]
