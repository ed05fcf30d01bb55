"""The clips of a task by the values of a column, with numbers in bins."""

from collections.abc import Sequence

import numpy as np

from paraling.corpus.covariates import as_numbers
from paraling.corpus.labels import LOOKS_MISSING, UNLABELLED

EMPTY = "(empty)"
_BINS = 4


def numbers_of(cells: Sequence[str]) -> np.ndarray | None:
    """The cells as floats, with NaN for one that is missing. None if they are words."""
    try:
        read = as_numbers(cells) or {  # which takes a few distinct numbers for codes
            cell: np.nan if is_missing(cell) else float(cell.replace(",", ".")) for cell in {*cells}
        }
    except ValueError:
        return None
    numbers = np.array([read[cell] for cell in cells])
    return numbers if np.isfinite(numbers).any() and not np.isinf(numbers).any() else None


def is_missing(cell: str) -> bool:
    return cell in UNLABELLED or cell.lower() in LOOKS_MISSING


def grouped(cells: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The groups' names in their natural order, and each cell's position among them.

    Many distinct numbers make four bins of about equal size, each named by its least and
    greatest value.
    """
    if (numbers := numbers_of(cells)) is None:
        names, groups = np.unique([cell or EMPTY for cell in cells], return_inverse=True)
        return names.tolist(), groups
    keys, known = numbers, numbers[~np.isnan(numbers)]
    if as_numbers(cells):
        edges = np.quantile(known, np.arange(1, _BINS) / _BINS, method="lower")
        keys = np.where(np.isnan(numbers), np.nan, np.searchsorted(edges, numbers))
    distinct, groups = np.unique(keys, return_inverse=True)

    def name(group: int) -> str:
        rows = np.flatnonzero(groups == group)
        ends = (cells[rows[end(numbers[rows])]] for end in (np.argmin, np.argmax))
        return EMPTY if np.isnan(distinct[group]) else " to ".join(dict.fromkeys(ends))

    return [*map(name, range(len(distinct)))], groups
