"""Counts and lists in words, for messages and the report."""

from collections.abc import Iterable
from typing import Any


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(words: Iterable[str], last: str = "and") -> str:
    """As in "a, b and c"."""
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def first_few(items: Iterable[str], count: int = 5) -> str:
    """As in "a, b and 7 more"."""
    items = list(items)
    more = f" and {len(items) - count:,} more" if len(items) > count else ""
    return ", ".join(items[:count]) + more


def either(values: Iterable[Any]) -> str:
    """Config values as in "0.1, 0.2 or 0.3"."""
    return listing(map(value_text, values), "or")


def value_text(value: Any) -> str:
    """A config value, much as YAML spells it."""
    if isinstance(value, dict):
        return "{" + setting_text(value) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)


def setting_text(setting: dict[str, Any]) -> str:
    return ", ".join(f"{key}: {value_text(value)}" for key, value in setting.items())


def size_text(size: float) -> str:
    """A number of bytes, as in "740 MB"."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.{int(size < 1e7)}f} MB"


def duration_text(seconds: float) -> str:
    """Roughly, as in "40 s", "12 min" or "2.5 h"."""
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
