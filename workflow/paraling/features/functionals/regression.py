"""The least-squares line and parabola through a contour, and its centroid in time."""

import math
from typing import Any

import numpy as np

from paraling.compiled import kernel


@kernel()
def soft_limit(value: float, limit: float, excess: float) -> float:
    """The value itself up to ±limit; beyond that it levels off towards ±(limit + excess)."""
    size, bound, room = abs(np.float32(value)), np.float32(limit), np.float32(excess)
    if size <= bound:
        return value
    # tanh by way of a float32 logistic, as in openSMILE: its rounding shows on tiny contours.
    reach = np.float32(math.copysign((math.sqrt(size - bound + 1.0) - 1) / (room * 0.5), value))
    logistic = np.float32(1 / (1 + math.exp(-2.0 * reach)))
    return float(math.copysign(bound, value) + room * (2.0 * logistic - 1))


@kernel()
def regression(
    by_contour: np.ndarray,
    lengths: np.ndarray,
    needs: np.ndarray,
    limited: bool,
    time_step: float,
    records: np.ndarray,
) -> None:
    """Fits over t = 0, 1, ...; `limited` ones are bounded, per `time_step` and per range."""
    for contour in range(len(records)):
        x, out = by_contour[contour, : lengths[contour]], records[contour]
        if len(x) == 0 or not needs[contour]["regression"]:
            continue
        n, total = np.float64(len(x)), np.float64(out["amean"]) * len(x)
        by_t, by_t2, magnitude, magnitude_by_t = _weighted_sums(x)
        line, parabola = _least_squares(n, total, by_t, by_t2)
        errors = _squared_errors(x, line, parabola)
        if limited:
            out["centroid"] = magnitude_by_t / (magnitude * n) if magnitude else 0.0
            _store_limited(line, parabola, errors, time_step, out)
        else:
            out["centroid"] = by_t / (total * n) if total else 0.0
            out["linregc1"], out["linregc2"] = line
            out["qregc1"], out["qregc2"], out["qregc3"] = parabola
            out["linregerrQ"], out["qregerrQ"] = errors


@kernel(fastmath={"reassoc"})
def _weighted_sums(x: np.ndarray) -> tuple[float, float, float, float]:
    by_t = by_t2 = magnitude = magnitude_by_t = 0.0
    for frame in range(len(x)):
        t, value = np.float64(np.int32(frame)), np.float64(x[frame])
        by_t += value * t
        by_t2 += value * t * t
        magnitude += abs(value)
        magnitude_by_t += abs(value) * t
    return by_t, by_t2, magnitude, magnitude_by_t


@kernel()
def _least_squares(
    n: float, total: float, by_t: float, by_t2: float
) -> tuple[tuple[float, float], tuple[float, float, float]]:
    """Coefficients, highest power first, by projecting on polynomials orthogonal over 0..n-1."""
    if n == 1:
        return (0.0, total), (0.0, 0.0, total)
    middle, variance = (n - 1) / 2, (n * n - 1) / 12
    slope = (by_t - middle * total) / (n * variance)
    offset = total / n - slope * middle
    if n == 2:
        return (slope, offset), (0.0, 0.0, 0.0)
    constant = middle * middle - variance
    bend = (by_t2 - 2 * middle * by_t + constant * total) / (n * variance * (n * n - 4) / 15)
    return (slope, offset), (bend, slope - 2 * middle * bend, offset + constant * bend)


@kernel(fastmath={"reassoc"})
def _squared_errors(
    x: np.ndarray, line: tuple[float, float], parabola: tuple[float, float, float]
) -> tuple[float, float]:
    off_line = off_parabola = 0.0
    for frame in range(len(x)):
        t = np.float64(np.int32(frame))
        off_line += (x[frame] - (line[0] * t + line[1])) ** 2
        off_parabola += (x[frame] - ((parabola[0] * t + parabola[1]) * t + parabola[2])) ** 2
    return off_line / len(x), off_parabola / len(x)


@kernel()
def _store_limited(
    line: tuple[float, float],
    parabola: tuple[float, float, float],
    errors: tuple[float, float],
    time_step: float,
    out: Any,
) -> None:
    span = np.float64(out["range"])
    if span == 0:
        return
    steepest, sharpest = span / 10, math.sqrt(span / 10)
    out["linregc1"] = soft_limit(line[0], steepest, steepest + 0.01) / (time_step * span)
    out["linregc2"] = (line[1] - out["min"]) / span
    out["qregc1"] = soft_limit(parabola[0], sharpest, sharpest + 0.01) / (time_step**2 * span)
    out["qregc2"] = soft_limit(parabola[1], steepest, steepest + 0.01) / (time_step * span)
    out["qregc3"] = (parabola[2] - out["min"]) / span
    out["linregerrQ"], out["qregerrQ"] = errors[0] / span**2, errors[1] / span**2
