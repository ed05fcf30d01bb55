"""Users' files as text."""

from pathlib import Path

from charset_normalizer import from_bytes

from paraling.errors import ParalingError

MAX_TABLE_BYTES = 200_000_000


def check_size(path: Path, max_bytes: int = MAX_TABLE_BYTES) -> None:
    """Refuse a file that is missing, or past the limit."""
    if not path.is_file():
        cause = "This is a folder, not a file." if path.is_dir() else "There is no such file."
        raise ParalingError(f"{path}: {cause}")
    if path.stat().st_size > max_bytes:
        raise ParalingError(
            f"{path}: The file is larger than the limit of {max_bytes // 10**6} MB. "
            "Check that it is the right one, and remove what the run does not need."
        )


def read_text(path: Path, encoding: str | None = None, *, max_bytes: int = MAX_TABLE_BYTES) -> str:
    """The file's text with no BOM, and with `\\n` ending each line."""
    try:
        check_size(path, max_bytes)
        data = path.read_bytes()
        text = data.decode(encoding) if encoding else _decoded(data, path)
    except OSError as error:
        raise ParalingError(f"{path}: {error.strerror}.") from None
    except UnicodeError as error:
        raise ParalingError(f"{path}: Not {encoding} text ({error}). Check `encoding`.") from None
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise ParalingError(
            f"{path}, line {line}: Found a NUL byte. Save the file as UTF-8 text. "
            "A table in UTF-16 with no BOM needs `encoding: utf-16-le`."
        )
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _decoded(data: bytes, path: Path) -> str:
    # File names and codes look like noise to a detector made for prose, which would then take
    # valid UTF-8 for cp1252. With one byte to judge, it takes the first encoding that decodes all.
    text = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=10.0,
        preemptive_behaviour=False,
    ).best()
    if text is None:
        raise ParalingError(
            f"{path}: Not UTF-8, UTF-16 or cp1252 text. "
            "Save it as UTF-8, or for a table give the corpus an `encoding`."
        )
    return str(text)
