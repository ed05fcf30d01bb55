"""Scores of predictions against the truth. Shares run from 0 to 1; undefined scores are NaN."""

import numpy as np


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts with one row per true class, from class numbers."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def uar(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Unweighted average recall, over the classes present in `truth`."""
    _, codes = np.unique(truth, return_inverse=True)
    correct = np.asarray(truth) == np.asarray(predicted)
    return float(np.mean(np.bincount(codes, correct) / np.bincount(codes)))


def uar_by_group(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each group's UAR over its own classes. Classes and groups are numbered from 0."""
    classes = truth.max() + 1
    cells, cell_of_clip = np.unique(groups * classes + truth, return_inverse=True)
    recalls = np.bincount(cell_of_clip, truth == predicted) / np.bincount(cell_of_clip)
    return np.bincount(cells // classes, recalls) / np.bincount(cells // classes)


def wa(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Weighted average recall, which is accuracy."""
    return float(np.mean(np.asarray(truth) == np.asarray(predicted)))


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Mean F1 over the classes that are present or predicted."""
    classes, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    true_codes, predicted_codes = np.split(codes, 2)
    hits = np.bincount(true_codes, true_codes == predicted_codes, minlength=len(classes))
    return float(np.mean(2 * hits / np.bincount(codes)))


def auc(positive: np.ndarray, score: np.ndarray) -> float:
    """Area under the ROC curve: how often a positive clip outscores a negative one."""
    positives = int(np.sum(positive))
    pairs = positives * (len(positive) - positives)
    if not pairs:
        return np.nan
    return float((_ranks(score)[positive].sum() - positives * (positives + 1) / 2) / pairs)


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


def spearman(truth: np.ndarray, predicted: np.ndarray) -> float:
    x, y = _ranks(truth), _ranks(predicted)
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else np.nan


def mae(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(np.abs(np.asarray(truth, float) - predicted)))


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 1; ties share their mean rank."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[codes]
