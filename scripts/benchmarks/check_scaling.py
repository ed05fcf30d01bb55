"""CPU time of the corpus check at up to 100,000 rows, each a short file of synthetic noise."""

import random
import tempfile
import time
import wave
from pathlib import Path

from paraling.corpus.loading import load_dataset
from paraling.corpus.settings import CorpusSettings

CLIPS_PER_SPEAKER = 50


def write_corpus(folder: Path, rows: int) -> None:
    draw = random.Random(0)
    lines = ["file,speaker,label"]
    for row in range(rows):
        with wave.open(str(folder / f"{row}.wav"), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(draw.randbytes(2000))
        lines.append(f"{row}.wav,s{row // CLIPS_PER_SPEAKER},{draw.choice('abcd')}")
    (folder / "manifest.csv").write_text("\n".join(lines))


def check_seconds(folder: Path) -> float:
    corpora = {
        "noise": CorpusSettings.model_validate({"manifest": "manifest.csv", "tasks": "label"})
    }
    began = time.process_time()
    load_dataset(corpora, base=folder, cache=folder / "cache", seed=0, sample_rate=16_000)
    return time.process_time() - began


if __name__ == "__main__":
    print("rows     first check  again")
    for rows in (1_000, 10_000, 100_000):  # the first also pays for the imports
        with tempfile.TemporaryDirectory() as scratch:
            write_corpus(folder := Path(scratch), rows)
            print(f"{rows:<8} {check_seconds(folder):9.2f} s {check_seconds(folder):5.2f} s")
