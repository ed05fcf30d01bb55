"""Runs of openSMILE's C library, through the opensmile package's own ctypes binding."""

import ctypes
import importlib.util
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

SINK = "sink"

_idle_engines: dict[str, list[Any]] = {}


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
    """An engine set up with this config text, lent to one thread. Reuse halves the set-up."""
    idle = _idle_engines.setdefault(config, [])
    try:
        engine = idle.pop()
    except IndexError:
        engine = _new_engine(config)
    try:
        yield engine
    except BaseException:
        engine.free()
        raise
    idle.append(engine)


def _new_engine(config: str) -> Any:
    engine = package_module("lib").OpenSMILE()
    # The binding wants an ASCII path. A nameless file has one, and outlives no process.
    with tempfile.TemporaryFile() as file:
        file.write(config.encode())
        file.seek(0)
        engine.initialize(f"/dev/fd/{file.fileno()}", {}, loglevel=0)
    return engine


def column_names(engine: Any) -> tuple[str, ...]:
    """The names of the values in each frame of the sink."""
    width = engine.external_sink_get_num_elements(SINK)
    return tuple(engine.external_sink_get_element_name(SINK, column) for column in range(width))


def run(engine: Any) -> np.ndarray:
    """Run to the end of the input. Returns the sink's float32 (frames, columns) array."""
    binding, received = package_module("lib"), bytearray()

    # The package's own callback wrapper builds a numpy array for each frame.
    @binding.ExternalSinkCallback
    def receive(frame: Any, width: int, _: None) -> int:
        received.extend(ctypes.string_at(frame, 4 * width))
        return 1

    engine._check_smile_result(
        binding.smileapi.smile_extsink_set_data_callback(
            engine._smileobj, SINK.encode(), receive, None
        )
    )
    engine.run()
    width = engine.external_sink_get_num_elements(SINK)
    engine.reset()  # drops the input's buffers, and readies the engine for the next
    return np.frombuffer(received, np.float32).reshape(-1, width)
