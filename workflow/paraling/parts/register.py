"""Finds parts by name: the built-in ones, and those in the entry point group `paraling.parts`."""

import importlib
from dataclasses import replace
from functools import cache
from importlib import metadata

from paraling.errors import ParalingError
from paraling.parts.contract import Part

GROUP = "paraling.parts"
_MODULES = (
    "contract",
    "front_ends",
    "pruning",
    "pooling",
    "classifiers",
    "hmm",
    "fusion",
    "imported",
    "measures",
)

_loaded: dict[str, Part] = {}


def loaded_parts() -> dict[str, Part]:
    """The built-in parts, and the installed ones that have been asked for."""
    if not _loaded:
        modules = [importlib.import_module(f"{GROUP}.{name}") for name in _MODULES]
        values = [value for module in modules for value in vars(module).values()]
        _loaded.update({value.name: value for value in values if isinstance(value, Part)})
    return _loaded


def find_part(name: str) -> Part | None:
    """An installed part is imported only when it is asked for, so unused ones cost no time."""
    if name not in loaded_parts() and name in installed_parts():
        _loaded[name] = _load(installed_parts()[name])
    return _loaded.get(name)


@cache
def installed_parts() -> dict[str, metadata.EntryPoint]:
    return {entry.name: entry for entry in metadata.entry_points(group=GROUP)}


def _load(entry: metadata.EntryPoint) -> Part:
    try:
        part = entry.load()
    except Exception as error:  # another package's module may raise anything
        raise ParalingError(f"The part `{entry.name}` cannot be loaded: {error!r}.") from error
    if not isinstance(part, Part) or part.name != entry.name:
        raise ParalingError(f"{entry.value} must be a paraling.Part named `{entry.name}`.")
    return replace(part, libraries=(*part.libraries, *([entry.dist.name] if entry.dist else [])))
