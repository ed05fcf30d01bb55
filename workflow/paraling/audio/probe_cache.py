"""Remember files' facts for as long as the files and the code that measured them are unchanged."""

import hashlib
import importlib.util
import json
import os
import re
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from paraling.audio.facts import AudioFacts
from paraling.files import written_atomically

_FIELDS = [field.name for field in fields(AudioFacts) if field.name != "fingerprint"]
_STATE, _SILENCES = _FIELDS.index("file_state"), _FIELDS.index("silences")
_FINGERPRINTS = "fingerprints.cache"
_AUDIO_PACKAGE = Path(__file__).parent
_IMPORTED = re.compile(rb"\n *(?:import (\w+)|from (\w+)[\w.]* import )")


class FileState(NamedTuple):
    """Tools can restore a file's size and mtime, but not its ctime."""

    size: int
    inode: int
    mtime_ns: int
    ctime_ns: int

    def __str__(self) -> str:
        return f"{self.size} {self.inode} {self.mtime_ns} {self.ctime_ns}"


def state_of(path: str) -> FileState | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path would take longer than the call)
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
        self._entries: dict[str, list[Any]] = json.loads(read_cached(self._file) or "{}")

    def get(self, path: str, state: FileState | None) -> AudioFacts | None:
        if (entry := self._entries.get(path)) is None or entry[_STATE] != str(state):
            return None
        entry[_SILENCES] = tuple(map(tuple, entry[_SILENCES]))
        return AudioFacts(*entry)

    def put(self, path: str, facts: AudioFacts) -> None:
        self._entries[path] = [getattr(facts, name) for name in _FIELDS]

    def save(self) -> None:
        if self._file is not None:
            write_cached(self._file, json.dumps(self._entries).encode())


def read_fingerprints(folder: Path | None) -> dict[str, bytes]:
    """Return the fingerprints that are kept in `folder`, by the digests of their audio."""
    head, _, body = (read_cached(folder and folder / _FINGERPRINTS) or b"{}").partition(b"\n")
    sizes = json.loads(head)
    ends = zip(sizes, accumulate(sizes.values()), strict=True)
    return {digest: body[end - sizes[digest] : end] for digest, end in ends}


def write_fingerprints(folder: Path | None, fingerprints: Mapping[str, bytes]) -> None:
    """Store a line of JSON with the size of each fingerprint, and then the fingerprints."""
    if folder is not None:
        sizes = json.dumps({digest: len(each) for digest, each in fingerprints.items()})
        body = b"".join([sizes.encode(), b"\n", *fingerprints.values()])
        write_cached(folder / _FINGERPRINTS, body)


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
