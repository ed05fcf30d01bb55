"""Compare recipes for the `whisper` system on the devel speakers of six corpora.

usage: python scripts/benchmarks/recipe.py FOLDER [--test] [--model NAME --layers FIRST LAST]

Each recipe is fitted on every fold's train clips, and scored on its devel clips. With `--test`,
only the built-in recipe is fitted, on train and devel, and is scored on the test clips.
The clips' vectors are kept in FOLDER. Computing them takes about five minutes of CPU time.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from harness import SUITE, manifest_of, print_table
from sklearn.metrics import balanced_accuracy_score

from paraling.audio.changes import apply_changes
from paraling.audio.reading import read_segments
from paraling.classifiers.svm import Svm
from paraling.corpus.dataset import Clip, Dataset, Task
from paraling.corpus.loading import load_dataset
from paraling.corpus.settings import CorpusSettings
from paraling.features.encoder import SAMPLE_RATE, Encoder
from paraling.features.moments import Moments
from paraling.settings.systems import BUILT_IN


@dataclass(frozen=True)
class Recipe:
    first_layer: int
    last_layer: int
    complexity: float = 1
    degraded_copy: bool = True


def neighbours(recipe: Recipe) -> dict[str, Recipe]:
    """The recipe, and others that each differ from it in one respect."""
    return {
        "built in": recipe,
        "no copy": replace(recipe, degraded_copy=False),
        "a third of C": replace(recipe, complexity=recipe.complexity / 3),
        "three times C": replace(recipe, complexity=recipe.complexity * 3),
        "one more lower layer": replace(recipe, first_layer=recipe.first_layer - 1),
        "one lower layer fewer": replace(recipe, first_layer=recipe.first_layer + 1),
    }


def dataset_of(corpus: str, folder: Path) -> Dataset:
    task, protocol = SUITE[corpus]
    keys = {"manifest": str(manifest_of(corpus)), "tasks": [task], "protocol": protocol}
    corpora = {corpus: CorpusSettings.model_validate(keys)}
    return load_dataset(corpora, base=folder, cache=folder / "probe", seed=0, sample_rate=16000)


def vectors_of(clips: Sequence[Clip], model: str, depth: int, file: Path) -> np.ndarray:
    """(clean and degraded, clips, mean and deviation, layers from 0, width)."""
    if not file.exists():
        encoder, vectors = Encoder(model=model, layers=range(depth + 1)), []
        signals = read_segments([clip.segment for clip in clips], SAMPLE_RATE)
        for clip, signal in zip(clips, signals, strict=True):
            seed = f"0 copy1 {clip.digest} {clip.start} {clip.end}"  # as in the pipeline
            both = [
                apply_changes(
                    signal,
                    SAMPLE_RATE,
                    [*first, *BUILT_IN["whisper"].get("prepare", ["edges", "level"])],
                    seed,
                )[0]
                for first in ([], ["degrade"])
            ]
            vectors.append(
                Moments().transform(encoder.transform(both)).reshape(2, 2, depth + 1, -1)
            )
        np.save(file, np.stack(vectors, axis=1))
    return np.load(file)


def pooled_uar(recipe: Recipe, vectors: np.ndarray, task: Task, test: bool) -> float:
    layers = slice(recipe.first_layer, recipe.last_layer + 1)
    copies = vectors[: 1 + recipe.degraded_copy, :, :, layers]
    copies = copies.reshape(*copies.shape[:2], -1)
    labels, predictions = [], []
    for fold in task.folds:
        fitted, scored = (fold.train + fold.devel, fold.test) if test else (fold.train, fold.devel)
        svm = Svm(complexity=recipe.complexity, scaling="standard", normalise=True, loss="squared")
        svm.fit(np.concatenate(copies[:, fitted]), [task.labels[i] for i in fitted] * len(copies))
        predictions += svm.predict(copies[0, scored]).tolist()
        labels += [task.labels[i] for i in scored]
    return 100 * balanced_accuracy_score(labels, predictions)


def main(folder: Path, test: bool, model: str, layers: list[int]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    recipes = {"built in": Recipe(*layers)} if test else neighbours(Recipe(*layers))
    scores: dict[str, list[float]] = {name: [] for name in recipes}
    for corpus in SUITE:
        dataset = dataset_of(corpus, folder)
        file = folder / f"{corpus}-{Path(model).name}-{layers[1]}.npy"
        vectors = vectors_of(dataset.clips, model, layers[1], file)
        for name, recipe in recipes.items():
            scores[name].append(pooled_uar(recipe, vectors, dataset.tasks[0], test))
    rows = [
        " | ".join([name, *(f"{uar:.1f}" for uar in (*uars, np.mean(uars)))])
        for name, uars in scores.items()
    ]
    print_table(" | ".join([f"{'test' if test else 'devel'} UAR", *SUITE, "mean"]), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--model", default="openai/whisper-small")
    parser.add_argument("--layers", type=int, nargs=2, default=[3, 8], metavar=("FIRST", "LAST"))
    main(**vars(parser.parse_args()))
