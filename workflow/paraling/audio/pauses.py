"""Cut a recording at its pauses, with WebRTC's voice detector. docs/models.md gives the method."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soxr

from paraling.audio.cutting import Span, Tape

USUAL_SECONDS = 3.0  # the pieces' length where no training clips set it

_RATE, _FRAME = 16_000, 480
_FRAME_SECONDS = _FRAME / _RATE
_MODE_IN_NOISE, _MODE_IN_QUIET = 0, 3  # WebRTC's strictness; in quiet, breaths stand out too
_CHUNK_FRAMES, _CHUNKS_REMEMBERED = 330, 6  # the gain is set every 10 s, from the last minute
_LEVEL_FRAMES = 6  # over which a level is measured
_NOISE_LEVEL, _LOUDEST_LEVEL = 10 ** (-45 / 20), 10 ** (-12 / 20)  # RMS
_SHORTEST_PAUSE, _SHORTEST_SOUND, _MARGIN = 0.25, 0.2, 0.1  # seconds
_LENGTHS = (1, 120)  # seconds; the bounds of the length that is aimed at


@dataclass(frozen=True)
class Pauses:
    """Makes pieces of about `seconds`, and never of more than twice that."""

    seconds: float = USUAL_SECONDS

    @property
    def _aim(self) -> float:
        return float(np.clip(self.seconds, *_LENGTHS))

    @property
    def reach(self) -> float:
        return 2 * self._aim + _CHUNK_FRAMES * _FRAME_SECONDS + 1

    def spans(self, tape: Tape) -> Iterator[Span]:
        """A piece ends at a pause. While it is still short, that takes a longer pause."""
        aim = round(self._aim / _FRAME_SECONDS)
        levels: list[float] = []  # of the open piece's frames, and of the pause after it so far
        first = length = 0  # in frames; the length is without that pause
        start = 0.0

        def at(frame: int, margin: float = 0) -> float:
            return min(max(tape.start + frame * _FRAME_SECONDS + margin, tape.start), tape.now)

        for frame, (is_voice, level) in enumerate(_frames(tape)):
            if not levels:
                if not is_voice:
                    continue
                first, start = frame, at(frame, -_MARGIN)
            levels.append(level)
            length = len(levels) if is_voice else length
            pause = max(_SHORTEST_PAUSE, self._aim / 6 * (length < 0.7 * aim))
            if (len(levels) - length) * _FRAME_SECONDS >= pause:
                if length * _FRAME_SECONDS >= _SHORTEST_SOUND:
                    yield start, at(first + length, _MARGIN)
                levels = []
            elif length > 2 * (aim - _MARGIN / _FRAME_SECONDS):
                cut = _quietest(levels, round(0.6 * aim), round(1.3 * aim))
                yield start, at(first + cut)
                first, length, levels = first + cut, length - cut, levels[cut:]
                start = at(first)
        if levels and length * _FRAME_SECONDS >= _SHORTEST_SOUND:
            yield start, at(first + length, _MARGIN)


def _quietest(levels: list[float], first: int, stop: int) -> int:
    return first + int(np.convolve(levels, np.hanning(7), "same")[first:stop].argmin())


def _frames(tape: Tape) -> Iterator[tuple[bool, float]]:
    """Whether each frame holds a voice, and its RMS.

    The detector takes loud noise for a voice and misses a faint voice. So the quietest stretch is
    brought to a fixed level first, as far as the loudest one allows.
    """
    import webrtcvad

    detector, remembered = webrtcvad.Vad(), deque[np.ndarray](maxlen=_CHUNKS_REMEMBERED)
    for frames in _chunks(tape):
        frames = frames - frames.mean()
        remembered.append(levels := frames.std(axis=1))
        heard = np.concatenate(remembered)
        lasting = np.convolve(heard, np.ones(_LEVEL_FRAMES) / _LEVEL_FRAMES, "valid") + 1e-9
        by_noise, by_peak = _NOISE_LEVEL / lasting.min(), _LOUDEST_LEVEL / max(lasting.max(), 1e-4)
        detector.set_mode(_MODE_IN_NOISE if by_noise < by_peak else _MODE_IN_QUIET)
        gain = min(by_noise, by_peak)
        samples = (np.clip(frames * np.float32(gain), -1, 1) * 32767).astype(np.int16)
        marks = [detector.is_speech(frame.tobytes(), _RATE) for frame in samples]
        yield from zip(marks, levels.tolist(), strict=True)


def _chunks(tape: Tape) -> Iterator[np.ndarray]:
    """The tape at 16 kHz, as (frames, samples) arrays."""
    resampler = soxr.ResampleStream(tape.rate, _RATE, 1, dtype="float32", quality="LQ")
    waiting, size = np.empty(0, np.float32), _CHUNK_FRAMES * _FRAME
    for block in tape:
        waiting = np.concatenate([waiting, resampler.resample_chunk(block)])
        while len(waiting) >= size:
            yield waiting[:size].reshape(-1, _FRAME)
            waiting = waiting[size:]
    waiting = np.concatenate([waiting, resampler.resample_chunk(waiting[:0], last=True)])
    if count := len(waiting) // _FRAME:
        yield waiting[: count * _FRAME].reshape(-1, _FRAME)
