"""pyproject.toml, the requirements and the conda environment say the same."""

import tomllib
from importlib import metadata

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from deployment import CHECKOUT

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
RUNTIME = PROJECT["project"]["dependencies"]
DECLARED = {
    "requirements.txt": RUNTIME,
    "requirements-encoder.txt": PROJECT["project"]["optional-dependencies"]["encoder"],
    **{f"requirements-{name}.txt": needs for name, needs in PROJECT["dependency-groups"].items()},
}


def pins(lines):
    found = {}
    for requirement in map(Requirement, lines):
        (specifier,) = requirement.specifier
        assert specifier.operator == "==" and "*" not in specifier.version and not requirement.url
        found[canonicalize_name(requirement.name)] = specifier.version
    return found


def pins_in(file):
    return pins((CHECKOUT / "envs" / file).read_text().splitlines())


def with_all_they_need(requirements):
    """By the installed packages' own records."""
    names, waiting = set(), [*map(Requirement, requirements)]
    while waiting:
        name = canonicalize_name(waiting.pop().name)
        if name not in names:
            names.add(name)
            needs = map(Requirement, metadata.requires(name) or [])
            waiting += [n for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return names


@pytest.mark.parametrize("file", DECLARED)
def test_pins_satisfy_pyproject(file):
    pinned = pins_in(file)
    for requirement in map(Requirement, DECLARED[file]):
        assert pinned[canonicalize_name(requirement.name)] in requirement.specifier


def test_no_package_has_two_versions():
    every = {pin for file in DECLARED for pin in pins_in(file).items()}
    assert len(every) == len(dict(every))


def test_runtime_pins_are_complete_and_hold_no_tools():
    pinned = set(pins_in("requirements.txt"))
    assert with_all_they_need(RUNTIME) <= pinned
    assert not {"pytest", "ruff", "mypy", "torch"} & pinned


def test_conda_environment_has_the_runtime_pins_that_steps_need():
    environment = yaml.safe_load((CHECKOUT / "envs" / "paraling.yaml").read_text())
    python, _, from_pip = environment["dependencies"]
    pinned = pins(from_pip["pip"])
    assert environment["channels"] == ["conda-forge"]
    allowed = Requirement("python" + PROJECT["project"]["requires-python"]).specifier
    assert python.removeprefix("python=") in allowed
    assert pinned.items() <= pins_in("requirements.txt").items()
    assert with_all_they_need(n for n in RUNTIME if not n.startswith("snakemake")) <= set(pinned)
