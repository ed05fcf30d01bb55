"""Open a recording and decode it in checked blocks, with libsndfile or else ffmpeg."""

import os
import re
import shutil
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
import soundfile

from paraling.audio.ffmpeg import piped_from_ffmpeg
from paraling.audio.limits import LONGEST_FILE_SECONDS, AudioError, MachineError, channel_fault
from paraling.audio.truncation import is_cut_off

BLOCK = 1 << 16  # samples per channel

# Lossy codecs and float editors overshoot full scale a little; unscaled integers do by far.
_HIGHEST_SAMPLE = 4.0
_PLAIN_SAMPLES = re.compile(r"PCM_.*|FLOAT|DOUBLE|ULAW|ALAW")  # FLAC's subtypes too
_UNKNOWN_LENGTH = 2**63 - 1
_ID3_HEADER_BYTES = 10  # the last four give the size of the tag, seven bits each
_DAMAGE = re.compile(r"No 'data' chunk|malformed|unexpected end|short read", re.IGNORECASE)


@dataclass(frozen=True)
class Decoder:
    sample_rate: int
    channels: int
    header_seconds: float | None  # only an estimate in some lossy formats
    read: Callable[[int], np.ndarray]  # the next (samples, channels); fewer only at the end
    seek: Callable[[int], object] | None = None  # only where it gives the very same samples
    by_ffmpeg: bool = False

    def blocks(self, count: int | None = None) -> Iterator[np.ndarray]:
        """The next `count` samples or all that are left, as (samples, channels) float32."""
        done = 0
        while done != count:
            block = self.read(BLOCK if count is None else min(BLOCK, count - done))
            if not len(block):
                return
            done += len(block)
            _check_file_length(done / self.sample_rate)
            _check_samples(block)
            yield block


def mix_down(block: np.ndarray, channel: int | None = None) -> np.ndarray:
    """Turn (samples, channels) into (samples,): one channel, counted from 0, or the mean of all."""
    if fault := channel_fault(block.shape[1], channel):
        raise AudioError(fault)
    if channel is not None:
        return np.ascontiguousarray(block[:, channel])
    # Adding whole channels is many times faster than a mean over a short last axis.
    return reduce(np.add, block.T) / np.float32(block.shape[1])


@contextmanager
def open_recording(path: str | Path) -> Iterator[Decoder]:
    """Raises AudioError, here or while reading, for a file that is unreadable or not whole."""
    with ExitStack() as stack:
        recording = _open(Path(path), stack)
        _check_file_length(recording.header_seconds or 0)
        yield recording


def _open(path: Path, stack: ExitStack) -> Decoder:
    try:
        sound = stack.enter_context(_open_sound(path))
        if is_cut_off(sound, path):
            raise AudioError("cut off: the file holds less audio than its header promises")
        if sound.format == "MP3":
            return _from_libsndfile(stack.enter_context(_Sound(_mp3_pipe(path))))
        if not sound.subtype.startswith("MPEG"):
            return _from_libsndfile(sound)
        refusal = "it misjudges the length of MP3 inside WAV"
    except soundfile.LibsndfileError as error:
        refusal = error.error_string.rstrip(".")
        if _DAMAGE.search(refusal):
            raise AudioError(f"cut off or damaged in its header ({refusal})") from error
    pipe = stack.enter_context(piped_from_ffmpeg(path, refusal))
    return Decoder(pipe.sample_rate, pipe.channels, pipe.header_seconds, pipe.read, by_ffmpeg=True)


class _Sound(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which corrupts the next MP3 frames.
        return False


def _open_sound(path: Path) -> _Sound:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a pipe would block
    except FileNotFoundError as error:
        raise MachineError("the file does not exist") from error
    except OSError as error:
        raise MachineError(f"the file cannot be opened: {error.strerror}") from error
    except ValueError as error:  # a name that no file can have
        raise MachineError(f"the file cannot be opened: {error}") from error
    status = os.fstat(descriptor)
    if not (regular := stat.S_ISREG(status.st_mode)) or not status.st_size:
        os.close(descriptor)
        raise AudioError("the file is empty" if regular else "not a file, but a folder or a pipe")
    # Given a name, libsndfile would take any bytes in a .au or .snd file for samples.
    return _Sound(descriptor)


def _mp3_pipe(path: Path) -> int:
    """A descriptor that yields the file from its first frame.

    For an MP3 file that does not state its length, libsndfile guesses one from the file's size
    and stops there, which can lose most of the audio. From a pipe it reads to the end.
    """
    reader, writer = os.pipe()

    def feed() -> None:
        with suppress(BrokenPipeError), os.fdopen(writer, "wb") as pipe, path.open("rb") as file:
            while (tag := file.read(_ID3_HEADER_BYTES)).startswith(b"ID3"):
                file.seek(reduce(lambda size, byte: size << 7 | byte, tag[-4:]), os.SEEK_CUR)
            pipe.write(tag)
            shutil.copyfileobj(file, pipe)

    threading.Thread(target=feed, daemon=True).start()
    return reader


def _from_libsndfile(sound: _Sound) -> Decoder:
    promised = None if sound.frames == _UNKNOWN_LENGTH else sound.frames
    position = 0

    def read(count: int) -> np.ndarray:
        nonlocal position
        try:
            block = sound.read(count, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise _damaged(position / sound.samplerate, error) from error
        position += len(block)
        if len(block) < count and promised is not None and position < promised:
            raise AudioError(
                f"cut off: the file holds {position / sound.samplerate:g} s of the "
                f"{promised / sound.samplerate:g} s that its header promises"
            )
        return block

    def seek(sample: int) -> None:
        nonlocal position
        try:
            position = sound.seek(sample)
        except soundfile.LibsndfileError as error:
            raise _damaged(sample / sound.samplerate, error) from error

    exact = promised is not None and _PLAIN_SAMPLES.fullmatch(sound.subtype)
    seconds = None if promised is None else promised / sound.samplerate
    return Decoder(sound.samplerate, sound.channels, seconds, read, seek if exact else None)


def _damaged(seconds: float, error: soundfile.LibsndfileError) -> AudioError:
    return AudioError(f"cut off or damaged after {seconds:g} s ({error.error_string.rstrip('.')})")


def _check_file_length(seconds: float) -> None:
    if seconds > LONGEST_FILE_SECONDS:
        raise AudioError(
            f"too long: {seconds / 3600:.1f} hours, and a file may have "
            f"{LONGEST_FILE_SECONDS // 3600}; split it, and mark clips with `start` and `end`"
        )


def _check_samples(block: np.ndarray) -> None:
    peak = np.abs(block).max()
    if not np.isfinite(peak):
        raise AudioError("some samples are NaN or infinite")
    if peak > _HIGHEST_SAMPLE:
        raise AudioError(f"samples reach {peak:g}; scale float audio to lie between -1 and 1")
