"""The forward, backward and Viterbi recursions of a semi-continuous HMM, on one clip.

They work in products, rescaled at every frame, so a frame costs one logarithm at most. The
number of states must be a multiple of GROUP, and the clip must be long enough to have a path.
"""

import numpy as np

from paraling.compiled import kernel

GROUP = 8  # rows of arcs summed in registers before a result is stored


@kernel(fastmath=True)
def emissions(codewords: np.ndarray, densities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each state's density of each frame, as (frames, states), from (codewords, states) weights."""
    emitted = np.zeros((len(codewords), weights.shape[1]))
    for t in range(len(codewords)):
        for rank in range(codewords.shape[1]):
            k, density = codewords[t, rank], densities[t, rank]
            for j in range(weights.shape[1]):
                emitted[t, j] += density * weights[k, j]
    return emitted


@kernel(fastmath=True)
def forward(
    emitted: np.ndarray, start: np.ndarray, arcs: np.ndarray, end: np.ndarray, floors: np.ndarray
) -> tuple[np.ndarray, float]:
    """The rescaled forward probabilities, and the log-likelihood."""
    frames, states = emitted.shape
    alpha = np.empty((frames, states))
    reached = start.copy()
    log_likelihood = 0.0
    for t in range(frames):
        log_likelihood += np.log(_emit(reached, emitted, floors, t, alpha))
        _sum_over_arcs(alpha, t, arcs, reached)
    ending = 0.0
    for j in range(states):
        ending += alpha[frames - 1, j] * end[j]
    return alpha, log_likelihood + np.log(ending)


@kernel(fastmath=True)
def backward(
    emitted: np.ndarray,
    alpha: np.ndarray,
    reversed_arcs: np.ndarray,
    end: np.ndarray,
    floors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The states' posteriors over their emissions, and `ahead`, both as (frames, states).

    The posterior of arc i -> j into frame t is alpha[t - 1, i] * arcs[i, j] * ahead[t, j].
    """
    frames, states = emitted.shape
    occupancy, ahead = np.empty((frames, states)), np.empty((frames, states))
    beta = end.copy()
    for t in range(frames - 1, -1, -1):
        total = 0.0
        for j in range(states):
            total += alpha[t, j] * beta[j]
        for j in range(states):
            occupancy[t, j] = alpha[t, j] * beta[j] / (total * emitted[t, j])
        if t + 1 < frames:
            for j in range(states):
                ahead[t + 1, j] /= total
        _emit(beta, emitted, floors, t, ahead)
        _sum_over_arcs(ahead, t, reversed_arcs, beta)
    return occupancy, ahead


@kernel(fastmath=True)
def add_codeword_counts(
    codewords: np.ndarray,
    densities: np.ndarray,
    occupancy: np.ndarray,
    weight: float,
    counts: np.ndarray,
) -> None:
    """Add to (codewords, states) totals that become counts when multiplied by the weights."""
    for t in range(len(codewords)):
        for rank in range(codewords.shape[1]):
            k, density = codewords[t, rank], weight * densities[t, rank]
            for j in range(counts.shape[1]):
                counts[k, j] += density * occupancy[t, j]


@kernel(fastmath=True)
def viterbi(
    emitted: np.ndarray, start: np.ndarray, arcs: np.ndarray, end: np.ndarray, floors: np.ndarray
) -> np.ndarray:
    """The most likely state of each frame."""
    frames, states = emitted.shape
    delta = np.empty((frames, states))
    reached = start.copy()
    for t in range(frames):
        _emit(reached, emitted, floors, t, delta)
        _max_over_arcs(delta, t, arcs, reached)
    # Finding one back-pointer a frame again is cheaper than keeping them all.
    path = np.empty(frames, np.int8)
    for t in range(frames - 1, -1, -1):
        best, state = 0.0, 0
        for i in range(states):
            score = delta[t, i] * (end[i] if t == frames - 1 else arcs[i, path[t + 1]])
            if score > best:
                best, state = score, i
        path[t] = state
    return path


@kernel(fastmath=True, inline="always")
def _emit(
    reached: np.ndarray, emitted: np.ndarray, floors: np.ndarray, t: int, out: np.ndarray
) -> float:
    """out[t] = reached * emitted[t], divided by its sum, which is returned."""
    total = 0.0
    for j in range(len(reached)):
        total += reached[j] * emitted[t, j]
    for j in range(len(reached)):
        share = reached[j] * emitted[t, j] / total
        out[t, j] = max(share, floors[j]) if share > 0 else 0.0
    return total


@kernel(fastmath=True, inline="always")
def _sum_over_arcs(source: np.ndarray, t: int, arcs: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for group in range(len(out) // GROUP):
        for j in range(len(out)):
            total = out[j]
            for i in range(GROUP):
                total += source[t, group * GROUP + i] * arcs[group * GROUP + i, j]
            out[j] = total


@kernel(fastmath=True, inline="always")
def _max_over_arcs(source: np.ndarray, t: int, arcs: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for group in range(len(out) // GROUP):
        for j in range(len(out)):
            best = out[j]
            for i in range(GROUP):
                best = max(best, source[t, group * GROUP + i] * arcs[group * GROUP + i, j])
            out[j] = best
