"""What a task's scores count, and which class it is to detect."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from paraling.corpus.readers.table import column_key
from paraling.errors import ParalingError
from paraling.wording import counted, first_few, value_text

if TYPE_CHECKING:
    from paraling.corpus.checked_rows import CheckedRow
    from paraling.corpus.dataset import Fold, Label
    from paraling.corpus.settings import TaskSettings


@dataclass(frozen=True)
class Scoring:
    score_by: str | None = None  # the column whose values are the units; None for clips
    units: dict[int, str] = field(default_factory=dict)  # by position in `Dataset.clips`
    positive: str | None = None  # spelt as in `Task.classes`
    sensitivity: float | None = None


def read_scoring(
    task: "TaskSettings",
    rows: "Mapping[int, CheckedRow]",
    labels: "Mapping[int, Label]",
    folds: "list[Fold]",
    corpora: Mapping[int, str] = {},
) -> Scoring:
    """Check a task's `score_by`, `positive` and `sensitivity` against its clips and folds.

    `rows` and `corpora` have each clip's row and corpus, by its position in `Dataset.clips`.
    """
    positive = _positive(task, labels, folds)
    if not task.score_by:
        return Scoring(None, {}, positive, task.sensitivity)
    used = sorted({clip for fold in folds for clip in (*fold.train, *fold.devel, *fold.test)})
    units = _units(task.score_by, {clip: rows[clip] for clip in used})
    members: dict[tuple[str | None, str], list[int]] = defaultdict(list)
    for clip, unit in units.items():
        members[corpora.get(clip), unit].append(clip)
    faults = [*_mixed_labels(members, rows, labels), *_divided_units(members, rows, folds)]
    if faults:
        raise ParalingError("\n".join(f"`score_by: {task.score_by}`: {fault}" for fault in faults))
    return Scoring(task.score_by, units, positive, task.sensitivity)


def _positive(
    task: "TaskSettings", labels: "Mapping[int, Label]", folds: "list[Fold]"
) -> str | None:
    from paraling.corpus.labels import name_key  # it imports the dataset, which imports this

    if task.positive is None:
        if task.sensitivity:
            raise ParalingError("`sensitivity` needs `positive`, the class to detect.")
        return None
    if task.kind == "regression":
        raise ParalingError("`positive` needs two classes. A `threshold` makes them of numbers.")
    classes = {name_key(str(label)): str(label) for label in set(labels.values())}
    listed = first_few(f"`{name}`" for name in sorted(classes.values()))
    if len(classes) != 2:
        raise ParalingError(
            f"`positive` needs two classes, and there are {len(classes)}: {listed}. "
            "Join them with `map`, or `drop` some."
        )
    if (positive := classes.get(name_key(task.positive))) is None:
        raise ParalingError(f"`positive` is `{task.positive}`, but the classes are {listed}.")
    lacking = (f"`{f.name}`" for f in folds if positive not in map(labels.get, f.devel))
    if task.sensitivity and (names := first_few(lacking)):
        raise ParalingError(
            f"`sensitivity` needs devel clips of `{positive}` to choose a threshold on, and fold "
            f"{names} has none. Add speakers of that class, or remove `sensitivity`."
        )
    return positive


def _units(column: str, rows: "Mapping[int, CheckedRow]") -> dict[int, str]:
    """Each clip's cell, where spellings that differ only in case or spacing are one unit."""
    from paraling.corpus.labels import UNLABELLED, unknown_speakers, usual_spellings

    if (key := column_key(column)) == "speaker":
        return {clip: row.speaker for clip, row in rows.items()}
    if key == "file":
        return {clip: row.recording.file for clip, row in rows.items()}
    cells = {clip: row.row.cells.get(key, "") for clip, row in rows.items()}
    if not any(cells.values()):
        columns = sorted({name for row in rows.values() for name in row.row.cells})
        raise ParalingError(
            f"`score_by` names `{column}`, which is not a column or is empty. "
            f"The columns are {first_few(columns, 20)}."
        )
    nameless = {*UNLABELLED, *unknown_speakers(set(cells.values()))}
    if empty := [rows[clip].row.place for clip, cell in cells.items() if cell in nameless]:
        raise ParalingError(
            f"`score_by: {column}` needs a value for each clip. It is empty or unknown in "
            f"{counted(len(empty), 'row')}: {first_few(empty)}."
        )
    usual = usual_spellings(cells.values())
    return {clip: usual[cell] for clip, cell in cells.items()}


_Members = Mapping[tuple[str | None, str], list[int]]  # each unit's clips, by corpus and name


def _mixed_labels(
    members: _Members, rows: "Mapping[int, CheckedRow]", labels: "Mapping[int, Label]"
) -> Iterator[str]:
    mixed = {
        name: found
        for (_, name), clips in members.items()
        if len(found := {labels.get(clip): rows[clip].row.place for clip in clips[::-1]}) > 1
    }
    if mixed:
        name, found = next(iter(mixed.items()))
        shown = [
            f"{'no label' if label is None else f'`{value_text(label)}`'} ({place})"
            for label, place in found.items()
        ]
        yield (
            f"A unit gets one decision, so its clips need one label, but `{name}` has "
            f"{first_few(sorted(shown), 3)}.{_also(mixed)} Correct the labels, or name a column "
            "within whose values they do not vary."
        )


def _divided_units(
    members: _Members, rows: "Mapping[int, CheckedRow]", folds: "list[Fold]"
) -> Iterator[str]:
    divided: dict[str, str] = {}
    for fold in folds:
        side = {clip: name for name in ("train", "devel", "test") for clip in getattr(fold, name)}
        for (_, name), clips in members.items():
            if name not in divided and len(on := {side[c]: c for c in clips if c in side}) > 1:
                places = (f"{side} ({rows[clip].row.place})" for side, clip in on.items())
                divided[name] = f"`{name}` is in {' and in '.join(places)} of fold `{fold.name}`"
    if divided:
        yield (
            f"A unit must lie on one side of each fold, but {next(iter(divided.values()))}."
            f"{_also(divided)} If several speakers use one name, such as session 1, give each "
            "its own, as with `columns: {visit: '{speaker}_{session}'}` and `score_by: visit`."
        )


def _also(faulty: Mapping[str, object]) -> str:
    """A sentence that names all faulty units but the first."""
    others = first_few(f"`{name}`" for name in [*faulty][1:])
    return f" The same holds for {others}." if others else ""
