"""Describe a recording by landmarks that survive a change of gain, rate, coding or edges.

A landmark lies at a peak of the loudness, so it moves with the sound when an edge is trimmed. Its
bits are the signs of fixed random projections of the fine spectrum around it. The more alike two
spectra are, the fewer of their bits differ (Charikar, 2002).
"""

import hashlib

import numpy as np
import soxr

from paraling.audio.limits import SHORTEST_COPY_SECONDS

RATE = 4000  # Hz. Telephones and lossy coders keep what lies below 2 kHz best.
BITS = 256
LANDMARK = np.dtype([("millisecond", "<u4"), ("bits", "u1", BITS // 8)])

_PIECE_SECONDS = 30
_MARGIN_SECONDS = 1  # Pieces overlap by two margins, and landmarks in a margin are left out.

_STEP = 16  # samples for each value of the loudness
_SMOOTHING = np.hanning(41).astype(np.float32)
_NEARBY_STEPS = 125
_MOST_NEARBY = 3
_FAINTEST_SHARE = 3e-4  # of the energy at the loudest peak of the piece
_FAINTEST_ENERGY = 1e-9  # below the rounding noise of 16-bit samples

_WINDOW = np.sqrt(np.hanning(1024)).astype(np.float32)
_WINDOW_STEPS = np.arange(len(_WINDOW) // _STEP)
_BINS = slice(50, 400)  # 195 to 1560 Hz


def _projections() -> np.ndarray:
    """Return (bins, BITS) weights on the differences between bins, which drop the coarse shape."""
    count = _BINS.stop - _BINS.start - 2
    signs = np.frombuffer(hashlib.shake_128(b"landmarks").digest(count * BITS), np.int8) + 0.5
    weights = signs.reshape(count, BITS).astype(np.float32)
    return np.pad(weights, ((2, 0), (0, 0))) - np.pad(weights, ((0, 2), (0, 0)))


_PROJECTIONS = _projections()


class Fingerprinter:
    """Finds the landmarks of mono blocks at `sample_rate` Hz, and holds half a minute at most."""

    def __init__(self, sample_rate: int) -> None:
        self._rate = sample_rate
        self._blocks: list[np.ndarray] = []
        self._held = self._dropped = 0  # samples
        self._found: list[bytes] = []

    def add(self, block: np.ndarray) -> None:
        if self._rate < RATE:
            return
        self._blocks.append(block)
        self._held += len(block)
        if self._held >= _PIECE_SECONDS * self._rate:
            piece, kept = np.concatenate(self._blocks), 2 * _MARGIN_SECONDS * self._rate
            self._find(piece, until=self._held / self._rate - _MARGIN_SECONDS)
            self._dropped += self._held - kept
            self._blocks, self._held = [piece[-kept:]], kept

    def finish(self) -> bytes:
        """Return the fingerprint: an array of `LANDMARK` in order of time, about three a second."""
        if self._held >= SHORTEST_COPY_SECONDS * self._rate:
            self._find(np.concatenate(self._blocks), until=np.inf)
        return b"".join(self._found)

    def _find(self, piece: np.ndarray, until: float) -> None:
        steps, bits = _landmarks(soxr.resample(piece, self._rate, RATE, "LQ"))
        seconds = steps * (_STEP / RATE)
        found = np.empty(len(steps), LANDMARK)
        found["millisecond"], found["bits"] = (seconds + self._dropped / self._rate) * 1000, bits
        first, last = seconds.searchsorted((_MARGIN_SECONDS if self._dropped else 0, until))
        self._found.append(found[first:last].tobytes())


def _landmarks(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the landmarks' places in steps, and their packed bits as (landmarks, BITS // 8)."""
    half, steps = len(_WINDOW) // 2, len(signal) // _STEP
    padded = np.zeros((steps + 1) * _STEP + 2 * half, np.float32)
    # Differences weaken hum and the lowest harmonic, which telephones remove.
    np.subtract(signal[1:], signal[:-1], out=padded[half + 1 : half + len(signal)])
    rows = padded.reshape(-1, _STEP)
    loudness = np.correlate(np.vecdot(rows, rows), _SMOOTHING, "same")[half // _STEP :][:steps]

    rises = loudness[1:] > loudness[:-1]
    peaks = (rises[:-1] > rises[1:]).nonzero()[0] + 1
    heights = loudness[peaks]
    louder = (abs(peaks[:, None] - peaks) < _NEARBY_STEPS) & (heights > heights[:, None])
    faintest = max(_FAINTEST_SHARE * loudness.max(), _FAINTEST_ENERGY)
    peaks = peaks[(louder.sum(axis=1) < _MOST_NEARBY) & (heights > faintest)]

    frames = rows[peaks[:, None] + _WINDOW_STEPS].reshape(-1, len(_WINDOW)) * _WINDOW
    spectra = np.sqrt(abs(np.fft.rfft(frames)[:, _BINS]))
    return peaks, np.packbits(spectra @ _PROJECTIONS > 0, axis=1)
