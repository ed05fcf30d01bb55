"""Whisper is the real whisper-tiny. The wav2vec2 family is built small, with random weights."""

import json

import numpy as np
import pytest

from paraling.errors import ParalingError
from paraling.features import encoder_source
from paraling.features.encoder import Encoder
from paraling.features.encoder_source import describe_encoder, encoder_folder

TINY = "openai/whisper-tiny"


def sound(seconds):
    time = np.arange(round(seconds * 16000)) / 16000
    noise = np.random.default_rng(0).normal(0, 0.01, len(time))
    return (0.3 * np.sin(900 * time) * np.sin(7 * time) + noise).astype(np.float32)


@pytest.fixture
def transformers():
    pytest.importorskip("torch", reason="needs the encoder extra")
    return pytest.importorskip("transformers", reason="needs the encoder extra")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Describing a folder reads its files only."""
    monkeypatch.setattr(encoder_source, "find_spec", lambda name: True)
    config = {"model_type": "hubert", "num_hidden_layers": 3, "hidden_size": 8}
    (tmp_path / "config.json").write_text(json.dumps(config))
    return tmp_path


def test_a_missing_extra_has_a_remedy(monkeypatch):
    monkeypatch.setattr(encoder_source, "find_spec", lambda name: None)
    with pytest.raises(ParalingError, match=r"pip install 'paraling\[encoder\]'"):
        describe_encoder(TINY)


def test_changed_weights_are_noticed(folder):
    (folder / "model.safetensors").write_bytes(b"before")
    source = describe_encoder(str(folder))
    assert (source.layers, source.width) == (3, 8)
    (folder / "model.safetensors").write_bytes(b"after!")
    with pytest.raises(ParalingError, match="have changed"):
        Encoder(model=str(folder), revision=source.revision, layers=[1]).transform([sound(1)])


@pytest.mark.parametrize("layers", [[], [-1], [4], [1, 1]])
def test_wrong_layers_are_refused(folder, layers):
    with pytest.raises(ParalingError, match="from 0 to 3"):
        Encoder(model=str(folder), layers=layers).transform([sound(1)])


def test_pickled_weights_and_other_families_are_refused(folder):
    (folder / "pytorch_model.bin").touch()
    with pytest.raises(ParalingError, match="no safetensors weights"):
        encoder_folder(str(folder), "")
    (folder / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(ParalingError, match="Allowed: whisper"):
        describe_encoder(str(folder))


@pytest.mark.slow
def test_a_missing_folder_has_a_remedy(transformers, tmp_path):
    with pytest.raises(ParalingError, match="is no folder"):
        describe_encoder(str(tmp_path / "absent"))


@pytest.mark.slow
def test_whisper_agrees_with_transformers_on_a_full_window(transformers):
    ours = Encoder(model=TINY, layers=[2, 0]).transform([sound(30)])
    path = encoder_folder(TINY, describe_encoder(TINY).revision)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(path)
    mel = extractor(sound(30), sampling_rate=16000, return_tensors="pt").input_features
    model = transformers.AutoModel.from_pretrained(path).requires_grad_(False)
    states = model.encoder(mel, output_hidden_states=True).hidden_states
    np.testing.assert_allclose(ours[0], np.hstack([states[2][0], states[0][0]]), 2e-3, 1e-3)
    assert (ours.hop, ours.names[0], ours.names[-1]) == (0.02, "layer2_0", "layer0_383")


@pytest.mark.slow
def test_whisper_takes_any_length_and_layers_do_not_affect_each_other(transformers):
    signals = [sound(0.001), sound(1.01), sound(31), sound(15.5)]
    first = Encoder(model=TINY, layers=[1]).transform(signals)
    assert first.lengths.tolist() == [1, 50, 1550, 775]
    np.testing.assert_array_equal(first[2][:775], first[3])
    revision = describe_encoder(TINY).revision
    both = Encoder(model=TINY, revision=revision, layers=[1, 4]).transform(signals[1:2])
    np.testing.assert_array_equal(both[0][:, :384], first[1])


@pytest.mark.slow
@pytest.mark.parametrize("family", ["wav2vec2", "hubert", "wavlm"])
@pytest.mark.parametrize("stable", [False, True])
def test_the_wav2vec2_family_agrees_with_transformers(transformers, tmp_path, family, stable):
    config = transformers.AutoConfig.for_model(
        family,
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[8] * 7,
        do_stable_layer_norm=stable,
    )
    model = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    extractor = transformers.Wav2Vec2FeatureExtractor()
    model.save_pretrained(tmp_path, max_shard_size="50KB" if stable else "1GB")
    extractor.save_pretrained(tmp_path)
    signals = [sound(1.005), sound(0.001), sound(31)]
    ours = Encoder(model=str(tmp_path), layers=[0, 2]).transform(signals)
    wave = extractor(signals[0], sampling_rate=16000, return_tensors="pt").input_values
    states = model(wave, output_hidden_states=True).hidden_states
    np.testing.assert_allclose(ours[0], np.hstack([states[0][0], states[2][0]]), 2e-3, 1e-3)
    assert ours.lengths.tolist() == [50, 1, 1549]
