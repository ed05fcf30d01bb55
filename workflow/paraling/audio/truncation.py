"""Notice files that hold less or more audio than their headers state.

Decoders quietly shorten the first kind to what is left, and the second to what is stated.
"""

import os
import re
import struct
from functools import reduce
from pathlib import Path
from typing import BinaryIO

import soundfile

from paraling.audio.limits import AudioError

_LOGGED_SHORTFALL = re.compile(
    r"^ *(?:RIF[FX]|riff|Riff size|FORM|data|SSND|Data Size) *: (\d+) \(should be (\d+)\)", re.M
)
_SLACK_BYTES = 64  # some writers count the header in with the samples
_STREAMED_SIZE = range(0x7F000000, 0x80000100)  # with 2**32 - 1, what writers to a pipe put
_SPHERE_HEADER_BYTES = 1024
_OGG_HEADER_BYTES = 27  # the last one counts the segments, whose sizes follow
_LARGEST_OGG_PAGE = _OGG_HEADER_BYTES + 255 + 255 * 255
_ID3_HEADER_BYTES = 10  # the last four give the size of the tag, seven bits each
_ID3V1_BYTES = 128
_APE_FOOTER = struct.Struct("<8s4xI4xI8x")  # the mark, the size without the header, and flags
_SCAN_BYTES = 1 << 20
_HEAD_BYTES = 32
_LOOK_AHEAD_BYTES = 1 << 14

# What stands in the first bytes of a file. Each is long enough not to occur in audio by chance.
_SIGNATURES = (
    rb"WAVEfmt ",
    rb"AIF[FC](?:COMM|FVER)",
    rb"riff\x2e\x91\xcf\x11",  # W64
    rb"NIST_1A\n",
    rb"fLaC[\0\x80]\0\0\x22",
    rb"OggS\0\x02\0{8}",
    rb"(?s)ftyp(?<=\0\0\0.ftyp)[ -~]{4}",  # M4A and MP4
    rb"(?s)\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81\x01",  # Matroska and WebM
    rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",  # WMA
    rb"#!AMR(?:-WB)?\n",
    rb"FLV\x01[\x04\x05]\0\0\0\x09",
)
_SHORTEST_PADDING = 32
_PADDING = re.compile(rb"[\0\xff]{%d}" % _SHORTEST_PADDING)
# Four printable letters and a size, unless they start audio.
_CHUNK_NAME = re.compile(rb"(?=[ -~]{4}.{4})(?!RIF[FX]|RF64|FORM|\.snd|caff|data|SSND)", re.DOTALL)
_CHUNK_HEADERS = {b"FORM": ">4xI", b"RIFX": ">4xI", b"caff": ">4xQ"}  # WAV has "<4xI"


def refuse_cut_off(sound: soundfile.SoundFile, path: Path) -> None:
    """For formats where it shows before decoding. FLAC and MP3 run short while they are read."""
    if sound.format == "OGG":
        is_short = last_ogg_page_end(path) > path.stat().st_size
    elif sound.format == "NIST":
        with path.open("rb") as file:
            count = re.search(rb"sample_count -i (\d+)", file.read(_SPHERE_HEADER_BYTES))
        is_short = count is not None and int(count[1]) > sound.frames
    else:
        is_short = any(
            int(promised) - int(held) > _SLACK_BYTES
            for promised, held in _LOGGED_SHORTFALL.findall(sound.extra_info)
            if int(promised) not in _STREAMED_SIZE and int(promised) != 2**32 - 1
        )
    if is_short:
        raise AudioError("cut off: the file holds less audio than its header promises")


def last_ogg_page_end(path: Path) -> int:
    """Return the offset at which the last page should end, which may be past the file's end.

    A missing end-of-stream mark would be no proof of a cut: live recorders omit it.
    """
    with path.open("rb") as file:
        tail_start = file.seek(-min(_LARGEST_OGG_PAGE, path.stat().st_size), os.SEEK_END)
        tail = file.read()
    page_start = max(0, tail.rfind(b"OggS\0"))
    sizes_start = page_start + _OGG_HEADER_BYTES
    body_start = sizes_start + sum(tail[sizes_start - 1 : sizes_start])
    return tail_start + body_start + sum(tail[sizes_start:body_start])


