import ast
import importlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import paraling
from paraling import (
    FisherVectors,
    FramePruner,
    Functionals,
    HmmClassifier,
    LldExtractor,
    ParalingError,
    Svm,
    load_model,
)
from paraling.corpus.synthetic import write_demo
from trained_models import FIXTURES, buzzes

PRUNER = FramePruner(clusters=6, drop_rate=0.3, min_gap=0.03)
HMM = HmmClassifier(codewords=8, states=2, dimensions=3, context=3, iterations=3)
PIPELINES = {
    "functionals": make_pipeline(PRUNER, Functionals(feature_set=None), Svm(complexity=1)),
    "fisher_vectors": make_pipeline(PRUNER, FisherVectors(components=2), Svm(complexity=1)),
    "hmm": HMM,
    "pruned_hmm": make_pipeline(PRUNER, HMM),
}


@pytest.fixture(scope="module")
def clips():
    """Matrices of unequal length, whose second halves tell the class, and labels and speakers."""
    rng, labels = np.random.default_rng(0), ["low", "high"] * 12
    matrices = [rng.normal(size=(rng.integers(40, 70), 5)) for _ in labels]
    for matrix, label in zip(matrices, labels, strict=True):
        matrix[len(matrix) // 2 :, int(label == "low")] += 5
    return matrices, labels, np.arange(len(labels)) // 4


def test_importing_the_package_and_the_command_loads_no_library():
    code = (
        "import sys, paraling.cli.main; print({'numpy', 'pydantic', 'snakemake'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_each_public_name_loads_and_is_typed():
    stub = ast.parse(Path(paraling.__file__).with_suffix(".pyi").read_text())
    typed = {line.names[0].name: f"paraling.{line.module}" for line in stub.body}
    assert set(paraling.__all__) == set(typed)
    for name, module in typed.items():
        assert getattr(paraling, name) is getattr(importlib.import_module(module), name)
    assert set(typed) <= set(dir(paraling))
    assert not hasattr(paraling, "absent")


@pytest.mark.parametrize("name", PIPELINES)
def test_cross_validation_by_speaker(clips, name):
    X, y, speakers = clips
    folds = {"groups": speakers, "cv": GroupKFold(2), "error_score": "raise"}
    assert cross_val_score(PIPELINES[name], X, y, scoring="recall_macro", **folds).min() > 0.9


@pytest.mark.parametrize("name", PIPELINES)
def test_a_clone_is_unfitted_and_learns_the_same(clips, name):
    X, y, _ = clips
    fitted = clone(PIPELINES[name]).fit(X[:16], y[:16])
    fresh = clone(fitted)
    assert not hasattr(fresh, "classes_")
    assert [*fresh.fit(X[:16], y[:16]).predict(X[16:])] == [*fitted.predict(X[16:])] == y[16:]


def test_a_grid_search_reaches_each_step(clips):
    X, y, speakers = clips
    grid = {"framepruner__drop_rate": [0.1, 0.3], "svm__complexity": [1]}
    search = GridSearchCV(PIPELINES["functionals"], grid, cv=GroupKFold(2), error_score="raise")
    assert search.fit(X, y, groups=speakers).best_score_ > 0.9


def test_a_pipeline_from_signals():
    pipeline = make_pipeline(LldExtractor(), Functionals(), Svm(complexity=1))
    assert [*pipeline.fit(buzzes(), [*"abc"]).predict(buzzes()[::-1])] == [*"cba"]


@pytest.mark.parametrize("rate", [16000, 44100])
def test_a_signal_is_predicted_as_its_file_is(tmp_path, rate):
    model, path = load_model(FIXTURES / "classes.model"), tmp_path / "stereo.wav"
    soundfile.write(path, np.column_stack(buzzes()[:2]), rate)
    samples, _ = soundfile.read(path)
    part = samples[: rate // 5]
    from_files = model.scores([path, (path, 0, 0.2)])
    assert (model.scores([samples, part], sample_rate=rate) == from_files).all()
    assert (model.scores(samples, sample_rate=rate) == from_files[:1]).all()
    assert (model.scores(np.array([str(path)])) == from_files[:1]).all()
    assert (model.scores((path, 0, 0.2)) == from_files[1:]).all()
    assert (model.predict([]).shape, model.predict_proba([]).shape) == ((0,), (0, 2))


@pytest.mark.parametrize(
    ("clip", "rate", "message"),
    [
        (np.zeros(8000), None, "Clip 1: `sample_rate` is None"),
        (np.zeros(8000), 16, "Clip 1: `sample_rate` is 16"),
        (np.zeros(8000, np.int16), 16000, "Clip 1: the samples are int16"),
        (np.zeros((2, 8000)), 16000, r"Clip 1: the shape is \(2, 8000\)"),
        (np.zeros(100), 16000, "Clip 1: too short"),
        (np.full(8000, np.nan), 16000, "Clip 1: some samples are NaN"),
        (np.full(8000, 900.0), 16000, "Clip 1: samples reach 900"),
        ([0.0] * 8000, 16000, "Clip 1: got a list"),
        ("absent.wav", None, "^absent.wav: the file does not exist"),
        (("a.wav", 5, 6), None, "^a.wav: outside the file"),
        (("a.wav", 0, 0.08), None, "^a.wav: too short"),
    ],
)
def test_an_unusable_clip_is_named(tmp_path, monkeypatch, clip, rate, message):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", buzzes()[0], 16000)
    with pytest.raises(ParalingError, match=message):
        load_model(FIXTURES / "regression.model").predict(["a.wav", clip], sample_rate=rate)


def test_a_model_says_what_it_cannot_give():
    with pytest.raises(ParalingError, match="regression model has no probabilities"):
        load_model(FIXTURES / "regression.model").predict_proba(buzzes(), sample_rate=16000)
    with pytest.raises(ParalingError, match="Give `speakers`"):
        load_model(FIXTURES / "speakers.model").predict(buzzes(), sample_rate=16000)


@pytest.mark.slow
def test_the_examples_in_the_docs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/models.md").read_text()
    monkeypatch.chdir(tmp_path)
    write_demo(Path("corpus"), speakers=4, clips_per_speaker=4, seconds=0.6)
    Path("results/models/demo/arousal").mkdir(parents=True)
    shutil.copy(FIXTURES / "classes.model", "results/models/demo/arousal/baseline.model")
    for name in "first.wav", "second.wav":
        soundfile.write(name, np.concatenate(buzzes() * 2), 16000)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["probabilities"].shape == (2, 2)


@pytest.mark.slow
def test_the_examples_on_the_api_page(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/api.md").read_text()
    monkeypatch.chdir(tmp_path)
    write_demo(Path("corpus"), speakers=4, clips_per_speaker=4, seconds=0.6)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert np.isfinite(names["areas"]).sum() == 4
    assert names["scores"].shape == (4, 2)
