"""A small synthetic corpus of voice-like clips, in which the place of the class cue is known.

A clip is a run of vowel syllables. Those in its middle carry the cues of both tasks; those before
and after are the speaker's neutral voice, or noise.
"""

import csv
import io
import wave
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from paraling.errors import ParalingError
from paraling.files import written_atomically

SAMPLE_RATE = 16000
TASKS = {"arousal": ("calm", "excited"), "quality": ("breathy", "nasal", "sharp")}
_VOICE_PITCH_HZ = {"deep": 130.0, "light": 165.0}

_CUE_SHARE = (0.60, 0.65)
_CLEAR_CUE, _FAINT_CUE = (0.6, 1.0), (0.0, 0.1)  # strengths
_FAINT_SHARE = 0.12
_NOISE_SHARE = 0.3  # of the syllables without a cue
_SYLLABLE_SECONDS = 0.16
_FFT_SIZE = 4096  # longer than any syllable
_HERTZ = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE).astype(np.float32)
_VOWEL_FORMANTS_HZ = ((700, 1200, 2600), (500, 1750, 2500), (500, 950, 2450))
_ROOM_NOISE = 0.002


@dataclass(frozen=True)
class _Voice:
    pitch: float  # Hz
    tract: float  # factor on the formants
    level: float = 0.05  # RMS
    breath: float = 0.1  # amplitude of noise in the source, against the pulses
    nasality: float = 0.0  # dB at the nasal resonance
    edge: float = 0.0  # dB around 3.5 kHz


def write_demo(
    folder: Path,
    *,
    seed: int = 0,
    speakers: int = 8,
    clips_per_speaker: int = 12,
    seconds: float = 2.0,
) -> Path:
    """Write the clips, of about `seconds` each, and return their manifest.

    Devel and test get a quarter of the speakers each. Files that are already right stay untouched.
    """
    if speakers < 4 or clips_per_speaker < 3 or seconds < 0.2:
        raise ParalingError("the demo needs at least 4 speakers, 3 clips of each and 0.2 s a clip")
    held_out = speakers // 4
    splits = ["train"] * (speakers - 2 * held_out) + ["devel"] * held_out + ["test"] * held_out
    table = io.StringIO()
    manifest = csv.writer(table, lineterminator="\n")
    manifest.writerow(["file", "speaker", "split", *TASKS, "voice", "cue_start", "cue_end"])
    for number, split in enumerate(splits):
        rng = np.random.default_rng([seed, number])
        speaker, register = f"s{number + 1:02}", list(_VOICE_PITCH_HZ)[number % 2]
        voice = _Voice(_VOICE_PITCH_HZ[register] * rng.uniform(0.9, 1.1), rng.uniform(0.95, 1.05))
        for take in range(clips_per_speaker):
            arousal, quality = (classes[take % len(classes)] for classes in TASKS.values())
            signal, cue = _clip(voice, _cued(voice, arousal, quality, rng), seconds, rng)
            file = f"audio/{speaker}_{take + 1:02}.wav"
            _write(folder / file, _wav(signal))
            manifest.writerow([file, speaker, split, arousal, quality, register, *cue])
    _write(folder / "manifest.csv", table.getvalue().encode())
    return folder / "manifest.csv"


def _cued(voice: _Voice, arousal: str, quality: str, rng: np.random.Generator) -> _Voice:
    excitement = _strength(rng) * (1 if arousal == "excited" else -1)
    voice = replace(voice, pitch=voice.pitch * 1.3**excitement, level=voice.level * 2**excitement)
    strength = _strength(rng)
    if quality == "breathy":
        return replace(voice, breath=voice.breath + 0.5 * strength)
    if quality == "nasal":
        return replace(voice, nasality=12 * strength)
    return replace(voice, edge=14 * strength)


def _strength(rng: np.random.Generator) -> float:
    """A few cues are faint, so that no system gets every clip right."""
    return rng.uniform(*(_FAINT_CUE if rng.random() < _FAINT_SHARE else _CLEAR_CUE))


def _clip(
    neutral: _Voice, cued: _Voice, seconds: float, rng: np.random.Generator
) -> tuple[np.ndarray, tuple[float, float]]:
    """The samples, and the cue's start and end in seconds."""
    seconds *= rng.uniform(0.9, 1.1)
    cue = seconds * rng.uniform(*_CUE_SHARE)
    before = (seconds - cue) * rng.uniform(0.45, 0.55)
    start, end = round(before, 2), round(before + cue, 2)
    syllables = []
    for voice, span in ((neutral, start), (cued, end - start), (neutral, seconds - end)):
        count = max(1, round(span / _SYLLABLE_SECONDS))
        for length in np.diff(np.linspace(0, span * SAMPLE_RATE, count + 1).round().astype(int)):
            is_noise = voice is neutral and rng.random() < _NOISE_SHARE
            syllables.append(_hiss(length, rng) if is_noise else _syllable(voice, length, rng))
    signal = np.concatenate(syllables)
    return signal + _ROOM_NOISE * rng.standard_normal(len(signal), np.float32), (start, end)


def _syllable(voice: _Voice, length: int, rng: np.random.Generator) -> np.ndarray:
    """Source and filter: gliding pulses and breath, through a random vowel's resonances."""
    first, last = rng.uniform(0.95, 1.05, 2)
    pitch = voice.pitch * np.linspace(first, last, length)
    sawtooth = np.cumsum(pitch / SAMPLE_RATE) % 1
    pulses = np.diff(sawtooth, prepend=0) / np.sqrt(voice.pitch / SAMPLE_RATE)
    source = pulses.astype(np.float32) + voice.breath * rng.standard_normal(length, np.float32)
    formants = _VOWEL_FORMANTS_HZ[rng.integers(len(_VOWEL_FORMANTS_HZ))]
    decibels = (
        sum(18 * _peak(voice.tract * formant, 120) for formant in formants)
        - 20 * np.log10(1 + _HERTZ / 300)
        + voice.nasality * (_peak(250, 150) - _peak(1000, 400))
        + voice.edge * _peak(3500, 900)
    )
    spectrum = np.fft.rfft(source, _FFT_SIZE) * np.exp(decibels * np.float32(np.log(10) / 20))
    return _shaped(np.fft.irfft(spectrum)[:length], voice.level * rng.uniform(0.85, 1.15))


def _hiss(length: int, rng: np.random.Generator) -> np.ndarray:
    return _shaped(rng.standard_normal(length, np.float32), 0.015)


def _peak(centre: float, width: float) -> np.ndarray:
    return 1 / (1 + ((_HERTZ - centre) / width) ** 2)


def _shaped(sound: np.ndarray, level: float) -> np.ndarray:
    """At this RMS level, swelling and fading like a syllable."""
    swell = 0.4 + 0.6 * np.sin(np.linspace(0, np.pi, len(sound), dtype=np.float32))
    return sound * swell * (level / float(sound.std()))


def _wav(signal: np.ndarray) -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as wav:
        wav.setparams((1, 2, SAMPLE_RATE, len(signal), "NONE", ""))
        wav.writeframes(np.round(np.clip(signal, -1, 1) * 32767).astype(np.int16).tobytes())
    return content.getvalue()


def _write(path: Path, content: bytes) -> None:
    if not (path.is_file() and path.read_bytes() == content):
        with written_atomically(path) as scratch:
            scratch.write_bytes(content)
