"""A Praat TextGrid or an ELAN file as a table: a row for each interval, a column for each tier."""

import io
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from paraling.corpus.readers.table import FILL_IN, Row, Table, TableOptions, column_key
from paraling.corpus.readers.text import check_size, read_bytes, read_text
from paraling.errors import ParalingError

TIER_SUFFIXES = (".textgrid", ".eaf")
# The library would read these times without their sign or exponent.
_ODD_TIME = re.compile(r"^([^\"\n]*= *| *)(-[\d.]+(?:e[-+]?\d+)?|[\d.]+e[-+]?\d+) *$", re.M | re.I)


class _Interval(NamedTuple):
    start: float  # seconds
    end: float
    text: str


@dataclass
class _Tier:
    name: str  # as the file has it
    column: str  # the name without ELAN's `@participant`
    speaker: str = ""
    intervals: list[_Interval] = field(default_factory=list)  # those with text, in order
    unaligned: int = 0  # how many more have no times of their own

    def overlapping(self, clip: _Interval) -> list[_Interval]:
        first = bisect_right(self.intervals, clip.start, key=lambda each: each.end)
        return self.intervals[first : bisect_right(self.intervals, (clip.end,))]


def read_tiers(path: Path, suffix: str, options: TableOptions) -> Table:
    """The intervals with text in the tiers of the labels are the clips. Other tiers describe them.

    Each row also has the columns `tier` and `text`, and `speaker` for ELAN's participant.
    """
    try:
        tiers, media = _elan_tiers(path) if suffix == ".eaf" else (_praat_tiers(path, options), [])
    except ParalingError:
        raise
    except Exception:  # The library raises whatever its parsing runs into.
        raise ParalingError(
            f"{path}: The file is damaged, cut off or in another format. Open it in "
            + ("ELAN and save it." if suffix == ".eaf" else "Praat and save it as a text file.")
        ) from None
    own_name = Path(path.name.removesuffix(".gz")).stem
    file = next((name for name in media if options.has_audio(name, path)), own_name)
    used = options.named_keys()
    chosen = _clip_tiers(tiers, path, options, by_tier="tier" in used)
    keys = {tier.column: column_key(tier.column) for tier in tiers}
    rows: dict[object, Row] = {}
    for tier in chosen:
        if tier.unaligned:
            raise ParalingError(
                f"{path}: Annotations in the tier `{tier.name}` have no times of their own. "
                "Align them in ELAN, or name their parent tier with `tables`."
            )
        others = [o for o in tiers if o.speaker in (tier.speaker, "") or not tier.speaker]
        for clip in tier.intervals:
            found: dict[str, list[_Interval]] = defaultdict(list)
            for other in others:
                near = other.overlapping(clip)
                # Another tier of clips speaks only for the very same stretch.
                same = [each for each in near if each[:2] == clip[:2]]
                found[keys[other.column]] += same if any(other is t for t in chosen) else near
            cells = {key: _text_of(clip, near) for key, near in found.items()}
            cells = {"speaker": tier.speaker} | cells | {keys[tier.column]: clip.text}
            cells |= {"file": file, "start": f"{clip.start:.6f}", "end": f"{clip.end:.6f}"}
            # Two tiers of labels with the same stretch are one clip.
            identity = len(rows) if {"tier", "text"} & used - {*keys.values()} else repr(cells)
            place = f"{path.name}, tier {tier.name} at {clip.start:g} s"
            cells = {"tier": tier.name, "text": clip.text} | cells
            rows.setdefault(identity, Row(place, cells, str(path.parent)))
    # Where the config reads the clips' tier by its name, `text` would only repeat the labels.
    has_text = bool("text" in used or options.tables or not used & {keys[t.column] for t in chosen})
    names = ["tier", *["text"] * has_text, *["speaker"] * any(t.speaker for t in chosen), *keys]
    columns = {column_key(name): name for name in (*names, "file", "start", "end")}
    hidden = columns.keys() - {"start", "end"}
    return Table(path.name, columns, list(rows.values()), not_stretch=hidden)


def check_tiers_found(table: Table, names: Sequence[str]) -> None:
    """Refuse a name under `tables` that is no tier in any of a corpus's files."""
    if names and table.columns.keys() >= {"tier", "text", "start"}:
        tiers = {column_key(name) for name in {row.cells.get("tier", "") for row in table.rows}}
        if absent := [name for name in names if column_key(name) not in {*tiers, *table.columns}]:
            raise ParalingError(f"{table.source}: No file has the tier `{absent[0]}`.")


