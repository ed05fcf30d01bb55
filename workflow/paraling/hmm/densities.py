"""Diagonal Gaussians: the best few for each frame, and the moments that re-estimate them."""

import numpy as np

from paraling.compiled import kernel

_BLOCK = 512  # frames whose scores stay in the cache between the product and the selection


def density_table(means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The (2 D + 1, K) matrix that turns a row (x^2, x, 1) into K log densities."""
    constant = (means**2 / variances + np.log(2 * np.pi * variances)).sum(axis=1)
    table = np.vstack([-0.5 / variances.T, (means / variances).T, -0.5 * constant])
    return np.ascontiguousarray(table, np.float32)


def best_gaussians(rows: np.ndarray, table: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `top` best codewords and their log densities, best first. Needs top <= K."""
    count, width = rows.shape
    codewords = np.zeros((count, top), np.uint16)
    log_densities = np.full((count, top), -np.inf, np.float32)
    powers = np.ones((min(count, _BLOCK), len(table)), np.float32)
    scores = np.empty((len(powers), table.shape[1]), np.float32)
    for first in range(0, count, _BLOCK):
        span = slice(first, first + _BLOCK)
        size = len(block := rows[span])
        np.square(block, out=powers[:size, :width])
        powers[:size, width:-1] = block
        np.matmul(powers[:size], table, out=scores[:size])
        _keep_best(scores[:size], codewords[span], log_densities[span])
    return codewords, log_densities


@kernel()
def _keep_best(scores: np.ndarray, codewords: np.ndarray, best: np.ndarray) -> None:
    last = best.shape[1] - 1
    for t in range(len(scores)):
        worst = best[t, last]
        for k in range(scores.shape[1]):
            score = scores[t, k]
            if score > worst:
                rank = last
                while rank > 0 and best[t, rank - 1] < score:
                    best[t, rank] = best[t, rank - 1]
                    codewords[t, rank] = codewords[t, rank - 1]
                    rank -= 1
                best[t, rank] = score
                codewords[t, rank] = k
                worst = best[t, last]


@kernel(fastmath=True)
def add_moments(
    rows: np.ndarray,
    codewords: np.ndarray,
    posteriors: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Add each row and its square to its codewords' totals, weighted by their posteriors."""
    for t in range(len(rows)):
        for rank in range(codewords.shape[1]):
            k, posterior = codewords[t, rank], np.float64(posteriors[t, rank])
            if posterior > 1e-12:
                for d in range(rows.shape[1]):
                    weighted = posterior * rows[t, d]
                    sums[k, d] += weighted
                    squares[k, d] += weighted * rows[t, d]
