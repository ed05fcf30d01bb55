"""Scores of predictions against the truth. Shares run from 0 to 1; undefined scores are NaN.

Classes are numbered from 0. A call to scikit-learn takes about a millisecond however few the
clips, so the UARs of many settings or groups are computed in one call.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata, spearmanr
from sklearn.metrics import f1_score, recall_score, roc_auc_score


def varies(values: np.ndarray) -> bool:
    """Whether there are two distinct values. Only labels that vary can give a UAR or a CCC."""
    return bool(len(values)) and bool((values != values[0]).any())


def main_scores(
    truth: np.ndarray, predictions: Sequence[np.ndarray], *, regression: bool
) -> np.ndarray:
    """The UAR, or for regression the CCC, of each of several predictions of the same clips."""
    count = len(predictions)
    if not varies(truth):
        return np.full(count, np.nan)
    if regression:
        return np.array([ccc(truth, predicted) for predicted in predictions])
    groups = np.repeat(np.arange(count), len(truth))
    _, recalls = _recalls(np.tile(truth, count), np.concatenate(predictions), groups)
    return recalls.reshape(count, -1).mean(axis=1)


def uar_by_group(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each group's UAR over its own classes, or NaN where it has one. Groups count from 0."""
    group_of_recall, recalls = _recalls(truth, predicted, groups)
    classes = np.bincount(group_of_recall)
    return np.where(classes > 1, np.bincount(group_of_recall, recalls) / classes, np.nan)


def _recalls(
    truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The group and the recall of each (group, class) pair that has clips."""
    classes = truth.max() + 1
    pairs = groups * classes + truth
    present = np.unique(pairs)
    found = np.where(predicted == truth, pairs, -1)
    return present // classes, recall_score(pairs, found, labels=present, average=None)


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 over the classes present in `truth`, which are those that the UAR counts."""
    if not varies(truth):
        return np.nan
    return float(f1_score(truth, predicted, labels=np.unique(truth), average="macro"))


def auc(positive: np.ndarray, margins: np.ndarray) -> float:
    """Area under the ROC curve. Margins may be infinite, so their ranks are used."""
    return float(roc_auc_score(positive, rankdata(margins))) if varies(positive) else np.nan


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
