"""The encoder here is a small Whisper with random weights, and the clips are synthetic."""

import json
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest

from mock_hub import write_whisper
from paraling import load_model
from paraling.audio.reading import read_audio
from paraling.classifiers.svm import Svm
from paraling.classifiers.svr import Svr
from paraling.cli.export import export
from paraling.errors import ParalingError
from paraling.evaluation.calibration import Calibration
from paraling.features import onnx_graph
from paraling.features.corpus_norm import CorpusNormalisation
from paraling.features.encoder import Encoder
from paraling.features.encoder_onnx import open_session
from paraling.features.moments import Moments
from paraling.features.preparation import Preparation
from paraling.parts.register import find_part
from paraling.parts.stage import Stage
from paraling.systems.export import onnx_model
from paraling.systems.familiarity import Familiarity
from paraling.systems.model import Model
from trained_models import FIXTURES, paraling, train, write_corpus

CLASSES = ["low", 'mittel, "größer"', "top"]


def clip(seconds, pitch=0.1):
    time = np.arange(round(seconds * 16000))
    swell = np.sin(np.pi * time / len(time)) ** 4
    noise = np.random.default_rng(len(time)).normal(0.01, 1e-3, len(time))
    return (0.2 * swell * np.sin(pitch * time) + noise).astype(np.float32)


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield str(write_whisper(tmp_path_factory.mktemp("whisper")))


def fitted(
    whisper, machine=None, prepare=("edges", "level"), precision="int8", centre=False, count=3
):
    machine = machine or Svm(complexity=1, scaling="standard", normalise=True, loss="squared")
    steps = {
        "audio": Preparation(changes=list(prepare)),
        "encoder": Encoder(model=whisper, layers=[2, 0], precision=precision),
        "moments": Moments(),
    }
    data, y = [clip(0.5 + n / 20, 0.1 + n % 3 / 10) for n in range(9)], np.arange(9) % count
    for step in steps.values():
        data = step.transform(data)
    familiarity = Familiarity().fit(data, np.arange(9), np.zeros(9, bool))
    if centre:
        corpora, centring = np.repeat(["a", "b", "c"], 3), CorpusNormalisation(corpus="b")
        steps["corpus_vectors"] = centring.fit(data, None, corpora, np.zeros(9, bool))
        data = centring.transform(data, corpora)
    targets = y if isinstance(machine, Svr) else np.array(CLASSES)[y]
    steps[type(machine).__name__.lower()] = machine.fit(data, targets)
    stages = []
    for name in steps:
        stages.append(Stage(find_part(name), inputs={"X": stages[-1]} if stages else {}))
    estimators = dict(zip(stages, steps.values(), strict=True))
    if isinstance(machine, Svr):
        return Model(estimators, [], None, {})
    calibration = Calibration().fit(machine.class_scores(data), y)
    return Model(estimators, CLASSES[:count], calibration, {}, familiarity=familiarity)


