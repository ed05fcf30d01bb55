"""Open a recording and decode it in checked blocks, with libsndfile or else FFmpeg."""

import os
import re
import shutil
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path

import numpy as np
import soundfile

from paraling.audio import truncation
from paraling.audio.limits import LONGEST_FILE_SECONDS, AudioError, MachineError, channel_fault

BLOCK = 1 << 16  # samples per channel

# Lossy codecs and float editors overshoot full scale a little; unscaled integers do by far.
_HIGHEST_SAMPLE = 4.0
_PLAIN_SAMPLES = re.compile(r"PCM_.*|FLOAT|DOUBLE|ULAW|ALAW")  # FLAC's subtypes too
_UNKNOWN_LENGTH = 2**63 - 1
_SIZED_FORMATS = ("WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF")  # they state a size in bytes
_LARGEST_OVERSHOOT_BYTES = 256
_MP3_FRAME_SAMPLES = 1152
_DAMAGE = re.compile(r"No 'data' chunk|malformed|unexpected end|short read", re.IGNORECASE)

# Text that is often found where a recording should be, by how it begins.
_ANNEX_POINTER = "a git-annex pointer; run `git annex get` or `datalad get` to fetch the recording"
_STAND_INS = {
    rb"version https://git-lfs": "a Git LFS pointer; run `git lfs pull` to fetch the recording",
    rb"[\w./]*/annex/objects/": _ANNEX_POINTER,
    rb"(?is)(\xef\xbb\xbf)?\s*(<[?!].*)?<(!doctype html|html|head)": (
        "a web page, such as a login or error page; download the recording again"
    ),
}
_STAND_IN_BYTES = 1024


@dataclass(frozen=True)
class Decoder:
    """An open recording, whichever library reads it."""

    sample_rate: int
    channels: int
    header_seconds: float | None  # only an estimate in some lossy formats
    read: Callable[[int], np.ndarray]  # the next (samples, channels); fewer only at the end
    seek: Callable[[int], object] | None = None  # only where it gives the very same samples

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
        truncation.refuse_cut_off(sound, path)
        if sound.format == "MP3":
            return _SoundReader(stack.enter_context(_Sound(_mp3_pipe(path))), path).decoder()
        if not sound.subtype.startswith("MPEG"):  # it misjudges the length of MP3 inside WAV
            return _SoundReader(sound, path).decoder()
    except soundfile.LibsndfileError as error:
        if _DAMAGE.search(refusal := error.error_string.rstrip(".")):
            raise AudioError(f"cut off or damaged in its header ({refusal})") from error
        _refuse_stand_in(path)
    from paraling.audio.ffmpeg import opened_with_ffmpeg  # most corpora never need PyAV

    file = stack.enter_context(opened_with_ffmpeg(path))
    return Decoder(file.sample_rate, file.channels, file.header_seconds, file.read)


def _refuse_stand_in(path: Path) -> None:
    with path.open("rb") as file:
        head = file.read(_STAND_IN_BYTES)
    for pattern, explanation in _STAND_INS.items():
        if re.match(pattern, head):
            raise AudioError(f"not audio, but {explanation}")


class _Sound(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which corrupts the next MP3 frames.
        return False


def _open_sound(path: Path) -> _Sound:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a pipe would block
    except FileNotFoundError as error:
        if path.is_symlink() and "annex/objects/" in str(path.readlink()):
            raise MachineError(f"not audio, but {_ANNEX_POINTER}") from error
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
            truncation.skip_id3_tags(file)
            shutil.copyfileobj(file, pipe)

    threading.Thread(target=feed, daemon=True).start()
    return reader


class _SoundReader:
    """Reads with libsndfile, and checks at the end that the audio was as long as stated."""

    def __init__(self, sound: _Sound, path: Path) -> None:
        self._sound, self._path = sound, path
        self._stated = None if sound.frames == _UNKNOWN_LENGTH else sound.frames
        self._position = 0
        self._end_is_checked = False

    def decoder(self) -> Decoder:
        sound, stated = self._sound, self._stated
        seek = self._seek if stated and _PLAIN_SAMPLES.fullmatch(sound.subtype) else None
        seconds = None if stated is None else stated / sound.samplerate
        return Decoder(sound.samplerate, sound.channels, seconds, self._read, seek)

    def _read(self, count: int) -> np.ndarray:
        sound, stated = self._sound, self._stated
        left = _UNKNOWN_LENGTH if stated is None else stated - self._position
        try:
            if not left:
                block = np.empty((0, sound.channels), np.float32)
            elif count < left or sound.format not in ("FLAC", "MP3"):
                block = self._next(min(count, left))
            elif sound.format == "FLAC":
                block = self._rest_of_flac(left)
            else:
                block = self._next(left + 1)  # asking for more consumes the frames of padding
        except soundfile.LibsndfileError as error:
            truncation.refuse_joined(self._path)
            raise _damaged(self._position / sound.samplerate, error) from error
        self._position += len(block)
        if len(block) < count and not self._end_is_checked:
            self._check_end()
            self._end_is_checked = True
        return block

    def _next(self, count: int) -> np.ndarray:
        return self._sound.read(count, dtype="float32", always_2d=True)

    def _rest_of_flac(self, count: int) -> np.ndarray:
        """Asked for one sample too many, libsndfile writes to its place only if the file has it."""
        most = self._next(count - 1)
        if len(most) != count - 1:
            return most
        last = np.full((2, self._sound.channels), np.nan, np.float32)
        try:
            self._sound.read(out=last)
        except soundfile.LibsndfileError:  # something other than FLAC follows
            truncation.refuse_joined(self._path)
            if not truncation.ends_with_tag(self._path):
                raise
        if not np.isnan(last[1, 0]):
            raise truncation.surplus_fault("more audio follows")
        return most if np.isnan(last[0, 0]) else np.concatenate([most, last[:1]])

    def _seek(self, sample: int) -> None:
        try:
            self._position = self._sound.seek(sample)
        except soundfile.LibsndfileError as error:
            raise _damaged(sample / self._sound.samplerate, error) from error

    def _check_end(self) -> None:
        sound, path = self._sound, self._path
        if sound.format in ("OGG", "NIST", "W64"):  # their readers may run on to the last part
            truncation.refuse_joined(path)
        if self._stated is not None and self._position < self._stated:
            raise AudioError(
                f"cut off: the file holds {self._position / sound.samplerate:g} s of the "
                f"{self._stated / sound.samplerate:g} s that its header promises"
            )
        if sound.format == "OGG":
            truncation.refuse_surplus(path, truncation.last_ogg_page_end(path))
        elif sound.format == "MP3":
            unread = sum(map(len, iter(partial(os.read, sound.name, BLOCK), b"")))
            with path.open("rb") as file:
                start, end = truncation.skip_id3_tags(file), path.stat().st_size - unread
            # Encoders disagree by one on how frames are counted, so a frame is forgiven.
            frame_bytes = (
                (end - start) * _MP3_FRAME_SAMPLES // max(self._position, sound.samplerate)
            )
            truncation.refuse_surplus(path, end, frame_bytes)
        elif sound.format in _SIZED_FORMATS:
            # With some codecs, libsndfile reads a block into whatever follows the audio.
            overshoot = 0 if _PLAIN_SAMPLES.fullmatch(sound.subtype) else _LARGEST_OVERSHOOT_BYTES
            end = max(0, os.lseek(sound.name, 0, os.SEEK_CUR) - overshoot)
            truncation.refuse_surplus(path, end, overshoot)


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
