"""Decide from their waveforms whether two clips hold the same audio.

Two takes of a sentence can have nearly the same spectra, but their phases drift apart within a
few pitch periods. A copy keeps its phases in step from beginning to end, in weak bands too.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from paraling.audio.copy_index import Proposal
from paraling.audio.fingerprints import RATE
from paraling.audio.probe import with_progress
from paraling.audio.reading import Segment, read_segments

_WHOLE_SHARE = 0.75  # of the longer clip. Clips that share less only overlap.
_MOST_REFUSALS = 2  # A pair is not tried once both clips were refused this often.
_SPOOL_MEMORY_BYTES = 64 << 20

_ALIGNED_SAMPLES = RATE  # on each side of the place where the clips are most alike
_LAGS = np.arange(-240, 241)  # samples by which a proposal may be off

_WINDOW = np.hanning(256).astype(np.float32)
_HOP = len(_WINDOW) // 2
_BINS = slice(12, 108)  # 190 to 1690 Hz
_BINS_PER_BAND = 8
_CHUNK_FRAMES = 4096
_FLATTENING = 0.75  # Flattened spectra are divided by this power of their magnitudes.

_LEAST_COHERENCE = 0.85
# Short sounds agree more by chance, so the least flat coherence goes by the seconds of sound.
_SOUNDING_SECONDS = (0.12, 0.2, 0.3, 0.5, 1.0, 2.0)
_LEAST_FLAT_COHERENCE = (0.95, 0.9, 0.8, 0.7, 0.63, 0.6)
_LEAST_LEAD = 0.25  # over the flat coherence one window later, which steady tones have too


def prove_pairs(
    proposals: Sequence[Proposal], segments: Mapping[int, Segment], digests: Sequence[str]
) -> tuple[list[list[int]], list[tuple[int, int]]]:
    """Return the groups of clips that are whole copies, and the other pairs that share audio.

    `segments` and `digests` give each proposed clip's audio and the digest of its recording.
    """
    # A group has one clip of each recording. Otherwise a copy of a long recording would chain all
    # of its overlapping windows into one group.
    group_of = {clip: {digests[clip]: clip} for clip in segments}
    overlaps = []
    refusals: Counter[int] = Counter()
    with _spooled(segments) as signal_of:
        for a, b, at, lag in with_progress(proposals, "Comparing audio", "pairs"):
            if group_of[a] is group_of[b] or min(refusals[a], refusals[b]) >= _MOST_REFUSALS:
                continue
            first, second = signal_of(a), signal_of(b)
            shared = shared_samples(first, second, at, lag)
            whole = shared >= _WHOLE_SHARE * max(len(first), len(second))
            small, large = sorted((group_of[a], group_of[b]), key=len)
            if not shared:
                refusals.update((a, b))
            elif not whole or small.keys() & large.keys():
                overlaps.append((a, b))
            else:
                large |= small
                group_of |= dict.fromkeys(small.values(), large)
    groups = {id(group): list(group.values()) for group in group_of.values() if len(group) > 1}
    return list(groups.values()), [(a, b) for a, b in overlaps if group_of[a] is not group_of[b]]


def shared_samples(first: np.ndarray, second: np.ndarray, at: float, lag: float) -> int:
    """Return the length of what two signals at `RATE` share, or 0 if under half of the shorter.

    `at` and `lag` are in seconds, as in `Proposal`.
    """
    exact_lag = _exact_lag(first, second, round(at * RATE), round(lag * RATE))
    ours, theirs = _aligned(first, second, exact_lag)
    enough = max(min(len(first), len(second)) / 2.001, 2 * len(_WINDOW))
    return len(ours) if len(ours) >= enough and _in_step(ours, theirs) else 0


def _aligned(first: np.ndarray, second: np.ndarray, lag: int) -> tuple[np.ndarray, np.ndarray]:
    first, second = first[max(0, -lag) :], second[max(0, lag) :]
    return first[: len(second)], second[: len(first)]


def _exact_lag(first: np.ndarray, second: np.ndarray, at: int, lag: int) -> int:
    """Find the peak of the envelope of the cross-correlation, which ignores polarity."""
    middle = at - max(0, -lag)
    around = slice(max(0, middle - _ALIGNED_SAMPLES), middle + _ALIGNED_SAMPLES)
    size = 1 << (2 * _ALIGNED_SAMPLES).bit_length()
    ours, theirs = (
        _flattened(np.fft.rfft(signal[around].astype(np.float32), size))
        for signal in _aligned(first, second, lag)
    )
    return lag + int(_LAGS[abs(np.fft.ifft(theirs * ours.conj(), size)[_LAGS]).argmax()])


def _in_step(first: np.ndarray, second: np.ndarray) -> bool:
    """Test two aligned signals of one length, band by band, so that a filter changes little."""
    sums = np.zeros((3, 3, (_BINS.stop - _BINS.start) // _BINS_PER_BAND), np.complex128)
    weights = []
    for at in range(0, len(first) - len(_WINDOW) + 1, _CHUNK_FRAMES * _HOP):
        chunk = slice(at, at + (_CHUNK_FRAMES + 1) * _HOP)
        ours, theirs = _spectra(first[chunk]), _spectra(second[chunk])
        flat_ours, flat_theirs = _flattened(ours), _flattened(theirs)
        sums += [
            _band_sums(ours, theirs),
            _band_sums(flat_ours, flat_theirs),
            _band_sums(flat_ours[2:], flat_theirs[:-2]),
        ]
        weights.append(abs(flat_ours * flat_theirs).sum(axis=1, dtype=np.float64))
    cross, our_energy, their_energy = abs(sums).swapaxes(0, 1)
    scale = np.sqrt(our_energy * their_energy).sum(axis=1)
    if not scale.all():
        return False
    coherence, flat_coherence, one_window_later = cross.sum(axis=1) / scale
    weight = np.concatenate(weights)
    sounding_seconds = weight.sum() ** 2 / (weight @ weight + 1e-30) * _HOP / RATE
    least = np.interp(sounding_seconds, _SOUNDING_SECONDS, _LEAST_FLAT_COHERENCE, left=np.inf)
    return bool(
        coherence >= _LEAST_COHERENCE
        and flat_coherence >= least
        and flat_coherence - one_window_later >= _LEAST_LEAD
    )


def _spectra(signal: np.ndarray) -> np.ndarray:
    frames = sliding_window_view(signal.astype(np.float32), len(_WINDOW))[::_HOP]
    return np.fft.rfft(frames * _WINDOW)[:, _BINS]


def _flattened(spectra: np.ndarray) -> np.ndarray:
    return spectra * (abs(spectra) + 1e-12) ** -_FLATTENING


def _band_sums(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """From two (frames, bins) spectra, return (3, bands): the cross-spectrum and both energies."""
    by_bin = [np.vecdot(x.T, y.T) for x, y in ((ours, theirs), (ours, ours), (theirs, theirs))]
    return np.reshape(by_bin, (3, -1, _BINS_PER_BAND)).sum(axis=2)


@contextmanager
def _spooled(segments: Mapping[int, Segment]) -> Iterator[Callable[[int], np.ndarray]]:
    """Decode each file once, and give a function that returns a clip as float16 at `RATE`."""
    order = sorted(segments, key=lambda i: (str(segments[i].path), segments[i].start or 0))
    places = {}
    with tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES) as spool:
        signals = read_segments([segments[clip] for clip in order], RATE)
        for clip in with_progress(order, "Reading likely copies", "clips"):
            signal = next(signals)
            signal = signal / max(abs(signal).max(), 1e-20)
            places[clip] = spool.tell(), spool.write(signal.astype(np.float16).tobytes())

        def signal_of(clip: int) -> np.ndarray:
            start, size = places[clip]
            spool.seek(start)
            return np.frombuffer(spool.read(size), np.float16)

        yield signal_of
