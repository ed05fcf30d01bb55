"""A mixture of diagonal Gaussians over whitened float32 points, and its Fisher gradients."""

from dataclasses import dataclass

import numpy as np

_POINTS_PER_COMPONENT = 20
_SEEDING_POINTS = 4000
_ITERATIONS = 15
_VARIANCE_FLOOR = 0.01
_LEAST_LOG_POSTERIOR = -30.0  # smaller posteriors lead to denormal numbers, which are slow


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray  # (components, 1)
    means: np.ndarray  # (components, axes)
    variances: np.ndarray

    @classmethod
    def fitted(cls, points: np.ndarray, components: int, rng: np.random.Generator) -> "Mixture":
        """Fit a mixture by expectation maximisation, with fewer components for few points."""
        components = int(np.clip(len(points) // _POINTS_PER_COMPONENT, 1, components))
        seeds = _spread_seeds(points, components, rng)
        mixture = cls(np.full((components, 1), 1 / components), seeds, np.ones_like(seeds))
        powers = _powers(points)
        for _ in range(_ITERATIONS):
            counts, sums, squares = mixture._statistics(powers)
            means = sums / counts
            variances = np.maximum(squares / counts - means**2, _VARIANCE_FLOOR)
            mixture = cls((counts + 1) / (counts + 1).sum(), means, variances)
        return mixture

    def gradients(self, points: np.ndarray) -> np.ndarray:
        """The log likelihood's gradient by means and deviations, over their Fisher information."""
        counts, sums, squares = self._statistics(_powers(points))
        of_means = (sums - counts * self.means) / np.sqrt(self.variances)
        scatter = squares - 2 * self.means * sums + counts * self.means**2
        of_deviations = (scatter / self.variances - counts) / np.sqrt(2)
        return (np.hstack([of_means, of_deviations]) / np.sqrt(self.weights)).ravel()

    def _statistics(self, powers: np.ndarray) -> list[np.ndarray]:
        """Each component's count, sums and sums of squares, weighted by its posteriors."""
        linear = self.means / self.variances
        offsets = (np.log(self.variances) + self.means * linear).sum(axis=1, keepdims=True)
        log_density = np.hstack([np.log(self.weights) - offsets / 2, linear, -0.5 / self.variances])
        posteriors = log_density.astype(np.float32) @ powers.T
        posteriors -= posteriors.max(axis=0)
        np.exp(np.maximum(posteriors, _LEAST_LOG_POSTERIOR, out=posteriors), out=posteriors)
        posteriors /= posteriors.sum(axis=0)
        totals, axes = (posteriors @ powers).astype(np.float64), self.means.shape[1]
        return [totals[:, :1], totals[:, 1 : 1 + axes], totals[:, 1 + axes :]]


def _powers(points: np.ndarray) -> np.ndarray:
    """Rows of (1, x, x squared), so that each half of an EM step is one matrix product."""
    return np.hstack([np.ones((len(points), 1), np.float32), points, points**2])


def _spread_seeds(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """K-means++ seeds from a sample: each is drawn by its squared distance to the earlier ones."""
    points = points[rng.permutation(len(points))[:_SEEDING_POINTS]]
    seeds, nearest = [points[0]], np.full(len(points), np.inf)
    while len(seeds) < count:
        nearest = np.minimum(nearest, np.square(points - seeds[-1]).sum(axis=1) + 1e-12)
        seeds.append(points[rng.choice(len(points), p=nearest / nearest.sum())])
    return np.array(seeds, np.float64)
