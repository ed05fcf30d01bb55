"""Finds an encoder's tensors in safetensors files, and fetches those that are needed.

Such a file holds eight bytes that give its header's length, the header as JSON, and the tensors.
"""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from paraling.errors import ParalingError
from paraling.features.encoder_hub import CONFIG, HubModel, NotOnHub, Span

PREPROCESSOR = "preprocessor_config.json"
_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_TABLE = "tensors.json"  # our copy of a hub model's headers
_LONGEST_HEADER = 100_000_000  # the format's own limit
_WHISPER_PREFIXES = "model.encoder.", "encoder.", ""  # each class in transformers uses one of them
_BLOCK_PARTS = (
    *("self_attn_layer_norm", "self_attn.q_proj", "self_attn.v_proj", "self_attn.out_proj"),
    *("final_layer_norm", "fc1", "fc2"),
)


class Tensor(NamedTuple):
    """Where a tensor's bytes are: from `start` up to `end` of `file`."""

    file: str
    start: int
    end: int
    dtype: str  # as safetensors names it, such as F32
    shape: list[int]


def whisper_tensors(origin: Path | HubModel, depth: int) -> dict[str, Tensor]:
    """The tensors of Whisper's first `depth` blocks and of what precedes them, in local files.

    Their names are those within the encoder, such as `layers.0.fc1.weight`.
    """
    if isinstance(origin, Path):
        return _whisper_part(_local_tensors(origin), depth, origin)
    with suppress(ParalingError):
        return whisper_tensors(origin.client_folder, depth)
    needed = _whisper_part(_hub_tensors(origin), depth, origin)
    spans, fetched = [], {}
    for names in _adjacent(needed):
        file, start, end = needed[names[0]].file, needed[names[0]].start, needed[names[-1]].end
        spans.append(Span(file, start, end, origin.own_folder / f"{file}.{start}-{end}"))
        for name in names:
            fetched[name] = needed[name]._replace(
                file=str(spans[-1].path),
                start=needed[name].start - start,
                end=needed[name].end - start,
            )
    origin.fetch(spans)
    return fetched


def complete_folder(origin: Path | HubModel) -> Path:
    """A local folder with the model's settings and all its weights, as transformers reads it."""
    if isinstance(origin, Path):
        _local_tensors(origin)
        for name in CONFIG, PREPROCESSOR:
            if not (origin / name).is_file():
                raise ParalingError(f"{origin} lacks {name}. Use a complete copy of the model.")
        return origin
    with suppress(ParalingError):
        return complete_folder(origin.client_folder)
    tensors = sorted(_hub_tensors(origin).values())
    sizes = {tensor.file: tensor.end for tensor in tensors}
    for name in CONFIG, PREPROCESSOR, *([] if _WEIGHTS in sizes else [_INDEX]):
        if not (origin.own_folder / name).is_file():
            origin.keep(name, origin.read(name))
    origin.fetch([Span(file, 0, size, origin.own_folder / file) for file, size in sizes.items()])
    return origin.own_folder


def parsed_json(contents: bytes, place: object) -> dict[str, Any]:
    try:
        return dict(json.loads(contents))
    except (ValueError, TypeError) as error:
        raise damaged(place, error) from None


def damaged(place: object, reason: object) -> ParalingError:
    return ParalingError(
        f"{place} is damaged ({reason}). Replace it with a good copy, or delete it if it is in a "
        "cache, so that it is fetched again."
    )


def _local_tensors(folder: Path) -> dict[str, Tensor]:
    if (folder / _WEIGHTS).is_file():
        files = [_WEIGHTS]
    elif (folder / _INDEX).is_file():
        files = _shards((folder / _INDEX).read_bytes(), folder / _INDEX)
    else:
        raise _no_safetensors(folder)
    tensors: dict[str, Tensor] = {}
    for path in map(folder.joinpath, files):
        if not path.is_file():
            raise ParalingError(f"{folder} lacks {path.name}. Use a complete copy of the model.")
        found = _header(str(path), _read_range)
        if any(tensor.end > path.stat().st_size for tensor in found.values()):
            raise damaged(path, "it ends early")
        tensors |= found
    return tensors


