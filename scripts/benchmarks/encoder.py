"""CPU time of Whisper's encoder beside CTranslate2's and beside openSMILE, on one thread.

    python -m venv VENV && VENV/bin/pip install ctranslate2
    PARALING_SHARED=FOLDER python scripts/benchmarks/encoder.py VENV

Each route goes from samples of EmoDB speech to a vector. CTranslate2 runs all 12 layers of
whisper-small in int8, with no padding, in windows of up to 30 s. Converting its model needs the
`encoder` extra, and the result is kept in VENV.
"""

import ctypes
import math
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import llvmlite.binding as llvm
import numpy as np
import soundfile
from harness import print_table, shared

from paraling.features.encoder import Encoder
from paraling.features.moments import Moments
from paraling.features.smile import SmileFunctionals

MODEL, LAYERS, WIDTH, RATE = "openai/whisper-small", range(3, 9), 768, 16_000
ROUNDS = 7
# In a second: 50 frames, each through 8 blocks and the second convolution. A product counts as two.
INT8_OPERATIONS = 2 * 50 * (8 * 12 + 3) * WIDTH**2

Route = Callable[[np.ndarray], object]


def our_route(precision: str) -> Route:
    encoder = Encoder(model=MODEL, layers=LAYERS, precision=precision)
    return lambda signal: Moments().transform(encoder.transform([signal]))


def ctranslate2_route(venv: Path) -> Route:
    sys.path += map(str, venv.glob("lib/python*/site-packages"))
    import ctranslate2
    from transformers import WhisperFeatureExtractor

    if not (folder := venv / "whisper-small-int8").exists():
        ctranslate2.converters.TransformersConverter(MODEL).convert(
            str(folder), quantization="int8"
        )
    model = ctranslate2.models.Whisper(str(folder), compute_type="int8", intra_threads=1)
    extractor = WhisperFeatureExtractor()

    def encode(window: np.ndarray) -> np.ndarray:
        mel = extractor(window, sampling_rate=RATE, padding="longest").input_features
        view = ctranslate2.StorageView.from_array(np.ascontiguousarray(mel, np.float32))
        return np.array(model.encode(view))[0]

    def route(signal: np.ndarray) -> object:
        windows = np.array_split(signal, math.ceil(len(signal) / (30 * RATE)))
        frames = np.concatenate([encode(window) for window in windows])
        return frames.mean(axis=0), frames.std(axis=0)

    return route


def peak_route() -> Route | None:
    """As many 8-bit products as the encoder's, on registers alone. It needs AVX-512 VNNI."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    if not (features := llvm.get_host_cpu_features()).get("avx512vnni"):
        return None
    sums = range(2, 18)
    products = "\\0A".join(f"vpdpbusd %zmm0, %zmm1, %zmm{register}" for register in sums)
    module = llvm.parse_assembly(
        "define void @spin(i64 %count) {\n"
        f'call i64 asm sideeffect "1: {products}\\0Adec $0\\0Ajnz 1b\\0Avzeroupper", "=r,0"'
        "(i64 %count)\nret void }"
    )
    machine = llvm.Target.from_default_triple().create_target_machine(features=features.flatten())
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    turns_per_sample = INT8_OPERATIONS / RATE / (128 * len(sums))
    spin = ctypes.CFUNCTYPE(None, ctypes.c_int64)
    return lambda x: spin(engine.get_function_address("spin"))(round(turns_per_sample * len(x)))


def milliseconds_per_second(routes: dict[str, Route], signals: list[np.ndarray]) -> list[float]:
    """The routes take turns, so that a busy spell slows them alike. Each clip's median counts.

    It is the process's CPU time, since CTranslate2 computes on a thread of its own.
    """
    spent = np.zeros((ROUNDS, len(routes), len(signals)))
    for turn, route, clip in np.ndindex(spent.shape):
        started = time.process_time()
        [*routes.values()][route](signals[clip])
        spent[turn, route, clip] = time.process_time() - started
    return list(1000 * np.median(spent, axis=0).sum(axis=1) / (sum(map(len, signals)) / RATE))


def main() -> None:
    files = sorted((shared() / "corpora" / "emodb" / "audio").iterdir())[::20]
    clips = [soundfile.read(file, dtype="float32")[0] for file in files]
    speech = np.concatenate(clips)
    cases = {"EmoDB's own": clips[::5]} | {
        f"{seconds} s": np.split(speech[: count * seconds * RATE], count)
        for seconds, count in {1: 10, 5: 2, 10: 1, 30: 1, 60: 1}.items()
    }
    smile = SmileFunctionals(feature_set="ComParE_2016")
    routes = {
        "int8": our_route("int8"),
        "CTranslate2": ctranslate2_route(Path(sys.argv[1])),
        "ComParE": lambda signal: smile.transform([signal]),
        "float": our_route("float"),
    }
    if peak := peak_route():
        routes["peak"] = peak
    rows = []
    for name, signals in cases.items():
        ours, other, smiles, exact, *least = milliseconds_per_second(routes, signals)
        share = f"{least[0] / ours:.0%}" if least else "unknown"
        rows.append(
            f"{name} | {ours:.1f} | {exact:.1f} | {other:.1f} ({ours / other:.2f}) | "
            f"{smiles:.1f} ({ours / smiles:.2f}) | {share}"
        )
    print("CPU ms for a second of audio. In brackets is int8's time over that route's.")
    print_table("clips | int8 | float | CTranslate2 | ComParE | share of the int8 peak", rows)


if __name__ == "__main__":
    main()
