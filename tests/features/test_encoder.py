"""Most encoders here are small, with random weights. Slow tests use the real whisper-tiny."""

import os
import platform
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from mock_hub import write_whisper
from paraling.errors import ParalingError
from paraling.features import encoder, encoder_onnx
from paraling.features.encoder import Encoder
from paraling.features.encoder_source import encoder_cache
from paraling.features.moments import Moments

TINY = "openai/whisper-tiny"


def sound(seconds):
    time = np.arange(round(seconds * 16000)) / 16000
    noise = np.random.default_rng(0).normal(0, 0.01, len(time))
    return (0.3 * np.sin(900 * time) * np.sin(7 * time) + noise).astype(np.float32)


def relative_error(ours, reference):
    return np.linalg.norm(ours.astype(float) - reference) / np.linalg.norm(reference.astype(float))


@pytest.fixture
def transformers():
    pytest.importorskip("torch", reason="needs the encoder extra")
    return pytest.importorskip("transformers", reason="needs the encoder extra")


@pytest.fixture
def small(tmp_path, monkeypatch):
    """The name of a small Whisper, which has a cache to itself."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return str(write_whisper(tmp_path / "model"))


def frames_in_a_new_worker(model):
    encoder._network.cache_clear()
    return Encoder(model=model, layers=[2]).transform([sound(1)])[0]


@pytest.mark.parametrize("precision", ["int8", "float"])
def test_any_length_and_digital_silence_give_finite_frames(small, precision):
    signals = [sound(0), sound(0.001), sound(1.01), 0 * sound(2), sound(31), sound(15.5)]
    frames = Encoder(model=small, layers=[2, 0], precision=precision).transform(signals)
    assert frames.lengths.tolist() == [len(clip) for clip in frames] == [1, 1, 50, 100, 1550, 775]
    assert (frames.hop, frames.names[0], frames.names[-1]) == (0.02, "layer2_0", "layer0_31")
    assert all(clip.dtype == np.float16 and np.isfinite(clip).all() for clip in frames)
    np.testing.assert_array_equal(frames[4][:775], frames[5])


def test_int8_is_the_default_and_close_to_float(small):
    exact = Encoder(model=small, layers=[3], precision="float").transform([sound(2)])[0]
    assert (
        1e-3
        < relative_error(Encoder(model=small, layers=[3]).transform([sound(2)])[0], exact)
        < 0.03
    )


def test_the_weights_for_cpus_without_vnni_give_the_same_frames(small, monkeypatch):
    expected = frames_in_a_new_worker(small)
    monkeypatch.setattr(encoder_onnx, "_sums_saturate", lambda: True)
    np.testing.assert_array_equal(frames_in_a_new_worker(small), expected)
    assert list(encoder_cache().glob("*-uint8-*"))


def test_frames_depend_on_no_other_clip_layer_or_thread(small):
    signals = [sound(0.3 + 0.1 * n) * 10.0 ** (n % 3 - 1) for n in range(12)]
    together = Encoder(model=small, layers=[1, 3]).transform(signals)
    with ThreadPoolExecutor(4) as pool:
        alone = pool.map(Encoder(model=small, layers=[1]).transform, ([x] for x in signals))
    for both, first in zip(together, alone, strict=True):
        np.testing.assert_array_equal(both[:, :32], first[0])


def test_a_long_clip_is_pooled_without_holding_its_frames(small, monkeypatch):
    monkeypatch.setattr(encoder, "_MOST_FRAMES_KEPT", 100)
    whisper, signal = Encoder(model=small, layers=[0, 1]), sound(60)
    monkeypatch.setattr(encoder._network(whisper.source(), 1, "int8"), "longest", 50)
    whisper.transform([])
    tracemalloc.start()
    vector = Moments().transform(frames := whisper.transform([signal, signal[:8000]]))[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    whole = frames[0].astype(float)
    assert peak < frames[0].nbytes / 2
    np.testing.assert_allclose(vector, np.r_[whole.mean(axis=0), whole.std(axis=0)], 1e-6)
    np.testing.assert_allclose(Moments().transform(frames.take([1, 0]))[1], vector, 1e-6)


def test_the_graph_is_cached_and_a_damaged_one_is_built_again(small, monkeypatch):
    expected = frames_in_a_new_worker(small)
    with monkeypatch.context() as patch:
        patch.delattr(encoder_onnx, "_new_session")
        np.testing.assert_array_equal(frames_in_a_new_worker(small), expected)
    for pattern in "*int8*/*.weights", "*int8*/*.onnx":
        (path,) = encoder_cache().glob(pattern)
        os.truncate(path, 1000)
        np.testing.assert_array_equal(frames_in_a_new_worker(small), expected)
        assert path.stat().st_size > 1000


def test_a_cache_that_cannot_be_written_costs_only_time(small, monkeypatch):
    expected = frames_in_a_new_worker(small)
    monkeypatch.setenv("XDG_CACHE_HOME", f"{small}/config.json")
    encoder._describe_once.cache_clear()
    np.testing.assert_array_equal(frames_in_a_new_worker(small), expected)


@pytest.mark.parametrize("signal", [[np.nan], [-np.inf], [1e30], np.zeros((400, 2))])
def test_bad_signals_are_refused(small, signal):
    with pytest.raises(ParalingError, match="mono signals with finite samples"):
        Encoder(model=small, layers=[1]).transform([signal])


def test_bad_parameters_are_refused(small):
    with pytest.raises(ParalingError, match="Allowed: int8, float"):
        Encoder(model=small, layers=[1], precision="half").transform([])
    with pytest.raises(ParalingError, match="from 0 to 3"):
        Encoder(model=small, layers=[4]).transform([])


def test_only_float_asks_for_a_gpu(small, monkeypatch):
    frames_in_a_new_worker(small)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    runtime, asked = sys.modules["onnxruntime"], []
    monkeypatch.setattr(runtime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(runtime, "preload_dlls", lambda: None)
    monkeypatch.setattr(runtime, "InferenceSession", lambda *given: asked.append(given[2][0]))
    for precision in "int8", "float":
        Encoder(model=small, layers=[1], precision=precision).transform([])
    encoder._network.cache_clear()
    assert asked == ["CPUExecutionProvider", ("CUDAExecutionProvider", {"use_tf32": 0})]


@pytest.mark.slow
def test_workers_start_together_without_torch_and_agree_whatever_their_threads(small):
    code = (
        "import sys, hashlib, numpy; from paraling.features.encoder import Encoder\n"
        f"whisper = Encoder(model={small!r}, layers=[3])\n"
        "frames = whisper.transform([numpy.sin(numpy.arange(99999))])[0]\n"
        "assert not {'torch', 'transformers', 'numba'} & set(sys.modules)\n"
        "assert not whisper.has_own_threads()\n"
        "print(hashlib.sha256(frames).hexdigest())"
    )

    def worker(threads):
        limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))
        return subprocess.check_output([sys.executable, "-c", code], env=os.environ | limits)

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(worker, [1, 2, 8]))) == 1
    assert len(list(encoder_cache().glob("*int8*/*.onnx"))) == 1
    assert not list(encoder_cache().glob("*.partial"))


@pytest.mark.slow
def test_an_emulated_cpu_without_vnni_gives_nearly_the_same_frames(small, tmp_path):
    if platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"):
        pytest.skip("needs an x86 machine with qemu-user")
    np.save(path := tmp_path / "clip.npy", sound(1))
    code = (
        "import sys, numpy; from paraling.features import encoder_onnx, encoder_source\n"
        "assert encoder_onnx._sums_saturate()\n"
        "source = encoder_source.describe_encoder(sys.argv[1])\n"
        "network = encoder_onnx.WhisperNetwork(source, 2, 'int8')\n"
        "numpy.save(sys.argv[2], network.encode(numpy.load(sys.argv[2]), [2]))"
    )
    subprocess.run(
        ["qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", code, small, path], check=True
    )
    assert relative_error(np.load(path), frames_in_a_new_worker(small)) < 0.005


@pytest.mark.slow
def test_int8_keeps_the_vectors_of_real_speech(shared):
    """Its error is measured against how much each value differs from clip to clip."""
    files = sorted((shared / "corpora" / "emodb" / "audio").iterdir())[::40]
    signals = [soundfile.read(file, dtype="float32")[0] for file in files]
    exact, fast = (
        Moments().transform(Encoder(model=TINY, layers=[1, 2, 3], precision=x).transform(signals))
        for x in ("float", "int8")
    )
    assert np.sqrt(np.mean(((fast - exact) / exact.std(axis=0)) ** 2)) < 0.15


def transformers_layers(extractor, model, signal):
    """The encoder's hidden states for a full window of 30 s. The last one is normalised."""
    mel = extractor(signal, sampling_rate=16000, return_tensors="pt").input_features
    states = model.eval().requires_grad_(False).encoder(mel, output_hidden_states=True)
    return [state[0].numpy() for state in states.hidden_states]


