"""Describing and fetching encoders, from folders and from a mock hub."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mock_hub import COMMIT, NAME, MockHub, write_whisper
from paraling.errors import ParalingError
from paraling.features import encoder_source
from paraling.features.encoder_source import describe_encoder, fetch_encoder
from paraling.features.encoder_weights import complete_folder, whisper_tensors

REMEDY = "give its folder as the system's `encoder`, or leave that system out"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for variable in [name for name in os.environ if name.startswith(("HF_", "HUGGINGFACE_"))]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    return write_whisper(tmp_path / "model")


@pytest.fixture
def hub(folder, monkeypatch):
    with MockHub(folder).running() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield hub


def contents(model, depth):
    tensors = whisper_tensors(describe_encoder(str(model)).origin, depth)
    return {name: Path(t.file).read_bytes()[t.start : t.end] for name, t in tensors.items()}


def size(tensors):
    return sum(map(len, tensors.values()))


@pytest.mark.parametrize("shards", [1, 3])
def test_only_the_needed_tensors_are_fetched_and_only_once(hub, tmp_path, capsys, shards):
    hub.folder = write_whisper(tmp_path / "served", shards=shards)
    source = fetch_encoder(NAME, [0, 1])
    assert (source.revision, source.layers, source.width) == (COMMIT, 3, 32)
    assert f"Fetching {NAME}: 100%" in capsys.readouterr().err
    first, second = contents(hub.folder, 1), contents(hub.folder, 2)
    assert len(first) == 5 + 15
    assert size(first) < (before := hub.sent) < size(first) + 12_000
    assert contents(NAME, 2) == second
    assert hub.sent - before == size(second) - size(first)


def test_planning_with_a_cache_needs_no_network_and_no_heavy_library(hub):
    fetch_encoder(NAME, [2])
    hub.authorisations.clear()
    code = (
        "import sys; from paraling.features.encoder_source import fetch_encoder as fetch\n"
        f"fetch({NAME!r}, [1]), fetch({NAME!r}, [2], {COMMIT!r}), fetch({str(hub.folder)!r}, [2])\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "requests", "huggingface_hub", "onnxruntime", "tqdm"} & set(loaded)
    assert not hub.authorisations


def test_a_new_commit_on_the_hub_is_only_taken_on_request(hub):
    describe_encoder(NAME)
    hub.commit = "1" * 40
    assert describe_encoder(NAME, hub.commit).revision == hub.commit
    assert describe_encoder(NAME).revision == COMMIT
    with pytest.raises(ParalingError, match=f"at revision {'2' * 40}"):
        describe_encoder(NAME, "2" * 40)


def test_a_broken_download_is_resumed(hub):
    hub.most_in_all = 200_000
    with pytest.raises(ParalingError, match=REMEDY):
        fetch_encoder(NAME, [3])
    hub.most_in_all, hub.most_per_answer, hub.sent = 10**9, 1 << 16, 0
    assert contents(NAME, 3) == (expected := contents(hub.folder, 3))
    assert hub.sent <= size(expected) - (2 << 16)


def test_a_cut_off_cache_is_fetched_again(hub):
    tensors = whisper_tensors(describe_encoder(NAME).origin, 1)
    os.truncate(tensors["conv1.weight"].file, 100)
    assert contents(NAME, 1) == contents(hub.folder, 1)


def test_several_runs_may_fetch_at_once(hub):
    describe_encoder(NAME)
    fetch_encoder(NAME, [0])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(contents, [NAME] * 4, [3] * 4))
    assert results == [contents(hub.folder, 3)] * 4


@pytest.mark.parametrize("variable", ["HF_HOME", "HF_HUB_CACHE"])
def test_a_full_copy_in_the_hubs_cache_is_used(hub, tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, str(tmp_path / "other"))
    root = (
        tmp_path / "other" / ("hub" if variable == "HF_HOME" else "") / "models--someone--whisper"
    )
    shutil.copytree(hub.folder, root / "snapshots" / COMMIT)
    (root / "refs").mkdir()
    (root / "refs" / "main").write_text(COMMIT)
    assert fetch_encoder(NAME, [3]).revision == COMMIT
    assert contents(NAME, 3) == contents(hub.folder, 3)
    assert not hub.authorisations


def test_the_token_goes_to_the_hub_alone(hub, monkeypatch):
    hub.token = "made-up"
    with pytest.raises(ParalingError, match="set HF_TOKEN"):
        fetch_encoder(NAME, [1])
    monkeypatch.setenv("HF_TOKEN", hub.token)
    with MockHub(hub.folder).running() as hub.storage:
        fetch_encoder(NAME, [1])
    assert set(hub.storage.authorisations) == {None}


def test_each_failure_to_fetch_has_a_remedy(hub, tmp_path, monkeypatch):
    with pytest.raises(ParalingError, match=f"404: check the name.*{REMEDY}"):
        fetch_encoder("someone/else", [1])
    with pytest.raises(ParalingError, match="is no folder, and no name"):
        fetch_encoder(str(tmp_path / "absent"), [1])
    hub.gives_ranges = False
    with pytest.raises(ParalingError, match=f"does not give parts of files.*{REMEDY}"):
        fetch_encoder(NAME, [1])
    hub.most_per_answer, hub.gives_ranges = 0, True
    with pytest.raises(ParalingError, match=f"no connection.*{REMEDY}"):
        fetch_encoder(NAME, [1])
    monkeypatch.setenv("HF_HOME", str(hub.folder / "config.json"))
    hub.most_per_answer = 10**9
    with pytest.raises(ParalingError, match="Set HF_HOME to a folder that can be written"):
        fetch_encoder(NAME, [1])
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    hub.authorisations.clear()
    with pytest.raises(ParalingError, match=f"HF_HUB_OFFLINE is set.*{REMEDY}"):
        fetch_encoder(NAME, [1])
    assert not hub.authorisations


@pytest.mark.parametrize("shards", [1, 2])
def test_the_wav2vec2_family_is_fetched_whole_and_needs_the_extra(
    hub, tmp_path, monkeypatch, shards
):
    hub.folder = write_whisper(tmp_path / "served", shards=shards)
    config = {"model_type": "hubert", "num_hidden_layers": 3, "hidden_size": 8}
    (hub.folder / "config.json").write_text(json.dumps(config))
    (hub.folder / "preprocessor_config.json").write_text("{}")
    monkeypatch.setattr(encoder_source, "find_spec", lambda name: None)
    with pytest.raises(ParalingError, match=r"pip install 'paraling\[encoder\]'"):
        fetch_encoder(NAME, [1])
    monkeypatch.setattr(encoder_source, "find_spec", lambda name: True)
    source = fetch_encoder(NAME, [1])
    assert (source.needs_torch, source.default_precision) == (True, "float")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for path in hub.folder.iterdir():
        assert (complete_folder(source.origin) / path.name).read_bytes() == path.read_bytes()


def test_whisper_needs_no_extra_and_is_float_where_the_gpu_build_is(folder, monkeypatch):
    monkeypatch.setattr(encoder_source, "find_spec", lambda name: None)
    monkeypatch.setattr(encoder_source, "version_of", {}.get)
    assert describe_encoder(str(folder)).default_precision == "int8"
    monkeypatch.setattr(encoder_source, "version_of", {"onnxruntime-gpu": "1.22"}.get)
    assert describe_encoder(str(folder)).default_precision == "float"


def test_a_folder_is_hashed_once_and_changes_are_noticed(folder, monkeypatch):
    files = [folder / "config.json", folder / "model.safetensors"]
    listing = " ".join(f"{f.name} {hashlib.sha256(f.read_bytes()).hexdigest()}" for f in files)
    revision = describe_encoder(str(folder)).revision
    assert revision == hashlib.sha256(listing.encode()).hexdigest()[:40]  # saved models hold it
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert describe_encoder(str(folder), revision).revision == revision
    before = files[1].stat()
    write_whisper(folder, seed=1)
    os.utime(files[1], ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ParalingError, match="have changed"):
        describe_encoder(str(folder), revision)


@pytest.mark.parametrize("layers", [[], [-1], [4], [1, 1]])
def test_wrong_layers_are_refused(folder, layers):
    with pytest.raises(ParalingError, match="from 0 to 3"):
        fetch_encoder(str(folder), layers)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config.json", lambda old: b'{"model_type": "bert"}', "Allowed: whisper"),
        ("config.json", lambda old: b'{"model_type": "whisper"}', "`encoder_layers` must be"),
        ("config.json", lambda old: old[:9], "config.json is damaged"),
        ("model.safetensors", lambda old: old.replace(b"fc2", b"fc3"), "lacks the weights model"),
        ("model.safetensors", lambda old: old[:-1], "it ends early"),
        ("model.safetensors", lambda old: old[:99], "model.safetensors is damaged"),
        ("model.safetensors", lambda old: b"version 1 oid sha256:", "Git LFS pointer"),
    ],
)
def test_a_damaged_folder_is_refused_while_planning(folder, file, change, message):
    (folder / file).write_bytes(change((folder / file).read_bytes()))
    with pytest.raises(ParalingError, match=message):
        fetch_encoder(str(folder), [1])


def test_pickled_weights_and_shards_outside_the_model_are_refused(hub):
    (hub.folder / "model.safetensors").rename(hub.folder / "pytorch_model.bin")
    for model in NAME, str(hub.folder):
        with pytest.raises(ParalingError, match="no safetensors weights"):
            fetch_encoder(model, [1])
    (hub.folder / "model.safetensors.index.json").write_text('{"weight_map": {"a": "../a"}}')
    for model in NAME, str(hub.folder):
        with pytest.raises(ParalingError, match="must name files beside it"):
            fetch_encoder(model, [1])
