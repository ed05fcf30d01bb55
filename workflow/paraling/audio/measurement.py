"""Decode a whole file, block by block, to learn its facts."""

import hashlib
import re

import numpy as np

from paraling.audio.decoding import BLOCK, mix_down, open_recording
from paraling.audio.facts import AudioFacts
from paraling.audio.fingerprints import Fingerprinter
from paraling.audio.limits import AudioError

_CLIPPED_LEVEL = 0.98  # mu-law and 8-bit audio cannot reach 1
_CLIPPED_SHARE = 0.001
_SILENT_SWING = 0.002  # from lowest to highest sample: a peak of -60 dB, whatever the offset
_WINDOW = BLOCK // 128
_LONG_SILENCE_SECONDS = 0.5


def measure(path: str, channel: int | None = None, file_state: str = "") -> AudioFacts:
    """Measure one channel, counted from 0, or else the mean of all channels.

    Raises AudioError for a file that cannot be used or that lacks the channel.
    """
    samples, at_full_scale = 0, 0.0
    quiet_windows = []
    with open_recording(path) as recording:
        rate = recording.sample_rate
        digest = hashlib.sha256(f"{rate} Hz".encode())
        mix_digest = digest.copy() if channel is not None and recording.channels > 1 else None
        fingerprinter = Fingerprinter(rate)
        for block in recording.blocks():
            mono = _mono(block, channel)
            digest.update(mono.data)
            if mix_digest:
                mix_digest.update(_mono(block, None).data)
            fingerprinter.add(mono)
            samples += len(mono)
            heard = block if channel is None else mono
            if heard.max() >= _CLIPPED_LEVEL or heard.min() <= -_CLIPPED_LEVEL:
                loud = np.count_nonzero(np.abs(heard) >= _CLIPPED_LEVEL)
                at_full_scale += loud * len(mono) / heard.size
            starts = np.arange(0, len(mono), _WINDOW)
            swing = np.maximum.reduceat(mono, starts) - np.minimum.reduceat(mono, starts)
            quiet_windows.append((swing < _SILENT_SWING).tobytes())
    if not samples:
        raise AudioError("it holds no samples")
    quiet = b"".join(quiet_windows)  # a byte for each window, which is 1 if it is quiet
    return AudioFacts(
        digest=digest.hexdigest()[:32],
        seconds=samples / rate,
        sample_rate=rate,
        channels=recording.channels,
        clipped=bool(at_full_scale > _CLIPPED_SHARE * samples),
        silent=0 not in quiet,
        silences=_long_silences(quiet, _WINDOW / rate),
        mix_digest=mix_digest.hexdigest()[:32] if mix_digest else "",
        file_state=file_state,
        fingerprint=fingerprinter.finish(),
    )


def _mono(block: np.ndarray, channel: int | None) -> np.ndarray:
    only = 0 if channel is None and block.shape[1] == 1 else channel  # which saves a division
    return mix_down(block, only) + np.float32(0)  # adding zero turns -0.0 into 0.0


def _long_silences(quiet: bytes, window_seconds: float) -> tuple[tuple[float, float], ...]:
    """Each is widened by a window, since silence may begin and end within its neighbours."""
    widened = (
        ((run.start() - 1) * window_seconds, (run.end() + 1) * window_seconds)
        for run in re.finditer(b"\x01+", quiet)
    )
    return tuple(
        (round(start, 3), round(end, 3))
        for start, end in widened
        if end - start >= _LONG_SILENCE_SECONDS
    )
