"""Frames from the layers of a pretrained speech encoder."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Protocol

import numpy as np

from paraling.errors import ParalingError
from paraling.features.encoder_onnx import WhisperNetwork
from paraling.features.encoder_source import PRECISIONS, EncoderSource, describe_encoder
from paraling.features.frame_blocks import BlockReader, Blocks
from paraling.features.frames import Frames
from paraling.features.stateless import Stateless

SAMPLE_RATE = 16_000
_MOST_FRAMES_KEPT = 6000  # two minutes, or 74 MB for eight layers of whisper-small
_LARGEST_SAMPLE = 1e12  # a spectrum's squares must fit in float32
_LOADING = threading.Lock()


class Encoder(Stateless):
    """Whisper, wav2vec2, HuBERT or WavLM, by its name on huggingface.co or from a folder.

    `revision` is the one from `describe_encoder`; without it, the model is taken as it is found.
    In `layers`, n is the output of the nth transformer block, before any closing normalisation,
    and 0 is the first block's input.
    `precision` is Whisper's: "int8" runs on the CPU, and "float" on a GPU if there is one.
    The other families always compute in float.
    """

    def __init__(
        self,
        *,
        model: str = "openai/whisper-small",
        revision: str | None = None,
        layers: Sequence[int] = (1, 2, 3, 4, 5, 6, 7, 8),
        precision: str = "int8",
    ) -> None:
        self.model = model
        self.revision = revision
        self.layers = layers
        self.precision = precision

    def transform(self, signals: Iterable[np.ndarray]) -> Frames:
        """Mono signals at 16 kHz to float16 frames (time, layers * width), layer after layer.

        A signal of over two minutes is kept, and encoded whenever its frames are read, so that
        `Moments` never holds them all. Do not write to such a signal afterwards.
        """
        source, layers, network = self.source(), tuple(self.layers), self.load()
        clips: list[np.ndarray | Blocks] = []
        for signal in signals:
            samples = _checked(signal, shortest=network.stride + network.overhang)
            count, _ = frames_and_windows(network, samples)
            blocks = Blocks(count, partial(_encoded_windows, network, samples, layers))
            clips.append(blocks if count > _MOST_FRAMES_KEPT else blocks.joined())
        return Frames(
            BlockReader(clips),
            np.array([len(clip) for clip in clips], np.int64),
            hop=network.stride / SAMPLE_RATE,
            names=_names(layers, source.width),
        )

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array(_names(tuple(self.layers), self.source().width))

    def load(self) -> "_Network":
        """Fetch and open the network, which `transform` otherwise does on first use."""
        source = self.source()
        with _LOADING:
            return _network(source, max(self.layers), self.precision)

    def has_own_threads(self) -> bool:
        """Whether `transform` starts threads itself, and must be called from only one at a time."""
        return self.source().needs_torch

    def source(self) -> EncoderSource:
        """The model's settings and the place of its weights, once the parameters are checked."""
        if self.precision not in PRECISIONS:
            raise ParalingError(
                f"`precision` is {self.precision!r}. Allowed: {', '.join(PRECISIONS)}."
            )
        with _LOADING:
            source = _describe_once(self.model, self.revision)
        source.check_layers(self.layers)
        return source


class _Network(Protocol):
    stride: int  # samples from one frame to the next
    overhang: int  # samples that a frame reads beyond its stride
    longest: int  # the most frames that one call may ask for

    def encode(self, samples: np.ndarray, layers: Sequence[int]) -> np.ndarray:
        """One window of float32 samples to float16 frames (time, layers * width)."""


_describe_once = cache(describe_encoder)


@lru_cache(maxsize=4)
def _network(source: EncoderSource, depth: int, precision: str) -> _Network:
    if source.needs_torch:
        from paraling.features.encoder_torch import TorchNetwork

        return TorchNetwork(source, depth)
    return WhisperNetwork(source, depth, precision)


def _checked(signal: np.ndarray, shortest: int) -> np.ndarray:
    """The signal as float32, with zeros added if it is too short for a frame."""
    samples = np.asarray(signal, np.float32)
    peak = max(-samples.min(initial=0), samples.max(initial=0))
    if samples.ndim != 1 or not peak <= _LARGEST_SAMPLE:
        raise ParalingError("An encoder takes a list of mono signals with finite samples.")
    return samples if len(samples) >= shortest else np.pad(samples, (0, shortest - len(samples)))


def frames_and_windows(network: _Network, samples: np.ndarray) -> tuple[int, int]:
    """The number of a signal's frames, and of the windows in which they are encoded."""
    frames = (samples.size - network.overhang) // network.stride
    return frames, (frames + network.longest - 1) // network.longest


def window_of(network: _Network, samples: np.ndarray, number: int) -> np.ndarray:
    """One window's samples. Windows are of equal length, so that none is a short remainder."""
    frames, windows = frames_and_windows(network, samples)
    start, end = (frames * cut // windows * network.stride for cut in (number, number + 1))
    return samples[start : end + network.overhang]


def _encoded_windows(
    network: _Network, samples: np.ndarray, layers: Sequence[int]
) -> Iterator[np.ndarray]:
    for number in range(frames_and_windows(network, samples)[1]):
        yield network.encode(window_of(network, samples, number), layers)


@cache
def _names(layers: tuple[int, ...], width: int) -> tuple[str, ...]:
    return tuple(f"layer{layer}_{unit}" for layer in layers for unit in range(width))
