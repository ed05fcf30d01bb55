"""One run of openSMILE's C library, through the opensmile package's own ctypes binding."""

import ctypes
import importlib.util
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np


def package_core() -> Path:
    """The folder of the installed package that holds its binding and its configs."""
    spec = importlib.util.find_spec("opensmile")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'opensmile'")
    return Path(spec.origin).parent / "core"


@cache
def package_module(name: str) -> ModuleType:
    """One self-contained module of the package. `import opensmile` would bring in pandas."""
    spec: Any = importlib.util.spec_from_file_location(name, package_core() / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def started(config: str) -> Iterator[Any]:
    """An engine set up with this config text."""
    engine = package_module("lib").OpenSMILE()
    try:
        # The binding wants an ASCII path. A nameless file has one, and outlives no process.
        with tempfile.TemporaryFile() as file:
            file.write(config.encode())
            file.seek(0)
            engine.initialize(f"/dev/fd/{file.fileno()}", {}, loglevel=0)
        yield engine
    finally:
        engine.free()


def column_names(engine: Any, sink: str) -> list[str]:
    """The names of the values in each frame of a sink."""
    width = engine.external_sink_get_num_elements(sink)
    return [engine.external_sink_get_element_name(sink, column) for column in range(width)]


def run(engine: Any, sinks: Sequence[str]) -> list[np.ndarray]:
    """Run to the end of the input. Returns a float32 (frames, columns) array for each sink."""
    binding = package_module("lib")
    received = [bytearray() for _ in sinks]

    @binding.ExternalSinkCallback
    def receive(frame: Any, width: int, sink: int | None) -> int:
        received[sink or 0] += ctypes.string_at(frame, 4 * width)
        return 1

    for number, sink in enumerate(sinks):
        engine._check_smile_result(
            binding.smileapi.smile_extsink_set_data_callback(
                engine._smileobj, sink.encode(), receive, number
            )
        )
    engine.run()
    return [
        np.frombuffer(values, np.float32).reshape(-1, engine.external_sink_get_num_elements(sink))
        for sink, values in zip(sinks, received, strict=True)
    ]
