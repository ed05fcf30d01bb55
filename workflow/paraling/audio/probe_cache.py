"""Remember files' facts for as long as the files and the code that measured them are unchanged."""

import hashlib
import importlib.util
import json
import re
import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from paraling.audio.facts import AudioFacts
from paraling.files import written_atomically

_AUDIO_PACKAGE = Path(__file__).parent
_IMPORTED = re.compile(rb"\n *(?:import (\w+)|from (\w+)[\w.]* import )")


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
    """The facts of one channel, or of the mean of the channels, by the path of each file."""

    def __init__(self, folder: Path | None, channel: int | None) -> None:
        name = "audio_facts.cache" if channel is None else f"audio_facts.{channel}.cache"
        self._file = None if folder is None else folder / name
        self._ffmpeg = str((program := shutil.which("ffmpeg")) and state_of(program))
        self._entries: dict[str, list[Any]] = json.loads(read_cached(self._file) or "{}")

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
            write_cached(self._file, json.dumps(self._entries).encode())


def read_cached(file: Path | None) -> bytes | None:
    """Return what `write_cached` stored, unless it is damaged or the audio code has changed."""
    if file is not None:
        with suppress(OSError):
            checksum, _, body = file.read_bytes().partition(b"\n")
            if checksum == _checksum(body):
                return body
    return None


def write_cached(file: Path | None, body: bytes) -> None:
    """Store `body` after a line with its checksum. A failure to write only costs time later."""
    if file is not None:
        with suppress(OSError), written_atomically(file) as scratch:
            scratch.write_bytes(_checksum(body) + b"\n" + body)


def _checksum(body: bytes) -> bytes:
    checksum = hashlib.sha256(_code_digest(_AUDIO_PACKAGE))
    checksum.update(body)
    return checksum.hexdigest().encode()


@cache
def _code_digest(package: Path) -> bytes:
    """Digest every module of the package, and the date of each library that they import.

    Asking for the libraries' versions would take longer than the rest of a small check.
    """
    code = b"".join(module.read_bytes() for module in sorted(package.glob("*.py")))
    names = {b"".join(match).decode() for match in _IMPORTED.findall(code)}
    for name in sorted(names - sys.stdlib_module_names - {"paraling"}):
        spec = importlib.util.find_spec(name)
        if spec and spec.origin and (state := state_of(spec.origin)):
            code += f"{name} {state.size} {state.mtime_ns}".encode()
    return hashlib.sha256(code).digest()
