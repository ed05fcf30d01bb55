"""What a task's scores count, and which class it is to detect."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from paraling.corpus.readers.table import column_key

if TYPE_CHECKING:
    from paraling.corpus.checked_rows import CheckedRow
    from paraling.corpus.dataset import Fold, Label
    from paraling.corpus.settings import TaskSettings


@dataclass(frozen=True)
class Scoring:
    score_by: str | None = None  # the column whose values are the units; None for clips
    units: dict[int, str] = field(default_factory=dict)  # by position in `Dataset.clips`
    positive: str | None = None
    sensitivity: float | None = None


def read_scoring(
    task: "TaskSettings",
    rows: "Mapping[int, CheckedRow]",
    labels: "Mapping[int, Label]",
    folds: "list[Fold]",
) -> Scoring:
    """`rows` has every clip that a fold scores, by its position in `Dataset.clips`."""
    units = {}
    if task.score_by:
        key = column_key(task.score_by)
        units = {
            clip: row.speaker if key == "speaker" else row.row.cells.get(key, "")
            for clip, row in rows.items()
        }
    return Scoring(task.score_by, units, task.positive, task.sensitivity)
