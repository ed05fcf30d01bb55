"""Intervals and paired tests whose unit is the speaker. docs/statistics.md gives the methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, stdtr, stdtrit

from paraling.evaluation.jackknife import Measure, jackknife
from paraling.evaluation.metrics import auc, uar, varies

ALPHA = 0.05


class Sample(NamedTuple):
    """What one draw of the folds gave. Each array has an entry for each scored clip or unit."""

    truth: np.ndarray
    predicted: np.ndarray  # what the `Measure` takes
    speakers: np.ndarray
    crossed: bool = False  # whether to allow for folds that trained on each other's speakers


@dataclass(frozen=True)
class Estimate:
    """A value with its interval. One speaker gives no interval: both ends are NaN."""

    value: float
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class Difference(Estimate):
    p: float = np.nan
    error: float = np.nan  # the standard error


@dataclass(frozen=True)
class McNemar:
    wins: int  # clips that only the first system gets right
    losses: int
    p: float


def estimate(measure: Measure, draws: Sequence[Sample], alpha: float = ALPHA) -> Estimate:
    """The mean score of the draws, with an interval that stays within the score's range."""
    score, error = _mean_and_error([jackknife(measure, *draw[:3]) for draw in draws])
    error *= _fold_dependence(measure, draws)
    rows, freedom = _sizes(measure, draws)
    t = stdtrit(freedom, 1 - alpha / 2)
    if np.isnan(t):
        return Estimate(score)
    if measure == "mae":
        factor = float(np.exp(t * error / score)) if score else 1.0
        return Estimate(score, score / factor, score * factor)
    if measure == "ccc":
        if abs(score) >= 1:
            return Estimate(score, score, score)
        centre, reach = np.arctanh(score), t * error / (1 - score**2)
        return Estimate(score, float(np.tanh(centre - reach)), float(np.tanh(centre + reach)))
    # Wilson's interval, for as many independent rows as would give this standard error.
    if error > 0 and 0 < score < 1:
        rows = min(rows, score * (1 - score) / error**2)
    pull = t**2 / rows
    centre = (score + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * score * (1 - score) + pull**2 / 4) / (1 + pull)
    return Estimate(score, float(max(centre - reach, 0)), float(min(centre + reach, 1)))


def difference(
    measure: Measure, draws: Sequence[Sample], reference: Sequence[Sample]
) -> Difference:
    """The mean gain over another system on the same rows, with a two-sided t-test."""
    pairs = [(ours, theirs.predicted) for ours, theirs in zip(draws, reference, strict=True)]
    gain, error = _mean_and_error([jackknife(measure, *ours[:3], theirs) for ours, theirs in pairs])
    rows, freedom = _sizes(measure, draws)
    error *= _fold_dependence(measure, [*draws, *reference])
    if measure == "auc" or draws[0].crossed:
        error = max(error, 1 / rows)  # systems that agree on a few rows need not be equally good
    if np.isnan(freedom):
        return Difference(gain, error=error)
    reach = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    p = 2 * stdtr(freedom, -abs(gain) / error) if error else float(gain == 0)
    # The speakers on whom the systems differ can show no more than that they all agree.
    differing = [
        speakers[(ours == truth) != (theirs == truth) if measure == "uar" else ours != theirs]
        for (truth, ours, speakers, _), theirs in pairs
    ]
    unanimous = 2.0 ** (1 - len(np.unique(np.concatenate(differing))))
    limit = {"ccc": 2.0, "mae": np.inf}.get(measure, 1.0)
    p = float(min(max(p, unanimous), 1))
    return Difference(gain, max(gain - reach, -limit), min(gain + reach, limit), p, error)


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


def _mean_and_error(draws: list[tuple[float, float]]) -> tuple[float, float]:
    """More draws bring no new speaker, so the mean gets the error of a typical single draw."""
    values, errors = np.transpose(draws)
    return float(values.mean()), float(np.sqrt(np.mean(errors**2)))


def _fold_dependence(measure: Measure, draws: Sequence[Sample]) -> float:
    """The factor on the standard error of an AUC or a UAR of `crossed` rows.

    Two speakers who are alike by luck help each other in both of their folds. Where the models
    learnt only noise, that doubles an AUC's variance and adds half to a UAR's, as simulated in
    scripts/benchmarks/interval_coverage.py. It adds nothing where they are never wrong.
    """
    if not draws[0].crossed:
        return 1.0
    score, weight = (auc, 2) if measure == "auc" else (uar, 1)
    wrong = 1 - np.mean([score(draw.truth, draw.predicted) for draw in draws])
    return float(np.sqrt(1 + weight * min(wrong, 0.5)))


def _sizes(measure: Measure, draws: Sequence[Sample]) -> tuple[float, float]:
    """A typical draw's effective number of rows, and its degrees of freedom.

    Effective numbers are Kish's, which are small where a few rows or speakers carry the score.
    The degrees of freedom are the speakers less one, and NaN if there is only one speaker.
    """
    sizes = []
    for truth, _, speakers, _ in draws:
        weights = np.full(len(truth), 1 / len(truth))  # each row's share of the score
        if measure in ("uar", "auc"):
            _, codes, counts = np.unique(truth, return_inverse=True, return_counts=True)
            weights = 1 / (len(counts) * counts[codes])
        shares = np.bincount(np.unique(speakers, return_inverse=True)[1], weights)
        sizes.append([1 / np.sum(weights**2), 1 / np.sum(shares**2)])
    rows, voices = np.mean(sizes, axis=0)
    several = varies(np.concatenate([draw.speakers for draw in draws]))
    return float(rows), float(max(voices - 1, 1)) if several else np.nan
