"""Runs Whisper's encoder on ONNX Runtime, from a graph that is built once and cached."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from paraling.features.encoder_source import EncoderSource, encoder_cache

_GRAPH, _WEIGHTS = "graph.onnx", "graph.weights"
_GRAPH_CODE = ("encoder_onnx.py", "encoder_graph.py", "encoder_weights.py", "onnx_graph.py")
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_PROBE_LENGTH = 64

# It takes the path of a file for large constants, and returns the contents of an ONNX file.
_Build = Callable[[Path], bytes]


class WhisperNetwork:
    """Whisper's first `depth` blocks. Many threads may call it at once, and it starts none."""

    stride, overhang = 320, 0

    def __init__(self, source: EncoderSource, depth: int, precision: str) -> None:
        self.longest = min(1500, source.config.get("max_source_positions", 1500))
        weights = "float32" if precision == "float" else "uint8" if _sums_saturate() else "int8"
        self._session = _cached_session(
            f"{source.revision}-{depth}-{weights}",
            partial(_whisper_model, source, depth, weights),
            gpu=precision == "float",
        )

    def encode(self, samples: np.ndarray, layers: Sequence[int]) -> np.ndarray:
        outputs = self._session.run([f"layer{layer}" for layer in layers], {"samples": samples})
        return np.concatenate(outputs, axis=2)[0]


def open_session(model: Path | bytes, *, gpu: bool = False) -> Any:
    """An ONNX Runtime session that starts no threads. With `gpu`, it uses CUDA if it can."""
    # ONNX Runtime reports its use to its makers, unless this is set before it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # The fused operators of higher levels are slower on these graphs, and take time to find.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.enable_mem_pattern = False  # it would keep a plan for every length of clip
    options.log_severity_level = 4  # errors are raised as well
    if not gpu or _CUDA not in onnxruntime.get_available_providers():
        return onnxruntime.InferenceSession(model, options, [_CPU])
    with redirect_stdout(sys.stderr):  # with no GPU, it prints a notice and uses the CPU
        onnxruntime.preload_dlls()
        return onnxruntime.InferenceSession(model, options, [(_CUDA, {"use_tf32": 0}), _CPU])


@cache
def _sums_saturate() -> bool:
    """Whether this CPU gets sums of unsigned by signed bytes wrong, as x86 without VNNI does.

    Unsigned weights give the right sums everywhere, but at half the speed.
    """
    codes = np.full((2, _PROBE_LENGTH), 255, np.uint8)
    (sums,) = _cached_session("probe", _probe_model, gpu=False).run(None, {"codes": codes})
    return bool((sums != _PROBE_LENGTH * 255 * 127).any())


def _probe_model(constants: Path) -> bytes:
    from paraling.features.onnx_graph import Graph

    graph, shape = Graph(), (2, _PROBE_LENGTH)
    sums = graph.op("MatMulInteger", "codes", np.full((_PROBE_LENGTH, _PROBE_LENGTH), 127, np.int8))
    return graph.model({"codes": (np.uint8, shape)}, {sums: (np.int32, shape)}, constants)


def _whisper_model(source: EncoderSource, depth: int, weights: str, constants: Path) -> bytes:
    from paraling.features.encoder_graph import whisper_layers
    from paraling.features.onnx_graph import Graph

    graph = Graph()
    layers = whisper_layers(graph, "samples", source, depth, weights)
    outputs = dict.fromkeys(layers, (np.float16, (1, "frames", source.width)))
    return graph.model({"samples": (np.float32, ["samples"])}, outputs, constants)


def _cached_session(name: str, build: _Build, *, gpu: bool) -> Any:
    code = b"".join(Path(__file__).with_name(module).read_bytes() for module in _GRAPH_CODE)
    folder = encoder_cache() / f"{name}-{hashlib.sha256(code).hexdigest()[:12]}"
    if os.access(folder, os.F_OK):
        try:
            return open_session(folder / _GRAPH, gpu=gpu)
        except Exception:  # ONNX Runtime's errors share no narrower class
            shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.parent.mkdir(parents=True, exist_ok=True)
        return _new_session(build, gpu, keep_as=folder)
    return _new_session(build, gpu, keep_as=None)  # the cache is read-only or full


def _new_session(build: _Build, gpu: bool, keep_as: Path | None) -> Any:
    """Build a graph in a folder of its own. Of workers that do so at once, the first keeps it."""
    parent = keep_as and keep_as.parent
    with TemporaryDirectory(".partial", dir=parent, ignore_cleanup_errors=True) as scratch:
        (folder := Path(scratch, "graph")).mkdir()
        (folder / _GRAPH).write_bytes(build(folder / _WEIGHTS))
        session = open_session(folder / _GRAPH, gpu=gpu)
        if keep_as:
            with suppress(OSError):
                folder.rename(keep_as)
        return session
