"""Whether a loaded model's numbers can be right. Kernels would read past a short array unawares."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from paraling.parts.stage import Stage

# Axes with one letter have one length, in an estimator and in those that it holds. A small letter
# also binds the estimators after it. A dot stands for any length.
_SHAPES = {
    "FisherProjection": "mean_:W axes_:aW",
    "FrameClusters": "centres_:ka",
    "HomogeneityMask": "cluster_class_:k",
    "FisherVectors": "knee_:W centre_:W",
    "Scaling": "origin_:F factor_:F",
    "Svm": "vectors_:VF intercepts_:M duals_:MV",
    "Svr": "vectors_:VF intercepts_:M duals_:MV",
    "Descriptors": "columns_:W compressed_:C knees_:C",
    "Scaler": "mean_:W scale_:W",
    "StackedProjection": "axes_:.Wd offset_:d",
    "Codebook": "means_:nW variances_:nW table_:.n",
    "BackgroundModel": "start_:S arcs_:SS end_:S weights_:nS",
    "ClassModels": "classes_:C weights_:Cn.",
    "Fusion": "spreads_:M weights_:M",
    # A dict goes by its first key.
    "weights": "weights:K. means:KD variances:KD",
    "startprob_": "startprob_:S transmat_:SS means_:Sd covars_:Sd",
}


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


def _check(tree: Any, lengths: dict[str, int], ours: bool = True) -> None:
    if hasattr(tree, "get_params"):
        ours = ours and type(tree).__module__.startswith("paraling.")
        kind, tree = type(tree).__name__, vars(tree)
    else:
        kind = next(iter(tree), "") if isinstance(tree, dict) else ""
    for entry in _SHAPES.get(kind, "").split() if ours else ():
        name, letters = entry.split(":")
        if (array := tree[name]) is None:  # no duals: each margin has one vector
            array = np.eye(lengths["V"])
        for letter, length in zip(letters, array.shape, strict=True):
            if letter != "." and lengths.setdefault(letter, length) != length:
                raise ValueError(f"{name} has the shape {array.shape}")
    if ours and kind == "StackedProjection" and len(tree["axes_"]) != tree["context"] + 1:
        raise ValueError("axes_ does not span the context")
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            _check(branch, own := dict(lengths), ours)
            lengths |= {letter: n for letter, n in own.items() if letter.islower()}
    elif np.asarray(tree).dtype.kind == "f" and np.isnan(tree).any():
        raise ValueError("a number is NaN")
