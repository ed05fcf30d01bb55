"""Joint growth of a codebook and one-state class models, by LDA splits and EM (section 2.2)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.linalg

from paraling.hmm.densities import add_moments, best_gaussians, density_table

_TOP = 4
_PASSES = 2
_VARIANCE_FLOOR = 0.01
_LEAST_FRAMES = 5  # for a Gaussian to be re-estimated, and for a class to steer a split
_WEIGHT_FLOOR = 1e-8
_FRAMES_PER_CODEWORD = 128
_SMALLEST_SAMPLE = 10_000


@dataclass
class Mixture:
    """K Gaussians, and a row of K weights for each class."""

    means: np.ndarray
    variances: np.ndarray
    weights: np.ndarray


def frames_for(codewords: int) -> int:
    """How many frames a codebook of this size is estimated from, if there are that many."""
    return max(_SMALLEST_SAMPLE, _FRAMES_PER_CODEWORD * codewords)


def grow(
    rows: np.ndarray, classes: np.ndarray, relevance: np.ndarray, size: int
) -> tuple[Mixture, list[tuple[int, float]]]:
    """Grow towards `size` codewords, stopping early when none has enough frames to split.

    `rows` are standardised and sorted by `classes`; `relevance` weighs one frame of each class.
    Also returns the size and the log-likelihood per frame at each EM pass.
    """
    width = rows.shape[1]
    mixture = Mixture(np.zeros((1, width)), np.ones((1, width)), np.ones((len(relevance), 1)))
    least_child = 20 if len(rows) >= 100 * size else 10
    history = []

    def reestimate(passes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """On evenly spread rows, which it returns with their classes and best codewords."""
        count = min(len(rows), frames_for(len(mixture.means)))
        chosen = np.arange(count) * len(rows) // count
        sample = rows[chosen], classes[chosen]
        for _ in range(passes):
            nearest, log_likelihood = _em_pass(mixture, *sample)
            history.append((len(mixture.means), log_likelihood))
        return *sample, nearest

    sample = reestimate(1)
    while _split_fullest(mixture, *sample, relevance, size, least_child):
        sample = reestimate(_PASSES)
    reestimate(1)
    return mixture, history


def _em_pass(mixture: Mixture, rows: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, float]:
    """Re-estimate in place. Returns each row's best codeword and the likelihood beforehand."""
    size = len(mixture.means)
    table = density_table(mixture.means, mixture.variances)
    constant = table[-1].copy()
    counts = np.zeros_like(mixture.weights)
    sums, squares = np.zeros_like(mixture.means), np.zeros_like(mixture.means)
    nearest = np.empty(len(rows), np.uint16)
    log_likelihood = 0.0
    bounds = np.searchsorted(classes, np.arange(len(counts) + 1))
    for label, (first, end) in enumerate(pairwise(bounds)):
        # Ranking by weight times density keeps EM monotone although only the best few count.
        table[-1] = constant + np.log(mixture.weights[label])
        codewords, joint = best_gaussians(rows[first:end], table, min(_TOP, size))
        posteriors = np.exp(joint - joint[:, :1])
        totals = np.einsum("tn->t", posteriors)
        posteriors /= totals[:, None]
        log_likelihood += (joint[:, 0] + np.log(totals)).sum(dtype=np.float64)
        add_moments(rows[first:end], codewords, posteriors, sums, squares)
        counts[label] = np.bincount(codewords.ravel(), posteriors.ravel(), size)
        nearest[first:end] = codewords[:, 0]

    frames = counts.sum(axis=0)
    full = frames >= _LEAST_FRAMES
    mixture.means[full] = sums[full] / frames[full, None]
    variances = squares[full] / frames[full, None] - mixture.means[full] ** 2
    mixture.variances[full] = np.maximum(variances, _VARIANCE_FLOOR)
    mixture.weights = np.maximum(counts / np.maximum(np.diff(bounds), 1)[:, None], _WEIGHT_FLOOR)
    return nearest, float(log_likelihood / len(rows))


def _split_fullest(
    mixture: Mixture,
    rows: np.ndarray,
    classes: np.ndarray,
    nearest: np.ndarray,
    relevance: np.ndarray,
    size: int,
    least_child: int,
) -> bool:
    """Split each codeword once, fullest first, until there are `size`. True if any was split."""
    counts = np.bincount(nearest, minlength=len(mixture.means))
    members = np.split(np.argsort(nearest, kind="stable"), np.cumsum(counts)[:-1])
    means, variances = list(mixture.means), list(mixture.variances)
    weights = list(mixture.weights.T)
    for k in np.argsort(-counts, kind="stable"):
        if len(means) == size or counts[k] < 4 * least_child:
            break
        own, labels = rows[members[k]], classes[members[k]]
        centre, deviation = means[k], np.sqrt(variances[k])
        own -= centre.astype(np.float32)
        own /= deviation.astype(np.float32)
        above = own @ split_direction(own, labels, relevance).astype(np.float32) > 0
        if not least_child <= np.count_nonzero(above) <= len(own) - least_child:
            continue
        halves = np.array([above, ~above], np.float32)
        halves /= halves.sum(axis=1, keepdims=True)
        shift = halves @ own
        spread = np.maximum((halves @ own**2 - shift**2) * deviation**2, _VARIANCE_FLOOR)
        # Each class shares its weight as its frames fall, with one frame added to either side.
        share = (np.bincount(labels, above, len(relevance)) + 1) / (
            np.bincount(labels, minlength=len(relevance)) + 2
        )
        for column, (kept, added) in (
            (means, centre + shift * deviation),
            (variances, spread),
            (weights, (weights[k] * share, weights[k] * (1 - share))),
        ):
            column[k] = kept
            column.append(added)
    mixture.means, mixture.variances = np.array(means), np.array(variances)
    mixture.weights = np.array(weights).T
    return len(means) > len(counts)


def split_direction(rows: np.ndarray, classes: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """The leading discriminant of a codeword's centred rows, or else their principal axis."""
    count, width = rows.shape
    frames = np.bincount(classes, minlength=len(relevance))
    usable = np.flatnonzero(frames >= _LEAST_FRAMES)
    if len(usable) < 2:
        return np.linalg.eigh((rows.T @ rows).astype(np.float64))[1][:, -1]

    priors = relevance[usable] * frames[usable]
    priors /= priors.sum()
    averaging = ((classes == usable[:, None]) / frames[usable, None]).astype(np.float32)
    means = (averaging @ rows).astype(np.float64)
    weighted = rows * np.sqrt(priors.astype(np.float32) @ averaging)[:, None]
    within = weighted.T @ weighted - (means.T * priors) @ means
    shrinkage = max(0.01, width / (width + count))
    within = (1 - shrinkage) * within + shrinkage * np.eye(width)

    # The between-class scatter is offsets.T @ offsets, so its eigenproblem has only C dimensions.
    offsets = (means - priors @ means) * np.sqrt(priors)[:, None]
    factor = scipy.linalg.cho_factor(within, check_finite=False)
    directions = scipy.linalg.cho_solve(factor, offsets.T, check_finite=False)
    return directions @ np.linalg.eigh(offsets @ directions)[1][:, -1]
