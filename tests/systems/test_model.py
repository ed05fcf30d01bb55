"""Every type of system, from `paraling train` to predictions in another process."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from paraling import load_model
from paraling.flow.plan import Plan, Scope
from paraling.flow.steps.choice import read_choices
from paraling.flow.store.stored_chain import StoredChain
from trained_models import REGRESSION_SYSTEMS, SYSTEMS, paraling, train, write_corpus

IN_A_NEW_PROCESS = """
import json, pathlib, sys, paraling
clips = json.loads(sys.argv[2])
print(json.dumps({
    path.stem: paraling.load_model(path).scores([*clips], speakers=clips.values()).tolist()
    for path in pathlib.Path(sys.argv[1]).glob("*.model")
}))
"""


@dataclass
class Trained:
    files: dict
    clips: dict  # the speaker of each test clip
    fitted: dict
    reloaded: dict


def fitted_scores(results):
    """Of systems that are fitted here, on the workflow's stored frames, and never saved."""
    plan, scores = Plan.load(results), {}
    own = {stage for each in plan.experiments for stage in each.stages if not stage.is_per_clip}
    chain = StoredChain(plan, Scope.of(plan.experiments[0], "final"), "split", own)
    for experiment in plan.experiments:
        choice = read_choices(plan, experiment)[None]
        last = experiment.candidates[choice["number"]].last
        if choice["learnt"]:
            members = [scores[member.parameters["name"]] for member in last.sources]
            scores[experiment.name] = choice["learnt"].class_scores(members)
        else:
            scores[experiment.name] = chain.output(last)
    return scores, [chain.clips[row].path for row in chain.held_rows]


def train_and_reload(folder, systems_by_task):
    speakers, files, fitted = write_corpus(folder), {}, {}
    for task, systems in systems_by_task.items():
        for name, file in train(folder, task, systems).items():
            files[name] = shutil.copy(file, folder / file.name)
        scores, paths = fitted_scores(folder / "results")
        fitted |= scores
    shutil.rmtree(folder / "results")
    clips = {path: speakers[path] for path in paths}
    command = [sys.executable, "-c", IN_A_NEW_PROCESS, folder, json.dumps(clips)]
    return Trained(files, clips, fitted, json.loads(subprocess.check_output(command)))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained").resolve()
    return train_and_reload(folder, {"quality": SYSTEMS, "level": REGRESSION_SYSTEMS})


@pytest.mark.parametrize("system", [*SYSTEMS, *REGRESSION_SYSTEMS])
def test_a_reloaded_model_gives_the_fitted_scores(trained, system):
    rounding = 1e-12 if system == "ridge" else 0  # scikit-learn's products depend on the batch
    np.testing.assert_allclose(trained.reloaded[system], trained.fitted[system], rounding)
    assert len(np.unique(trained.fitted[system], axis=0)) == len(trained.clips)


@pytest.mark.parametrize("system", SYSTEMS)
def test_probabilities_agree_with_the_class(trained, system):
    model, scores = load_model(trained.files[system]), trained.fitted[system]
    probabilities = model.calibration.probabilities(scores)
    assert model.classes == ["breathy", "nasal", "sharp"]
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert [model.classes[best] for best in probabilities.argmax(axis=1)] == [*model.decide(scores)]


@pytest.mark.parametrize("system", [*SYSTEMS, *REGRESSION_SYSTEMS])
def test_every_system_rejects_noise_and_hum_and_takes_unheard_speakers(trained, system):
    time = np.arange(9600) / 16000
    others = [np.random.default_rng(0).normal(0, 0.1, len(time)), np.sin(100 * np.pi * time) / 4]
    table = load_model(trained.files[system]).predict_table(
        [*others, *[*trained.clips][:2]], sample_rate=16000, speakers=["a"] * 4
    )
    assert [*table["status"].eq("rejected")] == [*table["prediction"].isna()] == [1, 1, 0, 0]


def test_the_pruned_models_drop_frames(trained):
    """Otherwise the comparison would say nothing about masks."""
    for system in "pruned", "per_class", "interpolated":
        assert not np.allclose(trained.reloaded[system], trained.reloaded["from_frames"], atol=1e-3)


def test_a_model_names_no_clip_speaker_or_folder(trained):
    for file in trained.files.values():
        content = file.read_bytes()
        for private in "speaker-s0", "s01_01", ".wav", "manifest", file.parent.name, sys.prefix:
            assert private.encode() not in content
            assert private.encode("utf-32-le") not in content  # as numpy stores text


def test_saving_a_loaded_model_gives_the_same_bytes(trained, tmp_path):
    for file in trained.files.values():
        load_model(file).save(tmp_path / "again.model")
        assert (tmp_path / "again.model").read_bytes() == file.read_bytes()


@pytest.mark.slow
def test_an_encoder_is_named_and_computes_only_the_chosen_layers(tmp_path):
    pytest.importorskip("transformers", reason="needs the encoder extra")
    systems = {
        "encoder": {"type": "svm", "encoder": "openai/whisper-tiny", "layers": [[1], [2]]},
        "egemaps": {"type": "svm", "features": "eGeMAPSv02"},
        "both": {"type": "fusion", "members": ["encoder", "egemaps"]},
    }
    trained = train_and_reload(tmp_path.resolve(), {"quality": systems})
    for system in systems:
        assert trained.reloaded[system] == trained.fitted[system].tolist()
    model = load_model(trained.files["encoder"])
    _, encoder, *_ = model.estimators.values()
    assert (encoder.model, len(encoder.revision)) == ("openai/whisper-tiny", 40)
    assert encoder.layers == [int(model.about["setting"]["layers"])]
    assert trained.files["encoder"].stat().st_size < 200_000  # its weights would be megabytes

    encoder.model = str(tmp_path / "moved")
    model.save(tmp_path / "moved.model")
    (tmp_path / "moved").mkdir()
    done = paraling("predict", tmp_path / "moved.model", *trained.clips)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "has no config.json" in done.stderr
