"""How measures of the clips differ between classes, or go with a value. See docs/controls.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import nctdtrinc, ndtri

from paraling.evaluation.metrics import varies
from paraling.evaluation.statistics import ALPHA

_FEWEST_SPEAKERS = 3  # on each side


@dataclass(frozen=True)
class Effect:
    """One measure in one class against the others, or against the value of a regression task."""

    measure: str
    label: str | None  # the class; None for regression
    within_speakers: bool
    speakers: int
    clips: int
    size: float  # Cohen's d of the measure's ranks, or for regression a rank correlation
    low: float  # the intervals of all of a task's effects hold together in 95 % of studies
    high: float
    median: float  # of the speakers' means: in the class, or in the upper half of the values
    others_median: float
    excerpt: float | None = None  # the most seconds that were measured of a clip, if not all

    @property
    def direction(self) -> str:
        return "higher" if self.low > 0 else "lower" if self.high < 0 else "unclear"


class _Design(NamedTuple):
    """A weighted regression of a measure's ranks on the label. Arrays have an entry per clip."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    within_speakers: bool


def effects(
    measures: Mapping[str, np.ndarray],
    truth: np.ndarray,
    speakers: np.ndarray,
    classes: list[str],
    positive: str | None = None,
) -> list[Effect]:
    """The effects that enough speakers can show. Of two classes, `positive` or the second is named.

    Each array has an entry for each clip: a measure's value or NaN, a position in `classes` or
    the value of a regression task, and the speaker's number from 0.
    """
    named: list[int] = np.unique(truth).tolist() if classes else [0]
    if len(named) == 2:
        named = [number for number in named if classes[number] == positive] or named[1:]
    alpha = ALPHA / (len(measures) * len(named))
    found = []
    for name, column in measures.items():
        known = ~np.isnan(column)
        values, labels = column[known], truth[known]
        if not varies(values):
            continue
        ranks, voices = _ranks(values), np.unique(speakers[known], return_inverse=True)[1]
        for number in named:
            if classes:
                design = _class_design(ranks, labels, number, voices)
            else:
                design = _value_design(ranks, labels, voices)
            used = design.weights > 0
            upper = design.x > design.weights @ design.x / (design.weights.sum() or 1)
            sides = [_speaker_means(values, voices, used & side) for side in (upper, ~upper)]
            if (fewer := min(map(len, sides))) < _FEWEST_SPEAKERS:
                continue
            # Welch's degrees of freedom raise too many false alarms this far out in the tails.
            sizes = _effect_size(design, voices, fewer - 1, alpha, correlation=not classes)
            if np.isfinite(sizes).all():
                extent = len(np.unique(voices[used])), int(used.sum())
                numbers = *sizes.tolist(), *(float(np.median(side)) for side in sides)
                label = classes[number] if classes else None
                found.append(Effect(name, label, design.within_speakers, *extent, *numbers))
    return found


def _class_design(
    ranks: np.ndarray, labels: np.ndarray, number: int, speakers: np.ndarray
) -> _Design:
    """A speaker counts once in the class and once among the others, whose classes count alike.

    Where most speakers of the smaller side are on both sides, only those count, so that the
    differences between speakers cancel.
    """
    inside, cells = labels == number, speakers * (labels.max() + 1) + labels
    weights, sides = 1 / np.bincount(cells)[cells], 2 * speakers + inside
    totals = np.bincount(sides, weights, 2 * (speakers.max() + 1))
    present = totals.reshape(-1, 2) > 0
    on_both = present[:, 0] & present[:, 1]
    within = bool(on_both.sum() > max(present.sum(axis=0).min() / 2, _FEWEST_SPEAKERS - 1))
    counts = on_both[speakers] if within else 1
    return _Design(inside.astype(float), ranks, counts * weights / totals[sides], within)


def _value_design(ranks: np.ndarray, labels: np.ndarray, speakers: np.ndarray) -> _Design:
    """Each speaker counts once. If values vary mostly within speakers, their means are removed."""
    x, weights = _ranks(labels), 1 / np.bincount(speakers)[speakers]
    x_within, y_within = (z - np.bincount(speakers, weights * z)[speakers] for z in (x, ranks))
    if weights @ x_within**2 > weights @ (x - np.average(x, weights=weights)) ** 2 / 2:
        has_several = np.bincount(speakers, np.abs(x_within) > 1e-6) > 0
        return _Design(x_within, y_within, weights * has_several[speakers], True)
    return _Design(x, ranks, weights, False)


@np.errstate(all="ignore")
def _effect_size(
    design: _Design, speakers: np.ndarray, freedom: int, alpha: float, *, correlation: bool
) -> np.ndarray:
    """The slope over the residuals' deviation, or else the correlation, with its interval.

    The slope's standard error is the jackknife's. The interval is from the noncentral t
    distribution, so it excludes zero just when the t-test of the slope rejects.
    """
    x, y = (z - np.average(z, weights=design.weights) for z in (design.x, design.y))
    terms = np.ones_like(x), x, y, x * x, x * y, y * y
    sums = np.column_stack([np.bincount(speakers, design.weights * term) for term in terms])
    sums = sums[sums[:, 0] > 0]
    _, _, _, xx, xy, yy = sums.sum(axis=0) / sums[:, 0].sum()
    count, x_left, y_left, xx_left, xy_left, _ = (sums.sum(axis=0) - sums).T
    slopes = (xy_left - x_left * y_left / count) / (xx_left - x_left**2 / count)
    slope, rounding = xy / xx, 1 / 12  # a rank's own variance, which keeps a perfect fit finite
    error = np.sqrt(max((len(slopes) - 1) * slopes.var(), rounding / xx / len(x)))
    t, tails = slope / error, np.array([alpha / 2, 1 - alpha / 2])
    # scipy's inverse is inexact for a small t, where the normal approximation is close.
    if abs(t) < ndtri(tails[1]):
        ends = error * (t + ndtri(tails) * np.sqrt(1 + t**2 / (2 * freedom)))
    else:
        ends = error * nctdtrinc(freedom, 1 - tails, t)
    sizes = np.array([slope, *ends]) / np.sqrt(max(yy - slope * xy, rounding))
    return sizes / np.sqrt(1 / xx + sizes**2) if correlation else sizes


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share their mean rank."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[places]


def _speaker_means(values: np.ndarray, speakers: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    counts = np.bincount(speakers[chosen])
    return np.bincount(speakers[chosen], values[chosen])[counts > 0] / counts[counts > 0]
