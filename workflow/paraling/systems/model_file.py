"""The layout of a `.model` file, which docs/models.md describes."""

import hashlib
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paraling.errors import ParalingError
from paraling.files import written_atomically
from paraling.parts.contract import AUDIO, load_class
from paraling.parts.register import find_part
from paraling.parts.stage import Stage
from paraling.systems.model_checks import check_model
from paraling.systems.state import UnknownPart, load_state, save_state

FORMAT = "paraling model"
FORMAT_VERSION = 2

_FIRST_MEMBER = b"format.json"
_DIGEST_MEMBER = "digest.json"
_ZIP_HEADER_BYTES = 30  # then comes the first member's name


def write_model(path: Path, estimators: Mapping[Stage, Any], **facts: Any) -> None:
    """`estimators` has every stage that audio passes through, each after its sources."""
    numbers = {stage: number for number, stage in enumerate(estimators)}
    steps = [
        {
            "part": stage.part.name,
            "inputs": {name: _looked_up(given, numbers) for name, given in stage.inputs.items()},
            "estimator": estimator,
        }
        for stage, estimator in estimators.items()
    ]
    header = {"name": FORMAT, "version": FORMAT_VERSION}
    with written_atomically(path) as scratch:
        save_state(scratch, format=header, model={"steps": steps} | facts)
        with zipfile.ZipFile(scratch, "a") as archive:
            archive.writestr(zipfile.ZipInfo(_DIGEST_MEMBER), _content_digest(archive))


def read_model(path: Path) -> tuple[dict[Stage, Any], dict[str, Any]]:
    """What `write_model` was given."""
    try:
        version = _format_version(path)
        facts = load_state(path, "model")
        steps = facts.pop("steps")
        estimators = _estimators(_from_format_1(steps) if version == 1 else steps)
        check_model(estimators, facts)
        with zipfile.ZipFile(path) as archive:
            if version > 1 and archive.read(_DIGEST_MEMBER) != _content_digest(archive):
                raise ValueError("the members are not those that were written")
        return estimators, facts
    except UnknownPart as error:
        raise ParalingError(
            f"{path}: The model has a part that this paraling lacks, {error}. "
            "Upgrade paraling, or install the package that has the part."
        ) from None
    except (ParalingError, ImportError):
        raise
    except Exception as error:  # zipfile, json and numpy share no error for bad bytes
        raise damaged(path) from error


def damaged(path: Path | str) -> ParalingError:
    return ParalingError(f"{path}: The model is cut off or damaged. Copy it again, or train again.")


def _format_version(path: Path) -> int:
    """The first bytes tell a cut-off model from another kind of file."""
    if not path.is_file():
        raise ParalingError(f"{path}: There is no such file. `paraling train` writes models.")
    try:
        with path.open("rb") as file:
            name = file.read(_ZIP_HEADER_BYTES + len(_FIRST_MEMBER))[_ZIP_HEADER_BYTES:]
    except OSError as error:
        raise ParalingError(f"{path}: {error.strerror}.") from None
    try:
        header = load_state(path, "format") if name == _FIRST_MEMBER else {}
    except KeyError:
        header = {}
    if header.get("name") != FORMAT:
        raise ParalingError(f"{path}: This is not a model file. `paraling train` writes those.")
    if header["version"] > FORMAT_VERSION:
        raise ParalingError(
            f"{path}: The model has format version {header['version']}, and this paraling reads "
            f"up to {FORMAT_VERSION}. Upgrade paraling."
        )
    return header["version"]


def _content_digest(archive: zipfile.ZipFile) -> bytes:
    """As JSON. A zip's own checksums hold for whatever was last packed into it."""
    members = sorted(set(archive.namelist()) - {_DIGEST_MEMBER})
    digests = b"".join(hashlib.sha256(archive.read(name)).digest() for name in members)
    return f'"{hashlib.sha256(digests).hexdigest()}"'.encode()


def _from_format_1(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """There, front ends read the audio as it was, and encoders computed in floats."""
    front_ends = [step for step in steps if not step["inputs"]]
    audio = []
    for step in steps:
        step["part"] = {"class_models": "hmm"}.get(step["part"], step["part"])
        moved = range(len(front_ends), len(front_ends) + len(steps))
        step["inputs"] = {name: _looked_up(given, moved) for name, given in step["inputs"].items()}
    for number, step in enumerate(front_ends):
        step["inputs"], parameters = {"X": number}, step["estimator"].get_params()
        if "precision" in parameters:
            step["estimator"].set_params(precision="float")
        rate = parameters.get("sample_rate", 16000)
        as_it_is = load_class(AUDIO.estimator)(sample_rate=rate, changes=[])
        audio.append({"part": AUDIO.name, "inputs": {}, "estimator": as_it_is})
    return audio + steps


def _estimators(steps: list[dict[str, Any]]) -> dict[Stage, Any]:
    stages: list[Stage] = []
    for number, step in enumerate(steps):
        if not (part := find_part(step["part"])):
            raise UnknownPart(step["part"])
        inputs = {name: _looked_up(given, stages) for name, given in step["inputs"].items()}
        # Steps with equal parameters and inputs may have learnt different things.
        stages.append(Stage(part, {}, inputs, task=f"step {number}"))
    if stages[-1].part.gives != "scores":
        raise ValueError("the last step gives no scores")
    return {stage: step["estimator"] for stage, step in zip(stages, steps, strict=True)}


def _looked_up(keys: Any, table: Any) -> Any:
    return [table[key] for key in keys] if isinstance(keys, list) else table[keys]
