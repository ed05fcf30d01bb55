"""Frames from the layers of a pretrained speech encoder. The only module that imports torch."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from paraling.errors import ParalingError
from paraling.features.encoder_source import EncoderSource, describe_encoder, encoder_folder
from paraling.features.frames import Frames
from paraling.features.stateless import Stateless

SAMPLE_RATE = 16_000
_WINDOW_FRAMES = 1500  # 30 s: Whisper has no more positions, and attention grows with the square
_LARGEST = float(np.finfo(np.float16).max)


class Encoder(Stateless):
    """Whisper, wav2vec2, HuBERT or WavLM, by its name on huggingface.co or from a folder.

    Layer n is the output of the nth transformer block, before any closing normalisation,
    and layer 0 is the first block's input.
    `revision` is the one from `describe_encoder`; without it, the model is taken as it is found.
    """

    def __init__(
        self,
        *,
        model: str = "openai/whisper-small",
        revision: str | None = None,
        layers: Sequence[int] = (1, 2, 3, 4, 5, 6, 7, 8),
    ) -> None:
        self.model = model
        self.revision = revision
        self.layers = layers

    def transform(self, signals: Iterable[np.ndarray]) -> Frames:
        """Mono signals at 16 kHz to float16 frames (time, layers * width), layer after layer."""
        source = self._source()
        network = _load(self.model, source.revision, max(1, *self.layers))
        return Frames.of(
            [self._encode(network, signal, source.width) for signal in signals],
            hop=network.stride / SAMPLE_RATE,
            names=_names(tuple(self.layers), source.width),
        )

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array(_names(tuple(self.layers), self._source().width))

    def _source(self) -> EncoderSource:
        source = _describe_once(self.model, self.revision)
        source.check_layers(self.layers)
        return source

    def _encode(self, network: "_Network", signal: np.ndarray, width: int) -> np.ndarray:
        """A long clip is cut into windows of equal length, so that none is a short remainder."""
        import torch

        signal = np.asarray(signal, np.float32)
        if signal.ndim != 1 or not np.isfinite(signal).all():
            raise ParalingError("An encoder takes a list of mono signals with finite samples.")
        signal = np.pad(signal, (0, max(0, network.stride + network.overhang - len(signal))))
        count = (len(signal) - network.overhang) // network.stride
        windows = math.ceil(count / _WINDOW_FRAMES)
        frames = np.empty((count, len(self.layers) * width), np.float16)
        with torch.inference_mode():
            for start, end in pairwise(count * cut // windows for cut in range(windows + 1)):
                samples = signal[start * network.stride : end * network.stride + network.overhang]
                outputs = network.layer_outputs(samples)
                chosen = torch.cat([outputs[layer][0] for layer in self.layers], dim=1)
                frames[start:end] = chosen.clamp(-_LARGEST, _LARGEST).half().cpu().numpy()
        return frames


class _Whisper:
    overhang = 0  # samples that a frame reads beyond its stride

    def __init__(self, model: Any, extractor: Any, device: str) -> None:
        self.encoder, self.extractor, self.device = model.encoder.to(device), extractor, device
        self.stride = extractor.hop_length * self.encoder.conv2.stride[0]

    def layer_outputs(self, samples: np.ndarray) -> list[Any]:
        """The encoder's own forward pass insists on 30 s, so its parts are called in turn."""
        from torch.nn.functional import gelu

        mel = self.extractor(
            samples, sampling_rate=SAMPLE_RATE, padding="longest", return_tensors="pt"
        ).input_features.to(self.device)
        hidden = gelu(self.encoder.conv2(gelu(self.encoder.conv1(mel)))).transpose(1, 2)
        outputs = [hidden + self.encoder.embed_positions.weight[: hidden.shape[1]]]
        for block in self.encoder.layers:
            outputs.append(_first(block(outputs[-1], None)))
        return outputs


class _Wav2Vec2:
    def __init__(self, model: Any, extractor: Any, device: str) -> None:
        self.model, self.extractor, self.device = model.to(device), extractor, device
        self.stride, self.overhang = 1, 0
        for kernel, stride in zip(model.config.conv_kernel, model.config.conv_stride, strict=True):
            self.overhang += (kernel - stride) * self.stride
            self.stride *= stride

    def layer_outputs(self, samples: np.ndarray) -> list[Any]:
        """By hooks: the model's own list normalises whichever layer happens to be last."""
        outputs: list[Any] = []
        wave = self.extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_values
        with ExitStack() as hooks:
            blocks = self.model.encoder.layers
            hooks.enter_context(
                blocks[0].register_forward_pre_hook(lambda _, inputs: outputs.append(inputs[0]))
            )
            for block in blocks:
                hooks.enter_context(
                    block.register_forward_hook(lambda *call: outputs.append(_first(call[2])))
                )
            self.model(wave.to(self.device))
        return outputs


_Network = _Whisper | _Wav2Vec2
_describe_once = cache(describe_encoder)


@cache
def _names(layers: tuple[int, ...], width: int) -> tuple[str, ...]:
    return tuple(f"layer{layer}_{unit}" for layer in layers for unit in range(width))


def _first(output: Any) -> Any:
    return output[0] if isinstance(output, tuple) else output


@lru_cache(maxsize=2)
def _load(model: str, revision: str, depth: int) -> _Network:
    """The network's first `depth` blocks."""
    import torch
    from safetensors import SafetensorError

    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        torch.set_num_threads(max(1, int(threads)))
    folder = encoder_folder(model, revision)
    try:
        with _quiet_transformers():
            return _read(folder, depth, "cuda" if torch.cuda.is_available() else "cpu")
    except (OSError, SafetensorError) as error:
        raise ParalingError(f"{folder} is damaged ({error}). Download the model again.") from error


def _read(folder: Path, depth: int, device: str) -> _Network:
    import torch
    from transformers import AutoConfig, AutoFeatureExtractor, AutoModel

    local = {"trust_remote_code": False, "local_files_only": True}
    config = AutoConfig.from_pretrained(folder, **local)
    whisper = config.model_type == "whisper"
    config.update(
        {"encoder_layers": depth, "decoder_layers": 0} if whisper else {"num_hidden_layers": depth}
    )
    model, report = AutoModel.from_pretrained(
        folder,
        config=config,
        use_safetensors=True,
        dtype=torch.float32,
        output_loading_info=True,
        **local,
    )
    unused = ("decoder.", "masked_spec_embed")
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(unused)):
        raise ParalingError(f"{folder} lacks the weights {missing[0]}. Use a complete model.")
    extractor = AutoFeatureExtractor.from_pretrained(folder, **local)
    return (_Whisper if whisper else _Wav2Vec2)(model.eval(), extractor, device)


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """It would list every weight that we leave out on purpose."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
