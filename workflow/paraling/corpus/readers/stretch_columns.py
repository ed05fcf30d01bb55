"""Finds the columns that say which stretch and which channel of a file a row means.

A column whose name looks like a time or a channel is read or refused. It is never passed over,
since the clip would then hold other speech than its label describes.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import NamedTuple

from paraling.corpus.readers.numbers import UNIT_NAMES, is_number, is_time
from paraling.corpus.readers.table import STRETCH_ROLES, Table, TableOptions, column_key
from paraling.errors import ParalingError
from paraling.wording import listing

_OF_THE_CLIP = "(?:seg|segment|utt|utterance|clip|chunk|turn|audio|wav|file|time|timestamp|ts|t)?"
_ROLE_WORDS = {
    "start": "start|begin|beginning|beg|xmin|tmin",
    "end": "end|stop|finish|xmax|tmax",
    "duration": "duration|dur|length|len",
    # These four have other meanings too, so each is read only beside its partner.
    "onset": "onset",
    "offset": "offset",
    "from": "from",
    "to": "to",
}
_TIME_NAME = re.compile(
    f"(?P<lead>samples?|frames?|{_OF_THE_CLIP})"
    f"(?:{'|'.join(f'(?P<{role}>{words})' for role, words in _ROLE_WORDS.items())})"
    f"(?:time|timestamp|ts|t|at|pos|position)?(?:in)?(?P<unit>{UNIT_NAMES}|frames?)?"
)
CHANNEL_NAME = re.compile(r"(audio|wav)?(channel|chan|chnl|ch)(id|index|idx|no|nr|number)?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# These words mark a time in someone's life or, as in the demo's manifest, an event within a clip.
_NO_CLIP_TIME = {"cue", "age", "date", "day", "days", "week", "month", "year", "years"}


class StretchColumns(NamedTuple):
    keys: dict[str, str]  # from `start`, `end`, `duration` and `channel` to the column's key
    doubts: list[str]  # why the table cannot be read as it is
    notes: list[str]


def way_out(name: str, role: str | None = None) -> str:
    """Return the sentence that says how to have a column ignored."""
    return (
        f"If `{name}` means something else, rename it, "
        f"or ignore it with `columns: {{{role or name}: none}}`."
    )


def read_stretch_columns(table: Table, options: TableOptions) -> Table:
    """Fill each row's `stretch`. A bare number gains the unit that its column's name states."""
    hidden = table.not_stretch | options.ignored
    columns = {key: name for key, name in table.columns.items() if key not in hidden}
    columns |= {key: table.columns[key] for key in STRETCH_ROLES if table.origins.get(key) == ""}
    renames = {ours: theirs for ours, theirs in table.origins.items() if theirs}
    options = replace(options, columns=renames | dict.fromkeys(options.ignored, "none"))
    chosen = choose_stretch_columns(columns, options)
    if doubts := chosen.doubts or _unread_times(table, columns, chosen.keys, options):
        raise ParalingError(f"{table.source}: {' '.join(doubts)}")
    table.notes += [f"{table.source}: {note}" for note in chosen.notes]
    for role, key in chosen.keys.items():
        cells = [row.cells.get(role if role in renames else key, "") for row in table.rows]
        ends = (row.stretch.get("end") for row in table.rows)
        if role == "duration" and "start" in chosen.keys and all(ends):
            continue
        table.stretch_names[role] = name = table.columns[role if role in renames else key]
        unit = "" if role == "channel" else _unit(name)
        if unit.startswith("frame"):
            raise ParalingError(
                f"{table.source}: `{name}` counts frames, whose length is not known. "
                f"Give the times in seconds. {way_out(name, role)}"
            )
        for row, cell in zip(table.rows, cells, strict=True):
            row.stretch[role] = f"{cell} {unit}" if unit and is_number(cell) else cell
    return table


def choose_stretch_columns(columns: Mapping[str, str], options: TableOptions) -> StretchColumns:
    """Choose by name among `columns`, which maps keys to names. The config's choices stand."""
    given = {role: key for role, key in options.sources.items() if role in STRETCH_ROLES}
    found = defaultdict(list)
    for key in columns:
        # A task or a group is no time, though the speakers may well be grouped by channel.
        free = key not in options.wanted or key in ("start", "end", "channel")
        if free and key not in options.sources.values() and (role := _role(key)):
            found[role].append(key)
    settled = {*given, *options.ignored}
    chosen = StretchColumns({}, [], [])
    _pair_up(found, settled, columns, chosen.doubts)
    for role in STRETCH_ROLES:
        keys = [] if role in settled else found[role]
        plain = [key for key in (role, f"{role}time") if key in keys]
        names = listing(f"`{columns[key]}`" for key in keys) if keys else ""
        if role in given:
            chosen.keys[role] = given[role]
        elif len(keys) == 1 or plain:
            chosen.keys[role] = (plain or keys)[0]
            if len(keys) > 1:
                chosen.notes.append(f"Of {names}, `{columns[plain[0]]}` is read as the {role}.")
        elif keys and role == "duration" and "start" not in chosen.keys:
            chosen.keys[role] = keys[0]  # It can only restate the file's length.
        elif keys and not (role == "duration" and "end" in chosen.keys):
            chosen.doubts.append(
                f"Each of {names} could be the {role}. Keep one, or choose it, "
                f"as in `columns: {{{role}: {columns[keys[0]]}}}`."
            )
    times = chosen.keys.keys() - {"channel"}
    if times in ({"start"}, {"end"}, {"end", "duration"}) and not {"start", "end"} & settled:
        role = "start" if "start" in times else "end"
        if role not in chosen.keys[role]:  # With no partner, `stop` or `begin` could be anything.
            chosen.doubts.append(_unsure(columns[chosen.keys.pop(role)], role))
    return chosen


