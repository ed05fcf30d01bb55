"""The config's YAML as people save it, and the keys of a corpus."""

import json
from pathlib import Path

import pytest
from pydantic import ValidationError

from paraling.corpus.settings import CorpusSettings, ProtocolSettings, TaskSettings
from paraling.errors import ParalingError
from paraling.sections import faults
from paraling.settings.yaml_file import read_yaml

CLEAN = """\
# Gefühle, encoding: latin
manifest: 'data\\größe.csv'
tasks:
  mood:
    map: {no: off, 03: 1e-2, null: 1_000}
  age:
protocol: {folds: 3}
"""
READ = {
    "manifest": "data\\größe.csv",
    "tasks": {"mood": {"map": {"no": "off", "03": "1e-2", "null": "1_000"}}, "age": None},
    "protocol": {"folds": "3"},
}


def read(folder, content):
    (folder / "config.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_yaml(folder / "config.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "  \n\n", "\t\n"])
def test_yaml_as_saved(tmp_path, encoding, ending):
    assert read(tmp_path, CLEAN.replace("\n", ending).encode(encoding)) == READ


def test_anchors_and_merges(tmp_path):
    merged = read(tmp_path, "a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}")
    assert merged["b"] == {"x": "1", "y": "3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: The key `a` is given twice"),
        ("a:\n\tb: 1", "line 2: YAML does not allow a tab"),
        ('a: 1\nb: "C:\\Users\\me.csv"', "line 2: .*forward slashes or single quotes"),
        ('a: "new\\table.csv"', "line 1: .*forward slashes or single quotes"),
        ("a: {speaker}_{emotion}.wav", "line 1: .*pattern in single quotes"),
        ("a: [1, 2\nb: 3", "line 2: .* from line 1"),
        ("a: 1\nb: \x07", "line 2: Remove the control character"),
        ("a:\n  b:\xa01\n  c: 2", "line 2: .*no-break space"),
        ("# nothing", "Expected `key: value` lines"),
        ("a: &a [*a]", "nested too deeply"),
        ("#" * 1_000_001, "limit of 1 MB"),
    ],
    ids=range(11),
)
def test_yaml_faults_name_the_line(tmp_path, text, message):
    with pytest.raises(ParalingError, match=message):
        read(tmp_path, text)


def test_aliases_cannot_multiply_without_limit(tmp_path):
    lines = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]" for i in range(1, 12)]
    with pytest.raises(ParalingError, match="limit of 200,000 values"):
        read(tmp_path, "\n".join(["a0: &a0 x", *lines]))


def test_settings_survive_json():
    settings = CorpusSettings.model_validate(READ | {"evaluate": "no"})
    assert (settings.protocol.folds, settings.evaluate) == (3, False)
    assert CorpusSettings.model_validate(json.loads(json.dumps(settings.model_dump()))) == settings


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"protocl": "loso"}, "Did you mean `protocol`"),
        ({"protocol": "lso"}, "Did you mean `loso`"),
        ({"protocol": {"fold": 3}}, "Did you mean `folds`"),
        ({"protocol": {"folds": 3, "column": "a"}}, "exactly one of `folds`"),
        ({"kaldi": "data"}, "exactly one of: manifest"),
        ({"manifest": None, "folder": "wav"}, "needs a `pattern`"),
        ({"manifest": {"train": None}}, "Give a path"),
        ({"columns": "file"}, "Give a map"),
        ({"encoding": "klingon"}, "Unknown encoding"),
        ({"tasks": None}, "list of label columns"),
        ({"tasks": {"a": {"kind": "regression", "threshold": 1}}}, "`threshold` makes classes"),
    ],
)
def test_each_mistake_gives_one_message(keys, message):
    with pytest.raises(ValidationError) as caught:
        CorpusSettings.model_validate({"manifest": "a.csv", "tasks": ["a"]} | keys)
    (fault,) = faults(caught.value)
    assert message in fault


def test_the_docs_list_every_key():
    page = (Path(__file__).parents[2] / "docs/corpus.md").read_text()
    for key in CorpusSettings.model_fields | TaskSettings.model_fields:
        assert f"| `{key}` |" in page
    page = (Path(__file__).parents[2] / "docs/protocols.md").read_text()
    for key in ProtocolSettings.model_fields:
        assert f"| `{{{key}: " in page
