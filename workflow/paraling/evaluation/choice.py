"""Choosing a setting, its calibration and its threshold from their outputs on devel."""

from collections.abc import Sequence

import numpy as np

from paraling.corpus.scoring import Scoring
from paraling.evaluation.calibration import Calibration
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


def calibrated(
    devel: Scores, scores: np.ndarray, scoring: Scoring
) -> tuple[Calibration | None, float | None]:
    """What turns the chosen setting's (clips, classes) scores into probabilities and decisions.

    Regression gets neither, nor does another tool that gave no scores for devel.
    """
    if devel.regression or np.isnan(scores).any():
        return None, None
    calibration = Calibration().fit(scores, devel.truth)
    if not scoring.sensitivity:
        return calibration, None
    devel = devel.with_outputs(scores, calibration.probabilities(scores))
    return calibration, sensitive_threshold(devel, scoring.sensitivity)


def sensitive_threshold(devel: Scores, sensitivity: float) -> float:
    """The probability of the positive class from which it is to be predicted.

    A new positive lies below the k-th lowest of n with a chance of k / (n + 1), so the threshold
    is interpolated at k = (n + 1) (1 - sensitivity), but no higher than keeps the sensitivity on
    devel too. Above one half, it moves halfway down to the next negative, which costs nothing.
    """
    decisions = devel.decisions
    assert decisions.probabilities is not None
    shares = decisions.probabilities[:, devel.positive]
    positives = np.sort(shares[decisions.truth == devel.positive])
    count, missed = len(positives), 1 - sensitivity
    place = min((count + 1) * missed, int(count * missed + _TIE) + 1)
    threshold = np.interp(place, np.arange(1, count + 1), positives)
    negative = shares[(decisions.truth != devel.positive) & (shares < threshold)].max(initial=0)
    return float(min(threshold, max((threshold + negative) / 2, 0.5)))


def positives_needed(sensitivity: float) -> int:
    """With fewer on devel, even the lowest of them is a threshold that misses too many."""
    return int(np.ceil(sensitivity / (1 - sensitivity) - 1e-9))