def _hub_tensors(model: HubModel) -> dict[str, Tensor]:
    table = model.own_folder / _TABLE
    with suppress(OSError, ValueError, TypeError):
        return {name: Tensor(*row) for name, row in json.loads(table.read_bytes()).items()}
    try:
        tensors = _header(_WEIGHTS, model.read_range)
    except NotOnHub:
        try:
            shards = _shards(model.read(_INDEX), f"{_INDEX} of {model.name}")
        except NotOnHub:
            raise _no_safetensors(model.name) from None
        tensors = {k: v for shard in shards for k, v in _header(shard, model.read_range).items()}
    model.keep(_TABLE, json.dumps(tensors).encode())
    return tensors


def _header(file: str, read_range: Callable[[str, int, int], bytes]) -> dict[str, Tensor]:
    length = int.from_bytes(read_range(file, 0, 8), "little")
    if not 0 < length <= _LONGEST_HEADER:
        raise damaged(file, "it is no safetensors file, and may be a Git LFS pointer")
    header = parsed_json(read_range(file, 8, 8 + length), file)
    header.pop("__metadata__", None)
    tensors = {}
    try:
        for name, entry in header.items():
            start, end = (8 + length + int(offset) for offset in entry["data_offsets"])
            tensors[name] = Tensor(file, start, end, entry["dtype"], entry["shape"])
    except (KeyError, TypeError, ValueError):
        raise damaged(file, "its header cannot be read") from None
    return tensors


def _read_range(file: str, start: int, end: int) -> bytes:
    try:
        with Path(file).open("rb") as stream:
            stream.seek(start)
            return stream.read(end - start)
    except OSError as error:
        raise ParalingError(f"{file} cannot be read ({error.strerror}).") from None


def _shards(index: bytes, place: object) -> list[str]:
    files = parsed_json(index, place).get("weight_map")
    if not isinstance(files, dict) or any(Path(str(file)).name != file for file in files.values()):
        raise damaged(place, "its weight_map must name files beside it")
    return sorted(set(files.values()))


def _whisper_part(tensors: dict[str, Tensor], depth: int, model: object) -> dict[str, Tensor]:
    blocks = [f"layers.{block}" for block in range(depth)]
    with_bias = [
        "conv1",
        "conv2",
        *(f"{block}.{part}" for block in blocks for part in _BLOCK_PARTS),
    ]
    without_bias = ["embed_positions", *(f"{block}.self_attn.k_proj" for block in blocks)]
    names = [f"{part}.weight" for part in with_bias + without_bias]
    names += [f"{part}.bias" for part in with_bias]
    prefix = next((start for start in _WHISPER_PREFIXES if start + names[0] in tensors), "")
    if missing := [prefix + name for name in names if prefix + name not in tensors]:
        raise ParalingError(f"`{model}` lacks the weights {missing[0]}. Use a complete model.")
    return {name: tensors[prefix + name] for name in names}


def _adjacent(tensors: dict[str, Tensor]) -> Iterable[list[str]]:
    """Runs of names whose bytes follow each other, so that one request fetches a run.

    No run spans two blocks, so a greater depth reuses all that a smaller one fetched.
    """
    names = sorted(tensors, key=tensors.__getitem__)
    for _, block in groupby(names, key=lambda name: re.findall(r"^layers\.\d+", name)):
        run: list[str] = []
        for name in block:
            if run and (tensors[run[-1]].file, tensors[run[-1]].end) != tensors[name][:2]:
                yield run
                run = []
            run.append(name)
        yield run


def _no_safetensors(model: object) -> ParalingError:
    return ParalingError(
        f"`{model}` has no safetensors weights. Write it to a folder with transformers' "
        "save_pretrained, and give that folder as the encoder."
    )
