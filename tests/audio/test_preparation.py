import numpy as np
import pytest

from paraling.audio.changes import apply_changes
from paraling.audio.limits import FULL_SCALE
from paraling.audio.preparation import TARGET_LEVEL, aperiodicity, at_fixed_level, sound_span
from paraling.audio.reading import read_audio

RATE = 16000
RATES = [8000, 16000, 22050, 44100, 48000]


def vowel(seconds, rate=RATE, pitch=120.0):
    """Synthetic: harmonics with a vibrato, at an RMS of 0.1."""
    time = np.arange(round(seconds * rate)) / rate
    phase = 2 * np.pi * pitch * (time + 0.0005 * np.sin(2 * np.pi * 5 * time))
    wave = sum(np.cos(k * phase + k * k) / k for k in range(1, 12))
    return (0.1 * wave / wave.std()).astype(np.float32)


def utterance(rng, rate=RATE):
    """Synthetic: one second of syllables with soft onsets, between pauses of 0.6 s."""
    syllables = [
        vowel(0.25, rate, rng.uniform(90, 300)) * np.hanning(round(0.25 * rate)) ** 0.5 * gain
        for gain in rng.uniform(0.6, 1.2, 4)
    ]
    return np.pad(np.concatenate(syllables), round(0.6 * rate)).astype(np.float32)


def hiss(rng, length, level):
    return (level * rng.standard_normal(length)).astype(np.float32)


def prepared(signal, rate=RATE):
    return apply_changes(signal, rate, ["edges", "level"], "")[0]


def span_seconds(signal, rate=RATE):
    return [place / rate for place in sound_span(signal, rate)]


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("noise", [0, 1e-4, 2e-3, 1e-2])
@pytest.mark.parametrize("dc", [0, 0.2])
def test_pauses_are_cut_in_quiet_and_noisy_rooms(rate, noise, dc):
    rng = np.random.default_rng(rate)
    signal = utterance(rng, rate)
    signal += hiss(rng, len(signal), noise) + dc
    assert span_seconds(signal, rate) == pytest.approx([0.6, 1.6], abs=0.05)
    result = prepared(signal, rate)
    assert result.std() == pytest.approx(TARGET_LEVEL, rel=0.06) and abs(result.mean()) < 1e-3


