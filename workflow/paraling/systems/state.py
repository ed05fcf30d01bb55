"""Fitted state as a zip file of JSON and arrays. Nothing is pickled, and loading runs no code."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from paraling.files import written_atomically
from paraling.parts.contract import load_class
from paraling.parts.register import find_part, loaded_parts

_IN_EVERY_MODEL = (
    "paraling.evaluation.calibration:Calibration",
    "paraling.systems.familiarity:Familiarity",
    "paraling.systems.familiarity:SoundCheck",
)


class UnknownPart(LookupError):
    """A name that no built-in or installed part declares."""


def save_state(path: Path, **entries: Any) -> None:
    """Each entry is a tree of dicts, lists, scalars, arrays and declared estimators."""
    with written_atomically(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, tree in entries.items():
            arrays: list[np.ndarray] = []
            # An explicit ZipInfo has a fixed date, so equal states give equal bytes.
            archive.writestr(zipfile.ZipInfo(f"{name}.json"), json.dumps(_plain(tree, arrays)))
            for number, array in enumerate(arrays):
                member = zipfile.ZipInfo(f"{name}/{number}.npy")
                with archive.open(member, "w", force_zip64=True) as stream:
                    np.lib.format.write_array(stream, array, allow_pickle=False)


def load_state(path: Path, name: str) -> Any:
    """One entry. Tuples come back as lists, and numpy's scalars as Python's."""
    with zipfile.ZipFile(path) as archive:

        def revive(node: dict[str, Any]) -> Any:
            if "array" in node:
                with archive.open(f"{name}/{node['array']}.npy") as stream:
                    array = np.lib.format.read_array(stream, allow_pickle=False)
                    if stream.read(1):  # the checksum is only tested at a member's end
                        raise zipfile.BadZipFile(f"{stream.name} is longer than its array")
                    return array
            if "estimator" in node:
                find_part(part := node["estimator"].partition("/")[0])
                if not (declared := declared_estimators().get(node["estimator"])):
                    raise UnknownPart(part)
                estimator = load_class(declared)(**node["parameters"])
                vars(estimator).update({k: v for k, v in node["state"].items() if _is_state(k)})
                return estimator
            return dict(node["pairs"])

        return json.loads(archive.read(f"{name}.json"), object_hook=revive)


def declared_estimators() -> dict[str, str]:
    """All that a file may name: `Class` for ours, and `part/Class` for an installed part's."""
    paths = [(p.name, path) for p in loaded_parts().values() for path in (p.estimator, *p.holds)]
    return {
        f"{part}/" * (not path.startswith("paraling.")) + path.partition(":")[2]: path
        for part, path in [*paths, *(("", path) for path in _IN_EVERY_MODEL)]
        if path
    }


def _plain(tree: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(tree, np.ndarray):
        arrays.append(tree)
        return {"array": len(arrays) - 1}
    if isinstance(tree, np.generic):
        return tree.item()
    if isinstance(tree, dict):  # as pairs, so that no user's name is taken for one of our tags
        return {"pairs": [[key, _plain(value, arrays)] for key, value in tree.items()]}
    if isinstance(tree, list | tuple):
        return [_plain(value, arrays) for value in tree]
    if not hasattr(tree, "get_params"):
        return tree
    path = f"{type(tree).__module__}:{type(tree).__name__}"
    if not (names := [name for name, known in declared_estimators().items() if known == path]):
        raise TypeError(f"{path} cannot be saved, since no part declares it in `holds`")
    if hasattr(tree, "pack"):  # it keeps something that is not plain, and can make it so
        tree.pack()
    return {
        "estimator": names[0],
        "parameters": _plain(tree.get_params(deep=False), arrays),
        "state": _plain({k: v for k, v in vars(tree).items() if _is_state(k)}, arrays),
    }


def _is_state(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")
