"""Choosing a setting, and a threshold, from their outputs on devel."""

from collections.abc import Sequence

import numpy as np

from paraling.evaluation.scores import Scores

_TIE = 1e-12  # equal scores may differ by rounding


def choose(candidates: Sequence[Scores], fallback: int | None = None) -> int:
    """The position of the best candidate by UAR, or by CCC for regression.

    Candidates have the same rows and come simplest first. Ties go to the earlier. The one at
    position `fallback` loses only to a gain of more than one paired standard error. Rows that all
    have one label cannot rank the candidates, so the fallback wins there, or else the first.
    """
    devel = candidates[0]
    if len(candidates) == 1 or not devel.scorable:
        return fallback or 0
    scores = np.array([candidate.score for candidate in candidates])
    best = int(np.argmax(scores >= np.nanmax(scores) - _TIE))
    if fallback is None or fallback == best:
        return best
    gain = candidates[best].difference(candidates[fallback])
    return best if gain.value > gain.error + _TIE else fallback


def sensitive_threshold(devel: Scores, sensitivity: float) -> float:
    """The probability of the positive class from which it is to be predicted.

    With the k-th lowest of n positives as the last one found, a new positive is missed with a
    chance of k / (n + 1). This takes the highest k for which that keeps to `sensitivity`, and at
    least 1. The threshold lies halfway between that positive and the next lower probability.
    """
    decisions = devel.decisions
    assert decisions.probabilities is not None
    probabilities = decisions.probabilities[:, devel.positive]
    positives = np.sort(probabilities[decisions.truth == devel.positive])
    last = positives[max(int((len(positives) + 1) * (1 - sensitivity) + _TIE), 1) - 1]
    lower = probabilities[probabilities < last]
    return float((last + lower.max()) / 2 if len(lower) else last)