def _clip_tiers(
    tiers: list[_Tier], path: Path, options: TableOptions, *, by_tier: bool
) -> list[_Tier]:
    """Return the tiers that `tables` names, else those of the labels, else all if that is clear."""
    names = ", ".join(tier.name for tier in tiers) or "none"
    labels = {options.sources.get(key, key) for key in options.labels}
    wanted = set(map(column_key, options.tables)) or labels
    named = [tier for tier in tiers if {column_key(tier.name), column_key(tier.column)} & wanted]
    if options.tables and not named:
        raise ParalingError(f"{path}: No tier is named in `tables`. Its interval tiers: {names}.")
    filled = [tier for tier in tiers if tier.intervals or tier.unaligned]
    is_clear = len({tier.speaker for tier in filled}) == len(filled)
    if not options.labels - {column_key(FILL_IN)}:  # No task has been chosen.
        return named or [tier for tier in filled if not tier.unaligned]
    if not (named or is_clear or by_tier):
        raise ParalingError(
            f"{path}: No tier is named as a task's labels are. Say which tiers' intervals are the "
            f"clips, with `tables: [NAME]`. Its interval tiers: {names}."
        )
    return named or filled


def _text_of(clip: _Interval, intervals: list[_Interval]) -> str:
    """Return the text that covers over half of the clip, unless others cover a tenth of it."""
    shares: dict[str, float] = defaultdict(float)
    for start, end, text in intervals:
        shares[text] += (min(end, clip.end) - max(start, clip.start)) / (clip.end - clip.start or 1)
    best = max(shares, key=shares.__getitem__, default="")
    return best if shares[best] > 0.5 and sum(shares.values()) - shares[best] < 0.1 else ""


def _praat_tiers(path: Path, options: TableOptions) -> list[_Tier]:
    from pympi.Praat import TextGrid

    def plain(time: re.Match[str]) -> str:
        if float(time[2]) < -1e-6:
            raise ParalingError(f"{path}: The time {time[2]} is before the recording's start.")
        return f"{time[1]}{float(time[2]):.9f}"

    if not (data := read_bytes(path)).startswith(b"ooBinaryFile"):
        lines = _ODD_TIME.sub(plain, read_text(path, options.encoding)).split("\n")
        first, second, *rest = filter(str.strip, lines)
        data = "\n".join([first, second, "", *rest]).encode()
    grid = TextGrid(xmax=0)
    grid.from_file(io.BytesIO(data), codec="utf-8")
    return [
        _Tier(tier.name, tier.name, intervals=_with_text(tier.intervals))
        for tier in grid.tiers
        if tier.tier_type == "IntervalTier"
    ]


def _with_text(intervals: list[Any]) -> list[_Interval]:
    return sorted(_Interval(a, b, text.strip()) for a, b, text in intervals if text.strip())


def _elan_tiers(path: Path) -> tuple[list[_Tier], list[str]]:
    """Return the tiers, and the names under which the linked recording may be found."""
    from pympi.Elan import Eaf

    check_size(path)
    document = Eaf(str(path), suppress_version_warning=True)
    media = document.media_descriptors
    media = [each for each in media if "audio" in each.get("MIME_TYPE", "")] or media
    if len(media) > 1:  # They may be several microphones', so only the file's own name decides.
        media = [each for each in media if Path(unquote(each["MEDIA_URL"])).stem == path.stem][:1]
    linked: dict[str, str] = media[0] if media else {}
    origin = int(linked.get("TIME_ORIGIN", 0))  # where in the recording the annotations' 0 lies
    slots = {i: found[:2] for tier in document.tiers.values() for i, found in tier[0].items()}
    parents = {i: found[0] for tier in document.tiers.values() for i, found in tier[1].items()}

    def stretch(annotation: str) -> list[float]:
        for _ in document.tiers:
            annotation = parents.get(annotation, annotation)
        times = [document.timeslots[slot] for slot in slots[annotation]]
        return [(origin + time) / 1000 for time in times if time is not None]

    tiers = []
    for name, (aligned, referring, attributes, _) in document.tiers.items():
        texts = [(i, found[2]) for i, found in aligned.items()]
        texts += [(i, found[1]) for i, found in referring.items()]
        timed = [(*stretch(annotation), text) for annotation, text in texts if text.strip()]
        column, _, suffix = name.partition("@")
        parent = document.tiers.get(attributes.get("PARENT_REF"), (0, 0, {}))[2]
        speaker = (attributes.get("PARTICIPANT") or parent.get("PARTICIPANT", suffix)).strip()
        intervals = _with_text([each for each in timed if len(each) == 3])
        tiers.append(_Tier(name, column or name, speaker, intervals, len(timed) - len(intervals)))
    urls = [unquote(linked.get(key, "")) for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL")]
    paths = [url.removeprefix("file:").replace("\\", "/").removeprefix("./") for url in urls]
    return tiers, list(filter(None, [paths[0], paths[1].rpartition("/")[2]]))
