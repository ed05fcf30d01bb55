"""Runs Whisper's encoder on ONNX Runtime, from a graph that is built once and cached."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from paraling.features.encoder_source import EncoderSource, encoder_cache

_GRAPH, _WEIGHTS = "encoder.onnx", "encoder.weights"
_GRAPH_CODE = ("encoder_onnx.py", "encoder_graph.py", "encoder_weights.py", "onnx_graph.py")


class WhisperNetwork:
    """Whisper's first `depth` blocks. Many threads may call it at once, and it starts none."""

    stride, overhang = 320, 0

    def __init__(self, source: EncoderSource, depth: int, precision: str) -> None:
        self.longest = min(1500, source.config.get("max_source_positions", 1500))
        self._session = _cached_session(source, depth, precision)

    def encode(self, samples: np.ndarray, layers: Sequence[int]) -> np.ndarray:
        outputs = self._session.run([f"layer{layer}" for layer in layers], {"samples": samples})
        return np.concatenate(outputs, axis=2)[0]


def open_session(model: Path | bytes, *, gpu: bool = False) -> Any:
    """An ONNX Runtime session that computes on the calling thread, with exact integer sums.

    With `gpu`, it uses CUDA where ONNX Runtime has it.
    """
    # ONNX Runtime reports its use to its makers, unless this is set before it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of clip
    options.log_severity_level = 4  # errors are raised as well
    # Without this, sums of 8-bit products saturate on x86 CPUs that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    providers: list[Any] = ["CPUExecutionProvider"]
    if gpu and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()
        providers.insert(0, ("CUDAExecutionProvider", {"use_tf32": 0}))
    return onnxruntime.InferenceSession(model, options, providers)


def _cached_session(source: EncoderSource, depth: int, precision: str) -> Any:
    code = b"".join(Path(__file__).with_name(name).read_bytes() for name in _GRAPH_CODE)
    name = f"{source.revision}-{depth}-{precision}-{hashlib.sha256(code).hexdigest()[:12]}"
    folder, gpu = encoder_cache() / name, precision == "float"
    if folder.exists():
        try:
            return open_session(folder / _GRAPH, gpu=gpu)
        except Exception:  # ONNX Runtime's errors share no narrower class
            shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.parent.mkdir(parents=True, exist_ok=True)
        return _new_session(source, depth, precision, folder)
    return _new_session(source, depth, precision, None)  # the cache is read-only or full


def _new_session(source: EncoderSource, depth: int, precision: str, keep_as: Path | None) -> Any:
    """Build the graph in a folder of its own. Of workers that do so at once, the first keeps it."""
    from paraling.features.encoder_graph import whisper_layers
    from paraling.features.onnx_graph import Graph

    graph, largest = Graph(), np.float32(np.finfo(np.float16).max)
    outputs = {}
    for number, layer in enumerate(whisper_layers(graph, "samples", source, depth, precision)):
        within_range = graph.op("Clip", layer, -largest, largest)
        name = graph.cast(within_range, np.float16, name=f"layer{number}")
        outputs[name] = np.float16, (1, "frames", source.width)
    parent = keep_as and keep_as.parent
    with TemporaryDirectory(".partial", dir=parent, ignore_cleanup_errors=True) as scratch:
        (folder := Path(scratch, "graph")).mkdir()
        model = graph.model({"samples": (np.float32, ["samples"])}, outputs, folder / _WEIGHTS)
        (folder / _GRAPH).write_bytes(model)
        del graph
        session = open_session(folder / _GRAPH, gpu=precision == "float")
        if keep_as:
            with suppress(OSError):
                folder.rename(keep_as)
        return session
