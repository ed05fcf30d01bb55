"""A synthetic RunOutcome, so that the tables and the report are tested without a run."""

from itertools import product

import numpy as np
import soundfile

from paraling.corpus.dataset import Clip, Dataset, Fold, Task
from paraling.corpus.scoring import Scoring
from paraling.corpus.settings import CorpusSettings
from paraling.evaluation.outcome import (
    HmmExhibit,
    Mask,
    Outputs,
    PruningExhibit,
    RunOutcome,
    SystemOutcome,
    TaskOutcome,
    Trial,
    Vectors,
)
from paraling.settings.config import ReportSettings
from paraling.settings.systems import System

SMALL_GRID = [{"clusters": 50, "threshold": t, "min_gap": 0.25} for t in (0.6, 0.7, 0.85)]
PAPER_GRID = [
    {"clusters": k, "threshold": t, "min_gap": gap, "smooth": smooth}
    for k, t, gap, smooth in product(
        (5000, 1000, 500), (0.7, 0.85), (0, 0.25, 0.5, 1), (False, True)
    )
    if gap or not smooth
]
FEATURES = ["mfcc_sma[1]_range", "F0final_sma_amean", "pcm_RMSenergy_sma_de_flatness"]
SYSTEMS = {
    "baseline": (System.of("baseline"), 1.0),
    "pruned": (System.of("pruned"), 1.0),
    "hmm": (System.of("hmm"), 0.1),
    "both": (System.of({"type": "fusion", "members": ["baseline", "hmm"]}), 3.0),
}  # each with how far a clip's own class stands out in its scores


def made_up_outcome(
    folder,
    *,
    corpus="made-up",
    tasks=None,
    speakers=12,
    clips_each=12,
    folds=3,
    labelled_test=True,
    grid=SMALL_GRID,
    seconds=1.0,
    systems=tuple(SYSTEMS),
    report=None,
    by_speaker=False,
    repeats=1,
    positive=None,
    threshold=None,
):
    """`tasks` maps a name to its classes, or to none for regression.

    With `by_speaker`, each speaker has one label and gets one decision.
    """
    rng = np.random.default_rng(0)
    audio = folder / "noise.wav"
    soundfile.write(audio, rng.normal(0, 0.1, int(16000 * seconds)), 16000)
    clips = [
        Clip(
            corpus,
            f"{s}_{n}.wav",
            None,
            None,
            str(audio),
            f"{s:02}",
            "0",
            seconds,
            {"sex": "fm"[s % 2]},
        )
        for s in range(speakers)
        for n in range(clips_each)
    ]
    count = max(folds, 3)
    part = np.arange(len(clips)) // clips_each % count
    splits = [
        Fold(
            f"{repeat}." * (repeats > 1) + str(n + 1),
            train=np.flatnonzero((part - n) % count > 1).tolist(),
            devel=np.flatnonzero((part - n) % count == 1).tolist(),
            test=np.flatnonzero(part == n).tolist(),
            repeat=repeat,
        )
        for repeat in range(1, repeats + 1)
        for n in range(folds)
    ]
    outcomes = []
    for name, classes in (tasks or {"mood": ["calm", "tense"]}).items():
        classes = sorted(classes)
        truth = (
            rng.integers(len(classes), size=len(clips)) if classes else rng.normal(size=len(clips))
        )
        if by_speaker:
            truth = np.repeat(truth[:speakers], clips_each)
        labels = {
            n: classes[value] if classes else float(value)
            for n, value in enumerate(truth)
            if labelled_test or n not in splits[0].test
        }
        kind = "classification" if classes else "regression"
        units = {n: clip.speaker for n, clip in enumerate(clips) if by_speaker}
        scoring = Scoring("speaker" if units else None, units, positive, threshold and 0.9)
        task = Task(corpus, name, kind, labels, splits, f"{folds} speaker folds", scoring=scoring)
        made = [
            _system(system, task, classes, truth, grid, round(100 * seconds), rng, threshold)
            for system in systems
            if classes or system != "hmm"
        ]
        outcomes.append(TaskOutcome(task, classes, made, systems[0]))
    config = {
        "seed": 0,
        "sample_rate": 16000,
        "corpora": {corpus: corpus_config(tasks=[outcome.task.name for outcome in outcomes])},
        "report": ReportSettings(**report or {}).model_dump(),
    }
    dataset = Dataset(clips, [outcome.task for outcome in outcomes], ["The data are synthetic."])
    return RunOutcome(dataset, outcomes, config, {"paraling": "0.1.0"}, {"train_svm": 1.5})


def corpus_config(**keys):
    return CorpusSettings(manifest="made-up.csv", **keys).model_dump(mode="json")


def _system(name, task, classes, truth, grid, frames, rng, threshold):
    settings, skill = SYSTEMS[name]

    def scored(partition):
        pairs = [(clip, fold.name) for fold in task.folds for clip in getattr(fold, partition)]
        clips, folds = map(np.array, zip(*pairs, strict=True))
        signal = np.eye(len(classes))[truth[clips]] if classes else truth[clips, None] / skill
        scores = skill * signal + rng.normal(size=signal.shape)
        odds = np.exp(skill * scores)
        shares = odds / odds.sum(1, keepdims=True) if classes else None
        return Outputs(clips, folds, scores, shares, threshold and np.full(len(clips), threshold))

    trials, exhibits = [] if name == "both" else [Trial({}, scored("devel"))], {}
    if name == "baseline":
        values = rng.normal(size=(len(truth), len(FEATURES))).astype(np.float32)
        exhibits["vectors"] = Vectors(FEATURES, values.__getitem__)
        exhibits["weights"] = dict(zip(FEATURES, [6.0, 3.0, 1.0], strict=True))
    if name == "pruned":
        trials += [Trial(cell, scored("devel"), True, *rng.uniform(0, 0.5, 3)) for cell in grid]
        centres = rng.normal(size=(grid[0]["clusters"], 2))
        owners = rng.choice(["", *(classes or ["low", "high"])], len(centres))
        masks = [
            {clip: Mask(np.repeat(rng.random(frames // 10) > 0.3, 10)) for clip in clips}
            for clips in (task.folds[0].devel, task.folds[0].test)
        ]
        exhibits["pruning"] = PruningExhibit(grid[0], centres, owners, 0.01, *masks)
    if name == "hmm":
        curves = {"Log-likelihood per frame": [-9.0, -8.0, -7.8], "Loss": [0.5, 0.3, 0.2, 0.18]}
        path = np.clip(np.arange(frames) // 3 - 4, -1, 31)
        ratios = rng.normal(size=(frames, len(classes)))
        exhibits["hmm"] = HmmExhibit(curves, task.folds[0].test[0], classes, ratios, path, 0.01)
    chosen = {fold.name: trials[-1].setting if trials else {"hmm": 0.4} for fold in task.folds}
    return SystemOutcome(
        name,
        settings.as_json(),
        trials,
        chosen,
        scored("devel"),
        scored("test"),
        len(trials) != 1,
        methods="Its parts' sentences.",
        **exhibits,
    )
