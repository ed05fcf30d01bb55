import numpy as np
import pytest

from paraling.audio.change_kinds import NOISE_KINDS
from paraling.audio.changes import apply_changes
from paraling.errors import ParalingError

RATE = 16000
TONE = (0.05 * np.sin(np.arange(2 * RATE + 1) / 7 + 1)).astype(np.float32)
TONE.flags.writeable = False


def add_noise(signal, rate, *, kind, snr, seed):
    return apply_changes(signal, rate, [{"kind": kind, "snr": snr}], seed)[0]


def decibels(signal, noise):
    return 10 * np.log10(np.mean(signal**2) / np.mean(noise**2))


@pytest.mark.parametrize("kind", ["white", "pink"])
@pytest.mark.parametrize("snr", [-5, 0, 20])
def test_the_noise_has_the_asked_power(kind, snr):
    noisy = add_noise(TONE, RATE, kind=kind, snr=snr, seed="a")
    assert decibels(TONE, noisy - TONE) == pytest.approx(snr, abs=0.01)


@pytest.mark.parametrize(("kind", "ratio"), [("white", 8), ("pink", 1)])
def test_power_per_octave(kind, ratio):
    noise = add_noise(TONE, RATE, kind=kind, snr=0, seed="a") - TONE
    power = np.abs(np.fft.rfft(noise)) ** 2
    assert power[8000:16000].sum() / power[1000:2000].sum() == pytest.approx(ratio, rel=0.15)


def test_bursts_surround_and_interrupt_untouched_speech():
    steady = np.full(RATE, 0.125, np.float32)
    noisy = add_noise(steady, RATE, kind="bursts", snr=6, seed="a")
    stretches = np.split(noisy, np.flatnonzero(np.diff(noisy == 0.125)) + 1)
    assert len(stretches) == 5
    np.testing.assert_array_equal(np.concatenate(stretches[1::2]), steady)
    for burst in stretches[::2]:
        assert 0.3 <= len(burst) / RATE <= 0.8
        assert decibels(steady, burst) == pytest.approx(6, abs=0.01)


@pytest.mark.parametrize("kind", NOISE_KINDS)
def test_the_seed_alone_decides(kind):
    first, again, other = (add_noise(TONE, RATE, kind=kind, snr=5, seed=seed) for seed in "声声b")
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("kind", NOISE_KINDS)
def test_a_loud_result_is_turned_down_and_not_clipped(kind):
    quiet, loud = (add_noise(gain * TONE, RATE, kind=kind, snr=0, seed="a") for gain in (1, 19))
    assert loud.dtype == np.float32 and loud.min() >= -1 and loud.max() <= 32767 / 32768
    np.testing.assert_allclose(loud / loud.std(), quiet / quiet.std(), atol=1e-4)


@pytest.mark.parametrize("kind", NOISE_KINDS)
def test_silence_stays_silent(kind):
    assert not add_noise(0 * TONE, RATE, kind=kind, snr=0, seed="a").any()


def test_an_unknown_kind_lists_the_known():
    with pytest.raises(ParalingError, match="white, pink, bursts"):
        add_noise(TONE, RATE, kind="brown", snr=0, seed="a")


@pytest.mark.parametrize(
    ("kind", "length", "samples"),
    [
        ("white", 32001, [0.0563889, -0.0659859, -0.0282994]),
        ("pink", 32001, [0.065775, -0.0833881, -0.0580945]),
        ("bursts", 64852, [-0.034639, -0.0265078, -0.0146416]),
    ],
)
def test_a_seed_gives_the_samples_that_it_gave_in_released_versions(kind, length, samples):
    noisy = add_noise(TONE, RATE, kind=kind, snr=5, seed="a")
    assert len(noisy) == length
    np.testing.assert_allclose(noisy[[0, 9000, -1]], samples, atol=2e-7)
