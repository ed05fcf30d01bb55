"""Measure the statuses of saved models on the suite, and what they do to confidence.

usage: python scripts/benchmarks/status.py FOLDER

Each fold learns the two checks as `paraling train` does, from its train and devel clips, and meets
its test clips and 40 synthetic sounds of each kind. The checks read no classifier, so only the
table of confidence fits any. FOLDER keeps the features, and is shared with recipe.py.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from harness import SUITE, print_table
from recipe import dataset_of, vectors_of
from sounds import RATE, other_sounds

from paraling import Functionals, LldExtractor, Preparation
from paraling.audio.reading import read_segments
from paraling.audio.sound_profile import altered_profile, is_silent, sound_profile
from paraling.classifiers.svm import Svm
from paraling.evaluation.calibration import Calibration
from paraling.features.moments import Moments
from paraling.flow.steps.training import MOST_CLIPS
from paraling.systems.familiarity import Familiarity, SoundCheck

# The features from which each built-in system learns what is familiar.
SYSTEMS = {
    "baseline": ["functionals"],
    "pruned": ["IS12"],
    "hmm": ["IS11"],
    "fused": ["functionals", "IS12"],
    "whisper": ["whisper"],
}
MACHINES = {
    "baseline": {},
    "whisper": {"complexity": 1, "scaling": "standard", "normalise": True, "loss": "squared"},
}
CALIBRATED = ("emodb", "ravdess")


def measures(signal: np.ndarray, number: int) -> dict[str, np.ndarray]:
    prepared = Preparation().transform([signal])
    llds = {name: LldExtractor(feature_set=name).transform(prepared) for name in ("IS11", "IS12")}
    return {name: Moments().transform(frames)[0] for name, frames in llds.items()} | {
        "functionals": Functionals(feature_set="IS12").transform(llds["IS12"])[0],
        "profile": sound_profile(signal),
        "altered": altered_profile(signal, number),
        "silent": is_silent(signal),
    }


class Corpus:
    def __init__(self, name: str, folder: Path) -> None:
        dataset = dataset_of(name, folder)
        (task,), clips = dataset.tasks, dataset.clips
        self.folds, self.speakers = task.folds, np.array([clip.speaker for clip in clips])
        self.labels = np.array([task.labels[number] for number in range(len(clips))])
        if not (file := folder / f"{name}-status.npz").exists():
            signals = read_segments([clip.segment for clip in clips], RATE)
            rows = [measures(signal, number) for number, signal in enumerate(signals)]
            np.savez(file, **{key: [row[key] for row in rows] for key in rows[0]})
        vectors = vectors_of(
            clips, "openai/whisper-small", 8, folder / f"{name}-whisper-small-8.npy"
        )
        clean, self.copies = vectors[:, :, :, 3:].reshape(2, len(clips), -1)
        self.measured = {**np.load(file), "whisper": clean}

    def features(self, system: str) -> np.ndarray:
        return np.hstack([self.measured[name] for name in SYSTEMS[system]])

    def training_set(self, system: str, clips: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The rows, and each one's clip. `whisper` also learns from a degraded copy."""
        rows = [self.features(system)[clips], *[self.copies[clips]] * (system == "whisper")]
        return np.vstack(rows), np.tile(clips, len(rows))

    def familiarity(self, system: str, clips: list[int]) -> Familiarity:
        rows, owners = self.training_set(system, sample := sampled(clips))
        return Familiarity().fit(rows, self.speakers[owners], np.arange(len(rows)) >= len(sample))

    def machine(self, system: str, clips: list[int]) -> Svm:
        rows, owners = self.training_set(system, clips)
        return Svm(**MACHINES[system]).fit(rows, self.labels[owners])


def sampled(clips: list[int]) -> list[int]:
    return np.random.default_rng(0).permutation(clips)[:MOST_CLIPS].tolist()


