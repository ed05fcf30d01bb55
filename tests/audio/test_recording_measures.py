import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from paraling.audio.recording_measures import NAMES, measure_recording

RATE = 16000
NOISE = np.random.default_rng(0).normal(size=5 * RATE)


def vowel(seconds):
    """A synthetic voice with harmonics up to 8 kHz, at -20 dBFS."""
    time = np.arange(round(seconds * RATE)) / RATE
    wave = sum(np.sin(2 * np.pi * 110 * k * time + k * k) / k for k in range(1, 73))
    return 0.1 * wave / wave.std()


def speech(noise_db=-70):
    """4 s: 3 s of speech between edges, with a pause of 0.6 s and a closure of 0.1 s."""
    lengths = [0.5, 1, 0.6, 0.6, 0.1, 0.7, 0.5]
    signal = np.concatenate([vowel(s) * (n % 2) for n, s in enumerate(lengths)])
    return signal + NOISE[: len(signal)] * 10 ** (noise_db / 20)


def measured(signal):
    return dict(zip(NAMES, measure_recording(signal.astype(np.float32), RATE), strict=True))


@pytest.mark.parametrize("noise_db", [-80, -55, -35])
def test_level_background_and_pauses_are_those_that_were_made(noise_db):
    found = measured(speech(noise_db))
    assert found["duration (s)"] == 4
    assert found["level of the sound (dBFS)"] == pytest.approx(-20, abs=0.5)
    assert found["level of the background (dBFS)"] == pytest.approx(noise_db, abs=1)
    assert found["share of the background above 4 kHz (dB)"] == pytest.approx(-3, abs=1)
    assert found["speaking time, with pauses (s)"] == pytest.approx(3, abs=0.07)
    assert found["pauses per minute"] == pytest.approx(20, abs=0.5)
    assert found["mean length of a pause (s)"] == pytest.approx(0.6, abs=0.07)
    assert found["mean length of speech between pauses (s)"] == pytest.approx(1.2, abs=0.07)


def test_a_gain_moves_only_the_levels():
    loud, soft = measured(speech()), measured(speech() / 10)
    for name in NAMES:
        assert loud[name] - soft[name] == pytest.approx(20 * ("dBFS" in name), abs=0.01), name


def test_a_cut_within_speech_is_heard():
    whole, cut = measured(speech()), measured(speech()[:RATE])
    end = "level of the louder end, against the sound (dB)"
    assert (whole[end], cut[end]) == pytest.approx((-50, 0), abs=1)
    assert whole["leading and trailing pauses (s)"] == pytest.approx(1, abs=0.07)


def test_padding_does_not_hide_the_background():
    found = measured(np.pad(speech(-55), (RATE * 4, 0)))
    assert found["level of the background (dBFS)"] == pytest.approx(-55, abs=1)
    assert found["share of digital silence (%)"] == 50


def test_a_filter_moves_the_edges_of_the_band():
    whole = measured(speech())
    narrow = measured(sosfilt(butter(12, [300, 3400], "band", fs=RATE, output="sos"), speech()))
    assert whole["highest frequency (Hz)"] == 8000 and whole["lowest frequency (Hz)"] < 100
    assert 3400 < narrow["highest frequency (Hz)"] < 4600 and narrow["lowest frequency (Hz)"] > 150


def test_the_soft_end_of_a_held_vowel_is_no_background():
    found = measured(vowel(3) * np.linspace(1, 0.05, 3 * RATE))
    assert np.isnan(found["level of the background (dBFS)"]) and found["pauses per minute"] == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [16000, 22050, 48000])
@pytest.mark.parametrize("samples", [100, 1600, 20000])
def test_odd_signals_are_measured(rate, samples):
    click = np.eye(1, samples, samples // 2)[0]
    for signal in (0 * click, click, 0 * click + 0.5, NOISE[:samples] / 9):
        values = measure_recording(signal.astype(np.float32), rate)
        assert np.isfinite(values[:10]).all() and not np.isinf(values).any()