def answers(session, output, clips):
    return np.array([session.run([output], {"audio": each})[0] for each in clips])


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"prepare": [{"kind": "edges", "margin": 0.15}], "centre": True},
        {"prepare": ["level"], "precision": "float"},
    ],
)
def test_the_file_gives_the_models_probabilities(whisper, keys):
    model = fitted(whisper, **keys)
    onnx.checker.check_model(contents := onnx_model(model))
    session = open_session(contents)
    clips = [clip(0.1), clip(1, 0.2), np.pad(clip(0.7, 0.27), 9000), 8 * clip(2, 0.15), clip(0.5)]
    expected = model.predict_proba(clips, sample_rate=16000)
    np.testing.assert_allclose(answers(session, "probabilities", clips), expected, atol=1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == CLASSES
    table = model.predict_table(clips, sample_rate=16000)
    assert {"ok", "unfamiliar"} == set(table["status"])
    assert ((answers(session, "doubt", clips)[:, 0] > 1) == (table["status"] == "unfamiliar")).all()
    assert [CLASSES[n] for n in answers(session, "decision", clips)[:, 0]] == [*table["prediction"]]


def test_the_decision_follows_the_models_threshold(whisper):
    model, clips = fitted(whisper, count=2), [clip(0.5 + n / 9, 0.1 + n / 40) for n in range(8)]
    shares = model.calibration.probabilities(model.scores(clips, sample_rate=16000))[:, 0]
    threshold = float(np.sort(shares)[:2].mean())
    model = replace(model, about={"positive": "low", "threshold": threshold})
    decisions = answers(open_session(onnx_model(model)), "decision", clips)[:, 0]
    assert [CLASSES[n] for n in decisions] == [*model.predict(clips, sample_rate=16000)]
    assert decisions.sum() == 1 != (shares < 0.5).sum()


def test_the_file_takes_any_length(whisper):
    model, long = fitted(whisper), np.tile(clip(1.01, 0.2), 62)
    session = open_session(onnx_model(model))
    expected = model.predict_proba(long, sample_rate=16000)
    np.testing.assert_allclose(answers(session, "probabilities", [long]), expected, atol=1e-4)
    short = [long[:length] for length in (0, 1, 319, 700)]
    np.testing.assert_allclose(answers(session, "probabilities", short).sum(axis=1), 1, 1e-5)


def test_regression_gives_a_prediction(whisper):
    model, clips = fitted(whisper, Svr()), [clip(1, pitch) for pitch in (0.1, 0.2, 0.3, 2)]
    numbers = answers(open_session(onnx_model(model)), "prediction", clips)[:, 0]
    np.testing.assert_allclose(numbers, model.predict(clips, sample_rate=16000), atol=1e-4)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"prepare": ["edges", "telephone"]}, "`prepare` has `telephone`"),
        ({"machine": Svm(degree=2, loss="squared")}, "`degree` above 1"),
        ({"machine": Svm()}, "`loss: hinge`"),
    ],
)
def test_other_settings_are_refused_with_the_reason(whisper, keys, reason):
    with pytest.raises(ParalingError, match=reason):
        onnx_model(fitted(whisper, **keys))


@pytest.mark.parametrize(("name", "reason"), [("classes", "openSMILE"), ("speakers", "by speaker")])
def test_other_systems_are_refused_with_the_reason(name, reason, tmp_path):
    with pytest.raises(ParalingError, match=f"{name}.model: It cannot be exported.*{reason}"):
        export(FIXTURES / f"{name}.model", tmp_path / "out.onnx")
    assert not list(tmp_path.iterdir())


def test_an_encoder_too_large_for_one_file_is_refused(whisper, monkeypatch):
    model = fitted(whisper)
    monkeypatch.setattr(onnx_graph, "_MOST_BYTES", 1000)
    with pytest.raises(ParalingError, match="holds 2 GB"):
        onnx_model(model)


def test_only_an_earlier_export_is_replaced(whisper, tmp_path, capsys):
    fitted(whisper).save(model := tmp_path / "whisper.model")
    for word in "Wrote", "Replaced":
        export(model, tmp_path / "new" / "ours.onnx")
        assert capsys.readouterr().out.startswith(word)
    theirs = shutil.copy(model, tmp_path / "theirs.onnx")
    for target, message in (
        (model, "must end in .onnx"),
        (theirs, "paraling did not write it"),
        (theirs / "below.onnx", "below.onnx: It cannot be written"),
    ):
        with pytest.raises(ParalingError, match=message):
            export(model, target)
    assert theirs.read_bytes() == model.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "output"), [("arousal", "probabilities"), ("level", "prediction")]
)
def test_a_trained_model_is_exported_by_the_command(whisper, tmp_path, task, output):
    clips = [read_audio(path, 16000) for path in write_corpus(tmp_path)]
    system = {"type": "svm", "encoder": whisper, "layers": [1, 2], "augment": "degrade"}
    saved = train(tmp_path, task, {"small": system})["small"]
    done = paraling("export", saved, file := tmp_path / "small.onnx")
    assert done.returncode == 0, done.stderr
    model = load_model(saved)
    expected = (model.predict_proba if model.classes else model.predict)(clips, sample_rate=16000)
    found = answers(open_session(file), output, clips)
    np.testing.assert_allclose(found, np.reshape(expected, found.shape), atol=1e-4)
