"""Standard errors of UAR and CCC, from leaving out one speaker at a time.

With few speakers the jackknife holds its level where the bootstrap is too narrow. It needs no
seed, and takes one pass over the clips.
"""

import numpy as np

from paraling.evaluation import metrics


def jackknife(
    truth: np.ndarray,
    predicted: np.ndarray,
    speakers: np.ndarray,
    *,
    regression: bool,
    minus: np.ndarray | None = None,
) -> tuple[float, float]:
    """The UAR or CCC and its standard error, or those of its gain over the predictions `minus`.

    Each array has one entry per clip. A few speakers can agree by luck, so the error is never
    below that of leaving out clips.
    """
    without_each = _ccc_without_each if regression else _uar_without_each
    value = metrics.quick_score(truth, predicted, regression=regression)
    if minus is not None:
        value -= metrics.quick_score(truth, minus, regression=regression)
    errors = [0.0]
    for units in (np.unique(speakers, return_inverse=True)[1], np.arange(len(truth))):
        if units.max() == 0:
            continue
        scores = without_each(truth, predicted, units)
        if minus is not None:
            scores = scores - without_each(truth, minus, units)
        errors.append(float(np.sqrt((len(scores) - 1) * scores.var())))
    return value, max(errors)


def _uar_without_each(truth: np.ndarray, predicted: np.ndarray, units: np.ndarray) -> np.ndarray:
    classes, codes = np.unique(truth, return_inverse=True)
    correct = np.asarray(truth) == np.asarray(predicted)
    hits, clips = np.bincount(codes, correct), np.bincount(codes)
    recall = hits / clips
    # Only the (unit, class) cells that occur: there may be as many units as clips.
    cells, cell_of_clip = np.unique(units * len(classes) + codes, return_inverse=True)
    unit, code = np.divmod(cells, len(classes))
    hits_left = hits[code] - np.bincount(cell_of_clip, correct)
    clips_left = clips[code] - np.bincount(cell_of_clip)
    # A class that would vanish with its only speaker keeps its recall.
    recall_left = np.divide(hits_left, clips_left, out=recall[code], where=clips_left > 0)
    return recall.mean() + np.bincount(unit, recall_left - recall[code]) / len(classes)


def _ccc_without_each(truth: np.ndarray, predicted: np.ndarray, units: np.ndarray) -> np.ndarray:
    moments = metrics.moments(truth, predicted)
    sums = np.column_stack([np.bincount(units, column) for column in moments.T])
    clips_left = len(units) - np.bincount(units)
    return metrics.ccc_of_moments((sums.sum(axis=0) - sums) / clips_left[:, None])
