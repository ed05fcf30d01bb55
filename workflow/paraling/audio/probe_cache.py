"""Remember files' facts for as long as the files and the code that measured them are unchanged."""

import hashlib
import importlib.util
import json
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from paraling.audio.facts import AudioFacts
from paraling.files import written_atomically

_MEASURING_MODULES = (
    *("paraling.audio.facts", "paraling.audio.limits", "paraling.audio.decoding"),
    *("paraling.audio.ffmpeg", "paraling.audio.measurement", "paraling.audio.probe"),
    *("paraling.audio.probe_cache", "paraling.audio.truncation", "soundfile"),
)


class FileState(NamedTuple):
    """Tools can restore a file's size and mtime, but not its ctime."""

    size: int
    inode: int
    mtime_ns: int
    ctime_ns: int

    def __str__(self) -> str:
        return " ".join(map(str, self))


def state_of(path: str) -> FileState | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return FileState(status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


def wait_for_clock_tick(states: Iterable[FileState]) -> None:
    """Wait until a further write to any of these files would be sure to change its state."""
    if newest := max((state.ctime_ns for state in states), default=0):
        tick = 0.02 if newest % 10**9 else 2.0  # some file systems keep whole seconds only
        time.sleep(min(tick, max(0, newest / 1e9 + tick - time.time())))


class ProbeCache:
    """One file: a checksum of the code and the entries, then the entries as JSON."""

    def __init__(self, folder: Path | None) -> None:
        self._file = None if folder is None else folder / "audio_facts.cache"
        self._code = b"".join(map(_source_of, _MEASURING_MODULES))
        self._ffmpeg = str((program := shutil.which("ffmpeg")) and state_of(program))
        self._entries: dict[str, list[Any]] = {}
        if self._file is not None:
            with suppress(OSError):
                checksum, _, body = self._file.read_bytes().partition(b"\n")
                if checksum == self._checksum(body):
                    self._entries = json.loads(body)

    def get(self, path: str, state: FileState | None) -> AudioFacts | None:
        if path not in self._entries:
            return None
        known_state, ffmpeg, fields, silences = self._entries[path]
        if tuple(known_state) != state or ffmpeg not in (None, self._ffmpeg):
            return None
        return AudioFacts(**fields, silences=tuple(map(tuple, silences)))

    def put(self, path: str, state: FileState, facts: AudioFacts) -> None:
        fields = {name: getattr(facts, name) for name in AudioFacts.__slots__}
        silences = fields.pop("silences")
        self._entries[path] = [state, self._ffmpeg if facts.by_ffmpeg else None, fields, silences]

    def save(self) -> None:
        if self._file is not None:
            body = json.dumps(self._entries).encode()
            # A cache that cannot be written costs time, and nothing else.
            with suppress(OSError), written_atomically(self._file) as scratch:
                scratch.write_bytes(self._checksum(body) + b"\n" + body)

    def _checksum(self, body: bytes) -> bytes:
        return hashlib.sha256(self._code + body).hexdigest().encode()


def _source_of(module: str) -> bytes:
    spec = importlib.util.find_spec(module)
    return Path(spec.origin).read_bytes() if spec and spec.origin else b""
