import json
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from paraling.audio.change_kinds import CHANGE_KINDS, Change, parse_change
from paraling.audio.changes import apply_changes, draw_degradation
from paraling.audio.limits import FULL_SCALE
from paraling.errors import ParalingError
from paraling.sections import Section, faults

RATE = 16000
NOISE = (0.05 * np.random.default_rng(0).standard_normal(2 * RATE)).astype(np.float32)
NOISE.flags.writeable = False


def changed(signal, rate=RATE, seed="a", **change):
    return apply_changes(signal, rate, [change], seed)[0]


def tone(hertz, rate=RATE):
    return (0.1 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)).astype(np.float32)


def decibels(signal):
    return 10 * np.log10(np.mean(np.square(signal, dtype=float)))


def test_a_room_is_a_convolution_with_the_asked_decay_and_direct_sound():
    impulse = np.eye(1, len(NOISE), dtype=np.float32)[0] / 2
    room = {"kind": "room", "seconds": 0.4, "direct": 3}
    response = 2 * changed(impulse, **room)[:6400]
    assert decibels(response[400:1200]) - decibels(response[3600:4400]) == pytest.approx(30, abs=1)
    assert response[0] ** 2 / np.sum(response[1:] ** 2) == pytest.approx(10**0.3, rel=1e-3)
    assert np.sum(response**2) == pytest.approx(1, rel=1e-3)
    reference = np.convolve(NOISE, response)[: len(NOISE)]
    np.testing.assert_allclose(changed(NOISE, **room), reference, atol=1e-5)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_a_telephone_keeps_its_band_alone(rate):
    def gain(hertz):
        heard = changed(tone(hertz, rate), rate, kind="telephone")
        return decibels(heard[rate // 2 :]) - decibels(tone(hertz, rate))

    assert [gain(300), gain(1000), gain(3400)] == pytest.approx([-3, 0, -3], abs=0.1)
    assert gain(100) < -50 and gain(0.48 * rate) < -50


def test_a_band_that_passes_half_the_sample_rate_only_loses_its_low_end():
    low, high = (changed(tone(f, 8000), 8000, kind="channel", high=7000) for f in (100, 3900))
    assert decibels(low[4000:]) < -70
    assert decibels(high) == pytest.approx(decibels(tone(3900)), abs=0.1)


@pytest.mark.parametrize("factor", [0.8, 1.25])
def test_speed_moves_length_and_pitch(factor):
    played = changed(tone(400), kind="speed", factor=factor)
    reference = 0.1 * np.sin(2 * np.pi * 400 * factor * np.arange(RATE / factor) / RATE)
    np.testing.assert_allclose(played[500:-500], reference[500:-500], atol=1e-4)


def test_a_pause_is_silence_or_noise_before_the_untouched_clip():
    silent, offset = apply_changes(NOISE, RATE, [{"kind": "pause", "seconds": 0.5}], "a")
    assert offset == -0.5 and not silent[:8000].any() and np.array_equal(silent[8000:], NOISE)
    noisy = changed(NOISE, kind="pause", snr=30)
    assert np.array_equal(noisy[RATE:], NOISE)
    assert decibels(NOISE) - decibels(noisy[:RATE]) == pytest.approx(30, abs=0.01)


def test_gain_stops_at_full_scale():
    np.testing.assert_allclose(changed(NOISE, kind="gain", db=-20), NOISE / 10, rtol=1e-6)
    loudest = NOISE / np.abs(NOISE).max()
    np.testing.assert_allclose(changed(NOISE, kind="gain", db=60), loudest, rtol=1e-4)


@pytest.mark.parametrize("before", [[], ["pause"], [{"kind": "speed", "factor": 2}, "pause"]])
def test_the_offset_counts_from_the_start_of_the_given_clip(before):
    late = np.pad(tone(200), (12000, 0))
    _, offset = apply_changes(late, RATE, [*before, "edges", "level"], "a")
    assert offset == pytest.approx(0.75, abs=0.005)


def test_two_noises_in_a_row_are_independent():
    twice, _ = apply_changes(NOISE, RATE, 2 * [{"kind": "white", "snr": 30}], "a")
    assert decibels(NOISE) - decibels(twice - NOISE) == pytest.approx(27, abs=0.1)


@pytest.mark.parametrize("kind", ["room", "degrade"])
def test_the_seed_alone_decides(kind):
    first, other, again = (changed(NOISE, seed=seed, kind=kind) for seed in "aba")
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_degradations_draw_from_rooms_noise_channels_and_speed():
    rng = np.random.default_rng(0)
    drawn = {change.kind for _ in range(50) for change in draw_degradation(rng)}
    assert drawn == {"room", "white", "pink", "channel", "speed"}


@pytest.mark.parametrize("seed", range(40))
def test_any_chain_of_changes_gives_usable_audio(seed):
    rng = np.random.default_rng(seed)
    rate = int(rng.choice([8000, 11025, 16000, 44100, 48000]))
    length = int(np.ceil(rate * rng.choice([0.1, 0.13, 0.7])))
    signal = np.clip(rng.choice([0, 1e-5, 0.1, 3]) * rng.standard_normal(length), -1, FULL_SCALE)
    signal[: rng.integers(length)] *= rng.integers(2)
    signal = signal.astype(np.float32)
    signal.flags.writeable = False
    result, offset = apply_changes(signal, rate, rng.choice([*CHANGE_KINDS], 4).tolist(), "a")
    assert result.dtype == np.float32 and len(result) >= 0.1 * rate and type(offset) is float
    assert result.min() >= -1 and result.max() <= FULL_SCALE
    assert result.any() == signal.any()


class Holder(Section):
    changes: list[Change]


def test_every_kind_is_described_and_survives_json():
    holder = Holder(changes=[*CHANGE_KINDS, {"snr": 5}])
    assert [change.kind for change in holder.changes] == [*CHANGE_KINDS, "white"]
    assert Holder.model_validate(json.loads(holder.model_dump_json())) == holder
    for kind, settings in CHANGE_KINDS.items():
        assert parse_change(kind).phrase()
        assert all(field.description for field in settings.model_fields.values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("edge", "Did you mean `edges`"),
        ({"kind": ["room"]}, "Unknown kind of change"),
        ({"kind": "room", "snr": 3}, "Unknown key `snr`"),
        ({"kind": "speed", "factor": 0}, "factor: Input should be greater"),
        ({"kind": "channel", "low": 900, "high": 800}, "must be below `high`"),
    ],
)
def test_a_bad_change_is_explained(change, message):
    with pytest.raises(ValidationError) as caught:
        Holder(changes=[change])
    (fault,) = faults(caught.value)
    assert fault.startswith("changes") and message in fault
    with pytest.raises(ParalingError, match=message):
        apply_changes(NOISE, RATE, [change], "a")


@pytest.mark.parametrize("signal", [np.ones((9, 2)), np.ones(9, int), np.ones(0), [0.1, np.nan]])
def test_a_bad_signal_is_refused(signal):
    with pytest.raises(ParalingError, match="a signal"):
        apply_changes(signal, RATE, ["level"], "a")


def test_naming_changes_loads_no_numpy():
    code = "import sys, paraling.audio.change_kinds; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
