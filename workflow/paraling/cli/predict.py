"""`paraling predict`: a saved model on files, folders and manifests, as CSV."""

import csv
import math
import os
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from paraling.audio.facts import AudioFacts
from paraling.audio.limits import LONGEST_CLIP_SECONDS, SHORTEST_CLIP_SECONDS, span_fault
from paraling.audio.probe import clip_fault, probe_files
from paraling.audio.reading import Segment
from paraling.corpus.dataset import channel_name
from paraling.corpus.readers.manifest import read_manifest
from paraling.corpus.readers.pattern import read_folder
from paraling.corpus.readers.table import TableOptions
from paraling.corpus.recordings import Recording, locate_recordings
from paraling.errors import ParalingError
from paraling.report.text import csv_cell, one_line
from paraling.wording import counted

if TYPE_CHECKING:
    from paraling.systems.model import Model

SHORTEST_HOP = 0.01  # one frame
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq")
_BATCH = 256  # recordings that are checked at a time, so that the first rows come early


@dataclass(frozen=True)
class Windows:
    length: float
    hop: float

    @classmethod
    def asked_for(cls, length: float | None, hop: float | None) -> "Windows | None":
        if length is None:
            if hop is not None:
                raise ParalingError("--hop needs --window.")
            return None
        hop = length / 2 if hop is None else hop
        for name, value, least in (
            ("window", length, SHORTEST_CLIP_SECONDS),
            ("hop", hop, SHORTEST_HOP),
        ):
            if not least <= value <= LONGEST_CLIP_SECONDS:
                raise ParalingError(
                    f"--{name} is {value:g}. Allowed: {least} to {LONGEST_CLIP_SECONDS} seconds."
                )
        return cls(length, hop)

    def over(self, start: float, end: float) -> list[tuple[float, float]]:
        """The last window is moved back to stop at `end`. A shorter stretch is one window."""
        last = max(start, end - self.length)
        steps = math.ceil(round((last - start) / self.hop, 6))
        starts = [*(start + step * self.hop for step in range(steps)), last]
        return [(round(at, 6), round(min(at + self.length, end), 6)) for at in starts]


class _Faults:
    def __init__(self) -> None:
        self.count = 0

    def report(self, message: str) -> None:
        self.count += 1
        print(one_line(message), file=sys.stderr)


def predict(
    model_file: Path, sources: Sequence[Path], window: float | None, hop: float | None
) -> int:
    """Returns the exit status."""
    windows = Windows.asked_for(window, hop)

    from paraling.systems.model import load_model

    model, faults = load_model(model_file), _Faults()
    recordings = [recording for source in sources for recording in _listed(source, faults)]
    if model.needs_speakers:
        recordings = _with_speakers(recordings, model_file, faults)
    # File names that are not UTF-8 come out as the bytes that they are.
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", line_buffering=True)  # type: ignore[union-attr]
    writer, predicted = csv.writer(sys.stdout, lineterminator="\n"), -1
    try:
        for row in _table(model, recordings, windows, faults):
            writer.writerow(map(csv_cell, row))
            predicted += 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for Python's last flush
        return 128 + signal.SIGPIPE
    if faults.count:
        print(f"{counted(faults.count, 'fault')}; {predicted:,} predicted.", file=sys.stderr)
    return 1 if faults.count else 0


def _listed(source: Path, faults: _Faults) -> list[Recording]:
    try:
        if source.is_dir():
            files = [str(source / row.cells["file"]) for row in read_folder(source).rows]
        elif source.suffix.lower() in _TABLE_SUFFIXES:
            return _in_manifest(source, faults)
        else:
            files = [str(source)]
    except ParalingError as error:
        faults.report(str(error))
        return []
    except OSError as error:
        faults.report(f"{source}: {error.strerror}.")
        return []
    return [Recording(file, file, None, None, None) for file in files]


def _in_manifest(manifest: Path, faults: _Faults) -> list[Recording]:
    table = read_manifest(manifest, TableOptions())
    if not table.rows:
        raise ParalingError(f"{manifest}: The table lists no clips.")
    found = locate_recordings(table)
    for row in table.rows:
        if row.fault:
            faults.report(f"{row.place}: {row.fault}")
    # As between corpora, a speaker's name holds within one table only.
    return [replace(r, speaker=r.speaker and f"{manifest}/{r.speaker}") for _, r in found]


def _with_speakers(recordings: list[Recording], model: Path, faults: _Faults) -> list[Recording]:
    if not any(recording.speaker for recording in recordings):
        raise ParalingError(
            f"{model}: This model normalises by speaker. "
            "Give a manifest with the columns `file` and `speaker`."
        )
    for recording in recordings:
        if not recording.speaker:
            faults.report(f"{_name(recording)}: it has no `speaker`, which this model needs")
    return [recording for recording in recordings if recording.speaker]


def _table(
    model: "Model", recordings: list[Recording], windows: Windows | None, faults: _Faults
) -> Iterator[list[object]]:
    """The header, and then each clip's row."""
    timed = windows or any(recording.start is not None for recording in recordings)
    place = ["file", "start", "end"] if timed else ["file"]
    channel = any(recording.channel is not None for recording in recordings)
    yield [
        *place,
        *["channel"] * channel,
        "prediction",
        *(f"probability_{name}" for name in model.classes),
    ]
    size = len(recordings) if model.needs_speakers else _BATCH
    for first in range(0, len(recordings), size):
        clips = list(_clips(recordings[first : first + size], windows, faults))
        segments = [Segment(clip.path, clip.start, clip.end, clip.channel) for clip in clips]
        with closing(model.replay.outcomes(segments, [c.speaker or "" for c in clips])) as outcomes:
            for clip, outcome in zip(clips, outcomes, strict=True):
                if isinstance(outcome, ParalingError):
                    faults.report(f"{_name(clip)}: {outcome}")
                    continue
                scores = outcome[None]
                shares = model.calibration.probabilities(scores)[0] if model.classes else []
                where = [getattr(clip, key) for key in place] + [
                    channel_name(clip.channel)
                ] * channel
                yield [*where, model.decide(scores).item(), *shares]


def _clips(
    recordings: Sequence[Recording], windows: Windows | None, faults: _Faults
) -> Iterable[Recording]:
    """Of the recordings that can be used."""
    probed = probe_files([recording.path for recording in recordings], None)
    for recording in recordings:
        facts = probed[recording.path]
        try:
            yield from _cut(recording, facts, windows)
        except ParalingError as fault:
            faults.report(f"{_name(recording)}: {fault}")
            continue
        if facts.silent:
            note = f"Note: {_name(recording)} is silent, so its prediction means nothing."
            print(one_line(note), file=sys.stderr)


def _cut(recording: Recording, facts: AudioFacts, windows: Windows | None) -> list[Recording]:
    start, end = recording.start, recording.end
    if fault := facts.fault or span_fault(facts.seconds, start, end):
        raise ParalingError(fault)
    clips = [recording]
    stretch = start or 0.0, min(end or facts.seconds, facts.seconds)
    if windows:
        clips = [replace(recording, start=a, end=b) for a, b in windows.over(*stretch)]
    if fault := clip_fault(facts, clips[0].start, clips[0].end):
        is_long = stretch[1] - stretch[0] > LONGEST_CLIP_SECONDS
        raise ParalingError(f"{fault}, or use --window" if is_long else fault)
    return clips


def _name(clip: Recording) -> str:
    if clip.start is None:
        return clip.file
    return f"{clip.file} from {clip.start:g} s" + (f" to {clip.end:g} s" if clip.end else "")
