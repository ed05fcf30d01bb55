"""Choosing one setting from its outputs on devel."""

from collections.abc import Sequence

import numpy as np

from paraling.evaluation.jackknife import jackknife
from paraling.evaluation.scores import Scores, main_scores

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
    scores = main_scores(candidates)
    best = int(np.argmax(scores >= np.nanmax(scores) - _TIE))
    if fallback is None or fallback == best:
        return best
    gain, error = jackknife(
        devel.truth,
        candidates[best].predicted,
        devel.speakers,
        regression=devel.regression,
        minus=candidates[fallback].predicted,
    )
    return best if gain > error + _TIE else fallback
