"""Coverage and false alarms of "What differs between the classes", in synthetic studies.

usage: python scripts/benchmarks/difference_coverage.py [STUDIES]

Each study has 20 independent measures, which is the hardest case for the correction. Every second
one is heavy-tailed. Speakers differ in each measure, and in how the label moves it.
"""

import sys
from typing import NamedTuple

import numpy as np
from harness import print_table

from paraling.evaluation.differences import Effect, effects

MEASURES = 20
SHIFTS = np.array([0] * 14 + [0.5, 0.5, 1, 1, 2, 2])  # in deviations of a speaker's clips


class Design(NamedTuple):
    classes: int  # 0 for regression
    varying: float  # the share of speakers whose label varies
    clips: int = 8
    rare: float = 0.5  # the share of speakers in the class that differs
    spread: float = 1  # of that class's speakers


DESIGNS = {
    "4 classes within speakers": Design(4, 1),
    "2 classes, half of the speakers with both": Design(2, 0.5),
    "one class a speaker": Design(2, 0),
    "one class a speaker, 30 % rare and twice as varied": Design(2, 0, rare=0.3, spread=2),
    "one clip a speaker": Design(2, 0, clips=1),
    "regression within speakers": Design(0, 1),
    "regression, one value a speaker": Design(0, 0),
}


def study(design: Design, count: int, shifts: np.ndarray, seed: int) -> list[Effect]:
    chance = np.random.default_rng(seed)
    sizes = chance.integers((design.clips + 1) // 2, design.clips * 3 // 2 + 1, count)
    speakers = np.repeat(np.arange(count), sizes)
    varies = (np.arange(count) % 2 < 2 * design.varying)[speakers]
    if design.classes:
        own = (np.arange(count) < design.rare * count)[speakers]
        truth = np.where(varies, np.arange(len(speakers)) % design.classes, own)
        x = (truth == 1).astype(float)
    else:
        own = chance.normal(size=count)[speakers]
        x = truth = np.where(varies, chance.normal(size=len(speakers)), own)
    voice, response = chance.normal(size=(2, count, MEASURES))[:, speakers]
    voice *= np.where(x == 1, design.spread, 1)[:, None]
    centred = x[:, None] - 0.5 * bool(design.classes)
    values = voice + centred * (shifts + 0.5 * response) + chance.normal(size=voice.shape)
    values[:, ::2] = np.exp(2 * values[:, ::2])
    columns = {str(number): column for number, column in enumerate(values.T)}
    return effects(columns, truth, speakers, [*"abcd"][: design.classes])


def rates(design: Design, count: int, studies: int) -> np.ndarray:
    """The percentages of studies whose intervals all cover, that raise a false alarm where no
    measure differs, and that find a shift of 2.
    """
    true = {(e.measure, e.label): e.size for e in study(design, 20_000, SHIFTS, 0)}
    outcomes = []
    for seed in range(1, studies + 1):
        found = study(design, count, SHIFTS, seed)
        largest = (e for e in found if e.measure == "19" and e.label in ("b", None))
        outcomes.append(
            [
                all(e.low <= true[e.measure, e.label] <= e.high for e in found),
                any(
                    e.direction != "unclear"
                    for e in study(design, count, 0 * SHIFTS, -seed % 2**31)
                ),
                any(e.direction == "higher" for e in largest),
            ]
        )
    return 100 * np.mean(outcomes, axis=0)


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 500
    rows = []
    for name, design in DESIGNS.items():
        cells = zip(rates(design, 30, studies), rates(design, 10, studies), strict=True)
        rows.append(" | ".join([name, *(f"{many:.1f} / {few:.1f}" for many, few in cells)]))
    print_table("design | all intervals cover | any false alarm | a large effect found", rows)
