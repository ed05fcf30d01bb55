"""Decode what libsndfile cannot read, with the FFmpeg libraries that come inside PyAV."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, groupby
from pathlib import Path

import av
import av.logging
import numpy as np

from paraling.audio.limits import AudioError
from paraling.audio.truncation import refuse_joined, refuse_surplus

# Only containers that hold their own samples: a playlist would open other files or addresses.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,shn,tta,w64,wav,wv"
)
_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": _CONTAINERS}
_SAMPLE_BYTES = 4


class FfmpegReader:
    """The samples of a file's first audio stream, at the rate and channels that it starts with."""

    def __init__(self, container: av.container.InputContainer, path: Path) -> None:
        self._container, self._path = container, path
        frames = self._frames()
        with _errors_as_faults(self._path):
            first = next(frames, None)
        if first is None:
            raise AudioError("it holds no samples")
        self.sample_rate, self.channels = first.sample_rate, first.layout.nb_channels
        self.header_seconds = container.duration / av.time_base if container.duration else None
        self._converted = _as_floats(chain([first], frames), first.layout, first.sample_rate)
        self._pending = bytearray()

    def read(self, count: int) -> np.ndarray:
        """Return the next (count, channels) float32 samples, or fewer at the end."""
        size = count * self.channels * _SAMPLE_BYTES
        with _errors_as_faults(self._path):
            while len(self._pending) < size and (frame := next(self._converted, None)):
                self._pending += frame.to_ndarray().data
        taken = self._pending[:size]
        del self._pending[:size]
        return np.frombuffer(taken, np.float32).reshape(-1, self.channels)

    def _frames(self) -> Iterator[av.AudioFrame]:
        if not self._container.streams.audio:
            raise AudioError("it has no sound track")
        stream = self._container.streams.audio[0]
        if stream.codec_context is None:
            raise AudioError("its sound is in a coding that FFmpeg cannot decode")
        stream.codec_context.thread_count = 1  # so that errors are logged on this thread
        for other in self._container.streams:
            if other is not stream:
                other.discard = av.stream.Discard.all
        audio_end = 0
        for packet in self._container.demux(stream):
            audio_end = (audio_end or packet.pos or 0) + packet.size
            frames = packet.decode()
            if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
                raise _unreadable(self._path, "a packet is incomplete or corrupt")
            yield from frames
        refuse_joined(self._path)
        if self._container.format.name in ("wav", "w64", "aiff", "au", "caf"):
            refuse_surplus(self._path, audio_end)


@contextmanager
def opened_with_ffmpeg(path: Path) -> Iterator[FfmpegReader]:
    """Raises AudioError, here or while reading, for a file that is unreadable or not whole."""
    url = f"file:{path.absolute()}"
    with ExitStack() as stack:
        with _errors_as_faults(path):
            container = av.open(url, container_options=_OPTIONS, metadata_errors="replace")
            stack.enter_context(container)
        yield FfmpegReader(container, path)


def _as_floats(
    frames: Iterator[av.AudioFrame], layout: av.AudioLayout, rate: int
) -> Iterator[av.AudioFrame]:
    """Broadcast streams may change their rate or channels midway, which needs a new converter."""
    for _, run in groupby(frames, key=lambda f: (f.format.name, f.layout.name, f.sample_rate)):
        converter = av.AudioResampler("flt", layout, rate)
        for frame in chain(run, [None]):
            yield from converter.resample(frame)


@contextmanager
def _errors_as_faults(path: Path) -> Iterator[None]:
    """FFmpeg only logs some errors and then carries on, as with a cut-off Matroska file."""
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)  # or the second file with the same error would pass
    with av.logging.Capture() as log:
        try:
            yield
        except av.FFmpegError as error:
            raise _unreadable(path, log[0][2] if log else str(error.strerror)) from error
    if log:
        raise _unreadable(path, log[0][2])


def _unreadable(path: Path, cause: str) -> AudioError:
    refuse_joined(path)  # the clearer fault, where it is the cause
    return AudioError(f"not audio, or cut off or damaged (FFmpeg: {cause.strip()})")
