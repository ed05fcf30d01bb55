"""Counts and lists in words, for messages and the report."""

from collections.abc import Iterable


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
