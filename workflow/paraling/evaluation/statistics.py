"""Intervals and paired tests whose unit is the speaker. docs/statistics.md gives the methods."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, stdtr, stdtrit

from paraling.evaluation.jackknife import jackknife

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A value with its 95 % interval. One speaker gives no interval: both ends are NaN."""

    value: float
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class Difference(Estimate):
    p: float = np.nan


@dataclass(frozen=True)
class McNemar:
    wins: int  # clips that only the first system gets right
    losses: int
    p: float


def estimate(
    truth: np.ndarray, predicted: np.ndarray, speakers: np.ndarray, *, regression: bool
) -> Estimate:
    """UAR, or CCC for regression, with an interval that stays within the score's range."""
    score, error = jackknife(truth, predicted, speakers, regression=regression)
    if len(np.unique(speakers)) < 2:
        return Estimate(score)
    weights = _clip_weights(truth, regression)
    t = stdtrit(_degrees_of_freedom(weights, speakers), 1 - ALPHA / 2)
    if regression:
        if abs(score) >= 1:
            return Estimate(score, score, score)
        centre, reach = np.arctanh(score), t * error / (1 - score**2)
        return Estimate(score, float(np.tanh(centre - reach)), float(np.tanh(centre + reach)))
    # Wilson's interval, for as many independent clips as would give this standard error.
    clips = 1 / np.sum(weights**2)
    if error > 0 and 0 < score < 1:
        clips = min(clips, score * (1 - score) / error**2)
    pull = t**2 / clips
    centre = (score + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * score * (1 - score) + pull**2 / 4) / (1 + pull)
    return Estimate(score, float(max(centre - reach, 0)), float(min(centre + reach, 1)))


def difference(
    truth: np.ndarray,
    predicted: np.ndarray,
    reference: np.ndarray,
    speakers: np.ndarray,
    *,
    regression: bool,
) -> Difference:
    """The gain of `predicted` over `reference` on the same clips, with a two-sided t-test."""
    gain, error = jackknife(truth, predicted, speakers, regression=regression, minus=reference)
    if len(np.unique(speakers)) < 2:
        return Difference(gain)
    freedom = _degrees_of_freedom(_clip_weights(truth, regression), speakers)
    reach = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    p = 2 * stdtr(freedom, -abs(gain) / error) if error else float(gain == 0)
    # The speakers on whom the systems differ can show no more than that they all agree.
    differs = predicted != reference if regression else (predicted == truth) != (reference == truth)
    unanimous = 2.0 ** (1 - len(np.unique(speakers[differs])))
    limit = 2.0 if regression else 1.0
    return Difference(
        gain, max(gain - reach, -limit), min(gain + reach, limit), float(min(max(p, unanimous), 1))
    )


def mcnemar(correct: np.ndarray, reference_correct: np.ndarray) -> McNemar:
    """The exact two-sided test. It takes clips as independent, and weighs them alike."""
    wins = int(np.sum(correct & ~reference_correct))
    losses = int(np.sum(~correct & reference_correct))
    return McNemar(wins, losses, float(min(2 * bdtr(min(wins, losses), wins + losses, 0.5), 1)))


def holm(p_values: list[float]) -> list[float]:
    """Holm's correction for the number of comparisons. NaNs stay, and do not count."""
    p = np.array(p_values, float)
    order = np.argsort(p)[: np.sum(~np.isnan(p))]
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return p.tolist()


def fewest_speakers(comparisons: int) -> int:
    """Below this, even speakers who all agree cannot reach a corrected p under ALPHA."""
    return int(np.log2(max(comparisons, 1) / ALPHA)) + 2


def _clip_weights(truth: np.ndarray, regression: bool) -> np.ndarray:
    """Each clip's share of the score."""
    if regression:
        return np.full(len(truth), 1 / len(truth))
    _, codes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return 1 / (len(counts) * counts[codes])


def _degrees_of_freedom(clip_weights: np.ndarray, speakers: np.ndarray) -> float:
    """Kish's effective number of speakers, less one: it is small where few carry the score."""
    shares = np.bincount(np.unique(speakers, return_inverse=True)[1], clip_weights)
    return float(max(1 / np.sum(shares**2) - 1, 1))
