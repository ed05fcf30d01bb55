"""Synthetic sounds that are no voice, at 16 kHz.

They are made in other ways than the package's own examples of such sounds, from which models
learn: by filters, plucked strings, frequency modulation and square waves.
"""

import numpy as np
from scipy import signal as filters

from paraling.audio.preparation import TARGET_LEVEL, at_fixed_level, sound_span

RATE = 16_000
_TURN = 2 * np.pi


def _white(time, chance):
    return chance.uniform(-1, 1, len(time))


def _room(time, chance):
    """A rumble that slowly swells, with a fan's resonance and some mains hum."""
    rumble = filters.lfilter([1], [1, -chance.uniform(0.85, 0.998)], _white(time, chance))
    fan = filters.lfilter(*filters.iirpeak(chance.uniform(150, 1500), 3, RATE), rumble)
    swell = 1 + chance.uniform(0, 0.3) * np.sin(_TURN * chance.uniform(0.2, 1) * time)
    hum = chance.choice([0, 0.3]) * rumble.std() * np.sin(_TURN * 100 * time)
    return (rumble + chance.uniform(0, 3) * fan) * swell + hum


def _hum(time, chance):
    phase = _TURN * chance.choice([50, 60, 100, 120]) * time
    waves = [np.sin(phase), np.tanh(4 * np.sin(phase)), filters.sawtooth(phase)]
    waves.append(sum(np.sin(n * phase) / n for n in (1, 2, 3)))
    return waves[chance.integers(4)]


def _tone(time, chance):
    hertz = chance.choice([150, 220, 440, 1000, 3000])
    steady = np.sin(_TURN * hertz * time)
    tones = [
        steady,
        steady * (np.sin(_TURN * 2 * time) > 0),
        np.sin(_TURN * 697 * time) + np.sin(_TURN * 1209 * time),
        filters.square(_TURN * hertz * time),
        filters.chirp(time, 100, time[-1], 4000, "logarithmic"),
    ]
    return tones[chance.integers(len(tones))]


def _note(instrument, hertz, time, chance):
    phase = _TURN * hertz * time
    if instrument == "string":
        period = round(RATE / hertz)
        pluck = _white(time, chance) * (np.arange(len(time)) < period)
        return filters.lfilter([1], [1, *[0] * (period - 1), -0.498, -0.498], pluck)
    if instrument == "bell":
        return np.sin(phase + 2 * np.exp(-3 * time) * np.sin(1.4 * phase)) * np.exp(-4 * time)
    if instrument == "flute":  # with vibrato
        phase = phase + 0.005 * hertz / 5 * np.sin(_TURN * 5 * time)
        return (np.sin(phase) + 0.3 * np.sin(2 * phase)) * np.sin(np.pi * time / time[-1])
    if instrument == "piano":
        return sum(np.sin(n * phase) * np.exp(-2 * n * time) / n for n in range(1, 6))
    return filters.sawtooth(phase) if instrument == "saw" else np.sin(phase)


def _music(time, chance):
    instrument = chance.choice(["string", "bell", "flute", "piano", "saw", "sine"])
    beat, voices = time[: int(chance.uniform(0.2, 0.7) * RATE)], chance.choice([1, 3])
    roots = chance.choice([131, 196, 262, 294, 330, 392, 440], len(time) // len(beat) + 1)
    chords = [
        sum(_note(instrument, root * ratio, beat, chance) for ratio in (1, 1.26, 1.5)[:voices])
        for root in roots
    ]
    return np.concatenate(chords)[: len(time)]


# How to make each kind, and the range of its RMS in dBFS.
_KINDS = {
    "silence": (lambda time, chance: _white(time, chance) * chance.integers(2), (-100, -85)),
    "room noise": (_room, (-65, -35)),
    "white noise": (_white, (-50, -15)),
    "hum": (_hum, (-45, -15)),
    "tones": (_tone, (-35, -10)),
    "music": (_music, (-30, -18)),
}


def other_sounds(each: int, seed: int) -> dict[str, list[np.ndarray]]:
    """`each` signals of every kind, 1 to 5 s long and rounded to 16 bits. Half have some hiss."""
    chance, sounds = np.random.default_rng(seed), {kind: [] for kind in _KINDS}
    for kind, (make, levels) in _KINDS.items():
        for number in range(each):
            signal = make(np.arange(int(chance.uniform(1, 5) * RATE)) / RATE, chance)
            signal = signal / (signal.std() or 1) + number % 2 * chance.normal(0, 0.01, len(signal))
            signal *= 10 ** (chance.uniform(*levels) / 20)
            sounds[kind].append((np.round(signal.clip(-1, 0.999) * 32768) / 32768).astype("f4"))
    return sounds


def coughs(count: int, seed: int) -> list[np.ndarray]:
    """One to three bursts of noise through three resonances, each with a short voiced end."""
    chance, clips = np.random.default_rng(seed), []
    for _ in range(count):
        bursts, formants = [], chance.uniform([300, 1000, 2200], [700, 1800, 3500])
        for _ in range(chance.integers(1, 4)):
            time = np.arange(int(chance.uniform(0.25, 0.45) * RATE)) / RATE
            voice = filters.sawtooth(_TURN * chance.uniform(180, 400) * time * (1 - time / 2))
            source = _white(time, chance) * np.exp(-chance.uniform(6, 14) * time)
            source += chance.uniform(0, 0.2) * voice * np.exp(-((time / time[-1] - 0.7) ** 2) * 60)
            bursts.append(
                sum(filters.lfilter(*filters.iirpeak(f, 4, RATE), source) for f in formants)
            )
        clip = np.concatenate(bursts)
        clips.append((0.05 * clip / clip.std()).clip(-1, 0.999).astype("f4"))
    return clips


def strung_together(
    clips: list[np.ndarray], noise: str, snr: float | None, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The clips at one level with pauses of 0.5 to 3 s, and white or room noise `snr` dB below.

    Also returns each clip's start and end in seconds, and then those of its sound.
    """
    chance, parts, places, sounds, at = np.random.default_rng(seed), [], [], [], 0
    for clip in clips:
        parts += [np.zeros(int(chance.uniform(0.5, 3) * RATE), "f4"), at_fixed_level(clip, RATE)]
        at += len(parts[-2]) + len(clip)
        places.append([at - len(clip), at])
        sounds.append(np.add(sound_span(clip, RATE), at - len(clip)))
    signal = np.concatenate([*parts, np.zeros(RATE, "f4")])
    if snr is not None:
        added = (_white if noise == "white" else _room)(np.arange(len(signal)) / RATE, chance)
        signal += added * (TARGET_LEVEL * 10 ** (-snr / 20) / added.std())
    return signal.clip(-1, 0.999), np.divide(places, RATE), np.divide(sounds, RATE)
