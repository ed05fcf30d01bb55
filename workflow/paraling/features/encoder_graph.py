"""Whisper's encoder as ONNX operators, from samples to the output of each block."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from paraling.errors import ParalingError
from paraling.features.encoder_source import EncoderSource
from paraling.features.encoder_weights import damaged, whisper_tensors
from paraling.features.onnx_graph import RUNTIME, Graph, Operand

_WINDOW, _HOP = 400, 160  # of the spectrogram, in samples at 16 kHz
_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_GELU_LOWEST = -0.17
_GELU_ZERO = 32  # the code for zero: the codes below it reach down to GELU's lowest value


def whisper_layers(
    graph: Graph, samples: str, source: EncoderSource, depth: int, weights: str
) -> list[str]:
    """Add the encoder to `graph`, and return the names "layer0" to that of layer `depth`.

    `samples` names a float32 vector at 16 kHz, whose length is a multiple of 320, up to 30 s.
    Each layer is float16 of shape (1, frames, width), with a frame for every 320 samples.
    `weights` is "float32", "int8" or "uint8". The last two stand for the same numbers. "uint8" is
    right on every CPU, whereas "int8" is twice as fast but wrong on x86 CPUs without VNNI.
    """
    if (activation := source.config.get("activation_function", "gelu")) != "gelu":
        raise ParalingError(f"The encoder's activation_function is {activation}. Allowed: gelu.")
    builder = _Builder(graph, source, depth, weights)
    layers = [builder.stem(samples)]
    for block in range(depth):
        attended = builder.attention(layers[-1], f"layers.{block}")
        layers.append(builder.feed_forward(attended, f"layers.{block}"))
    largest = np.float32(np.finfo(np.float16).max)
    return [
        graph.cast(graph.op("Clip", layer, -largest, largest), np.float16, name=f"layer{number}")
        for number, layer in enumerate(layers)
    ]


class _Codes(NamedTuple):
    """Frames as unsigned bytes. A value is its code less `zero`, times `scale`."""

    codes: str
    scale: str
    zero: Operand
    scale_by_frame: bool = False


class _Builder:
    def __init__(self, graph: Graph, source: EncoderSource, depth: int, weights: str) -> None:
        self._graph, self._op, self._source, self._kind = graph, graph.op, source, weights
        self._tensors = whisper_tensors(source.origin, depth)
        self._gelu_zeros = ""

    def stem(self, samples: str) -> str:
        """The two convolutions, each as a matrix product with three neighbouring frames."""
        (first, first_bias), (second, second_bias) = self._pair("conv1"), self._pair("conv2")
        x = self._neighbours(_log_mel(self._graph, samples, bands=first.shape[1]), stride=1)
        x = self._op("Gelu", self._linear(self._coded(x), _as_matrix(first), first_bias))
        halved = self._coded_after_gelu(self._neighbours(x, stride=2))
        x = self._op("Gelu", self._linear(halved, _as_matrix(second), second_bias))
        frames = self._op("Shape", x, start=1, end=2)
        positions = self._op("Slice", self._weight("embed_positions.weight"), _ints(0), frames)
        return self._op("Add", x, positions)

    def attention(self, x: str, block: str) -> str:
        query, query_bias = self._pair(f"{block}.self_attn.q_proj")
        key = self._weight(f"{block}.self_attn.k_proj.weight")
        value, value_bias = self._pair(f"{block}.self_attn.v_proj")
        normal, factors = self._normalised(x, f"{block}.self_attn_layer_norm")
        attended = self._op(
            "MultiHeadAttention",
            self._linear(normal, query * factors, query_bias),
            self._linear(normal, key * factors, np.zeros_like(query_bias)),
            self._linear(normal, value * factors, value_bias),
            domain=RUNTIME,
            num_heads=self._source.config["encoder_attention_heads"],
        )
        change = self._linear(self._coded(attended), *self._pair(f"{block}.self_attn.out_proj"))
        return self._op("Add", change, x)

    def feed_forward(self, x: str, block: str) -> str:
        up, up_bias = self._pair(f"{block}.fc1")
        normal, factors = self._normalised(x, f"{block}.final_layer_norm")
        hidden = self._coded_after_gelu(
            self._op("Gelu", self._linear(normal, up * factors, up_bias))
        )
        return self._op("Add", self._linear(hidden, *self._pair(f"{block}.fc2")), x)

    def _normalised(self, x: str, name: str) -> tuple[str | _Codes, np.ndarray]:
        """Layer normalisation divided by a factor for each unit, and those factors.

        A few units are far larger than the rest. Moving half of each unit's size into the next
        matrix shares that range between the two, and both lose less as bytes.
        """
        gain, bias = self._pair(name)
        factors = np.sqrt(np.hypot(gain, bias) + np.float32(1e-4))
        normal = self._op("LayerNormalization", x, gain / factors, bias / factors)
        return self._coded(normal), factors

    def _neighbours(self, x: str, stride: int) -> str:
        """Every `stride`th frame, between the frames before and after it."""
        padded = self._op("Pad", x, _ints(0, 1, 0, 0, 1, 0))
        shifted = [
            self._op("Slice", padded, _ints(start), _ints(end), _ints(1), _ints(stride))
            for start, end in ((0, -2), (1, -1), (2, 2**31))
        ]
        return self._op("Concat", *shifted, axis=2)

    def _coded(self, x: str) -> str | _Codes:
        """Frames as `_linear` takes them. As bytes, they share one scale."""
        if self._kind == "float32":
            return x
        codes, scale, zero = self._graph.ops("DynamicQuantizeLinear", x, outputs=3)
        return _Codes(codes, scale, zero)

    def _coded_after_gelu(self, x: str) -> str | _Codes:
        """As `_coded`, but each frame has its own scale, since a few frames have huge values."""
        if self._kind == "float32":
            return x
        peak = self._op("ReduceMax", x, _ints(-1))
        scale = self._op("Mul", peak, np.float32(1 / (255 - _GELU_ZERO)))
        scale = self._op("Max", scale, np.float32(-_GELU_LOWEST / _GELU_ZERO))
        flat, zero = self._op("Reshape", scale, _ints(-1)), np.uint8(_GELU_ZERO)
        self._gelu_zeros = self._gelu_zeros or self._op("Expand", zero, self._op("Shape", flat))
        codes = self._op("QuantizeLinear", x, flat, self._gelu_zeros, axis=1)
        return _Codes(codes, scale, zero, scale_by_frame=True)

    def _linear(self, x: str | _Codes, matrix: np.ndarray, bias: np.ndarray) -> str:
        """`matrix` is (outputs, inputs). As bytes, each output's weights have their own scale."""
        if isinstance(x, str):
            return self._op("Add", self._op("MatMul", x, matrix.T), bias)
        scales = np.abs(matrix).max(axis=1) / 127 + np.float32(1e-12)
        zero = np.array(128 if self._kind == "uint8" else 0, self._kind)
        codes = (np.rint(matrix / scales[:, None]) + zero).astype(self._kind).T
        product = partial(
            self._op, "MatMulIntegerToFloat", x.codes, codes, x.scale, scales, x.zero, zero
        )
        if x.scale_by_frame:  # the operator would multiply its bias by these scales too
            return self._op("Add", product(domain=RUNTIME), bias)
        return product(bias, domain=RUNTIME)

    def _pair(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weight(f"{name}.weight"), self._weight(f"{name}.bias")

    def _weight(self, name: str) -> np.ndarray:
        file, start, end, dtype, shape = self._tensors[name]
        if dtype not in _DTYPES:
            raise ParalingError(f"{file} holds {name} as {dtype}. Allowed: {', '.join(_DTYPES)}.")
        values = np.fromfile(file, np.uint8, end - start, offset=start).view(_DTYPES[dtype])
        if dtype == "BF16":  # the upper half of a float32
            values = (values.astype(np.uint32) << 16).view(np.float32)
        if values.size != math.prod(shape) or not np.isfinite(values).all():
            raise damaged(file, f"{name} has missing values")
        return values.astype(np.float32, copy=False).reshape(shape)


def _log_mel(graph: Graph, samples: str, bands: int) -> str:
    """Whisper's spectrogram, (1, samples / 160, bands). The Fourier transform is a convolution."""
    op = graph.op
    angles = 2 * np.pi / _WINDOW * np.outer(np.arange(_WINDOW // 2 + 1), np.arange(_WINDOW))
    waves = np.concatenate([np.cos(angles), np.sin(angles)]) * np.hanning(_WINDOW + 1)[:-1]
    # Whisper drops the frame that is centred on the end, so that end needs one sample less.
    padded = op("Pad", samples, _ints(_WINDOW // 2, _WINDOW // 2 - 1), mode="reflect")
    padded = op("Reshape", padded, _ints(1, 1, -1))
    parts = op("Conv", padded, waves[:, None].astype(np.float32), strides=[_HOP])
    power = op("MatMul", np.tile(_mel_bank(bands), 2), op("Mul", parts, parts))
    logs = op("Log", op("Max", op("Transpose", power, perm=[0, 2, 1]), np.float32(1e-10)))
    scaled = op("Add", op("Mul", logs, np.float32(0.25 / math.log(10))), np.float32(1))
    return op("Max", scaled, op("Sub", op("ReduceMax", scaled), np.float32(2)))  # 80 dB of range


def _mel_bank(bands: int) -> np.ndarray:
    """Slaney's triangles of equal area up to 8 kHz, as float32 (bands, frequencies)."""
    mels = np.linspace(0, 15 + 27 * math.log(8) / math.log(6.4), bands + 2)
    edges = np.where(mels < 15, 200 * mels / 3, 1000 * 6.4 ** ((mels - 15) / 27))[:, None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.linspace(0, 8000, _WINDOW // 2 + 1)
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    return (np.maximum(triangles, 0) * 2 / (high - low)).astype(np.float32)


def _as_matrix(kernel: np.ndarray) -> np.ndarray:
    """A convolution's (outputs, inputs, 3) weights, in the order of `_neighbours`."""
    return kernel.transpose(0, 2, 1).reshape(len(kernel), -1)


def _ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)
