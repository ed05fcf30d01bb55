"""Scores of predictions against the truth. Shares run from 0 to 1; undefined scores are NaN.

Classes are numbered from 0.
"""

import numpy as np
from scipy.stats import rankdata, spearmanr


def varies(values: np.ndarray) -> bool:
    """Whether there are two distinct values. Only labels that vary can give a UAR or a CCC."""
    return bool(len(values)) and bool((values != values[0]).any())


def uar(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean recall of the classes in `truth`.

    Grids call it often, and scikit-learn spends far longer on checking its arguments.
    """
    hits, rows = np.bincount(truth, truth == predicted), np.bincount(truth)
    return float(np.mean(hits[rows > 0] / rows[rows > 0]))


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the classes in `truth`."""
    if not varies(truth):
        return np.nan
    hits, rows = np.bincount(truth, truth == predicted), np.bincount(truth)
    claimed = np.bincount(predicted, minlength=len(rows))[: len(rows)]
    return float(np.mean(2 * hits[rows > 0] / (rows + claimed)[rows > 0]))


def auc(truth: np.ndarray, margins: np.ndarray) -> float:
    """The area under the ROC curve of class 1, from ranks, which allows infinite margins."""
    if not varies(truth):
        return np.nan
    ones = np.count_nonzero(truth)
    wins = rankdata(margins)[truth == 1].sum() - ones * (ones + 1) / 2
    return float(wins / (ones * (len(truth) - ones)))


def roc(truth: np.ndarray, margins: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    """The share of class 1 that is found at each share of false alarms. Ties give a slope."""
    falling = rankdata(-margins, "dense")
    found, alarms = (np.cumsum(np.bincount(falling, truth == side)) for side in (1, 0))
    return np.interp(false_alarms, alarms / alarms[-1], found / found[-1])


def spearman(truth: np.ndarray, predicted: np.ndarray) -> float:
    if not (varies(truth) and varies(predicted)):
        return np.nan
    return float(spearmanr(truth, predicted).statistic)


def ccc(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Lin's concordance correlation coefficient."""
    return float(ccc_of_moments(moments(truth, predicted).mean(axis=0)))


def moments(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """(n, 5): x, y, x², y² and xy, shifted alike so that large targets lose no precision."""
    x, y = np.asarray(truth, float), np.asarray(predicted, float)
    x, y = x - x.mean(), y - x.mean()
    return np.column_stack([x, y, x * x, y * y, x * y])


def ccc_of_moments(means: np.ndarray) -> np.ndarray:
    """The CCC from means of `moments`; 0 where nothing varies."""
    x, y, xx, yy, xy = means.T
    spread = xx + yy - 2 * x * y
    return np.divide(2 * (xy - x * y), spread, out=np.zeros_like(spread), where=spread > 0)
