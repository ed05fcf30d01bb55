"""CPU time of the corpus check at up to 100,000 rows, each a short file.

The files hold synthetic noise. If PARALING_SHARED names the real corpora, there is speech too.
"""

import os
import random
import tempfile
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import soundfile
import soxr

from paraling.corpus.loading import load_dataset
from paraling.corpus.settings import CorpusSettings

CLIPS_PER_SPEAKER = 50
RATE = 16000


def noise(seconds: float) -> Iterator[tuple[np.ndarray, int]]:
    rng = np.random.default_rng(0)
    while True:
        yield rng.integers(-32768, 32768, round(8000 * seconds), np.int16), 8000


def speech(shared: Path) -> Iterator[tuple[np.ndarray, int]]:
    """The loudest second of each real clip, at speeds 2 % apart: much alike, but no copies."""
    seconds = []
    for path in sorted(shared.glob("corpora/*/audio/*")):
        signal, rate = soundfile.read(path, dtype="float32")
        seconds.append((signal[max(0, abs(signal).argmax() - rate // 2) :][:rate].copy(), rate))
    for step in count():
        speed = 1.02 ** ((step + 1) // 2 * (-1) ** step)
        for signal, rate in seconds:
            yield soxr.resample(0.7 * signal, rate * speed, RATE), RATE


def write_corpus(folder: Path, clips: Iterator[tuple[np.ndarray, int]], rows: int) -> None:
    draw = random.Random(0)
    lines = ["file,speaker,label"]
    for row, clip in zip(range(rows), clips, strict=False):
        soundfile.write(folder / f"{row}.wav", *clip)
        lines.append(f"{row}.wav,s{row // CLIPS_PER_SPEAKER},{draw.choice('abcd')}")
    (folder / "manifest.csv").write_text("\n".join(lines))


def check_seconds(folder: Path) -> float:
    keys = {"manifest": "manifest.csv", "tasks": "label", "on_bad_clip": "skip"}
    corpora = {"clips": CorpusSettings.model_validate(keys)}
    began = time.process_time()
    load_dataset(corpora, base=folder, cache=folder / "cache", seed=0, sample_rate=RATE)
    return time.process_time() - began


if __name__ == "__main__":
    kinds = {"noise, 0.125 s": lambda: noise(0.125), "noise, 1 s": lambda: noise(1)}
    if shared := os.environ.get("PARALING_SHARED", ""):
        kinds["speech, 1 s"] = lambda: speech(Path(shared))
    print("files           rows     first check  again")
    for kind, clips in kinds.items():
        for rows in (1_000, 10_000, 100_000):  # the first also pays for the imports
            with tempfile.TemporaryDirectory() as scratch:
                write_corpus(folder := Path(scratch), clips(), rows)
                first, again = check_seconds(folder), check_seconds(folder)
                print(f"{kind:<15} {rows:<8} {first:9.2f} s {again:5.2f} s")
