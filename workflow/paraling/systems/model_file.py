"""The layout of a `.model` file, which docs/models.md describes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paraling.errors import ParalingError
from paraling.systems.parts import PARTS
from paraling.systems.stage import Stage
from paraling.systems.state import UnknownEstimator, load_state, save_state

FORMAT = "paraling model"
FORMAT_VERSION = 1

_FIRST_MEMBER = b"format.json"
_ZIP_HEADER_BYTES = 30  # then comes the first member's name


def write_model(path: Path, estimators: Mapping[Stage, Any], **facts: Any) -> None:
    """`estimators` has every stage that audio passes through, each after its sources."""
    numbers = {stage: number for number, stage in enumerate(estimators)}
    steps = [
        {
            "part": stage.kind,
            "inputs": {name: _looked_up(given, numbers) for name, given in stage.inputs.items()},
            "estimator": estimator,
        }
        for stage, estimator in estimators.items()
    ]
    header = {"name": FORMAT, "version": FORMAT_VERSION}
    save_state(path, format=header, model={"steps": steps} | facts)


def read_model(path: Path) -> tuple[dict[Stage, Any], dict[str, Any]]:
    """What `write_model` was given."""
    try:
        _check_format(path)
        facts = load_state(path, "model")
        return _estimators(facts.pop("steps")), facts
    except UnknownEstimator as error:
        raise ParalingError(
            f"{path}: The model has a part that this paraling lacks, {error}. Upgrade paraling."
        ) from None
    except (ParalingError, ImportError):
        raise
    except Exception as error:  # zipfile, json and numpy share no error for bad bytes
        raise damaged(path) from error


def damaged(path: Path) -> ParalingError:
    return ParalingError(f"{path}: The model is cut off or damaged. Copy it again, or train again.")


def _check_format(path: Path) -> None:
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


def _estimators(steps: list[dict[str, Any]]) -> dict[Stage, Any]:
    stages: list[Stage] = []
    for number, step in enumerate(steps):
        if step["part"] not in PARTS:
            raise UnknownEstimator(step["part"])
        inputs = {name: _looked_up(given, stages) for name, given in step["inputs"].items()}
        settings = step["estimator"].get_params(deep=False)
        # Steps with equal settings and inputs may have learnt different things.
        stages.append(Stage(step["part"], settings, inputs, task=f"step {number}"))
    if stages[-1].part.output != "scores":
        raise ValueError("the last step gives no scores")
    return {stage: step["estimator"] for stage, step in zip(stages, steps, strict=True)}


def _looked_up(keys: Any, table: Any) -> Any:
    return [table[key] for key in keys] if isinstance(keys, list) else table[keys]
