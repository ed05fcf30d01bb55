"""openSMILE's own functionals of an LLD matrix: the reference for our compiled ones."""

import ctypes
from functools import cache

import numpy as np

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
            config.sink(level),
        ]
    return config.config_text(parts), columns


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
        blocks = run(engine, [config.sink(level).name for level in columns])
    return np.concatenate([rows[0] for rows in blocks])
