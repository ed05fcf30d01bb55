"""What the whole-product benchmarks share: corpora, configs, and the cost of a command."""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd
import soundfile
import soxr
import yaml

from paraling.flow.dispatch import ONE_THREAD
from paraling.flow.plan import Job, Plan
from paraling.flow.store.stamps import read_stamp

PARALING = [sys.executable, "-m", "paraling"]
# The corpora that defaults are chosen on, each with its task and protocol.
SUITE = {
    "emodb": ("emotion", "loso"),
    "ravdess": ("emotion", {"column": "emobox_fold"}),
    "turev": ("emotion", {"column": "fold"}),
    "emospeech": ("emotion", {"column": "fold"}),
    "emotiontts": ("emotion", {"column": "fold"}),
    "als": ("label", {"column": "fold"}),
}


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    peak_mb: int  # of the largest process
    printed: str

    def row(self) -> str:
        return f"{self.cpu:.1f} | {self.wall:.1f} | {self.peak_mb:,}"


def cost_of(*command: object, cwd: Path | None = None, one_thread: bool = False) -> Cost:
    """Counts the command and every process that it starts."""
    environment = os.environ | ONE_THREAD if one_thread else os.environ
    with TemporaryFile("w+") as output:
        started = time.monotonic()
        process = subprocess.Popen(
            [*map(str, command)], stdout=output, stderr=output, cwd=cwd, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - started
        output.seek(0)
        printed = output.read()
    if status:
        sys.exit(f"{command} failed:\n{printed[-3000:]}")
    peak = max([usage.ru_maxrss >> 10, *_peaks_of_jobs(command, time.time() - wall)])
    return Cost(usage.ru_utime + usage.ru_stime, wall, peak, printed)


def _peaks_of_jobs(command: Sequence[object], since: float) -> Iterator[int]:
    """A worker resets its peak for each job, so the system only knows that of its last."""
    for config in (word for word in command if isinstance(word, Path) and word.suffix == ".yaml"):
        for stamp in config.parent.glob("results/.paraling/stamps/*.json"):
            if stamp.stat().st_mtime > since:
                yield json.loads(stamp.read_text())["peak_mb"]


def shared() -> Path:
    if "PARALING_SHARED" not in os.environ:
        sys.exit("Set PARALING_SHARED to the folder that holds corpora/ and reference/.")
    return Path(os.environ["PARALING_SHARED"]).resolve()


def manifest_of(corpus: str) -> Path:
    return shared() / "corpora" / corpus / "manifest.csv"


def write_config(folder: Path, corpora: dict[str, Any], systems: Any, **keys: Any) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    config = {"corpora": corpora, "systems": systems, **keys}
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return folder / "config.yaml"


def jobs_by_rule(results: Path) -> dict[str, list[tuple[Job, dict[str, Any]]]]:
    """Each finished job with its stamp, which holds `cpu_seconds` and `peak_mb`."""
    plan, rules = Plan.load(results), defaultdict(list)
    for job in plan.jobs_for(*plan.goal_jobs("all")):
        if stamp := read_stamp(results, job.id):
            rules[job.rule].append((job, stamp))
    return rules


def perturbed_corpus(folder: Path, clips: int, seconds: tuple[float, float], seed: int) -> Path:
    """`accents` at other speeds, gains and lengths. A copy keeps its speaker, split and labels."""
    manifest = folder / "manifest.csv"
    if not manifest.exists():
        folder.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(_perturbed(folder, clips, seconds, seed)).to_csv(manifest, index=False)
    return manifest


def _perturbed(
    folder: Path, clips: int, seconds: tuple[float, float], seed: int
) -> Iterator[dict[str, str]]:
    source = manifest_of("accents")
    chance = np.random.default_rng(seed)
    rows = pd.read_csv(source, dtype=str).sample(frac=1, random_state=seed).to_dict("records")
    for number in range(clips):
        row = rows[number % len(rows)]
        signal, rate = soundfile.read(source.parent / row["file"], dtype="float32")
        speed, length = chance.uniform(0.9, 1.1), chance.uniform(*seconds)
        signal = np.resize(
            np.roll(signal, chance.integers(len(signal))), int(length * rate * speed)
        )
        signal = soxr.resample(signal, rate * speed, 16000, "LQ") * chance.uniform(0.4, 0.9)
        signal += chance.standard_normal(len(signal), np.float32) * 3e-4
        soundfile.write(folder / f"{number}.wav", signal, 16000, "PCM_16")
        yield row | {"file": f"{number}.wav"}


def print_table(header: str, rows: Sequence[str]) -> None:
    """As Markdown, with cells already joined by bars."""
    rule = " | ".join(["---"] * (header.count("|") + 1))
    print("", *(f"| {line} |" for line in [header, rule, *rows]), sep="\n", flush=True)