@pytest.mark.parametrize("seed", range(20))
def test_a_leading_pause_or_a_gain_changes_no_sample(seed):
    rng = np.random.default_rng(seed)
    rate = RATES[seed % len(RATES)]
    signal = utterance(rng, rate)
    signal += hiss(rng, len(signal), rng.choice([1e-4, 1e-2]))
    expected, length = prepared(signal, rate), rng.integers(rate // 2, 2 * rate)
    for level in (0, 1e-4, 1e-2):
        later = np.concatenate([hiss(rng, length, level), signal])
        np.testing.assert_array_equal(prepared(later, rate), expected)
    np.testing.assert_allclose(prepared(signal / 10, rate), expected, atol=1e-6)


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("pitch", [70, 220, 600])
@pytest.mark.parametrize("envelope_db", [[0, 0], [0, -30], [-30, 0], [0, -20, -20, -20, -20]])
def test_a_held_vowel_is_kept_whole(rate, pitch, envelope_db):
    held = vowel(2, rate, min(pitch, rate / 24))
    places = np.linspace(0, len(held), len(envelope_db))
    held *= 10 ** (np.interp(np.arange(len(held)), places, envelope_db) / 20)
    assert span_seconds(held, rate) == pytest.approx([0, 2], abs=0.01)
    if not any(envelope_db):
        assert sound_span(held, rate) == (0, len(held))
        np.testing.assert_array_equal(prepared(np.pad(held, 777), rate), prepared(held, rate))


def test_a_margin_keeps_some_of_each_pause_but_no_digital_silence():
    rng = np.random.default_rng(0)
    signal = utterance(rng)
    signal += hiss(rng, len(signal), 1e-4)
    start, stop = sound_span(signal, RATE)
    assert sound_span(signal, RATE, 0.15) == (start - 2400, stop + 2400)
    assert sound_span(np.pad(signal, 7000), RATE, 1) == (7000, 7000 + len(signal))


def test_a_vowel_is_not_taken_for_the_background_of_a_cough():
    rng = np.random.default_rng(0)
    signal = np.concatenate([hiss(rng, 3200, 0.25), vowel(2) / 2, np.zeros(8000, np.float32)])
    assert span_seconds(signal + hiss(rng, len(signal), 3e-3)) == pytest.approx([0, 2.2], abs=0.05)


@pytest.mark.parametrize("noise", [0, 1e-4, 1e-3])
@pytest.mark.parametrize("at", [0.02, 0.3, 2.0])
def test_a_click_in_a_pause_is_cut_with_it(noise, at):
    rng = np.random.default_rng(1)
    signal = utterance(rng) / 10
    signal += hiss(rng, len(signal), noise)
    signal[round(at * RATE) :][:160] = rng.uniform(-0.9, 0.9, 160)
    assert span_seconds(signal) == pytest.approx([0.6, 1.6], abs=0.05)


def test_pauses_and_clicks_do_not_count_towards_the_level():
    signal = np.concatenate([vowel(1), np.zeros(5 * RATE, np.float32), vowel(1)]) / 20 + 0.001
    signal[RATE : 2 * RATE] = 0
    signal[3 * RATE :][:2] = 0.9, -0.9
    result = at_fixed_level(signal, RATE)
    np.testing.assert_allclose(result[:RATE], vowel(1) * TARGET_LEVEL / 0.1, rtol=0.03, atol=3e-3)
    assert not result[RATE : 2 * RATE].any()
    assert (result.min(), result.max()) == (-1, FULL_SCALE)


@pytest.mark.parametrize("dc", [0, 0.25])
def test_nothing_is_not_amplified(dc):
    np.testing.assert_array_equal(prepared(np.full(RATE, dc, np.float32)), np.zeros(RATE))
    dither = np.random.default_rng(0).integers(-1, 2, RATE).astype(np.float32) / 32768
    assert np.abs(prepared(dither + dc)).max() < 1.1 / 32768


def test_noise_alone_is_kept_whole():
    assert sound_span(hiss(np.random.default_rng(0), RATE, 0.01), RATE) == (0, RATE)


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("seconds", [0.001, 0.03, 0.07])
@pytest.mark.parametrize("pads", [(0, 1), (1, 0), (1, 1)])
def test_a_short_sound_is_kept_within_a_tenth_of_a_second(rate, seconds, pads):
    signal = np.pad(vowel(seconds, rate), np.multiply(pads, rate))
    start, stop = sound_span(signal, rate)
    assert 0.1 <= (stop - start) / rate < 0.101
    assert np.count_nonzero(signal[start:stop]) == np.count_nonzero(signal)


def test_long_clips_are_cut_like_short_ones():
    rng = np.random.default_rng(2)
    signal = np.tile(utterance(rng, 8000), 60)
    signal += hiss(rng, len(signal), 1e-2)
    assert span_seconds(signal, 8000) == pytest.approx([0.6, 131.4], abs=0.05)


def test_aperiodicity_follows_its_formula():
    rng = np.random.default_rng(3)
    frames = np.array([vowel(0.04), rng.standard_normal(640), rng.standard_normal(640).cumsum()])
    lags = np.arange(1, 267)
    differences = np.array([[np.mean((x[k:] - x[:-k]) ** 2) for k in lags] for x in frames])
    reference = (differences / (differences.cumsum(axis=1) / lags)).min(axis=1)
    np.testing.assert_allclose(aperiodicity(frames, 266), reference, rtol=1e-6)
    assert reference[0] < 0.1 and reference[1:].min() > 0.5


def test_recorded_vowels_lose_nothing(shared):
    for path in sorted((shared / "corpora/als/audio").iterdir())[::4]:
        signal = read_audio(path, RATE)
        assert span_seconds(signal) == pytest.approx([0, len(signal) / RATE], abs=0.01)


def test_recorded_speech_keeps_its_soft_first_word(shared):
    for name in ("09a05Wc", "09a05Wb", "08a05Wa"):
        signal = read_audio(shared / f"corpora/emodb/audio/{name}.flac", RATE)
        assert span_seconds(signal)[0] < 0.15
        np.testing.assert_array_equal(prepared(np.pad(signal, (16007, 0))), prepared(signal))
