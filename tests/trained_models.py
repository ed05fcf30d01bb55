"""Models of every type of system, trained on a few short synthetic clips.

Run as a script, it writes the current format's models in a folder of fixtures/. They stand for
files that users have saved, so those of a released format must stay as they are.

    python tests/trained_models.py
"""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from paraling import load_model
from paraling.audio.sound_profile import sound_profile
from paraling.corpus.synthetic import write_demo
from paraling.systems.model_file import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
FORMAT_FOLDERS = {1: FIXTURES, 2: FIXTURES / "format2"}

_PRUNING = {"clusters": 8, "drop_rate": 0.3, "min_gap": 0.05}
# So few frames give only pure clusters, and nothing would be dropped.
_REST = _PRUNING | {"rest_class": "breathy"}
_SMALL_HMM = {"dimensions": 6, "codewords": 16, "states": 3}
_FOREST = {"type": "sklearn", "classifier": "sklearn.ensemble.RandomForestClassifier"}
SYSTEMS = {
    "from_audio": {"type": "svm", "prepare": "none"},
    "from_frames": {"type": "svm"},
    "pruned": {"type": "svm", "pruning": _REST | {"drop_rate": [0.1, 0.3]}},
    "per_class": {"type": "svm", "pruning": _PRUNING | {"per_class": True}},
    "interpolated": {"type": "svm", "pruning": _REST | {"interpolate": True, "unit": "chunk"}},
    "fisher_vectors": {"type": "svm", "pooling": ["functionals", "fisher_vectors"]},
    "frame_ratios": {"type": "svm", "frame_ratios": True},
    "polynomial": {"type": "svm", "degree": 2},
    "forest": _FOREST | {"options": {"n_estimators": [15, 25], "max_depth": 3}},
    "speaker_vectors": {"type": "svm", "speaker_normalisation": True},
    "hmm": {"type": "hmm", "iterations": 3} | _SMALL_HMM,
    "speaker_frames": {"type": "hmm", "training": "map", "speaker_normalisation": True}
    | _SMALL_HMM,
    "gaussian_hmm": {"type": "gaussian_hmm", "dimensions": 6, "states": 3},
    "fusion": {"type": "fusion", "members": ["pruned", "hmm"]},
    "vote": {"type": "fusion", "members": ["fusion", "speaker_vectors"], "method": "vote"},
}
REGRESSION_SYSTEMS = {
    "regression": {"type": "svm"},
    "curved_regression": {"type": "svm", "degree": 2},
    "ridge": {"type": "sklearn", "classifier": "sklearn.linear_model.Ridge", "features": "IS09"},
    "fused_regression": {"type": "fusion", "members": ["regression", "curved_regression"]},
}

# As many parts as fit in a small file.
_NARROW = {"type": "svm", "features": "GeMAPSv01b"}
_FIXTURE_MEMBERS = {
    "pruned": {"type": "svm", "pruning": _PRUNING | {"interpolate": True}},
    "per_class": _NARROW | {"pooling": "moments", "pruning": _PRUNING | {"per_class": True}},
    "fisher_vectors": _NARROW | {"pooling": "fisher_vectors"},
    "hmm": SYSTEMS["hmm"] | {"dimensions": 3},
    "gaussian_hmm": SYSTEMS["gaussian_hmm"] | {"dimensions": 3},
    "forest": _NARROW | _FOREST | {"options": {"n_estimators": 3, "max_depth": 2}},
}
_FIXTURE_SYSTEMS = {
    "classes": {"type": "fusion", "members": [*_FIXTURE_MEMBERS]},
    "speakers": _NARROW | {"speaker_normalisation": True, "degree": 2},
}


def write_corpus(folder):
    """Returns the test clips' paths and speakers. They have no labels, so no model sees them."""
    manifest = write_demo(folder, speakers=4, clips_per_speaker=3, seconds=0.6)
    rows = list(csv.DictReader(manifest.read_text().splitlines()))
    for number, row in enumerate(rows):
        row["speaker"] = f"speaker-{row['speaker']}"
        row["level"] = 1 + 3 * (row["arousal"] == "excited") + number / 10
        if row["split"] == "test":
            row |= {"arousal": "", "quality": "", "level": ""}
    with manifest.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return {str(folder / row["file"]): row["speaker"] for row in rows if row["split"] == "test"}


def train(folder, task, systems):
    """`paraling train` on the corpus in `folder`. Returns each system's model file."""
    kind = "regression" if task == "level" else "classification"
    corpora = {"demo": {"manifest": "manifest.csv", "tasks": {task: {"kind": kind}}}}
    (folder / "config.yaml").write_text(json.dumps({"corpora": corpora, "systems": systems}))
    done = paraling("train", folder / "config.yaml", "--cores", 1)
    assert done.returncode == 0, done.stdout + done.stderr
    return {name: folder / "results/models/demo" / task / f"{name}.model" for name in systems}


def paraling(*words):
    command = [sys.executable, "-m", "paraling", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True)


def buzzes():
    """Three signals at 16 kHz. Whole numbers alone make them, so they are the same everywhere."""
    time = np.arange(9600)
    hiss = time**3 % 1009 * (time % 997) % 401 - 200
    swell = 400 + np.minimum(time % 3200, 3200 - time % 3200)
    return [
        (((time % period * 2 - period) * swell * gain // period + hiss) / 32768).astype(np.float32)
        for period, gain in ((140, 1), (110, 2), (80, 4))
    ]


def members_scores(model):
    """Of each classifier in the model, on `buzzes`: a fusion could hide a change in one."""
    stages, scores = list(model.estimators), []
    for count, stage in enumerate(stages, 1):
        if stage.part.gives == "scores":
            estimators = {s: model.estimators[s] for s in stages[:count]}
            below = replace(model, estimators=estimators, familiarity=None)
            scores.append(below.scores(buzzes(), sample_rate=16000, speakers=["a"] * 3).tolist())
    return scores


def strangeness(model):
    return model.sound_check.strangeness(np.array([*map(sound_profile, buzzes())])).tolist()


def write_fixtures(scratch):
    write_corpus(scratch)
    (folder := FORMAT_FOLDERS[FORMAT_VERSION]).mkdir()
    files = train(scratch, "arousal", _FIXTURE_MEMBERS | _FIXTURE_SYSTEMS)
    for name in _FIXTURE_SYSTEMS:
        shutil.copy(files[name], folder)
    shutil.copy(train(scratch, "level", {"regression": _NARROW})["regression"], folder)
    expected, given = {}, {"sample_rate": 16000, "speakers": ["a"] * 3}
    for name in *_FIXTURE_SYSTEMS, "regression":
        whole = load_model(folder / f"{name}.model")
        model = replace(whole, sound_check=None)  # it would reject the buzzes
        expected[name] = {
            "strangeness": strangeness(whole),
            "scores": members_scores(model),
            "predictions": model.predict(buzzes(), **given).tolist(),
            "probabilities": model.classes and model.predict_proba(buzzes(), **given).tolist(),
        }
    lines = ",\n".join(f'  "{name}": {json.dumps(each)}' for name, each in expected.items())
    (folder / "expected.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_fixtures(Path(scratch))
