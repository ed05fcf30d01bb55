"""Safe names for files, and writing that leaves a whole file or none."""

import glob
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PLAIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")


def slug(name: str) -> str:
    """A user's name as one path component. Plain names stay; others gain a digest."""
    if _PLAIN.fullmatch(name):
        return name
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] or "name"
    return f"{readable}.{hashlib.sha256(name.encode()).hexdigest()[:10]}"


@contextmanager
def written_atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` when the block ends without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def remove_partial_files(path: Path) -> None:
    """What killed writers of `path` left behind."""
    for scratch in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        scratch.unlink(missing_ok=True)


def file_digest(path: Path) -> str:
    """Of the file's bytes. A file that cannot be read has an empty digest."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return ""


def users_path(place: str, base: Path) -> Path:
    """A path as a config has it, which starts from the config's folder `base`."""
    expanded = os.path.expanduser(place.replace("\\", "/"))  # noqa: PTH111  (never raises)
    return Path(os.path.normpath(base.resolve() / expanded))
