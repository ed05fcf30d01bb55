"""Parts from other packages, which are installed outside the checkout."""

import os
import shutil
import sys
from collections import Counter

import pytest

from deployment import CHECKOUT, PARALING, call
from pipeline import Project, read_rows

MODULES = {
    "__init__": "",
    "bands": """
import numpy as np
from sklearn.base import BaseEstimator
from paraling import Part

class Bands(BaseEstimator):
    def transform(self, signals):
        windows = [signal[: len(signal) // 160 * 160].reshape(-1, 160) for signal in signals]
        return [np.log(np.abs(np.fft.rfft(each))[:, :20] + 1e-4) for each in windows]

PART = Part("bands", f"{__name__}:Bands", takes="audio", gives="frames")
""",
    "centre": "import numpy as np\ndef centre(rows): return np.mean(rows, axis=0)\n",
    "peaks": """
import numpy as np
from sklearn.base import BaseEstimator
from paraling import Axis, Part, Settings

class PeakSettings(Settings):
    quantile: Axis[float] = [0.9]

class Peaks(BaseEstimator):
    def __init__(self, quantile):
        self.quantile = quantile

    def fit(self, X, y, masks=None):
        self.origin_ = np.mean([clip.mean(axis=0) for clip in X], axis=0)

    def transform(self, X, masks=None):
        kept = X if masks is None else [clip[mask] for clip, mask in zip(X, masks)]
        return np.array([np.quantile(clip, self.quantile, axis=0) for clip in kept]) - self.origin_

PART = Part("peaks", f"{__name__}:Peaks", "frames", "vectors", "labels", settings=PeakSettings,
            sentence="Each band's quantile {quantile} was taken")
""",
    "nearest": """
import numpy as np
from sklearn.base import BaseEstimator
from paraling import Part
from .centre import centre

class Svm(BaseEstimator):  # the name of one of paraling's own
    def fit(self, X, y):
        self.means_ = np.array([centre(X[y == name]) for name in np.unique(y)])

    def class_scores(self, X):
        return -np.linalg.norm(X[:, None] - self.means_, axis=2)

PART = Part("nearest", f"{__name__}:Svm", "vectors", "scores", "labels", regression=False)
""",
}
OURS = {"type": "nearest", "features": "bands", "pooling": {"peaks": {"quantile": [0.5, 0.9]}}}


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder on the path with an installed package of three parts."""
    site = tmp_path / "site"
    (info := site / "lab-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    lines = [f"{name} = paraling_lab.{name}:PART" for name in ("bands", "peaks", "nearest")]
    (info / "entry_points.txt").write_text("\n".join(["[paraling.parts]", *lines]))
    (site / "paraling_lab").mkdir()
    for name, source in MODULES.items():
        (site / "paraling_lab" / f"{name}.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    return site


def trained_predictions(project, system):
    project.run(command="train")
    model = project.results / f"models/c/arousal/{system}.model"
    printed = call(*PARALING, "predict", model, project.manifest, cwd=project.folder)
    return [line.split(",")[1] for line in printed.splitlines()[1 : len(project.rows) + 1]]


def agreement(predictions, project):
    pairs = zip(predictions, project.rows, strict=True)
    return sum(guess == row["arousal"] for guess, row in pairs) / len(predictions)


def test_a_new_front_end_pooling_and_classifier_reach_a_model(site, tmp_path):
    project = Project(tmp_path / "study").configure({"ours": OURS})
    project.run()
    assert [row["quantile"] for row in read_rows(project.results / "sweep.csv")] == ["0.5", "0.9"]
    assert "quantile 0.5 or 0.9 was taken" in (project.results / "report.html").read_text()
    assert agreement(trained_predictions(project, "ours"), project) > 0.7

    shutil.rmtree(site)
    model = project.results / "models/c/arousal/ours.model"
    printed = call(*PARALING, "predict", model, project.manifest, cwd=tmp_path, succeeds=False)
    assert "lacks, bands" in printed and "Traceback" not in printed


@pytest.mark.slow
def test_editing_a_part_reruns_only_its_jobs(site, tmp_path):
    pruned = OURS | {"pooling": "peaks", "pruning": {"clusters": 8, "drop_rate": 0.2}}
    project = Project(tmp_path / "study").configure({"baseline": "baseline", "ours": pruned})
    project.run()

    def rerun_after_editing(module):
        with (site / "paraling_lab" / f"{module}.py").open("a") as source:
            source.write("EDITED = True\n")
        return Counter(job.split("/")[0] for job in project.jobs_run())

    last = Counter(train_classifier=2, choose=1, refit=1, evaluate=1, write_report=1)
    assert rerun_after_editing("centre") == last  # a module that the classifier imports
    assert rerun_after_editing("peaks") == last + Counter(fit_features=3)
    rules = rerun_after_editing("bands")
    assert "extract_features" in rules and not {"extract_functionals", "train_svm"} & set(rules)


@pytest.mark.slow
def test_the_example_plugin(tmp_path, monkeypatch):
    source = shutil.copytree(CHECKOUT / "examples" / "praat_plugin", tmp_path / "source")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site"]
    call(*pip, source, cwd=tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    systems = {"voice": {"type": "svm", "features": {"praat": {"pitch_floor": 70}}}}
    project = Project(tmp_path / "study").configure(systems)
    project.run()
    assert "Praat measured pitch (from 70 Hz)" in (project.results / "report.html").read_text()
    assert agreement(trained_predictions(project, "voice"), project) > 0.8