@pytest.mark.slow
def test_whisper_tiny_agrees_with_transformers(transformers):
    extractor = transformers.AutoFeatureExtractor.from_pretrained(TINY)
    states = transformers_layers(extractor, transformers.AutoModel.from_pretrained(TINY), sound(30))
    exact = Encoder(model=TINY, layers=[3, 0], precision="float").transform([sound(30)])[0]
    np.testing.assert_allclose(exact, np.hstack([states[3], states[0]]), 2e-3, 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("head", "bands", "dtype", "shard_size"),
    [
        ("WhisperForConditionalGeneration", 128, "float16", "1GB"),
        ("WhisperForAudioClassification", 80, "bfloat16", "50KB"),
        ("WhisperModel", 128, "float32", "50KB"),
    ],
)
def test_each_kind_of_whisper_folder_agrees_with_transformers(
    transformers, tmp_path, small, head, bands, dtype, shard_size
):
    import torch

    sizes = {"d_model": 48, "encoder_ffn_dim": 64, "decoder_ffn_dim": 8, "decoder_layers": 1}
    config = transformers.WhisperConfig(num_mel_bins=bands, encoder_layers=3, **sizes)
    torch.manual_seed(0)
    model = getattr(transformers, head)(config).requires_grad_(False)
    for weights in model.parameters():  # biases start as zeros, which would hide a missing one
        weights += 0.1 * torch.randn_like(weights)
    model.to(getattr(torch, dtype)).save_pretrained(tmp_path / "own", max_shard_size=shard_size)
    extractor = transformers.WhisperFeatureExtractor(feature_size=bands)
    states = transformers_layers(extractor, getattr(model, "model", model).float(), sound(30))
    whisper = Encoder(model=str(tmp_path / "own"), layers=[0, 1, 2], precision="float")
    np.testing.assert_allclose(whisper.transform([sound(30)])[0], np.hstack(states[:3]), 2e-3, 1e-3)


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
