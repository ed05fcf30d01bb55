"""Runs wav2vec2, HuBERT and WavLM. This is the only module that imports torch."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoFeatureExtractor, AutoModel
from transformers.utils import logging

from paraling.errors import ParalingError
from paraling.features.encoder_source import EncoderSource
from paraling.features.encoder_weights import complete_folder, damaged

_LARGEST = float(np.finfo(np.float16).max)


class TorchNetwork:
    """A model's first `depth` blocks. Only one thread may use it at a time."""

    longest = 1500  # frames in a window, 30 s: attention's memory grows with their square

    def __init__(self, source: EncoderSource, depth: int) -> None:
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
            torch.set_num_threads(max(1, int(threads)))
        folder = complete_folder(source.origin)
        try:
            with _quiet_transformers():
                model, self._extractor = _read(folder, max(1, depth))
        except (OSError, SafetensorError) as error:
            raise damaged(folder, error) from error
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = model.eval().to(self._device)
        self.stride, self.overhang = 1, 0
        for kernel, stride in zip(model.config.conv_kernel, model.config.conv_stride, strict=True):
            self.overhang += (kernel - stride) * self.stride
            self.stride *= stride

    def encode(self, samples: np.ndarray, layers: Sequence[int]) -> np.ndarray:
        """Hooks collect the layers, since the model's own list normalises whichever is last."""
        outputs: list[Any] = []
        wave = self._extractor(samples, sampling_rate=16_000, return_tensors="pt").input_values
        with torch.inference_mode(), ExitStack() as hooks:
            blocks = self._model.encoder.layers
            hooks.enter_context(
                blocks[0].register_forward_pre_hook(lambda _, inputs: outputs.append(inputs[0]))
            )
            for block in blocks:
                hooks.enter_context(
                    block.register_forward_hook(lambda *call: outputs.append(_first(call[2])))
                )
            self._model(wave.to(self._device))
            chosen = torch.cat([outputs[layer][0] for layer in layers], dim=1)
            return chosen.clamp(-_LARGEST, _LARGEST).half().cpu().numpy()


def _first(output: Any) -> Any:
    return output[0] if isinstance(output, tuple) else output


def _read(folder: Path, depth: int) -> tuple[Any, Any]:
    """The model and its feature extractor."""
    local = {"trust_remote_code": False, "local_files_only": True}
    config = AutoConfig.from_pretrained(folder, **local)
    config.update({"num_hidden_layers": depth})
    model, report = AutoModel.from_pretrained(
        folder,
        config=config,
        use_safetensors=True,
        dtype=torch.float32,
        output_loading_info=True,
        **local,
    )
    if missing := sorted(set(report["missing_keys"]) - {"masked_spec_embed"}):
        raise ParalingError(f"{folder} lacks the weights {missing[0]}. Use a complete model.")
    return model, AutoFeatureExtractor.from_pretrained(folder, **local)


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """Otherwise transformers would list every weight that we leave out on purpose."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
