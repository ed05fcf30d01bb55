"""From the background's weights to each class's: MAP adaptation, or Minimum Confusability.

The paper names the second but does not define it. The criterion here is our reconstruction.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from paraling.hmm.scorers import OWN

ScorerOf = Callable[[np.ndarray], Any]  # class weights -> SharedPath or FreePaths

_RELEVANCE_FRAMES = 300.0
_DAMPING_FRAMES = 5.0
_MOST_HALVINGS = 6


class Evaluation(NamedTuple):
    loss: float
    uar: float
    counts: np.ndarray


def map_adapted(
    weights: np.ndarray, scorer_of: ScorerOf, clips: Sequence[Any], labels: np.ndarray
) -> np.ndarray:
    """One pass that moves each class's weights towards its own counts."""
    scorer, only = scorer_of(weights), np.eye(len(weights))
    for clip, label in zip(clips, labels, strict=True):
        scorer.score(clip)
        scorer.count(clip, label, only[label])
    return _normalised(scorer.counts()[OWN] + _RELEVANCE_FRAMES * weights)


def least_confusable(
    weights: np.ndarray,
    scorer_of: ScorerOf,
    clips: Sequence[Any],
    labels: np.ndarray,
    *,
    iterations: int,
    eta: float,
) -> tuple[np.ndarray, list[tuple[float, float]]]:
    """The trained weights, and the loss and training UAR before and after each iteration."""

    def evaluate(candidate: np.ndarray) -> Evaluation:
        return confusability(scorer_of(candidate), clips, labels, eta)

    current = evaluate(weights)
    history = [current[:2]]
    for _ in range(iterations):
        own, rival = current.counts
        factor = (own + weights * rival.sum(axis=1, keepdims=True) + _DAMPING_FRAMES) / (
            rival + weights * own.sum(axis=1, keepdims=True) + _DAMPING_FRAMES
        )
        for _ in range(_MOST_HALVINGS + 1):
            candidate = _normalised(weights * factor)
            if (trial := evaluate(candidate)).loss < current.loss:
                break
            factor = np.sqrt(factor)
        else:
            break
        weights, current = candidate, trial
        history.append(current[:2])
    return weights, history


def confusability(scorer: Any, clips: Sequence[Any], labels: np.ndarray, eta: float) -> Evaluation:
    """The soft number of rivals that beat a clip's own class, with equal relevance per class.

    The counts weigh each clip by the slope of its loss, scaled so that they stay in frames.
    """
    sizes, lengths = np.bincount(labels), np.array([clip.frames for clip in clips])
    relevance = 1 / (len(sizes) * sizes[labels])
    scale = 4 / (len(sizes) - 1) * relevance * lengths.sum() / lengths
    loss = uar = 0.0
    for index, (clip, label) in enumerate(zip(clips, labels, strict=True)):
        scores = scorer.score(clip)
        confusion = expit(eta * (scores - scores[label]))
        confusion[label] = 0
        slopes = scale[index] * confusion * (1 - confusion)
        slopes[label] = slopes.sum()
        scorer.count(clip, label, slopes)
        loss += relevance[index] * confusion.sum()
        uar += relevance[index] * (scores.argmax() == label)
    return Evaluation(float(loss), 100 * float(uar), scorer.counts())


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)
