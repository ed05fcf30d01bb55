"""From cells to labels, splits and names, where several spellings mean one thing."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import lru_cache

from paraling.corpus.dataset import Label
from paraling.corpus.readers.numbers import NumberColumn
from paraling.errors import ParalingError
from paraling.wording import first_few

UNLABELLED = ("", "?")
LOOKS_MISSING = {"na", "n/a", "#n/a", "nan", "null", "-"}
_UNKNOWN_SPEAKER = re.compile(
    r"((speaker|spk)[ _-]?)?(unknown|unk|unidentified|unnamed|anonymous)([ _-]?(speaker|spk))?"
    r"|missing|undefined|none|null|not[ _](known|available|given)"
    r"|#?n/a|n\.a\.?|<na>|-1|[-?.\u2013\u2014]+"
)
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\ufeff]")
_SPLITS = {
    "train": ("train", "training"),
    "devel": ("devel", "dev", "develop", "development", "val", "valid", "validation"),
    "test": ("test", "testing", "eval", "evaluation"),
}
_SPLIT_OF = {spelling: split for split, spellings in _SPLITS.items() for spelling in spellings}


def name_key(name: str) -> str:
    """Return what a name's spellings share. pandas' `1.0` is `1`, but `03` is not `3`."""
    key = " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", key)


def value_key(cell: str) -> str:
    """As `name_key`, for a cell that may be a number: `1.50` is `1.5`, but `03` is not `3`."""
    return re.sub(r"^(-?\d+\.\d+?)0+$", r"\1", name_key(cell)).removesuffix(".0")


@lru_cache
def split_of(cell: str) -> str | None:
    """Return train, devel or test for a split's name, which may be numbered, as in `Test1`."""
    return _SPLIT_OF.get(re.sub(r"[ _-]?(\d|set)$", "", name_key(cell)))


def unknown_speakers(names: Set[str]) -> set[str]:
    """Return those of a table's speakers that only say that the speaker is not known.

    `NA` is how R writes an empty cell, but it may be someone's initials. It is a name unless it
    stands out among five or more others, which all hold a digit or are all too long for initials.
    """
    unknown = {name for name in names if _UNKNOWN_SPEAKER.fullmatch(name_key(name))}
    unknown |= names & {"nan", "NaN"}  # `Nan` is a name.
    others = names - unknown - {"", "NA"}
    numbered = all(any(map(str.isdigit, name)) for name in others)
    if "NA" in names and len(others) >= 5 and (numbered or min(map(len, others)) > 3):
        unknown.add("NA")
    return unknown


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each spelling of a name to the most frequent one. Ties go to lower case."""
    counts = Counter(names)
    equals = defaultdict(list)
    for name in counts:
        equals[name_key(name)].append(name)
    usual: dict[str, str] = {}
    for spellings in equals.values():
        best = max(spellings, key=lambda name: (counts[name], -len(name), name))
        usual |= dict.fromkeys(spellings, best)
    return usual


def merge_notes(subject: str, usual: Mapping[str, str]) -> list[str]:
    merged = [f"`{name}` as `{best}`" for name, best in sorted(usual.items()) if name != best]
    return [f"{subject}: Read {first_few(merged, 10)}."] if merged else []


def class_names(cuts: Sequence[float]) -> list[str]:
    """Return the classes that rising cuts make, from the lowest. With several, they sort so too."""
    if len(cuts) == 1:
        return ["low", "high"]
    names = [*(f"up_to_{cut:g}" for cut in cuts), f"above_{cuts[-1]:g}"]
    return [f"{n:0{len(str(len(names)))}}_{name}" for n, name in enumerate(names, 1)]


def class_of(value: float, cuts: Sequence[float]) -> str:
    """A value that equals a cut is in the class below it."""
    return class_names(cuts)[bisect_left(cuts, value)]


@dataclass
class LabelColumn:
    """One task's labels, by the cells' positions."""

    labels: dict[int, Label] = field(default_factory=dict)
    dropped: dict[int, str] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_labels(
    cells: Sequence[str],
    *,
    task: str,
    regression: bool = False,
    mapping: Mapping[str, str],
    drop: Sequence[str] = (),
    cuts: Sequence[float] = (),
    decimal_comma: bool = False,
    noun: str = "clips",
) -> LabelColumn:
    """Map, drop, then read as numbers if need be. `drop` takes names from before or after `map`.

    `noun` is what the notes call the cells.
    """
    loose_mapping = {name_key(old): new for old, new in mapping.items()}
    mapped = {
        cell: mapping.get(cell, loose_mapping.get(name_key(cell), cell)) for cell in set(cells)
    }
    drop_keys = set(map(name_key, drop))
    dropped = {
        old: name_key(new if name_key(new) in drop_keys else old)
        for old, new in mapped.items()
        if {name_key(old), name_key(new)} & drop_keys
    }
    column = LabelColumn(dropped={i: dropped[c] for i, c in enumerate(cells) if c in dropped})
    numeric = regression or bool(cuts)
    # `NA` can be a class, but where a number is due it is how R and pandas write none.
    labelled = {
        old: new
        for old, new in mapped.items()
        if not (old in dropped or new in UNLABELLED or (numeric and new.lower() in LOOKS_MISSING))
    }
    names = {i: labelled[cell] for i, cell in enumerate(cells) if cell in labelled}

    subject = f"task {task}"
    if empty := len(cells) - len(names) - len(column.dropped):
        column.notes.append(f"{subject}: {empty:,} of {len(cells):,} {noun} have no label.")
    if column.dropped:
        verb = "leaves out" if noun == "clips" else "names"
        column.notes.append(f"{subject}: `drop` {verb} {len(column.dropped):,} of the {noun}.")
    present = {name_key(name) for pair in mapped.items() for name in pair}
    if unused := [f"`{name}`" for name in (*mapping, *drop) if name_key(name) not in present]:
        column.notes.append(
            f"{subject}: `map` or `drop` names {first_few(unused)}, which no clip has."
        )

    if numeric:
        numbers = NumberColumn(names.values(), decimal_comma=decimal_comma)
        for i, name in names.items():
            try:
                value = numbers.number(name)
            except ParalingError as error:
                column.faults[i] = f"{error} Task {task} needs one, an empty cell, or `drop`."
            else:
                column.labels[i] = class_of(value, cuts) if cuts else value
        return column

    usual = usual_spellings(names.values())
    column.labels = {i: usual[name] for i, name in names.items()}
    column.notes += merge_notes(subject, usual)
    column.notes += [
        f"{subject}: `{name}` is read as a class. If it means no label, add `drop: ['{name}']`."
        for name in sorted(set(usual.values()))
        if name_key(name) in LOOKS_MISSING
    ]
    return column
