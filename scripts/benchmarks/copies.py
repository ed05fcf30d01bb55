"""How many altered copies of real clips the check finds, and what it finds with no copies added.

Usage: copies.py [SEED]. PARALING_SHARED names the folder that holds `corpora/*/audio/`.
"""

import os
import random
import sys
import tempfile
from collections.abc import Callable
from itertools import combinations, pairwise, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
import soundfile
import soxr
from scipy.signal import butter, sosfilt

from paraling.audio.copies import Copies, find_copies
from paraling.audio.facts import AudioFacts
from paraling.audio.probe import probe_files
from paraling.audio.reading import Segment

CLIPS = 200


class Clip(NamedTuple):
    segment: Segment
    facts: AudioFacts
    stretch: tuple[float | None, float | None]


def save(path: Path, signal: np.ndarray, rate: int, new_rate: int = 0, **options: Any) -> None:
    resampled = soxr.resample(signal, rate, new_rate or rate)
    soundfile.write(path, resampled.clip(-1, 1), new_rate or rate, **{"format": "WAV"} | options)


def encode(path: Path, signal: np.ndarray, rate: int, codec: str, kbits: int) -> None:
    container = {"mp3": "mp3", "aac": "mp4", "libopus": "ogg"}[codec]
    samples = signal.clip(-1, 1).astype(np.float32)[None]
    frame = av.AudioFrame.from_ndarray(samples, format="flt", layout="mono")
    frame.sample_rate = rate
    with av.open(str(path), "w", container) as file:
        stream: Any = file.add_stream(codec, rate, layout="mono", bit_rate=1000 * kbits)
        file.mux([*stream.encode(frame), *stream.encode(None)])


def telephone(signal: np.ndarray, rate: int) -> np.ndarray:
    return sosfilt(butter(4, (300, 3400), "bandpass", fs=rate, output="sos"), signal)


ALTERATIONS: dict[str, Callable[[Path, np.ndarray, int], None]] = {
    "gain 0.5": lambda to, x, r: save(to, 0.5 * x, r),
    "44.1 kHz": lambda to, x, r: save(to, x, r, 44100),
    "MP3, 32 kbit/s": lambda to, x, r: encode(to, x, r, "mp3", 32),
    "first 50 ms trimmed": lambda to, x, r: save(to, x[r // 20 :], r),
    "all four, at 64 kbit/s": lambda to, x, r: encode(
        to, soxr.resample(0.5 * x[r // 20 :], r, 44100), 44100, "mp3", 64
    ),
    "inverted, stereo, 0.3 s of silence added": lambda to, x, r: save(
        to, np.outer(np.pad(x, (r // 5, r // 10)), (-1, -0.5)), r
    ),
    "telephone band, 8 kHz, mu-law": lambda to, x, r: save(
        to, telephone(x, r), r, 8000, subtype="ULAW"
    ),
    "AAC, 32 kbit/s": lambda to, x, r: encode(to, x, r, "aac", 32),
    "Opus, 16 kbit/s": lambda to, x, r: encode(to, x, r, "libopus", 16),
    "MP3, 16 kbit/s": lambda to, x, r: encode(to, x, r, "mp3", 16),
    "GSM": lambda to, x, r: save(to, x, r, 8000, subtype="GSM610"),
    "white noise at 20 dB SNR": lambda to, x, r: save(
        to, x + np.random.default_rng(len(x)).normal(0, x.std() / 10, len(x)), r
    ),
}


def measured(paths: list[Path]) -> list[Clip]:
    facts = probe_files(map(str, paths), None)
    return [Clip(Segment(path), facts[str(path)], (None, None)) for path in paths]


def pairs_of(copies: Copies) -> set[tuple[int, ...]]:
    whole = {pair for group in copies.groups for pair in combinations(group, 2)}
    return whole | set(map(tuple, copies.overlaps))


def joined(path: Path, clips: list[Clip]) -> list[Clip]:
    """Write the clips end to end as one MP3 file, and return their stretches of it."""
    signals = [soxr.resample(*soundfile.read(clip.segment.path), 16000) for clip in clips]
    encode(path, np.concatenate(signals), 16000, "mp3", 32)
    edges = (np.cumsum([0, *map(len, signals)]) / 16000).tolist()
    (whole,) = measured([path])
    return [Clip(Segment(path, *stretch), whole.facts, stretch) for stretch in pairwise(edges)]


def main(scratch: Path, seed: int) -> None:
    folders = sorted(Path(os.environ["PARALING_SHARED"]).glob("corpora/*/audio"))
    corpora = [sorted(folder.iterdir()) for folder in folders]
    for paths in corpora:
        random.Random(seed).shuffle(paths)
    # The corpora take turns, so the first clips are drawn evenly from all of them.
    clips = measured([path for turn in zip_longest(*corpora) for path in turn if path])
    unaltered = pairs_of(find_copies(clips, None))
    print(f"{len(unaltered)} pairs among {len(clips):,} unaltered clips, exact copies aside")
    for pair in sorted(unaltered):
        print(*(clips[i].segment.path for i in pair))

    def report(name: str, copies: list[Clip]) -> None:
        pairs = pairs_of(find_copies(clips + copies, None)) - unaltered
        source = [clip.facts.digest for clip in clips + clips[:CLIPS]]
        found = sum((i, len(clips) + i) in pairs for i in range(CLIPS))
        print(f"| {name} | {found} | {sum(source[i] != source[j] for i, j in pairs)} |", flush=True)

    print(f"| copy | found of {CLIPS} | wrong pairs |\n| --- | --- | --- |")
    for name, alter in ALTERATIONS.items():
        paths = [scratch / str(i) for i in range(CLIPS)]
        for path, clip in zip(paths, clips, strict=False):
            alter(path, *soundfile.read(clip.segment.path))
        report(name, measured(paths))
    report("a stretch of one long MP3 file", joined(scratch / "long", clips[:CLIPS]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 0)
