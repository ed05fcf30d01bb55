"""Choosing one setting from its predictions on devel."""

import numpy as np

from paraling.evaluation.jackknife import main_score, standard_error

_TIE = 1e-12  # equal scores may differ by rounding


def choose(
    truth: np.ndarray,
    predictions: list[np.ndarray],
    speakers: np.ndarray,
    *,
    regression: bool,
    fallback: int | None,
) -> int:
    """The position of the best candidate by UAR, or by CCC for regression.

    Candidates come simplest first, and ties go to the earlier. `fallback` loses only to a gain
    of more than one paired standard error. `speakers` holds one name or number per clip.
    """
    scores = np.array([main_score(truth, p, regression=regression) for p in predictions])
    best = int(np.argmax(scores >= np.nanmax(scores) - _TIE))
    if fallback is None:
        return best
    error = standard_error(
        truth, predictions[best], speakers, regression=regression, minus=predictions[fallback]
    )
    return best if scores[best] - scores[fallback] > error + _TIE else fallback
