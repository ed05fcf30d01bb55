"""Functionals of how a contour's values are spread: extremes, percentiles, moments and means.

Here and in the other kernels, `x` is one float32 contour and `out` is its record. Whatever feeds
a comparison stays in float32, as in openSMILE, because rounding decides those.
"""

import math

import numpy as np

from paraling.compiled import kernel

_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_SAFE_FACTORS = 1000  # so many mantissas, each under 2, cannot overflow a float64


@kernel()
def order_statistics(ascending: np.ndarray, lengths: np.ndarray, records: np.ndarray) -> None:
    """Minimum, maximum, range, percentiles, and the shares of time above and below levels."""
    for contour in range(len(records)):
        x, out = ascending[contour, : lengths[contour]], records[contour]
        if len(x) == 0:
            continue
        out["min"], out["max"], out["range"] = x[0], x[-1], x[-1] - x[0]
        out["quartile1"] = _percentile(x, 0.25)
        out["quartile2"] = _percentile(x, 0.5)
        out["quartile3"] = _percentile(x, 0.75)
        out["iqr1-2"] = out["quartile2"] - out["quartile1"]
        out["iqr2-3"] = out["quartile3"] - out["quartile2"]
        out["iqr1-3"] = out["quartile3"] - out["quartile1"]
        out["percentile1.0"] = _percentile(x, 0.01)
        out["percentile99.0"] = _percentile(x, 0.99)
        out["pctlrange0-1"] = abs(out["percentile99.0"] - out["percentile1.0"])
        out["upleveltime25"], out["downleveltime25"] = _shares_around_level(x, 0.25)
        out["upleveltime50"], out["downleveltime50"] = _shares_around_level(x, 0.5)
        out["upleveltime75"], out["downleveltime75"] = _shares_around_level(x, 0.75)
        out["upleveltime90"], out["downleveltime90"] = _shares_around_level(x, 0.9)


@kernel()
def _shares_around_level(ascending: np.ndarray, share_of_range: float) -> tuple[float, float]:
    level = ascending[0] + np.float32(share_of_range) * (ascending[-1] - ascending[0])
    n, below = len(ascending), np.searchsorted(ascending, level, side="right")
    return (n - below) / n, below / n


@kernel()
def _percentile(ascending: np.ndarray, share: float) -> np.float32:
    rank = share * (len(ascending) - 1)
    below, above = math.floor(rank), math.ceil(rank)
    if below == above:
        return ascending[below]
    return ascending[below] * np.float32(above - rank) + ascending[above] * np.float32(rank - below)


@kernel(fastmath={"reassoc"})
def moments(by_contour: np.ndarray, lengths: np.ndarray, records: np.ndarray) -> None:
    """Mean, standard deviation, skewness and kurtosis (with no 3 subtracted)."""
    for contour in range(len(records)):
        n, x, out = lengths[contour], by_contour[contour], records[contour]
        if n == 0:
            continue
        total = 0.0
        for t in range(n):
            total += x[t]
        out["amean"] = total / n
        mean = np.float64(out["amean"])
        second, third, fourth = 0.0, 0.0, 0.0
        for t in range(n):
            deviation = x[t] - mean
            square = deviation * deviation
            second += square
            third += square * deviation
            fourth += square * square
        variance = second / n
        if variance > 0:
            out["stddev"] = math.sqrt(variance)
            out["skewness"] = third / (n * variance * math.sqrt(variance))
            out["kurtosis"] = fourth / (n * variance * variance)


@kernel(fastmath={"reassoc"})
def means(
    by_contour: np.ndarray, lengths: np.ndarray, needs: np.ndarray, records: np.ndarray
) -> None:
    """Root mean square, mean of the positive values, and flatness."""
    for contour in range(len(records)):
        n, x, out = lengths[contour], by_contour[contour], records[contour]
        if n == 0 or not needs[contour]["means"]:
            continue
        squares = magnitudes = positives = 0.0
        positive_count = non_zero_count = 0
        for t in range(n):
            value = np.float64(x[t])
            squares += value * value
            magnitudes += abs(value)
            positives += value if value > 0 else 0.0
            positive_count += int(value > 0)
            non_zero_count += int(value != 0)
        out["rqmean"] = math.sqrt(squares / n)
        out["posamean"] = positives / positive_count if positive_count else 0.0
        out["flatness"] = 1
        if non_zero_count:
            geometric_mean = math.exp(_sum_of_logs(x[:n]) / non_zero_count)
            out["flatness"] = geometric_mean / (magnitudes / n)


@kernel(fastmath={"reassoc"})
def _sum_of_logs(x: np.ndarray) -> float:
    """The sum of log |x| over the non-zero values.

    Adding exponents and multiplying mantissas takes one logarithm for a thousand values.
    """
    total = 0.0
    for start in range(0, len(x), _SAFE_FACTORS):
        part = x[start : start + _SAFE_FACTORS]
        exponents, mantissas = np.int64(0), 1.0
        for t in range(len(part)):
            bits = np.float64(abs(part[t]) if part[t] != 0 else np.float32(1)).view(np.int64)
            exponent = (bits >> _MANTISSA_BITS) - _EXPONENT_BIAS
            exponents += exponent
            mantissas *= np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
        total += exponents * math.log(2.0) + math.log(mantissas)
    return total
