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
_SHORTEST_SOUND, _MARGIN = 7, 3  # frames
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
        return 2.25 * self._aim + _CHUNK_FRAMES * _FRAME_SECONDS + 1

    def spans(self, tape: Tape) -> Iterator[Span]:
        """A piece ends at a long pause, or at its quietest part if it grows too long."""
        aim = round(self._aim / _FRAME_SECONDS)
        marks: list[bool] = []  # of the frames from the open piece's first voiced one
        levels: list[float] = []
        first = quiet = reached = 0  # in frames: the start, the pause so far, and the last end

        def close(count: int) -> Iterator[Span]:
            """End the piece within `count` frames, and open the next at its first voiced one."""
            nonlocal first, reached
            length = count - marks[:count][::-1].index(True)
            start = max(first - _MARGIN, reached)
            reached = first + min(length + _MARGIN, count)
            if length >= _SHORTEST_SOUND:
                at, stop = (tape.start + frame * _FRAME_SECONDS for frame in (start, reached))
                yield at, min(stop, tape.now)
            done = [*marks, True].index(True, count)
            first += done
            del marks[:done], levels[:done]

        for frame, (is_voice, level) in enumerate(_frames(tape)):
            if marks or is_voice:
                first, quiet = frame - len(marks), 0 if is_voice else quiet + 1
                marks.append(is_voice)
                levels.append(level * is_voice)
                if quiet >= aim // 4:
                    yield from close(len(marks))
                elif len(marks) - quiet >= 2 * (aim - _MARGIN):
                    yield from close(_quietest(levels, round(0.4 * aim), round(1.5 * aim)))
        if marks:
            yield from close(len(marks))


def _quietest(levels: list[float], first: int, stop: int) -> int:
    """The window is wide, so that a longer pause wins over a shorter one."""
    return first + int(np.convolve(levels, np.hanning(25), "same")[first:stop].argmin())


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
