"""Where a pretrained encoder's files are, and which version they hold. Imports no torch."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from paraling.audio.probe_cache import FileState, state_of
from paraling.errors import ParalingError

FAMILIES = ("whisper", "wav2vec2", "hubert", "wavlm")
_CONFIG, _PREPROCESSOR = "config.json", "preprocessor_config.json"
_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"


@dataclass(frozen=True)
class EncoderSource:
    revision: str  # the hub's commit, or a digest of a folder's files
    layers: int
    width: int

    def check_layers(self, layers: Sequence[int]) -> None:
        allowed = set(range(self.layers + 1))
        if not layers or len(set(layers)) < len(layers) or not set(layers) <= allowed:
            raise ParalingError(
                f"`layers` is {list(layers)}. Choose distinct layers from 0 to {self.layers}."
            )


def describe_encoder(model: str, revision: str | None = None) -> EncoderSource:
    """Of a folder or a name on huggingface.co. A cached model needs no network."""
    if not all(map(find_spec, ("torch", "transformers", "huggingface_hub"))):
        raise ParalingError("Encoders need an extra: pip install 'paraling[encoder]'")
    path = _file(model, _CONFIG, revision)
    if path is None:
        raise ParalingError(f"The encoder `{model}` has no {_CONFIG}. Check `model`.")
    config = _read_json(path)
    if (family := config.get("model_type")) not in FAMILIES:
        raise ParalingError(f"`{model}` is of type {family}. Allowed: {', '.join(FAMILIES)}.")
    found = _digest(path.parent) if Path(model).is_dir() else path.parent.name
    if Path(model).is_dir() and revision not in (None, found):
        raise ParalingError(
            f"The files in {model} have changed (revision {found}, not {revision}). "
            "Restore them, or train again."
        )
    if family == "whisper":
        return EncoderSource(found, config["encoder_layers"], config["d_model"])
    return EncoderSource(found, config["num_hidden_layers"], config["hidden_size"])


def encoder_folder(model: str, revision: str) -> Path:
    """A local folder with the settings and the safetensors weights, downloaded if need be."""
    weights = _file(model, _WEIGHTS, revision) or _file(model, _INDEX, revision)
    if weights is None:
        raise ParalingError(
            f"`{model}` has no safetensors weights. Write it to a folder with transformers' "
            "save_pretrained, and give that folder as `model`."
        )
    shards = set(_read_json(weights)["weight_map"].values()) if weights.name == _INDEX else set()
    for name in _PREPROCESSOR, *sorted(shards):
        if _file(model, name, revision) is None:
            raise ParalingError(f"`{model}` lacks {name}. Use a complete copy of the model.")
    return weights.parent


def _file(model: str, name: str, revision: str | None) -> Path | None:
    if Path(model).is_dir():
        return Path(model, name) if Path(model, name).is_file() else None

    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, name, revision=revision)
        if cached is not None:
            return Path(cached) if isinstance(cached, str) else None  # known not to exist
        return Path(hf_hub_download(model, name, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the client's errors share no base class
        version = f" at revision {revision}" if revision else ""
        raise ParalingError(
            f"The encoder `{model}` is no folder, and huggingface.co did not give its {name}"
            f"{version} ({type(error).__name__}). Check the name and the connection, "
            "or download the model and give its folder."
        ) from error


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise ParalingError(f"{path} is damaged ({error}). Download the model again.") from error


def _digest(folder: Path) -> str:
    paths = sorted([*folder.glob("*config.json"), *folder.glob("*.safetensors")])
    contents = [_file_digest(path, state_of(str(path))) for path in paths]
    return hashlib.sha256(" ".join(contents).encode()).hexdigest()[:40]


@cache
def _file_digest(path: Path, state: FileState | None) -> str:
    with path.open("rb") as file:
        return f"{path.name} {hashlib.file_digest(file, 'sha256').hexdigest()}"