def statuses(corpus: Corpus, others: dict[str, list]) -> tuple[str, dict[str, np.ndarray]]:
    """The cells of a row, and each system's doubt about each clip when it was tested."""
    measured, accepted = corpus.measured, Counter()
    rejected, doubts = measured["silent"].copy(), {s: np.ones(len(corpus.labels)) for s in SYSTEMS}
    for fold in corpus.folds:
        clips = sampled(fold.train + fold.devel)
        check = SoundCheck().fit(
            measured["profile"][clips], measured["altered"][clips], corpus.speakers[clips]
        )
        rejected[fold.test] |= [*map(check.rejects, measured["profile"][fold.test])]
        accepted.update(kind for kind, own in others.items() for p in own if not check.rejects(p))
        for system, doubt in doubts.items():
            known = corpus.familiarity(system, fold.train + fold.devel)
            doubt[fold.test] = known.doubt(corpus.features(system)[fold.test])
    shares = [rejected, *((doubt > 1) & ~rejected for doubt in doubts.values())]
    missed = ", ".join(f"{count} {kind}" for kind, count in accepted.items()) or "none"
    cells = [f"{missed} of {240 * len(corpus.folds)}", *(f"{100 * s.mean():.1f}" for s in shares)]
    return " | ".join(cells), doubts


def confidence(logits: np.ndarray, doubt: np.ndarray, correct: np.ndarray) -> str:
    """Accuracy; then mean confidence and the error over ten equal bins, without and with doubt."""
    cells = [100 * correct.mean()]
    for scaled in (logits, logits / doubt[:, None]):
        sure = 1 / np.exp(scaled - scaled.max(axis=1, keepdims=True)).sum(axis=1)
        bins = np.array_split((sure - correct)[sure.argsort()], 10)
        cells += [100 * sure.mean(), 100 * sum(abs(each.sum()) for each in bins) / len(sure)]
    return " | ".join(f"{cell:.1f}" for cell in cells)


def confidences(name: str, system: str, corpora: dict[str, Corpus], doubt: np.ndarray) -> list[str]:
    """Within the corpus, and then on the other one's clips of the classes that both have."""
    own, (other,) = corpora[name], {*CALIBRATED} - {name}
    X, truth = own.features(system), np.unique(own.labels, return_inverse=True)[1]
    logits, devel = np.zeros((len(X), truth.max() + 1)), []
    for fold in own.folds:
        devel.append(own.machine(system, fold.train).class_scores(X[fold.devel]))
        slope = Calibration().fit(devel[-1], truth[fold.devel]).slope_
        machine = own.machine(system, fold.train + fold.devel)
        logits[fold.test] = slope * machine.class_scores(X[fold.test])
    within = confidence(logits, doubt, logits.argmax(axis=1) == truth)

    devel_truth = truth[[clip for fold in own.folds for clip in fold.devel]]
    slope, everything = Calibration().fit(np.vstack(devel), devel_truth).slope_, [*range(len(X))]
    shared = np.isin(corpora[other].labels, own.labels)
    new, machine = corpora[other].features(system)[shared], own.machine(system, everything)
    correct = machine.predict(new) == corpora[other].labels[shared]
    doubt = own.familiarity(system, everything).doubt(new)
    across = confidence(slope * machine.class_scores(new), doubt, correct)
    return [f"{system} | {name} | {name} | {within}", f"{system} | {name} | {other} | {across}"]


def main() -> None:
    (folder := Path(sys.argv[1])).mkdir(exist_ok=True)
    sounds = other_sounds(40, seed=2).items()
    others = {kind: [sound_profile(s) for s in own if not is_silent(s)] for kind, own in sounds}
    corpora, rows, doubts = {}, [], {}
    for name in SUITE:
        corpora[name] = Corpus(name, folder)
        cells, doubts[name] = statuses(corpora[name], others)
        rows.append(f"{name} | {cells}")
    unfamiliar = " | ".join(f"unfamiliar %, {system}" for system in SYSTEMS)
    print_table(f"corpus | other sounds accepted | rejected % | {unfamiliar}", rows)
    pairs = [(name, system) for system in MACHINES for name in CALIBRATED]
    print_table(
        "system | trained on | tested on | correct % | confidence % | ECE | with doubt | its ECE",
        [row for n, system in pairs for row in confidences(n, system, corpora, doubts[n][system])],
    )


if __name__ == "__main__":
    main()
