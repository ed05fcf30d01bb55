"""Numbers and times as tables spell them."""

import math
import re
from collections.abc import Iterable

from paraling.errors import ParalingError

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?")
_CLOCK = re.compile(
    r"(?:(\d{1,3}) days?,? |(?:1899-12-3[01]|1900-01-01|1970-01-01)[ T])?"
    r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d(?:[.,]\d+)?)"
)
_ISO_DURATION = re.compile(r"P(?:(\d{1,3})D)?T(?:(\d{1,4})H)?(?:(\d{1,4})M)?(?:(\d+(?:\.\d+)?)S)?")
_SECONDS_PER_UNIT = {
    "ns|nanoseconds?": 1e-9,
    "[uµμ]s|microseconds?": 1e-6,
    "ms|msecs?|millis|millisecs?|milliseconds?": 1e-3,
    "s|secs?|seconds?": 1,
    "mins?|minutes?": 60,
    "days?": 86_400,
}
UNIT_NAMES = "|".join([*list(_SECONDS_PER_UNIT)[:-1], "samples?"])  # that a column's name may hold
_WITH_UNIT = re.compile(rf"(?P<number>{_NUMBER.pattern}) ?(?P<unit>{UNIT_NAMES}|days?)")
_NO_TIME = ("", "NaT", "nan", "NaN", "NA", "<NA>", "None")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_time(cell: str) -> bool:
    return any(form.fullmatch(cell) for form in (_NUMBER, _CLOCK, _ISO_DURATION, _WITH_UNIT))


class NumberColumn:
    """Reads the cells of one column, which together say whether `1,234` has a decimal comma."""

    def __init__(self, cells: Iterable[str], *, decimal_comma: bool = False) -> None:
        numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
        clear = "".join(cell for cell in numbers if not _MAYBE_THOUSANDS.fullmatch(cell))
        has_point = any("." in cell for cell in numbers)
        self._doubtful = "." if "," in clear else "," if has_point or not decimal_comma else None

    def number(self, cell: str) -> float:
        plain = cell.replace("\N{MINUS SIGN}", "-")
        if not _NUMBER.fullmatch(plain) or math.isinf(value := float(plain.replace(",", "."))):
            advice = " Write it with no mark between thousands." * bool(_GROUPED.fullmatch(plain))
            raise ParalingError(f"`{cell}` is not a number.{advice}")
        if self._doubtful and self._doubtful in plain and _MAYBE_THOUSANDS.fullmatch(plain):
            raise ParalingError(
                f"`{cell}` could be {value:g} or {value * 1000:g}. "
                "Write the column with decimal points, and no mark between thousands."
            )
        return value

    def seconds(self, cell: str, sample_rate: int = 0) -> float | None:
        """Read seconds, `[h:]mm:ss`, a number with a unit, or a time as pandas spells it.

        An empty cell gives None. The unit `samples` needs `sample_rate`, in Hz.
        """
        if cell in _NO_TIME:
            return None
        if clock := _CLOCK.fullmatch(cell) or _ISO_DURATION.fullmatch(cell):
            days, hours, minutes, rest = (float(p.replace(",", ".")) for p in clock.groups("0"))
            return round(((days * 24 + hours) * 60 + minutes) * 60 + rest, 9)
        if not (amount := _WITH_UNIT.fullmatch(cell)):
            return self.number(cell)
        value = self.number(amount["number"])
        for names, seconds in _SECONDS_PER_UNIT.items():
            if re.fullmatch(names, amount["unit"]):
                return round(value * seconds, 9)
        if not sample_rate:
            raise ParalingError(f"`{cell}` needs the file's sample rate, but it was not read.")
        return value / sample_rate
