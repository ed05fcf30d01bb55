"""Each control's score, and whether it could explain a system's. See docs/controls.md."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from paraling.corpus.dataset import Dataset, Task
from paraling.evaluation.control_model import Control
from paraling.evaluation.outcome import Outputs
from paraling.evaluation.scores import Scores
from paraling.evaluation.statistics import ALPHA

_RIVALLING_SHARE = 2 / 3  # of a system's lead over chance
# A chance pattern recurs in folds that share training clips, so intervals alone are too narrow.
_ALPHA_OF_SEVERAL_FOLDS = 0.02
_FEW_SPEAKERS = 5
_STRATA = 3  # of a column of numbers


@dataclass(frozen=True)
class ControlResult:
    """One control on the rows of a task's answer, which are in the same order as a system's."""

    control: Control
    rows: Scores
    values: np.ndarray  # as in `Control`, for each of `rows`
    above_chance: bool  # clearly so, given the number of the task's controls

    @property
    def name(self) -> str:
        return self.control.name

    @property
    def mark(self) -> str:
        score = self.rows.score
        reached = f"CCC of {score:.3f}" if self.rows.regression else f"UAR of {100 * score:.1f} %"
        return f"{self.name} alone reaches a {reached}, and may explain this score"

    def rivals(self, system: Scores) -> bool:
        """Whether it is clearly above chance, with two thirds or more of the system's lead."""
        needed = _RIVALLING_SHARE * (system.score - system.chance)
        return self.above_chance and self.rows.score - self.rows.chance >= needed - 1e-9

    def strata(self) -> tuple[str, list[tuple[str, np.ndarray]]]:
        """The control's column that goes most with the label, and its strata.

        A stratum is a category or a third of the numbers. It comes with a mask of `rows`.
        """
        if self.values.ndim == 1:
            names = np.unique(self.values).tolist()
            return self.name, [(name or "(empty)", self.values == name) for name in names]
        rows = self.rows
        targets = rows.truth[:, None] if rows.regression else np.eye(len(rows.classes))[rows.truth]
        targets = targets - targets.mean(axis=0)

        def explained(strata: list[tuple[str, np.ndarray]]) -> float:
            return sum(np.sum(targets[mask].sum(axis=0) ** 2) / mask.sum() for _, mask in strata)

        columns = zip(self.control.columns, self.values.T, strict=True)
        options = [(name, [*_thirds(values)]) for name, values in columns]
        return max(options, key=lambda option: explained(option[1]))


def score_controls(dataset: Dataset, task: Task, controls: list[Control]) -> list[ControlResult]:
    alpha = ALPHA if len(task.folds) == 1 else _ALPHA_OF_SEVERAL_FOLDS
    results = []
    for control in controls:
        order = np.lexsort((control.folds, control.clips))
        order = order[[clip in task.labels for clip in control.clips[order].tolist()]]
        outputs = Outputs(control.clips[order], control.folds[order], control.outputs[order])
        rows = Scores.of(dataset, task, outputs)
        above_chance = _is_above_chance(rows.decisions, alpha / len(controls))
        results.append(ControlResult(control, rows, control.values[order], above_chance))
    return results


def _is_above_chance(rows: Scores, alpha: float) -> bool:
    """A handful of speakers could show nothing, so if each has several labels, rows count alone."""
    speakers = (own for _, own in rows.split_by(rows.speakers))
    if rows.speaker_count <= _FEW_SPEAKERS and all(own.scorable for own in speakers):
        rows = replace(rows, speakers=rows.clips)
    return bool(rows.estimate_at(alpha).low > rows.chance)


def _thirds(values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Equal values stay together, so there may be fewer than three."""
    missing = np.isnan(values)
    known = np.sort(values[~missing])
    middle_ranks = (known.searchsorted(values) + known.searchsorted(values, "right")) / 2
    thirds = _STRATA * middle_ranks // max(len(known), 1)
    for third in np.unique(thirds[~missing]):
        mask = (thirds == third) & ~missing
        low, high = (f"{end:z.4g}" for end in (values[mask].min(), values[mask].max()))
        yield low if low == high else f"{low} to {high}", mask
    if missing.any():
        yield "(none)", missing
