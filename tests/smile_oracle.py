"""openSMILE's own functionals of an LLD matrix: the reference for ours, and audio to try."""

import ctypes
from functools import cache

import numpy as np
import soundfile

from paraling.features import smile_config as config
from paraling.features.smile_engine import package_module, run, started


@cache
def _matrix_config(feature_set):
    """A config that feeds each block of functionals from a source, and each block's columns."""
    graph = config.components(feature_set)
    llds = config.level_names(feature_set, config.lld_levels(feature_set), 16000)
    parts, columns = [], {}
    for level in graph["func"].inputs:
        block = graph[level]
        names = config.level_names(feature_set, tuple(block.inputs), 16000)
        columns[level] = np.array([llds.index(name.replace("_ff0", "")) for name in names])
        source = (f"writer.dmLevel=in_{level}", "period=0.01", *config.GROWING_BUFFER)
        fields = ("fieldNames[0]=x", f"fieldSizes[0]={len(names)}")
        options = [line for line in block.options if not line.startswith("reader.dmLevel=")]
        parts += [
            config.Component(f"in_{level}", "cExternalSource", source + fields),
            config.Component(block.name, block.kind, (f"reader.dmLevel=in_{level}", *options)),
        ]
    return config.config_text(parts, list(columns)), columns


def smile_functionals(matrix, feature_set):
    """The set's functionals of all rows of a float32 matrix laid out like LldExtractor's."""
    text, columns = _matrix_config(feature_set)
    with started(text) as engine:
        for level, chosen in columns.items():
            part = np.ascontiguousarray(matrix[:, chosen], np.float32)
            # The package's wrapper passes the number of values where the C API wants frames.
            engine._check_smile_result(
                package_module("lib").smileapi.smile_extsource_write_data(
                    engine._smileobj,
                    f"in_{level}".encode(),
                    part.ctypes.data_as(ctypes.POINTER(ctypes.c_float)),
                    len(part),
                )
            )
            engine.external_source_set_eoi(f"in_{level}")
        return run(engine)[0]


def synthetic_voice(seconds, seed=0):
    """A gliding buzz in syllables over noise, at 16 kHz."""
    rng = np.random.default_rng(seed)
    t = np.arange(round(seconds * 16000)) / 16000
    pitch = rng.uniform(100, 220) * (1 + 0.2 * np.sin(2 * np.pi * rng.uniform(0.5, 2) * t))
    phase = 2 * np.pi * np.cumsum(pitch) / 16000
    buzz = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 15))
    syllables = np.maximum(0, 0.4 + np.sin(2 * np.pi * rng.uniform(2, 4) * t))
    return (0.2 * syllables * buzz + rng.normal(0, 0.004, len(t))).astype(np.float32)


def real_speech(shared, clips_per_corpus):
    """Evenly spaced clips of each real corpus, at 16 kHz."""
    signals = []
    for corpus in ("emodb", "ravdess", "accents"):
        files = sorted((shared / "corpora" / corpus / "audio").iterdir())
        for number in range(clips_per_corpus):
            file = files[number * len(files) // clips_per_corpus]
            signals.append(soundfile.read(file, dtype="float32")[0])
    return signals
