"""Standard errors of scores, from leaving out one speaker at a time.

With few speakers the jackknife holds its level where the bootstrap is too narrow. It needs no
seed, and takes one pass over the rows.
"""

from typing import Literal

import numpy as np
from scipy.stats import rankdata

from paraling.evaluation import metrics

# UAR takes predicted classes, CCC and MAE values, and AUC any number that is higher for class 1.
Measure = Literal["uar", "ccc", "mae", "auc"]


def jackknife(
    measure: Measure,
    truth: np.ndarray,
    predicted: np.ndarray,
    speakers: np.ndarray,
    minus: np.ndarray | None = None,
) -> tuple[float, float]:
    """The score and its standard error, or those of its gain over the predictions `minus`.

    Each array has one entry per row. A few speakers can agree by luck, so the error is never
    below that of leaving out single rows.
    """
    without_each = _WITHOUT_EACH[measure]
    errors = [0.0]
    for groups in (np.unique(speakers, return_inverse=True)[1], np.arange(len(truth))):
        value, scores = without_each(truth, predicted, groups)
        if minus is not None:
            their_value, their_scores = without_each(truth, minus, groups)
            value, scores = value - their_value, scores - their_scores
        errors.append(np.sqrt((len(scores) - 1) * scores.var()))
    return float(value), float(max(errors))


# Each of these gives the score, and the scores that remain without each group of rows.
def _uar(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> tuple[float, np.ndarray]:
    classes, codes = np.unique(truth, return_inverse=True)
    correct = np.asarray(truth) == np.asarray(predicted)
    hits, rows = np.bincount(codes, correct), np.bincount(codes)
    recall = hits / rows
    # Only the (group, class) cells that occur: there may be as many groups as rows.
    cells, cell_of_row = np.unique(groups * len(classes) + codes, return_inverse=True)
    group, code = np.divmod(cells, len(classes))
    hits_left = hits[code] - np.bincount(cell_of_row, correct)
    rows_left = rows[code] - np.bincount(cell_of_row)
    # A class that would vanish with its only speaker keeps its recall.
    recall_left = np.divide(hits_left, rows_left, out=recall[code], where=rows_left > 0)
    uar = recall.mean()
    return uar, uar + np.bincount(group, recall_left - recall[code]) / len(classes)


def _ccc(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> tuple[float, np.ndarray]:
    moments = metrics.moments(truth, predicted)
    sums = np.column_stack([np.bincount(groups, column) for column in moments.T])
    rows_left = np.maximum(len(groups) - np.bincount(groups), 1)
    means_left = (sums.sum(axis=0) - sums) / rows_left[:, None]
    return float(metrics.ccc_of_moments(moments.mean(axis=0))), metrics.ccc_of_moments(means_left)


def _mae(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> tuple[float, np.ndarray]:
    errors, rows_left = np.abs(truth - predicted), np.maximum(len(groups) - np.bincount(groups), 1)
    return errors.mean(), (errors.sum() - np.bincount(groups, errors)) / rows_left


def _auc(truth: np.ndarray, margins: np.ndarray, groups: np.ndarray) -> tuple[float, np.ndarray]:
    """A pair is a row of class 1 and one of class 0. It is won if the first's margin is higher."""
    ones = truth == 1

    def others_below(keys: np.ndarray) -> np.ndarray:
        """For each row, the rows of the other class with a lower key. A tie counts as a half."""
        below = rankdata(keys)
        for side in (ones, ~ones):
            below[side] -= rankdata(keys[side])
        return below

    ranks = rankdata(margins, "dense")
    below = others_below(ranks)
    won = np.where(ones, below, ones.sum() - below)
    auc = won[ones].sum() / (ones.sum() * (~ones).sum())
    its_ones, its_zeros = np.bincount(groups, ones), np.bincount(groups, ~ones)
    # A pair within a group is in `won` for both of its rows.
    below_by_group = others_below(groups * (len(ranks) + 1) + ranks)
    zeros_before = np.cumsum(its_zeros) - its_zeros
    won_within = np.bincount(groups, below_by_group * ones) - its_ones * zeros_before
    won_left = won[ones].sum() - np.bincount(groups, won) + won_within
    pairs_left = (ones.sum() - its_ones) * ((~ones).sum() - its_zeros)
    unchanged = np.full(len(won_left), auc)
    return auc, np.divide(won_left, pairs_left, out=unchanged, where=pairs_left > 0)


_WITHOUT_EACH = {"uar": _uar, "ccc": _ccc, "mae": _mae, "auc": _auc}
