"""The parts of the search for altered copies, on synthetic audio."""

import numpy as np
import pytest

from paraling.audio import copy_index, copy_proof, fingerprints
from paraling.audio.copy_proof import shared_samples
from paraling.audio.fingerprints import LANDMARK, RATE, Fingerprinter


def bursts(seconds, seed=0):
    """Noise at `RATE` that swells and fades like syllables."""
    rng = np.random.default_rng(seed)
    swells = np.interp(np.arange(0, seconds, 1 / RATE) * 8, range(999), rng.random(999) ** 2)
    return (0.1 * swells * rng.standard_normal(len(swells))).astype(np.float32)


def landmarks(signal, block):
    fingerprinter = Fingerprinter(RATE)
    for at in range(0, len(signal), block):
        fingerprinter.add(signal[at : at + block])
        assert sum(map(len, fingerprinter._blocks)) < fingerprints._PIECE_SECONDS * RATE
    return np.frombuffer(fingerprinter.finish(), LANDMARK)


def test_a_long_recording_gives_the_same_landmarks_in_pieces(monkeypatch):
    in_pieces = landmarks(bursts(100), block=RATE)
    monkeypatch.setattr(fingerprints, "_PIECE_SECONDS", 1000)
    at_once = landmarks(bursts(100), block=100 * RATE)
    assert len(in_pieces) == len(at_once) > 100
    np.testing.assert_allclose(in_pieces["millisecond"], at_once["millisecond"], atol=1)
    np.testing.assert_array_equal(in_pieces["bits"], at_once["bits"])


def test_digital_silence_has_no_landmarks():
    assert len(landmarks(np.zeros(RATE, np.float32), RATE)) == 0


@pytest.mark.parametrize("seed", range(3))
def test_sorting_finds_the_pairs_that_comparing_all_would(seed):
    rng = np.random.default_rng(seed)
    bits = rng.random((300, 256)) < 0.5
    bits[:50] = bits[50:100] ^ (rng.random((50, 256)) < 0.05)
    distances = (bits[:, None] != bits).sum(axis=2)
    expected = set(zip(*np.nonzero(np.triu(distances <= copy_index._CLOSE_BITS, 1)), strict=True))
    found = copy_index._close_pairs(np.packbits(bits, axis=1).view(np.uint64))
    assert {tuple(sorted(pair)) for pairs in found for pair in np.transpose(pairs)} == expected
    assert len(expected) == 50


@pytest.mark.parametrize("chunk_frames", [7, 4096])
def test_the_proof_corrects_the_lag_and_gives_the_shared_length(monkeypatch, chunk_frames):
    monkeypatch.setattr(copy_proof, "_CHUNK_FRAMES", chunk_frames)
    signal = bursts(3)
    assert shared_samples(signal, -0.1 * signal[777:], at=1, lag=-0.18) == len(signal) - 777
    assert shared_samples(signal[777:], signal, at=1, lag=0.21) == len(signal) - 777


def unrelated_pairs():
    time = np.arange(2 * RATE) / RATE
    vowel = sum(np.sin(2 * np.pi * 130 * k * time) / k for k in range(1, 14))
    click = 1.0 * (time == 1)
    loud_opening = np.r_[10 * bursts(0.5), np.zeros(6000)]
    yield "the same steady vowel", vowel, 0.5 * vowel
    yield "the same click", click, 0.5 * click
    yield "silence", 0 * click, 0 * click
    yield "the same opening", bursts(2, 1) + loud_opening, bursts(2, 2) + loud_opening
    yield "the same background", bursts(2, 1) + bursts(2) / 3, bursts(2, 2) + bursts(2) / 3


@pytest.mark.parametrize(
    ("first", "second"), [pytest.param(*p, id=i) for i, *p in unrelated_pairs()]
)
def test_the_proof_refuses_what_is_only_alike(first, second):
    assert shared_samples(first, second, at=1, lag=0) == 0
