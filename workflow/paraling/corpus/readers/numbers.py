"""Numbers and times as tables spell them."""

import math
import re
from collections.abc import Iterable

from paraling.errors import ParalingError

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?")
_CLOCK = re.compile(r"(?:(\d{1,3}) days?,? )?(?:(\d{1,4}):)?(\d{1,4}):(\d\d(?:[.,]\d+)?)")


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

    def seconds(self, cell: str) -> float | None:
        """Seconds, `[h:]mm:ss` or pandas' `0 days 00:00:01.5`. None for an empty cell."""
        if cell in ("", "NaT"):
            return None
        if clock := _CLOCK.fullmatch(cell):
            days, hours, minutes, rest = (float(p.replace(",", ".")) for p in clock.groups("0"))
            return round(((days * 24 + hours) * 60 + minutes) * 60 + rest, 9)
        return self.number(cell)
