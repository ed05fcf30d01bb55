"""Notice files that were cut off, which libsndfile quietly shortens to what is left."""

import os
import re
from pathlib import Path

import soundfile

_LOGGED_SHORTFALL = re.compile(
    r"^ *(?:RIF[FX]|riff|Riff size|FORM|data|SSND|Data Size) *: (\d+) \(should be (\d+)\)", re.M
)
_HEADER_SLACK_BYTES = 64  # some writers count the header in with the samples
_STREAMED_SIZE = range(0x7F000000, 0x80000100)  # with 2**32 - 1, what writers to a pipe put
_SPHERE_HEADER_BYTES = 1024
_OGG_HEADER_BYTES = 27  # the last one counts the segments, whose sizes follow
_LARGEST_OGG_PAGE = _OGG_HEADER_BYTES + 255 + 255 * 255


def is_cut_off(sound: soundfile.SoundFile, path: Path) -> bool:
    """For formats where it shows before decoding. FLAC and MP3 run short while they are read."""
    if sound.format == "OGG":
        return _ends_within_a_page(path)
    if sound.format == "NIST":
        with path.open("rb") as file:
            count = re.search(rb"sample_count -i (\d+)", file.read(_SPHERE_HEADER_BYTES))
        return count is not None and int(count[1]) > sound.frames
    return any(
        int(promised) - int(held) > _HEADER_SLACK_BYTES
        for promised, held in _LOGGED_SHORTFALL.findall(sound.extra_info)
        if int(promised) not in _STREAMED_SIZE and int(promised) != 2**32 - 1
    )


def _ends_within_a_page(path: Path) -> bool:
    """A missing end-of-stream mark would be no proof: live recorders omit it."""
    with path.open("rb") as file:
        file.seek(-min(_LARGEST_OGG_PAGE, path.stat().st_size), os.SEEK_END)
        tail = file.read()
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    if len(page) < _OGG_HEADER_BYTES:
        return True
    body_start = _OGG_HEADER_BYTES + page[_OGG_HEADER_BYTES - 1]
    return len(page) < body_start + sum(page[_OGG_HEADER_BYTES:body_start])
