"""How often the 95 % intervals cover the truth, and the paired test rejects a true null.

Seeded simulation. Speakers differ in how well they are recognised, and in which of two equally
good systems suits them. Usage: python scripts/benchmarks/interval_coverage.py [RUNS]
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from paraling.evaluation import statistics
from paraling.evaluation.statistics import Sample

SPEAKER_SPREAD = 0.6  # of the effect that both systems share, on the probit scale
SYSTEM_SPREAD = 0.4  # of each system's own effect on a speaker
GAIN = 0.3  # of the better system, where there is one


@dataclass(frozen=True)
class Design:
    classes: int  # 0 for regression
    clips: int  # per speaker
    label_per_speaker: bool = False
    uneven: bool = False  # speakers' clip counts are log-normal
    rare: float | None = None  # the first class's share
    skill: float = 0.8


DESIGNS = {
    "7 classes, 50 clips a speaker": Design(7, 50),
    "2 classes, 20 clips a speaker": Design(2, 20),
    "2 classes, uneven clip counts": Design(2, 20, uneven=True),
    "2 classes, UAR near 95": Design(2, 20, skill=2.0),
    "one class a speaker": Design(2, 20, label_per_speaker=True),
    "one class a speaker, 20 % rare": Design(2, 20, label_per_speaker=True, rare=0.2),
    "one clip a speaker": Design(2, 1, label_per_speaker=True),
    "regression, 20 clips a speaker": Design(0, 20),
    "regression, one value a speaker": Design(0, 20, label_per_speaker=True),
}


def sample(design: Design, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Speakers, truth, the predictions of two equally good systems, and those of a better one."""
    sizes = design.clips * (rng.lognormal(0, 0.8, count) if design.uneven else np.ones(count))
    speakers = np.repeat(np.arange(count), np.ceil(sizes).astype(int))
    units = speakers if design.label_per_speaker else np.arange(len(speakers))
    shared = rng.normal(0, SPEAKER_SPREAD, count)[speakers]
    clip_effect = rng.normal(size=len(speakers))

    def noise() -> np.ndarray:
        own = rng.normal(0, SYSTEM_SPREAD, count)[speakers]
        return shared + own + (clip_effect + rng.normal(size=len(speakers))) / np.sqrt(2)

    skills = [design.skill, design.skill, design.skill + GAIN]
    if not design.classes:
        truth = rng.normal(size=units.max() + 1)[units]
        return [speakers, truth, *(skill * truth + noise() for skill in skills)]
    truth = units % design.classes if design.rare is None else 1 * (units >= design.rare * count)
    wrong = (truth + 1) % design.classes
    return [speakers, truth, *(np.where(skill + noise() > 0, truth, wrong) for skill in skills)]


def true_score(design: Design, skill: float) -> float:
    variance = 1 + SPEAKER_SPREAD**2 + SYSTEM_SPREAD**2
    if design.classes:
        return float(ndtr(skill / np.sqrt(variance)))
    return 2 * skill / (1 + skill**2 + variance)


def simulate(design: Design, speakers: int, runs: int) -> dict[str, float]:
    """Shares of runs, in percent."""
    rng, regression, events = np.random.default_rng(0), not design.classes, []
    measure = "ccc" if regression else "uar"
    score = true_score(design, design.skill)
    gain = true_score(design, design.skill + GAIN) - score
    for _ in range(runs):
        who, truth, first, second, better = sample(design, speakers, rng)
        one, other, best = ([Sample(truth, each, who)] for each in (first, second, better))
        estimate = statistics.estimate(measure, one)
        null, real = (statistics.difference(measure, each, one) for each in (other, best))
        by_clip = statistics.mcnemar(second == truth, first == truth)
        events.append(
            [
                estimate.low <= score <= estimate.high,
                real.low <= gain <= real.high,
                null.p < statistics.ALPHA,
                np.nan if regression else by_clip.p < statistics.ALPHA,
                real.p < statistics.ALPHA,
            ]
        )
    names = ["score covered", "difference covered", "null rejected", "by McNemar", "gain found"]
    return dict(zip(names, 100 * np.mean(events, axis=0), strict=True))


def main(runs: int = 1000) -> None:
    for speakers in (100, 30, 10):
        print(f"{speakers} speakers, {runs} runs")
        for name, design in DESIGNS.items():
            shares = simulate(design, speakers, runs)
            print(f"  {name:32}", ", ".join(f"{k} {v:.1f}" for k, v in shares.items()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
