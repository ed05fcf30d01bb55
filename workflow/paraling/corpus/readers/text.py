"""Users' files as text."""

import gzip
import io
import zlib
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from paraling.errors import ParalingError

MAX_TABLE_BYTES = 200_000_000
# By default the library judges how much like prose a text is, which file names and codes are not.
_FIRST_THAT_DECODES: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "cp1252"],
    "preemptive_behaviour": False,
    "threshold": 10.0,
    "steps": 1,
    "chunk_size": 1,
}


def check_size(path: Path, max_bytes: int = MAX_TABLE_BYTES) -> None:
    """Refuse a file that is missing, or past the limit."""
    if not path.is_file():
        cause = "This is a folder, not a file." if path.is_dir() else "There is no such file."
        raise ParalingError(f"{path}: {cause}")
    if path.stat().st_size > max_bytes:
        raise _too_large(path, "is larger", max_bytes)


def _too_large(path: Path, how: str, max_bytes: int) -> ParalingError:
    return ParalingError(
        f"{path}: The file {how} than the limit of {max_bytes // 10**6:,} MB. "
        "Check that it is the right one, and remove what the run does not need."
    )


def read_bytes(path: Path, max_bytes: int = MAX_TABLE_BYTES) -> bytes:
    """Return the file's content. A gzip file is unpacked, though no further than the limit."""
    check_size(path, max_bytes)
    try:
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(max_bytes + 1)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ParalingError(f"{path}: The gzip file is damaged or cut off ({error}).") from None
    except OSError as error:
        raise ParalingError(f"{path}: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise _too_large(path, "unpacks to more", max_bytes)
    return data


def read_text(path: Path, encoding: str | None = None, *, max_bytes: int = MAX_TABLE_BYTES) -> str:
    """Return the file's text with no BOM, and with `\\n` ending each line."""
    data = read_bytes(path, max_bytes)
    try:
        text = data.decode(encoding) if encoding else from_bytes(data, **_FIRST_THAT_DECODES).best()
    except UnicodeError as error:
        raise ParalingError(f"{path}: Not {encoding} text ({error}). Check `encoding`.") from None
    if text is None:
        raise ParalingError(
            f"{path}: Not UTF-8, UTF-16 or cp1252 text. "
            "Save it as UTF-8, or for a table give the corpus an `encoding`."
        )
    return str(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
