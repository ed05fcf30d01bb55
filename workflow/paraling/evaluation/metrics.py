"""Scores of predictions against the truth. Shares run from 0 to 1; undefined scores are NaN.

Classes are numbered from 0.
"""

import numpy as np
from scipy.stats import mannwhitneyu, spearmanr
from sklearn.metrics import precision_recall_fscore_support, recall_score


def varies(values: np.ndarray) -> bool:
    """Whether there are two distinct values. Only labels that vary can give a UAR or a CCC."""
    return bool(len(values)) and bool((values != values[0]).any())


def class_scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """`uar`, `wa` (accuracy) and `macro_f1`. Both means are over the classes in `truth`."""
    _, recalls, f1, clips = precision_recall_fscore_support(
        truth, predicted, labels=np.unique(truth), zero_division=0
    )
    uar, macro_f1 = (recalls.mean(), f1.mean()) if varies(truth) else (np.nan, np.nan)
    wa = np.average(recalls, weights=clips)
    return {"uar": float(uar), "wa": float(wa), "macro_f1": float(macro_f1)}


def quick_score(truth: np.ndarray, predicted: np.ndarray, *, regression: bool) -> float:
    """The CCC or the UAR, for the jackknife and for grids of settings. `truth` must vary.

    scikit-learn spends about a millisecond on checking its arguments, which is far longer.
    """
    if regression:
        return ccc(truth, predicted)
    hits, clips = np.bincount(truth, truth == predicted), np.bincount(truth)
    return float(np.mean(hits[clips > 0] / clips[clips > 0]))


def uar_by_group(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each group's UAR over its own classes, or NaN where it has one. Groups count from 0."""
    # Each (group, class) pair is taken for a class, so that one call gives all recalls.
    stride = truth.max() + 1
    pairs = groups * stride + truth
    present = np.unique(pairs)
    found = np.where(predicted == truth, pairs, -1)
    recalls = recall_score(pairs, found, labels=present, average=None)
    classes = np.bincount(present // stride)
    return np.where(classes > 1, np.bincount(present // stride, recalls) / classes, np.nan)


def auc(positive: np.ndarray, margins: np.ndarray) -> float:
    """Area under the ROC curve, from the U statistic, which allows infinite margins."""
    if not varies(positive):
        return np.nan
    wins = mannwhitneyu(margins[positive], margins[~positive], method="asymptotic").statistic
    return float(wins / (positive.sum() * (~positive).sum()))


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
