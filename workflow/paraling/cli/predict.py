"""`paraling predict`: a saved model on files, folders and manifests."""

import csv
import os
import signal
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from paraling.audio.clips import Place
from paraling.audio.reading import Segment
from paraling.corpus.labels import UNLABELLED, usual_spellings
from paraling.corpus.readers.manifest import is_table, read_manifest
from paraling.corpus.readers.pattern import read_folder
from paraling.corpus.readers.table import TableOptions, column_key
from paraling.corpus.recordings import locate_recordings
from paraling.errors import ParalingError
from paraling.report import timeline
from paraling.report.text import csv_cell, one_line
from paraling.systems.model import Model, load_model
from paraling.systems.replay import STATUSES, Answer, Outcome
from paraling.wording import counted, first_few

_FAR_LONGER = 3  # times the longest training clip
_ASSUMED_LONGEST = 20  # seconds, for a model that does not say


class _Listed(NamedTuple):
    audio: Segment
    file: str  # as the command or the manifest names it
    speaker: str | None = None  # a name holds within one table only, and so starts with the table's
    unit: str | None = None  # its value in the column of `--by`

    def name(self, span: tuple[float, float] | None = None) -> str:
        start, end = span or self.audio[1:3]
        times = "" if start is None else f" from {start:g} s" + (f" to {end:g} s" if end else "")
        return self.file + times


def predict(
    model_file: Path,
    sources: Sequence[Path],
    window: float | None = None,
    hop: float | None = None,
    segment: bool = False,
    by: str | None = None,
    format: str = "csv",
    plot: Path | None = None,
) -> int:
    """Returns the exit status."""
    model, counts = load_model(model_file), Counter[str]()
    cutter = model.cutter(segment, window, hop, dashes="--")
    if (format != "csv" or plot) and (by or not cutter):
        option = "--plot" if plot else f"--format {format}"
        raise ParalingError(f"{option} needs --segment or --window, and takes no --by.")
    listed = [each for source in sources for each in _listed(source, by, counts)]
    if model.needs_speakers:
        listed = _having(
            "speaker", listed, f"{model_file}: This model normalises by speaker", counts
        )
    if by:
        listed = _having("unit", listed, f"--by names `{by}`", counts, by)
    timeline.check_request(format, plot, [each.audio._replace(path=each.file) for each in listed])

    clips, speakers = [each.audio for each in listed], [each.speaker or "" for each in listed]
    lengths: dict[str, float] = {}
    # File names that are not UTF-8 come out as the bytes that they are.
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", line_buffering=True)  # type: ignore[union-attr]
    try:
        with closing(model.replay.outcomes(clips, speakers, cutter)) as outcomes:
            answers = _answers(model, outcomes, listed, counts, lengths)
            rows: Iterable[list] = (
                model.unit_rows(answers, [each.unit for each in listed], by)
                if by
                else model.clip_rows(
                    answers, [each.audio._replace(path=each.file) for each in listed], bool(cutter)
                )
            )
            if format != "csv" or plot:
                rows = [*rows]
                tracks = timeline.tracks_of(rows, lengths)
            if format == "csv":
                csv.writer(_BelowTheBar(), lineterminator="\n").writerows(
                    map(csv_cell, r) for r in rows
                )
            elif tracks:
                sys.stdout.write(timeline.WRITERS[format](tracks))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for Python's last flush
        return 128 + signal.SIGPIPE
    if plot and tracks:
        timeline.draw(tracks, model.classes, plot)
    noun = "piece" if segment else "window" if cutter else "clip"
    _say(_summary(counts, noun))
    return 1 if counts["fault"] else 0


class _BelowTheBar:
    """Standard output, written so that rows do not run into the progress bar."""

    def write(self, text: str) -> None:
        tqdm.write(text, end="") if sys.stdout.isatty() else sys.stdout.write(text)


def _say(message: str) -> None:
    tqdm.write(one_line(message), sys.stderr)


def _fault(message: str, counts: Counter[str]) -> None:
    counts["fault"] += 1
    _say(message)


