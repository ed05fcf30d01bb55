"""How often the 95 % intervals cover the truth, and the paired test rejects a true null.

Two seeded simulations. In the first, predictions are drawn directly: speakers differ in how well
they are recognised, and in which of two equally good systems suits them. In the second, models are
fitted on repeated speaker folds and decide by speaker, so that the folds depend on each other as
they do in a run. Usage: python scripts/benchmarks/interval_coverage.py [RUNS]
"""

import sys
from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import ndtr

from paraling.corpus.folds import speaker_folds
from paraling.evaluation import metrics, statistics
from paraling.evaluation.scores import Scores
from paraling.evaluation.statistics import Sample

SPEAKER_SPREAD = 0.6  # of the effect that both systems share, on the probit scale
SYSTEM_SPREAD = 0.4  # of each system's own effect on a speaker
GAIN = 0.3  # of the better system, where there is one
FOLDS, CLIPS, FEATURES = 5, 3, 8  # of a fitted study, of a speaker, and of a system
NEW_SPEAKERS = 10_000  # on whom a fitted study's true scores are measured
SHIFTS = {"no signal": 0.0, "weak signal": 1.5, "strong signal": 3.5}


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
    noise = 1 + SPEAKER_SPREAD**2 + SYSTEM_SPREAD**2
    true_mae = np.sqrt(2 / np.pi * ((1 - design.skill) ** 2 + noise))
    for _ in range(runs):
        who, truth, first, second, better = sample(design, speakers, rng)
        one, other, best = ([Sample(truth, each, who)] for each in (first, second, better))
        estimate = statistics.estimate(measure, one)
        null, real = (statistics.difference(measure, each, one) for each in (other, best))
        mae = statistics.estimate("mae", one)
        by_clip = statistics.mcnemar(second == truth, first == truth)
        events.append(
            [
                estimate.low <= score <= estimate.high,
                real.low <= gain <= real.high,
                null.p < statistics.ALPHA,
                np.nan if regression else by_clip.p < statistics.ALPHA,
                real.p < statistics.ALPHA,
                mae.low <= true_mae <= mae.high if regression else np.nan,
            ]
        )
    names = ["score covered", "difference covered", "null rejected", "by McNemar", "gain found"]
    names.append("MAE covered")
    return dict(zip(names, 100 * np.mean(events, axis=0), strict=True))


def fitted_study(
    count: int, repeats: int, shift: float, rng: np.random.Generator
) -> list[tuple[Scores, dict[str, float]]]:
    """Two systems' test rows and true scores. Each takes the nearer class mean of its own features.

    Half of the speakers are of class 1, whose mean lies `shift` further on one feature of each.
    """
    speakers, labels = np.repeat(np.arange(count), CLIPS), np.arange(count) % 2
    truth, new_truth = labels[speakers], np.arange(NEW_SPEAKERS) % 2
    names = dict(enumerate(map(str, speakers)))
    draws = [speaker_folds(names, FOLDS, int(rng.integers(2**31))) for _ in range(repeats)]
    tests = [np.array(test) for draw in draws for test in draw.values()]
    clips = np.concatenate(tests)
    folds = np.repeat(np.arange(len(tests)), [*map(len, tests)])
    systems = []
    for _ in range(2):
        rows = rng.normal(size=(count, FEATURES))[speakers] + rng.normal(
            size=(len(truth), FEATURES)
        )
        rows[:, 0] += shift * truth
        means = np.array(
            [
                [np.delete(rows, t, 0)[np.delete(truth, t) == c].mean(0) for c in (0, 1)]
                for t in tests
            ]
        )
        weights = means[:, 1] - means[:, 0]
        offsets = (weights * means.mean(axis=1)).sum(axis=1)
        margins = (rows[clips] * weights[folds]).sum(axis=1) - offsets[folds]
        table = Scores(
            ["0", "1"],
            *(clips, folds.astype(str), speakers[clips], truth[clips]),
            np.column_stack([-margins, margins]),
            units=speakers[clips],
            repeats=folds // FOLDS,
            positive=1,
        )
        # A new speaker meets one of the fitted models, as a test speaker does.
        met = folds[rng.integers(len(folds), size=NEW_SPEAKERS)]
        spread = np.linalg.norm(weights, axis=1) * np.sqrt(1 + 1 / CLIPS)
        new = rng.normal(shift * new_truth * weights[met, 0] - offsets[met], spread[met])
        right = (new > 0) == new_truth
        true = {"uar": right.mean(), "auc": metrics.auc(new_truth, new)}
        true |= {"sensitivity": right[new_truth == 1].mean(), "ppv": right[new > 0].mean()}
        true |= {"specificity": right[new_truth == 0].mean(), "npv": right[new <= 0].mean()}
        systems.append((table, true))
    return systems


def simulate_fitted(speakers: int, repeats: int, shift: float, runs: int) -> dict[str, float]:
    """The shares of runs, in percent, whose intervals cover. A run with no interval is left out."""
    rng, covered = np.random.default_rng(0), defaultdict(list)
    for _ in range(runs):
        (ours, true), (theirs, their_true) = fitted_study(speakers, repeats, shift, rng)
        estimates = {"uar": ours.estimate} | ours.two_class_estimates
        for measure in ("uar", "auc"):
            estimates[f"{measure} difference"] = ours.difference(theirs, measure)
            true[f"{measure} difference"] = true[measure] - their_true[measure]
        for name, estimate in estimates.items():
            if not np.isnan(estimate.low):
                covered[name].append(estimate.low <= true[name] <= estimate.high)
        covered["falsely above chance"].append(ours.estimate.low > 0.5 if not shift else np.nan)
    return {name: 100 * np.mean(events) for name, events in covered.items()}


def main(runs: int = 1000) -> None:
    def show(name: str, shares: dict[str, float]) -> None:
        cells = (f"{k} {v:.1f}" for k, v in shares.items() if not np.isnan(v))
        print(f"  {name:32}", ", ".join(cells), flush=True)

    for speakers in (100, 30, 10):
        print(f"{speakers} speakers, {runs} runs")
        for name, design in DESIGNS.items():
            show(name, simulate(design, speakers, runs))
    for speakers in (30, 10):
        print(f"{speakers} speakers, {runs // 2} runs, fitted models")
        for (name, shift), repeats in product(SHIFTS.items(), (1, 5)):
            show(
                f"{name}, repeats: {repeats}", simulate_fitted(speakers, repeats, shift, runs // 2)
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
