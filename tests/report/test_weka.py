"""WEKA reads the exported ARFF files, and its SMO is our SVM without class weights."""

import csv
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from made_up_outcome import made_up_outcome
from paraling.audio.reading import read_audio
from paraling.classifiers.svm import Svm
from paraling.evaluation.outcome import Vectors
from paraling.evaluation.results import assess
from paraling.features.smile import SmileFunctionals
from paraling.report.functionals import write_functionals

JAR = Path("/usr/share/java/weka.jar")  # Debian's
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (JAR.exists() and shutil.which("java")), reason="WEKA is not installed"),
]


def weka(*arguments):
    command = ["java", "-Dfile.encoding=UTF-8", "-Xmx1g", "-cp", JAR, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


def smo_predictions(folder):
    """Class numbers for test.arff, after training on train.arff."""
    files = ("-t", folder / "train.arff", "-T", folder / "test.arff")
    lines = weka("weka.classifiers.functions.SMO", "-C", "0.01", *files, "-p", "0").splitlines()
    return [int(numbers[-1]) - 1 for line in lines if (numbers := re.findall(r"\s(\d+):", line))]


def test_awkward_labels_stay_themselves(tmp_path):
    labels = ["<b>x</b>", "=1+1", "a_b & 50%", "$x", "it's, {so}", "back\\slash", "?", "怒り"]
    outcome = made_up_outcome(tmp_path, tasks={"50% 't'": labels}, folds=1, labelled_test=False)
    (task,) = assess(outcome.dataset, outcome.tasks)
    write_functionals(task, task.outcome.systems[0].vectors, ["arff"], tmp_path)
    assert len(smo_predictions(tmp_path)) == 48
    confusions = weka("weka.classifiers.rules.ZeroR", "-t", tmp_path / "train.arff", "-no-cv")
    assert re.findall(r"\| +[a-h] = (.*)", confusions) == sorted(labels)


@pytest.fixture(scope="module")
def emodb(shared):
    folder = shared / "corpora/emodb"
    with (folder / "manifest.csv").open() as manifest:
        rows = list(csv.DictReader(manifest))[::2]
    smile = SmileFunctionals(feature_set="IS12")
    values = smile.transform([read_audio(folder / row["file"], 16000) for row in rows])
    return rows, Vectors(smile.get_feature_names_out().tolist(), values.__getitem__)


@pytest.mark.parametrize("column", ["gender", "emotion"])
def test_smo_agrees_on_real_speech(emodb, column, tmp_path):
    rows, vectors = emodb
    labels = np.array([row[column] for row in rows])
    held_out = np.isin([row["speaker"] for row in rows], ["03", "08", "09", "10", "11"])
    train, test = np.flatnonzero(~held_out).tolist(), np.flatnonzero(held_out).tolist()
    outcome = made_up_outcome(
        tmp_path, tasks={column: set(labels.tolist())}, speakers=len(rows), clips_each=1, folds=1
    )
    (task,) = assess(outcome.dataset, outcome.tasks)
    fold = replace(task.task.folds[0], train=train, devel=[], test=test)
    task.task = replace(task.task, labels=dict(enumerate(labels.tolist())), folds=[fold])
    write_functionals(task, vectors, ["arff"], tmp_path)

    svm = Svm(complexity=0.01, class_weight="none").fit(vectors.read(train), labels[train])
    agree = svm.classes_[smo_predictions(tmp_path)] == svm.predict(vectors.read(test))
    print(f"WEKA agrees on {agree.sum()} of {len(agree)} clips")
    assert agree.mean() >= 0.99