def _summary(counts: Counter[str], noun: str) -> str:
    total = counted(sum(counts[status] for status in STATUSES), noun)
    faults = f"; {counted(counts['fault'], 'fault')}" if counts["fault"] else ""
    return f"{total}: {', '.join(f'{counts[status]:,} {status}' for status in STATUSES)}{faults}."


def _listed(source: Path, by: str | None, counts: Counter[str]) -> list[_Listed]:
    try:
        if source.is_dir():
            files = [str(source / row.cells["file"]) for row in read_folder(source).rows]
        elif is_table(source):
            return _in_manifest(source, column_key(by or "file"), counts)
        else:
            files = [str(source)]
    except ParalingError as error:
        _fault(str(error), counts)
        return []
    except OSError as error:
        _fault(f"{source}: {error.strerror}.", counts)
        return []
    is_unit = column_key(by or "") == "file"
    return [_Listed(Segment(file), file, unit=file if is_unit else None) for file in files]


def _in_manifest(manifest: Path, by: str, counts: Counter[str]) -> list[_Listed]:
    table = read_manifest(manifest, TableOptions())
    if not table.rows:
        raise ParalingError(f"{manifest}: The table lists no clips.")
    found = locate_recordings(table)
    for row in table.rows:
        if row.fault:
            _fault(f"{row.place}: {row.fault}", counts)
    if by not in table.columns:
        by = next((key for key, name in table.columns.items() if column_key(name) == by), by)
    usual = usual_spellings(row.cells.get(by, "") for row, _ in found)
    listed = []
    for row, each in found:
        cell = row.cells.get(by, "")
        is_unknown = cell in UNLABELLED or (by == "speaker" and not each.speaker)
        unit = each.file if by == "file" else None if is_unknown else usual[cell]
        audio = Segment(each.path, each.start, each.end, each.channel)
        listed.append(
            _Listed(audio, each.file, each.speaker and f"{manifest}/{each.speaker}", unit)
        )
    return listed


def _having(
    field: str, listed: list[_Listed], why: str, counts: Counter[str], column: str = "speaker"
) -> list[_Listed]:
    """Those with a value in `field`, which comes from the manifest's `column`."""
    if not any(getattr(each, field) for each in listed):
        raise ParalingError(f"{why}. Give a manifest with the columns `file` and `{column}`.")
    for each in listed:
        if not getattr(each, field):
            _fault(f"{each.name()}: it has no `{column}`, which is needed here", counts)
    return [each for each in listed if getattr(each, field)]


def _answers(
    model: Model,
    outcomes: Iterable[tuple[Place, Outcome]],
    listed: list[_Listed],
    counts: Counter[str],
    lengths: dict[str, float],
) -> Iterator[tuple[Place, Answer]]:
    """Report faults and progress, count the statuses, and note the files' lengths in seconds."""
    longest, too_long = model.about.get("longest_seconds", _ASSUMED_LONGEST), []
    layout = "{percentage:3.0f} % |{bar}| {elapsed}, {remaining} left"
    with tqdm(total=len(listed), bar_format=layout, disable=None, leave=False) as bar:
        for place, outcome in outcomes:
            clip, done = listed[place.clip], 1.0
            if place.span:
                start, end = clip.audio.start or 0, clip.audio.end or place.file_seconds
                done = min(1, (place.span[1] - start) / (end - start)) if end else 0
                lengths[clip.file] = place.file_seconds or 0
            bar.update(max(0, place.clip + done - bar.n))
            if isinstance(outcome, ParalingError):
                way_out = ", or use --segment" * ("a clip may have" in str(outcome))
                _fault(f"{clip.name(place.span)}: {outcome}{way_out}", counts)
                continue
            counts[outcome.status] += 1
            if not place.span and outcome.seconds > max(_FAR_LONGER * longest, 10):
                too_long.append(clip.name())
            yield place, outcome
    if too_long:
        _say(
            f"Far longer than the training clips: {first_few(too_long, 3)}. "
            "Use --segment to predict each utterance, and add --by file for one decision."
        )
