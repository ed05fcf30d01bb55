"""The models in fixtures/ stand for files that users saved earlier: they must go on working."""

import io
import json
import pickle
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from paraling import ParalingError, load_model
from paraling.systems.model_file import FORMAT_VERSION
from trained_models import FIXTURES, FORMAT_FOLDERS, buzzes, members_scores, strangeness

SMALL = FIXTURES / "regression.model"


def edited(folder, member, edit):
    with zipfile.ZipFile(SMALL) as old, zipfile.ZipFile(folder / "edited.model", "w") as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if name == member else old.read(name))
    return folder / "edited.model"


@pytest.mark.parametrize("name", ["classes", "speakers", "regression"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_saved_earlier_predicts_as_it_did(version, name):
    """Last bits differ between CPUs and between versions of the libraries."""
    model = load_model(FORMAT_FOLDERS[version] / f"{name}.model")
    expected = json.loads((FORMAT_FOLDERS[version] / "expected.json").read_text())[name]
    np.testing.assert_allclose(members_scores(model), expected["scores"], rtol=0.01, atol=0.001)
    if version > 1:
        assert strangeness(model) == pytest.approx(expected["strangeness"], abs=0.01)
        model = replace(model, sound_check=None)
    given = {"sample_rate": 16000, "speakers": ["a"] * 3}
    predictions = model.predict(buzzes(), **given).tolist()
    if not model.classes:
        assert predictions == pytest.approx(expected["predictions"], rel=0.01)
    else:
        assert predictions == expected["predictions"]
        probabilities = model.predict_proba(buzzes(), **given)
        np.testing.assert_allclose(probabilities, expected["probabilities"], atol=0.01)


@pytest.mark.slow
def test_released_models_predict_as_they_did_without_torch(shared, tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError('torch')")
    models = sorted(shared.glob("released/*/*.model"))
    assert models
    for model in models:
        then = pd.read_csv(model.with_suffix(".csv"))
        files = [shared / file for file in then.pop("file")]
        # `-m` looks in the working folder first, and so finds that `torch.py`.
        command = [sys.executable, "-m", "paraling", "predict", model, *files]
        now = pd.read_csv(io.BytesIO(subprocess.check_output(command, cwd=tmp_path)))
        pd.testing.assert_frame_equal(now[then.columns], then, rtol=0, atol=0.01, obj=model.name)


def test_a_model_holds_only_json_and_arrays():
    with zipfile.ZipFile(FIXTURES / "classes.model") as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy"}


@pytest.mark.parametrize("kept", [0.02, 0.5, 0.999])
def test_a_cut_off_model(tmp_path, kept):
    content = SMALL.read_bytes()
    (tmp_path / "cut.model").write_bytes(content[: int(kept * len(content))])
    with pytest.raises(ParalingError, match=r"cut\.model: The model is cut off or damaged"):
        load_model(tmp_path / "cut.model")


def test_a_changed_byte_is_refused_or_changes_nothing(tmp_path):
    content, refused = SMALL.read_bytes(), 0
    load_model(SMALL).save(tmp_path / "whole.model")
    places = np.random.default_rng(0).choice(len(content), 150, replace=False)
    for place in places:
        changed = bytearray(content)
        changed[place] ^= 0x11
        (tmp_path / "changed.model").write_bytes(changed)
        try:
            load_model(tmp_path / "changed.model").save(tmp_path / "again.model")
        except ParalingError:
            refused += 1
        else:
            assert (tmp_path / "again.model").read_bytes() == (
                tmp_path / "whole.model"
            ).read_bytes()
    assert refused > len(places) / 2


def zipped(name, text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"file,speaker\n" * 9,
        pickle.dumps({"model": [0] * 50}),
        zipped("weights.npy", "0"),
        zipped("format.json", '{"name": "another tool"}'),
    ],
    ids=["empty", "text", "pickle", "zip", "lookalike"],
)
def test_a_foreign_file(tmp_path, content):
    (tmp_path / "other.model").write_bytes(content)
    with pytest.raises(ParalingError, match=r"other\.model: This is not a model file"):
        load_model(tmp_path / "other.model")


def test_a_missing_file_or_a_folder(tmp_path):
    for path in tmp_path / "absent.model", tmp_path:
        with pytest.raises(ParalingError, match="There is no such file"):
            load_model(path)


def test_a_newer_format(tmp_path):
    newer = edited(tmp_path, "format.json", lambda b: b.replace(b"1]", b"99]"))
    with pytest.raises(ParalingError, match=f"version 99, .* up to {FORMAT_VERSION}. Upgrade"):
        load_model(newer)


@pytest.mark.parametrize("name", [b'"Svr"', b'"svr"'])
def test_a_part_from_a_newer_paraling(tmp_path, name):
    newer = edited(tmp_path, "model.json", lambda text: text.replace(name, b'"Forest"'))
    with pytest.raises(ParalingError, match="part that this paraling lacks, Forest"):
        load_model(newer)


def test_a_pickled_array_is_not_loaded(tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object), allow_pickle=True)
    with pytest.raises(ParalingError, match="damaged"):
        load_model(edited(tmp_path, "model/0.npy", lambda _: pickled.getvalue()))


def rewritten(source, target, member, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == member:
                np.save(buffer := io.BytesIO(), change(np.load(io.BytesIO(content))))
                content = buffer.getvalue()
            new.writestr(name, content)
    return target


def with_nan(array):
    array.flat[0] = np.nan if array.dtype.kind == "f" else array.flat[0]
    return array


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "change",
    [with_nan, lambda a: a[:-1], lambda a: a[..., :-1], lambda a: a[:1], lambda a: a[..., :1]],
    ids=["NaN", "a row less", "a column less", "one row", "one column"],
)
def test_a_changed_array_is_refused_or_changes_no_score(tmp_path, version, change):
    """Each of the arrays of a model with nearly every part, before any kernel reads it."""
    source = FIXTURES / "classes.model"
    if version == 2:
        load_model(source).save(source := tmp_path / "saved.model")
    with zipfile.ZipFile(source) as archive:
        arrays = {n: np.load(archive.open(n)) for n in archive.namelist() if n.endswith(".npy")}
    expected = load_model(source).scores(buzzes()[:1], sample_rate=16000)
    for member in [*arrays][:: 1 if version == 1 else 9]:
        if not arrays[member].size or np.array_equal(change(arrays[member].copy()), arrays[member]):
            continue
        try:
            model = load_model(rewritten(source, tmp_path / "changed.model", member, change))
            scores = model.scores(buzzes()[:1], sample_rate=16000)
        except ParalingError as error:
            assert "changed.model: The model is cut off or damaged" in str(error), member
        else:
            assert version == 1 and np.array_equal(scores, expected), member


def test_a_model_that_lacks_a_class(tmp_path):
    model = load_model(FIXTURES / "classes.model")
    replace(model, classes=model.classes[:1]).save(tmp_path / "short.model")
    with pytest.raises(ParalingError, match="damaged"):
        load_model(tmp_path / "short.model")
