"""Whether a loaded model's numbers can be right. Kernels would read past a short array unawares.

An estimator may declare `array_shapes`, such as "mean_:W axes_:aW". The names are its attributes,
or keys of dicts that it holds. Axes with one letter have one length, in the estimator and in those
that it holds, and a small letter also binds the estimators after it. A number is that very length,
and a dot is any length.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from paraling.parts.stage import Stage


def check_model(estimators: Mapping[Stage, Any], facts: Mapping[str, Any]) -> None:
    """Raise ValueError for a NaN, an array of the wrong shape, or classes that do not agree."""
    lengths: dict[Stage, dict[str, int]] = {}
    classes, calibration = facts["classes"], facts["calibration"]
    for stage, estimator in estimators.items():
        before = lengths[stage.sources[0]] if stage.sources else {}
        lengths[stage] = {letter: n for letter, n in before.items() if letter.islower()}
        _check(estimator, lengths[stage])
        known = [*map(str, getattr(estimator, "classes_", classes))]
        if stage.part.gives == "scores" and known != classes:
            raise ValueError(f"{stage.part.name} has other classes than the model")
    for fact in facts.values():
        if hasattr(fact, "get_params"):
            _check(fact, {})
    if classes and not calibration.slope_ > 0:
        raise ValueError("the calibration would reverse the classes")


def _check(tree: Any, lengths: dict[str, int], shapes: str = "") -> None:
    if hasattr(tree, "get_params"):
        shapes, tree = getattr(tree, "array_shapes", ""), vars(tree)
    for name, axes in re.findall(r"(\w+):(\S+)", shapes):
        if isinstance(tree, dict) and name in tree:
            for axis, length in zip(re.findall(r"\d+|.", axes), tree[name].shape, strict=True):
                due = int(axis) if axis.isdigit() else lengths.setdefault(axis, length)
                if axis != "." and due != length:
                    raise ValueError(f"{name} has the shape {tree[name].shape}")
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            _check(branch, own := dict(lengths), shapes)
            lengths |= {letter: n for letter, n in own.items() if letter.islower()}
    elif np.asarray(tree).dtype.kind == "f" and np.isnan(tree).any():
        raise ValueError("a number is NaN")