def refuse_joined(path: Path) -> None:
    """Raise AudioError if the file's own kind of header comes again, as `cat` leaves it."""
    with path.open("rb") as file:
        start = skip_id3_tags(file)
        head = file.read(_HEAD_BYTES)
        if not (first := next(filter(None, (re.search(s, head) for s in _SIGNATURES)), None)):
            return
        start += first.end()
        if head.startswith(b"OggS"):  # each stream of a video has a first page, ahead of all others
            start += file.read(_LARGEST_OGG_PAGE).find(b"OggS\0\0")
        for offset in range(start, path.stat().st_size, _SCAN_BYTES):
            file.seek(offset)
            if first.re.search(file.read(_SCAN_BYTES + _HEAD_BYTES)):
                raise AudioError(
                    "longer than its header states: it is several files joined end to end, as by "
                    "`cat`; use the parts, or join them with an audio tool such as sox or ffmpeg"
                )


def refuse_surplus(path: Path, audio_end: int, slack_bytes: int = 0) -> None:
    """Raise AudioError if more than tags and padding follow the offset where decoding ended.

    `slack_bytes` is how much later than `audio_end` the stated audio may really end.
    """
    reach = _SLACK_BYTES + slack_bytes
    if path.stat().st_size - audio_end <= reach:
        return
    with path.open("rb") as file:
        end = _start_of_closing_tags(file)
        # Samples can look like a chunk's name, so every reading is followed until one fits.
        pending, seen = {audio_end}, {audio_end}
        while pending:
            if end - (position := pending.pop()) <= reach:
                return
            pending |= set(_ends_of_metadata(file, position, reach)) - seen
            seen |= pending
    raise surplus_fault(f"{end - audio_end} more bytes follow")


def surplus_fault(finding: str) -> AudioError:
    return AudioError(
        f"longer than its header states: {finding} the stated end, as when a recorder crashes or "
        "files are joined with `cat`; repair the header, or join the parts with an audio tool"
    )


def ends_with_tag(path: Path) -> bool:
    with path.open("rb") as file:
        return _start_of_closing_tags(file) < path.stat().st_size


def skip_id3_tags(file: BinaryIO) -> int:
    """Move past the ID3v2 tags that stand at the file's position, and return the new one."""
    while (header := file.read(_ID3_HEADER_BYTES)).startswith(b"ID3"):
        file.seek(reduce(lambda size, byte: size << 7 | byte, header[-4:]), os.SEEK_CUR)
    return file.seek(-len(header), os.SEEK_CUR)


def _start_of_closing_tags(file: BinaryIO) -> int:
    """ID3v1, APE and Lyrics3 tags are found from the end of the file, in any order."""
    end = file.seek(0, os.SEEK_END)
    while end >= _ID3V1_BYTES:
        file.seek(end - _ID3V1_BYTES)
        tail = file.read(_ID3V1_BYTES)
        mark, ape_size, ape_flags = _APE_FOOTER.unpack(tail[-_APE_FOOTER.size :])
        if mark == b"APETAGEX" and ape_size:
            end -= ape_size + _APE_FOOTER.size * (ape_flags >> 31)  # the top bit: it has a header
        elif lyrics := re.search(rb"(\d{6})LYRICS200\Z", tail):
            end -= int(lyrics[1]) + len(lyrics[0])
        elif tail.startswith(b"TAG"):
            end -= _ID3V1_BYTES
        else:
            break
    return end


def _ends_of_metadata(file: BinaryIO, position: int, reach: int) -> list[int]:
    """Return where each padding, ID3v2 tag or chunk ends that starts within `reach` bytes."""
    file.seek(0)
    header = struct.Struct(_CHUNK_HEADERS.get(file.read(4), "<4xI"))
    file.seek(position)
    ahead = file.read(_LOOK_AHEAD_BYTES)
    ends = [
        position + name.start() + header.size + length
        for name in _CHUNK_NAME.finditer(ahead[: reach + header.size])
        if name.start() + header.size <= len(ahead)
        and (length := header.unpack_from(ahead, name.start())[0])
    ]
    if (tag := ahead.find(b"ID3", 0, reach)) >= 0:
        file.seek(position + tag)
        ends.append(skip_id3_tags(file))
    if padding := _PADDING.search(ahead, 0, reach + _SHORTEST_PADDING):
        ends.append(position + len(ahead) - len(ahead[padding.start() :].lstrip(b"\0\xff")))
    size = file.seek(0, os.SEEK_END)
    return [end for end in ends if end <= size + _SLACK_BYTES]
