"""Decode with ffmpeg what libsndfile cannot read."""

import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import numpy as np

from paraling.audio.limits import MachineError

# Only containers that hold their own samples: a playlist would open other files or addresses.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,shn,tta,w64,wav,wv"
)
# Sun AU has the simplest header that carries the rate and the channels through a pipe.
_AU_HEADER = struct.Struct(">4xI8xII")
_AU_SAMPLE = np.dtype(">f4")
_DURATION = re.compile(r"^\[info\]   Duration: (\d+):(\d+):([\d.]+)", re.M)
_COMPLAINT = re.compile(r"^(?:\[[^]\n]* @ \w+\] )*\[(?:error|fatal|panic)\] (.*)", re.M)


class FfmpegPipe:
    """The samples that a running ffmpeg writes, at the file's own rate."""

    def __init__(self, process: "subprocess.Popen[bytes]", log: Path, url: str) -> None:
        self._process, self._log, self._url = process, log, url
        self._output = cast(IO[bytes], process.stdout)
        header = self._take(_AU_HEADER.size)
        if len(header) < _AU_HEADER.size:
            raise MachineError("ffmpeg found no audio in it")
        header_size, self.sample_rate, self.channels = _AU_HEADER.unpack(header)
        self._take(header_size - _AU_HEADER.size)
        self.header_seconds: float | None = None
        if duration := _DURATION.search(log.read_text(errors="replace")):
            hours, minutes, seconds = map(float, duration.groups())
            self.header_seconds = 3600 * hours + 60 * minutes + seconds

    def read(self, count: int) -> np.ndarray:
        samples = np.frombuffer(self._take(count * self.channels * _AU_SAMPLE.itemsize), _AU_SAMPLE)
        return samples.astype(np.float32).reshape(-1, self.channels)

    def _take(self, size: int) -> bytes:
        taken = self._output.read(size)
        if len(taken) < size:
            status = self._process.wait()
            # ffmpeg ends with status 0 after some errors, such as a cut-off Matroska file.
            complaint = _COMPLAINT.search(self._log.read_text(errors="replace"))
            if status or complaint:
                cause = complaint[1].removeprefix(f"{self._url}: ") if complaint else status
                raise MachineError(f"not audio, or cut off or damaged (ffmpeg: {cause})")
        return taken


@contextmanager
def piped_from_ffmpeg(path: Path, refusal: str) -> Iterator[FfmpegPipe]:
    """Decode the first audio stream. `refusal` is why libsndfile would not."""
    if not (program := shutil.which("ffmpeg")):
        raise MachineError(
            f"libsndfile cannot read it ({refusal}), and ffmpeg, which reads M4A and other "
            "formats, is not installed; install ffmpeg or convert the file to WAV or FLAC"
        )
    url = f"file:{path.absolute()}"
    command = [
        *(program, "-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info", "-xerror"),
        *("-protocol_whitelist", "file", "-format_whitelist", _CONTAINERS, "-threads", "1"),
        *("-i", url, "-map", "0:a:0", "-map_metadata", "-1"),
        *("-codec:a", "pcm_f32be", "-f", "au", "pipe:1"),
    ]
    with tempfile.NamedTemporaryFile(prefix="paraling-ffmpeg-") as log:
        try:
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)
        except OSError as error:
            raise MachineError(f"{program} does not start: {error.strerror}") from error
        with process:
            try:
                yield FfmpegPipe(process, Path(log.name), url)
            finally:
                process.kill()
