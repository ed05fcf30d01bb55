"""All sounds here are synthetic."""

import numpy as np
import pytest
import soxr

from paraling import load_model
from paraling.audio.cutting import Tape
from paraling.audio.pauses import Pauses
from trained_models import FIXTURES, buzzes


def recording(spans, seconds, snr=None):
    signal = np.zeros(seconds * 16000, np.float32)
    for start, end in np.multiply(spans, 16000).astype(int).reshape(-1, 2):
        signal[start:end] = np.resize(buzzes()[1], end - start)
    noise = 0 if snr is None else buzzes()[1].std() * 10 ** (-snr / 20)
    return signal + np.random.default_rng(0).normal(0, noise, len(signal)).astype(np.float32)


def pieces(signal, aim, rate=16000, start=0.0):
    cutter = Pauses(aim)
    tape = Tape(np.array_split(signal, 40), rate, (start, np.inf), cutter.reach)
    spans = []
    for span in cutter.spans(tape):
        held = sum(map(len, tape.between(*span)))
        assert held == pytest.approx((span[1] - span[0]) * rate, abs=1)
        spans.append(span)
    return np.reshape(spans, (-1, 2))


@pytest.mark.parametrize("gain", [0.02, 4])
@pytest.mark.parametrize("snr", [None, 15])
def test_utterances_are_found_at_any_level(snr, gain):
    spans = [(1, 3), (3.9, 5), (9, 11), (85, 87)]
    np.testing.assert_allclose(pieces(gain * recording(spans, 88, snr), 2), spans, atol=0.3)


def test_times_are_the_files_at_any_rate():
    signal = soxr.resample(recording([(1, 3)], 4), 16000, 44100)
    np.testing.assert_allclose(pieces(signal, 2, 44100, start=50), [(51, 53)], atol=0.3)


def test_a_long_utterance_is_split_and_short_ones_are_joined():
    split = pieces(recording([(1, 16)], 17), 2)
    assert (split[1:, 0] == split[:-1, 1]).all()
    assert np.diff(split).min() >= 0.8 and np.diff(split).max() <= 4
    words = recording([(start, start + 1) for start in range(1, 17, 2)], 18)
    assert [len(pieces(words, aim)) for aim in (1, 10)] == [8, 1]


@pytest.mark.parametrize("snr", [None, 0])
def test_silence_and_steady_noise_have_no_piece(snr):
    assert not len(pieces(recording([], 25, snr), 2))


def test_a_model_predicts_each_piece_and_leaves_no_recording_out():
    model, talk = load_model(FIXTURES / "regression.model"), recording([(1, 3), (5, 7)], 8)
    vowel = np.sin(np.arange(32000) / 20) / 5
    table = model.predict_table([talk, np.zeros(400_000), vowel], sample_rate=16000, segment=True)
    assert table["file"].tolist() == [0, 0, 1, 2]
    assert table["status"].tolist() == ["ok", "ok", "rejected", "ok"]
    first = talk[slice(*np.round(16000 * table.loc[0, ["start", "end"]].astype(float)).astype(int))]
    assert table["prediction"][0] == model.predict(first, sample_rate=16000)[0]