def facts_of_speakers(keys: Set[str]) -> set[str]:
    """Return those columns of a table of speakers that say nothing about stretches.

    Unless it names a start or an end, its `onset` and `duration` are those of an illness.
    """
    if any(_role(key) in ("start", "end") for key in keys):
        return set()
    return {key for key in keys if _role(key) != "channel"}


def _unsure(name: str, role: str) -> str:
    return (
        f"`{name}` looks like the clips' {role}. If it is, name it `{role}`, "
        f"as in `columns: {{{role}: {name}}}`. {way_out(name)}"
    )


def _role(key: str) -> str | None:
    plain = re.sub(r"\W", "", key)
    if match := _TIME_NAME.fullmatch(plain):
        return next(role for role in _ROLE_WORDS if match[role])
    return "channel" if CHANNEL_NAME.fullmatch(plain) else None


def _unit(name: str) -> str:
    match = _TIME_NAME.fullmatch(re.sub(r"\W", "", column_key(name)))
    if match:
        return match["unit"] or match["lead"] * match["lead"].startswith(("sample", "frame"))
    last = "".join(_WORD.findall(name)[-1:]).lower()
    return last if re.fullmatch(f"{UNIT_NAMES}|frames?", last) else ""


def _pair_up(
    found: dict[str, list[str]], settled: set[str], columns: Mapping[str, str], doubts: list[str]
) -> None:
    """Move `onset`, `offset`, `from` and `to` to the roles that their partners show."""

    def has(*roles: str) -> bool:
        return any(found[role] or role in settled for role in roles)

    if found["from"] and has("to", "end", "duration") and not has("start"):
        found["start"] = found.pop("from")
    if found["to"] and has("start") and not has("end"):
        found["end"] = found.pop("to")
    if found["onset"] and has("offset", "end", "duration") and not has("start"):
        found["start"] = found.pop("onset")
        if not has("end"):
            found["end"] = found.pop("offset", [])
    elif found["offset"] and has("end", "duration") and not has("start"):
        found["start"] = found.pop("offset")
    if found["offset"] and not {"start", "end"} & settled:
        name = columns[found["offset"][0]]
        doubts.append(
            f"`{name}` could be a start, an end or a shift of both. Name it `start` or `end`, "
            f"as in `columns: {{start: {name}}}`. {way_out(name)}"
        )


def _unread_times(
    table: Table, columns: Mapping[str, str], chosen: Mapping[str, str], options: TableOptions
) -> list[str]:
    """Refuse a column of times, such as `word_end`, whose role no other column has."""
    doubts = []
    read = {*options.wanted, *chosen.values(), *options.sources, *options.sources.values()}
    ended = {"end"} if {"start", "duration"} <= chosen.keys() else set()
    settled = {*chosen, *options.ignored, *ended}
    for key, name in columns.items():
        words = {word.lower() for word in _WORD.findall(name)}
        if key in read or words & _NO_CLIP_TIME:
            continue
        for role, marks in (("start", {"start", "begin", "onset"}), ("end", {"end", "stop"})):
            if words & marks and role not in settled:
                cells = [cell for row in table.rows if (cell := row.cells.get(key))]
                if 2 * sum(map(is_time, cells)) > len(cells):
                    doubts.append(_unsure(name, role))
    return doubts
