"""CPU time of our functionals and LLD extraction beside openSMILE's, on real speech.

    PARALING_SHARED=FOLDER python scripts/benchmarks/functionals.py

Functionals are of matrices with 6 % of their frames pruned. openSMILE's time for them is given
with its set-up, as the reference script calls it, and with an engine that is only reset.
"""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import opensmile
import soundfile
from harness import shared

from paraling.features.functionals.estimator import Functionals
from paraling.features.smile import LldExtractor
from paraling.features.smile_sets import PRUNABLE_SETS

SHARED = shared()
sys.path += [str(SHARED / "reference"), str(Path(__file__).parents[2] / "tests")]

import smile_reference  # noqa: E402

from smile_oracle import smile_functionals  # noqa: E402

CLIPS = 30
CLIP_COUNTS_BY_SECONDS = {2.5: 40, 10: 30, 60: 8, 600: 1}


def cpu_milliseconds(calls: Sequence[Callable[..., object]], inputs: Sequence[tuple]) -> np.ndarray:
    """Each call's mean time per input. They take turns, so a busy spell slows them alike."""
    spent = np.zeros(len(calls))
    for call in calls:
        call(*inputs[0])
    for some in (inputs[start : start + 10] for start in range(0, len(inputs), 10)):
        for number, call in enumerate(calls):
            start = time.process_time()
            for arguments in some:
                call(*arguments)
            spent[number] += time.process_time() - start
    return 1000 * spent / len(inputs)


def compare_extraction(feature_set: str, signals: list[np.ndarray]) -> None:
    extractor = LldExtractor(feature_set=feature_set)
    lld, deltas = (opensmile.Smile(opensmile.FeatureSet[feature_set], x) for x in ("lld", "lld_de"))
    ours, reference, package = cpu_milliseconds(
        [
            lambda signal: extractor.transform([signal]),
            lambda signal: smile_reference.lld(signal, feature_set),
            lambda signal: (
                lld.process_signal(signal, 16000),
                deltas.process_signal(signal, 16000),
            ),
        ],
        [(signal,) for signal in signals],
    )
    seconds = np.mean([len(signal) for signal in signals]) / 16000
    print(
        f"{feature_set:13} LLDs        {seconds:5.1f} s  ours {ours:7.2f} ms  "
        f"reference {reference:7.1f} ms ({reference / ours:4.2f}x)  "
        f"package {package:7.1f} ms ({package / ours:4.1f}x)"
    )


def compare_functionals(feature_set: str, speech: np.ndarray, seconds: float, count: int) -> None:
    rng, length = np.random.default_rng(0), round(100 * seconds)
    clips = [
        (
            speech.take(start + np.arange(length), axis=0, mode="wrap"),
            np.repeat(rng.random(length // 5) > 0.06, 5),
        )
        for start in rng.integers(len(speech), size=count)
    ]
    functionals = Functionals(feature_set=feature_set)
    ours, reference, reset = cpu_milliseconds(
        [
            lambda matrix, mask: functionals.transform([matrix], [mask]),
            lambda matrix, mask: smile_reference.functionals_from_lld(matrix[mask], feature_set),
            lambda matrix, mask: smile_functionals(matrix[mask], feature_set),
        ],
        clips,
    )
    print(
        f"{feature_set:13} functionals {seconds:5.1f} s  ours {ours:7.2f} ms  "
        f"reference {reference:7.1f} ms ({reference / ours:4.1f}x)  "
        f"reset   {reset:7.1f} ms ({reset / ours:4.1f}x)"
    )


def main() -> None:
    files = sorted((SHARED / "corpora" / "accents" / "audio").iterdir())
    signals = [soundfile.read(file, dtype="float32")[0] for file in files[:: len(files) // CLIPS]]
    for feature_set in PRUNABLE_SETS:
        compare_extraction(feature_set, signals[:10])
        speech = LldExtractor(feature_set=feature_set).transform(signals).joined()
        for seconds, count in CLIP_COUNTS_BY_SECONDS.items():
            compare_functionals(feature_set, speech, seconds, count)


if __name__ == "__main__":
    main()
