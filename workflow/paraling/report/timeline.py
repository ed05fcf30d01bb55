"""Predictions over time: as a Praat TextGrid, as Audacity's labels, and as a figure."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from paraling.audio.reading import Segment
from paraling.errors import ParalingError
from paraling.files import written_atomically
from paraling.report.text import one_line
from paraling.wording import first_few, listing

_FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
_MOST_PANELS = 20
_REJECTED_COLOUR = "#cccccc"


class Interval(NamedTuple):
    start: float
    end: float
    prediction: Any  # a class, a number, or None if rejected
    probabilities: list[Any]
    status: str

    @property
    def text(self) -> str:
        is_number = isinstance(self.prediction, float)
        return f"{self.prediction:.4g}" if is_number else one_line(self.prediction or "")


class Track(NamedTuple):
    """One channel of a file. Its intervals are in order, and do not overlap."""

    file: str
    channel: str | None
    seconds: float
    intervals: list[Interval]


def check_request(format: str, plot: Path | None, clips: list[Segment]) -> None:
    """Refuse what cannot be written, before any audio is read."""
    if format != "csv" and len(files := dict.fromkeys(str(clip.path) for clip in clips)) > 1:
        raise ParalingError(
            f"--format {format} describes one recording, and these are {len(files):,}: "
            f"{first_few(files, 3)}. Predict one at a time."
        )
    if plot and plot.suffix.lower() not in _FIGURE_SUFFIXES:
        raise ParalingError(
            f"--plot {plot}: The name must end in {listing(_FIGURE_SUFFIXES, 'or')}."
        )
    if plot and (count := len({(clip.path, clip.channel) for clip in clips})) > _MOST_PANELS:
        raise ParalingError(f"--plot draws at most {_MOST_PANELS} recordings, not {count:,}.")


def tracks_of(rows: Iterable[list[Any]], lengths: Mapping[str, float]) -> list[Track]:
    """From the header and rows of `Model.clip_rows`. An overlap is split in its middle."""
    header, *body = rows
    first = header.index("prediction")
    found: dict[tuple[str, str | None], dict[tuple[float, float], Interval]] = {}
    for row in body:
        interval = Interval(row[1], row[2], row[first], row[first + 1 : -1], row[-1])
        found.setdefault((row[0], row[3] if first > 3 else None), {})[interval[:2]] = interval
    tracks = []
    for (file, channel), by_span in found.items():
        whole = [by_span[span] for span in sorted(by_span, key=sum)]
        apart, reached = [], 0.0
        for this, following in zip(whole, [*whole[1:], None], strict=True):
            end = min(this.end, (this.end + following.start) / 2) if following else this.end
            if (end := round(end, 6)) > (start := max(this.start, reached)):
                apart.append(this._replace(start=start, end=(reached := end)))
        tracks.append(Track(file, channel, max(lengths[file], reached), apart))
    return tracks


def textgrid(tracks: list[Track]) -> str:
    """In Praat's long text format, with the tiers `prediction`, `probability` and `status`."""
    seconds, tiers = max(track.seconds for track in tracks), {}
    for _, channel, _, intervals in tracks:
        texts = {"prediction": [each.text for each in intervals]}
        if intervals[0].probabilities:
            texts["probability"] = [
                f"{max(each.probabilities):.2f}" if each.text else "" for each in intervals
            ]
        texts["status"] = [each.status for each in intervals]
        for name, column in texts.items():
            by_start = {each.start: text for each, text in zip(intervals, column, strict=True)}
            edges = sorted({0, seconds, *(edge for each in intervals for edge in each[:2])})
            tiers[f"{name} {channel}" if channel else name] = [
                (start, end, by_start.get(start, "")) for start, end in pairwise(edges)
            ]
    span = ["xmin = 0", f"xmax = {seconds}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, spans) in enumerate(tiers.items(), 1):
        tier = ['class = "IntervalTier"', f'name = "{name}"', *span]
        tier.append(f"intervals: size = {len(spans)}")
        for position, (start, end, text) in enumerate(spans, 1):
            quoted = text.replace('"', '""')
            tier += [f"intervals [{position}]:", f"    xmin = {start}", f"    xmax = {end}"]
            tier.append(f'    text = "{quoted}"')
        lines += [f"    item [{number}]:", *(f"        {line}" for line in tier)]
    return "\n".join(lines) + "\n"


def audacity(tracks: list[Track]) -> str:
    """A line of start, end and label for each interval. A status other than `ok` is in brackets."""
    lines = []
    for _, channel, _, intervals in tracks:
        for each in intervals:
            words = [
                channel and f"{channel}:",
                each.text,
                each.status != "ok" and f"({each.status})",
            ]
            label = " ".join(word for word in words if word)
            lines.append(f"{each.start:.6f}\t{each.end:.6f}\t{label}\n")
    return "".join(lines)


WRITERS = {"textgrid": textgrid, "audacity": audacity}


def draw(tracks: list[Track], classes: list[str], file: Path) -> None:
    """A panel for each track, with a lane for each class whose bars are its probabilities."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    from paraling.report.figures import drawing

    colours = {"ok": "#0072b2", "unfamiliar": "#e69f00", "rejected": _REJECTED_COLOUR}
    with drawing():
        height = 1.1 + 0.3 * max(len(classes), 4)
        figure = Figure(figsize=(10, 0.4 + height * len(tracks)), layout="constrained")
        panels = figure.subplots(len(tracks), squeeze=False)[:, 0]
        for axes, (name, channel, seconds, intervals) in zip(panels, tracks, strict=True):
            title = one_line(name).encode(errors="replace").decode()
            axes.set(title=title + f", channel {channel}" * bool(channel), xlabel="seconds")
            axes.set_xlim(0, seconds)
            for status, colour in colours.items():
                _draw_intervals(axes, [i for i in intervals if i.status == status], classes, colour)
            if classes:
                lanes = -np.arange(len(classes))
                axes.set_yticks(lanes + 0.45, map(one_line, classes))
                axes.set(ylim=(lanes[-1], 1), ylabel="probability")
                axes.hlines(lanes, 0, seconds, _REJECTED_COLOUR, linewidth=0.5)
            else:
                axes.set_ylabel("prediction")
        legend = [Patch(color=colour, label=status) for status, colour in colours.items()]
        figure.legend(handles=legend, loc="outside upper right", ncols=len(legend))
        with written_atomically(file) as scratch:
            figure.savefig(scratch, format=file.suffix[1:].lower(), dpi=150)


def _draw_intervals(axes: Any, intervals: list[Interval], classes: list[str], colour: str) -> None:
    """All have one status. A class's bar fills its lane at a probability of 1."""
    if not intervals:
        return
    spans = np.array([each[:2] for each in intervals])
    if intervals[0].prediction is None:
        widths = np.column_stack([spans[:, 0], spans[:, 1] - spans[:, 0]])
        axes.broken_barh(widths, (0, 1), transform=axes.get_xaxis_transform(), facecolor=colour)
    elif not classes:
        axes.hlines([each.prediction for each in intervals], *spans.T, colour, linewidth=2)
    for lane in range(len(classes) * (intervals[0].prediction is not None)):
        tops = [[0, each.probabilities[lane], each.probabilities[lane], 0] for each in intervals]
        outline = spans.repeat(2, axis=1).ravel(), 0.9 * np.ravel(tops) - lane
        axes.fill_between(*outline, -lane, color=colour, linewidth=0)
