"""What a pretrained encoder is, and which version its files hold.

Planning calls this module, so once an encoder is cached it needs no network and no numpy.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import platformdirs

from paraling.audio.probe_cache import state_of, wait_for_clock_tick
from paraling.errors import ParalingError
from paraling.features.encoder_hub import CONFIG, HubModel
from paraling.features.encoder_weights import (
    complete_folder,
    damaged,
    parsed_json,
    whisper_tensors,
)
from paraling.files import written_atomically
from paraling.versions import version_of

FAMILIES = ("whisper", "wav2vec2", "hubert", "wavlm")
PRECISIONS = ("int8", "float")


@dataclass(frozen=True)
class EncoderSource:
    origin: Path | HubModel
    revision: str  # the hub's commit, or a digest of a folder's files
    family: str
    layers: int
    width: int
    config: dict[str, Any] = field(compare=False)  # the model's config.json

    @property
    def needs_torch(self) -> bool:
        """Whether it runs on torch, which has threads of its own and computes in float only."""
        return self.family != "whisper"

    @property
    def default_precision(self) -> str:
        """int8, but float for torch, and where ONNX Runtime's build for GPUs is installed.

        It follows the installation and not the hardware, since a plan is often made on a machine
        that has no GPU.
        """
        return "float" if self.needs_torch or version_of("onnxruntime-gpu") else "int8"

    def check_layers(self, layers: Sequence[int]) -> None:
        allowed = set(range(self.layers + 1))
        if not layers or len(set(layers)) < len(layers) or not set(layers) <= allowed:
            raise ParalingError(
                f"`layers` is {list(layers)}. Choose distinct layers from 0 to {self.layers}."
            )


def fetch_encoder(model: str, layers: Sequence[int], revision: str | None = None) -> EncoderSource:
    """Describe an encoder, check `layers`, and download the weights that they need.

    After this, an `Encoder` with the returned revision and no later layer needs no network.
    """
    source = describe_encoder(model, revision)
    source.check_layers(layers)
    if source.needs_torch:
        complete_folder(source.origin)
    else:
        whisper_tensors(source.origin, max(layers))
    return source


def describe_encoder(model: str, revision: str | None = None) -> EncoderSource:
    """Describe a folder, or a model on huggingface.co. At most its config.json is downloaded.

    Without a `revision`, a hub model's is the cached one, or else the newest.
    """
    origin = Path(model).resolve() if Path(model).is_dir() else HubModel.pinned(model, revision)
    path = origin / CONFIG if isinstance(origin, Path) else origin.cached(CONFIG)
    if path is None or not path.is_file():
        raise ParalingError(f"The encoder `{model}` has no {CONFIG}. Check the folder.")
    config = parsed_json(path.read_bytes(), path)
    if (family := config.get("model_type")) not in FAMILIES:
        raise ParalingError(f"`{model}` is of type {family}. Allowed: {', '.join(FAMILIES)}.")
    if family != "whisper" and not all(map(find_spec, ("torch", "transformers"))):
        raise ParalingError(
            f"`{model}` is of type {family}, which needs an extra: pip install 'paraling[encoder]'"
        )
    whisper_keys = "encoder_layers", "d_model", "encoder_attention_heads"
    keys = whisper_keys if family == "whisper" else ("num_hidden_layers", "hidden_size")
    for key in keys:
        if not isinstance(config.get(key), int):
            raise damaged(path, f"`{key}` must be a whole number")
    found = _folder_digest(origin) if isinstance(origin, Path) else origin.revision
    if isinstance(origin, Path) and revision not in (None, found):
        raise ParalingError(
            f"The files in {model} have changed (revision {found}, not {revision}). "
            "Restore them, or train again."
        )
    return EncoderSource(origin, found, family, config[keys[0]], config[keys[1]], config)


def encoder_cache() -> Path:
    """The folder for what is computed from encoders. It can be deleted, and may be read-only."""
    return platformdirs.user_cache_path("paraling") / "encoders"


def _folder_digest(folder: Path) -> str:
    paths = sorted([*folder.glob("*config.json"), *folder.glob("*.safetensors")])
    return hashlib.sha256(" ".join(map(_file_digest, paths)).encode()).hexdigest()[:40]


def _file_digest(path: Path) -> str:
    """The file's name and checksum. The checksum is remembered until the file's state changes."""
    state = state_of(str(path))
    record = encoder_cache() / "digests" / hashlib.sha256(bytes(path)).hexdigest()
    with suppress(OSError, ValueError):
        checksum, known_state = record.read_text().split(" ", 1)
        if known_state == str(state):
            return f"{path.name} {checksum}"
    wait_for_clock_tick([state] if state else [])
    try:
        with path.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ParalingError(f"{path} cannot be read ({error.strerror}).") from None
    with suppress(OSError), written_atomically(record) as scratch:
        scratch.write_text(f"{checksum} {state}")
    return f"{path.name} {checksum}"
