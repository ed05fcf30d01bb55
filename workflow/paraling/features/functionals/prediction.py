"""Linear prediction of a contour from its last five values."""

import numpy as np

from paraling.compiled import kernel

_ORDER = 5


@kernel()
def linear_prediction(by_time: np.ndarray, lengths: np.ndarray, records: np.ndarray) -> None:
    """The coefficients a of 1 + sum(a[k] z^-k), and the remaining error per frame.

    Smooth contours make this ill-conditioned, so each float32 step is in openSMILE's order.
    """
    correlations = _autocorrelations(by_time)
    a = np.empty(_ORDER + 1, np.float32)
    for contour in range(len(records)):
        energy, error = correlations[0, contour], _levinson(correlations[:, contour], a)
        # No energy gives zeros. So does energy that underflows, for which openSMILE gives NaN.
        if energy < 1 and not np.isfinite(error):
            continue
        out = records[contour]
        out["lpgain"] = error / lengths[contour]
        out["lpc0"], out["lpc1"], out["lpc2"] = a[1], a[2], a[3]
        out["lpc3"], out["lpc4"] = a[4], a[5]


@kernel()
def _autocorrelations(by_time: np.ndarray) -> np.ndarray:
    frames, count = by_time.shape
    r = np.zeros((_ORDER + 1, count), np.float32)
    for t in range(frames):
        now = by_time[t]
        for lag in range(min(t, _ORDER) + 1):
            total, earlier = r[lag], by_time[t - lag]
            for contour in range(count):
                total[contour] += now[contour] * earlier[contour]
    return r


@kernel()
def _levinson(r: np.ndarray, a: np.ndarray) -> np.float32:
    """Fill a[1:] from the autocorrelations r, and return the prediction error."""
    a[:] = 0
    error = r[0]
    for order in range(1, _ORDER + 1):
        residue = r[order]
        for k in range(1, order):
            residue += a[k] * r[order - k]
        reflection = np.float32(-1) / error * residue
        a[order] = reflection
        for k in range(1, order // 2 + 1):
            low, high = a[k], a[order - k]
            a[k], a[order - k] = low + reflection * high, high + reflection * low
        error *= np.float32(1) - reflection * reflection
        if error == 0:
            break
    return error
