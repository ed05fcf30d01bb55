"""The columns that describe speakers and clips: those under `groups`, and sex and age."""

import math
import re
from collections.abc import Iterable
from typing import Literal

from paraling.corpus.labels import LOOKS_MISSING, UNLABELLED
from paraling.corpus.readers.numbers import is_number
from paraling.corpus.readers.table import column_key
from paraling.corpus.settings import CorpusSettings

Kind = Literal["sex", "age"]

_MOST_CODES = 10
_WHOSE = r"(speaker|spk|subject|participant|patient|actor)?"
_NAMES: dict[Kind, re.Pattern[str]] = {
    "sex": re.compile(_WHOSE + r"(sex|gender|geschlecht|sexe|sexo)(atbirth|\(?[mf]/[mf]\)?)?"),
    "age": re.compile(
        _WHOSE + r"(age|alter|âge|edad)"
        r"(\(?(in)?(years|yrs|y|months)\)?|group|range|band|at(recording|visit|baseline))?"
    ),
}


def covariate_kind(column: str) -> Kind | None:
    """Whether a column is named as sex or age is. An age may be a number or a range in words."""
    key = column_key(column)
    return next((kind for kind, names in _NAMES.items() if names.fullmatch(key)), None)


def covariate_key(column: str) -> str:
    """What the names of one covariate share, such as `Sex` and `gender`."""
    return covariate_kind(column) or column_key(column)


def as_numbers(cells: Iterable[str]) -> dict[str, float] | None:
    """Each distinct cell's number, or None if the column holds categories.

    A few numbers may be codes, and are categories. A rare word among many numbers gives NaN.
    """
    distinct = set(cells)
    numbers = {cell: float(cell.replace(",", ".")) for cell in distinct if is_number(cell)}
    numbers = {cell: number for cell, number in numbers.items() if math.isfinite(number)}
    words = {cell.lower() for cell in distinct - numbers.keys()} - {*UNLABELLED, *LOOKS_MISSING}
    if len(numbers) <= _MOST_CODES or 4 * len(words) > len(numbers):
        return None
    return dict.fromkeys(distinct, math.nan) | numbers


def covariate_columns(columns: Iterable[str], settings: CorpusSettings) -> list[str]:
    """The corpus's `groups`, and its table's column for sex and for age unless they are there.

    Of several names for one kind, the shortest is taken. `columns: {age: none}` leaves one out.
    """
    renames = settings.columns if isinstance(settings.columns, dict) else {}
    ignored = {column_key(ours) for ours, theirs in renames.items() if theirs.lower() == "none"}
    names = [name for name in (*renames, *columns) if column_key(name) not in ignored]
    found = {covariate_kind(name): name for name in sorted(names, key=len)[::-1]}
    named = set(map(column_key, settings.groups))
    added = [found[kind] for kind in _NAMES if kind in found]
    return [*settings.groups, *(name for name in added if column_key(name) not in named)]
