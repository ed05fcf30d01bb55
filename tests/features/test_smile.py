import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import opensmile
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from paraling.errors import ParalingError
from paraling.features.functionals.estimator import Functionals
from paraling.features.smile import LldExtractor, SmileFunctionals
from paraling.features.smile_sets import FEATURE_SETS, JOINT_SET, JOINT_SETS, SET_SIZES
from smile_oracle import real_speech, synthetic_voice

pytestmark = pytest.mark.filterwarnings("ignore:Feature set .* is deprecated")


def package_output(signal, feature_set, level, sample_rate=16000):
    smile = opensmile.Smile(opensmile.FeatureSet[feature_set], level)
    return smile.process_signal(signal, sample_rate)


def test_feature_sets_are_those_of_the_package():
    assert set(FEATURE_SETS) == set(opensmile.FeatureSet.__members__)


@pytest.mark.parametrize("feature_set", FEATURE_SETS)
def test_functionals_equal_the_package(feature_set):
    signals = [synthetic_voice(0.9, seed=1), synthetic_voice(0.1, seed=2)]
    extractor = SmileFunctionals(feature_set=feature_set)
    for signal, row in zip(signals, extractor.transform(iter(signals)), strict=True):
        expected = package_output(signal, feature_set, "func")
        np.testing.assert_array_equal(row, expected.to_numpy()[0], strict=True)
    assert list(extractor.get_feature_names_out()) == list(expected.columns)


@pytest.mark.parametrize("feature_set", FEATURE_SETS)
def test_llds_and_deltas_equal_the_package(feature_set):
    signal = synthetic_voice(0.7)
    frames = LldExtractor(feature_set=feature_set).transform([signal])
    levels = ["lld"] if "GeMAPS" in feature_set else ["lld", "lld_de"]
    tables = [package_output(signal, feature_set, level) for level in levels]
    expected = np.hstack([table.to_numpy()[: len(tables[0])] for table in tables])
    np.testing.assert_array_equal(frames[0], expected, strict=True)
    assert list(frames.names) == [name for table in tables for name in table.columns]
    assert frames.hop == 0.01


@pytest.mark.parametrize("sample_rate", [8000, 44100])
def test_other_sample_rates_equal_the_package(sample_rate):
    signal = synthetic_voice(1)
    expected = package_output(signal, "IS12", "func", sample_rate).to_numpy()
    actual = SmileFunctionals(sample_rate=sample_rate).transform([signal])
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("feature_set", ["IS11", "IS12", "ComParE_2016", "eGeMAPSv02"])
def test_real_speech_equals_the_package(shared, feature_set):
    signals = real_speech(shared, clips_per_corpus=1)
    expected = np.vstack([package_output(signal, feature_set, "func") for signal in signals])
    actual = SmileFunctionals(feature_set=feature_set).transform(signals)
    np.testing.assert_array_equal(actual, expected)


def test_full_scale_is_clipped_and_not_wrapped():
    loud = np.clip(synthetic_voice(0.5) * 8, -1, 1)
    assert loud.max() == 1
    clipped, inside = LldExtractor().transform([loud, np.minimum(loud, 32767 / 32768)])
    np.testing.assert_array_equal(clipped, inside)


@pytest.mark.parametrize("feature_set", FEATURE_SETS)
def test_digital_silence_is_finite(feature_set):
    vectors = SmileFunctionals(feature_set=feature_set).transform([np.zeros(1600, np.float32)])
    assert np.isfinite(vectors).all()


@pytest.mark.parametrize("feature_set", ["IS11", "IS12", "IS13", "ComParE_2016"])
def test_a_faint_click_in_silence_gives_zero_where_the_package_gives_nan(feature_set):
    signal = np.zeros(8000, np.float32)
    signal[4000] = 1 / 32768
    expected = package_output(signal, feature_set, "func").to_numpy()
    assert np.isnan(expected).any()
    actual = SmileFunctionals(feature_set=feature_set).transform([signal])
    np.testing.assert_array_equal(actual, np.where(np.isnan(expected), 0, expected), strict=True)


@pytest.mark.parametrize("kind", [LldExtractor, SmileFunctionals])
@pytest.mark.parametrize(
    ("signal", "message"),
    [
        (np.zeros(0, np.float32), "too short"),
        (np.zeros(300, np.float32), "too short"),
        (np.zeros((4000, 2), np.float32), "one-dimensional"),
        (np.zeros(4000, np.int16), "floats"),
        (np.full(4000, np.nan, np.float32), "NaN"),
    ],
)
def test_bad_signal_is_refused_and_leaves_no_trace(kind, signal, message):
    good = [synthetic_voice(0.2)]
    before = kind().transform(good)[0]
    with pytest.raises(ParalingError, match=message):
        kind().transform([signal])
    np.testing.assert_array_equal(kind().transform(good)[0], before)


def test_unknown_set_is_refused_with_the_choices():
    with pytest.raises(ParalingError, match=r"'IS99'.*eGeMAPSv02"):
        LldExtractor(feature_set="IS99").transform([synthetic_voice(0.2)])


@pytest.mark.parametrize("sample_rate", [0, 100, 16000.5, 10**7])
def test_unusable_sample_rate_is_refused(sample_rate):
    with pytest.raises(ParalingError, match="sample_rate"):
        LldExtractor(sample_rate=sample_rate).transform([synthetic_voice(0.2)])


def test_no_signals_give_no_rows():
    assert SmileFunctionals().transform([]).shape == (0, 6125)
    assert len(LldExtractor().transform([])) == 0


def test_threads_give_the_same_values():
    signals = [synthetic_voice(0.3, seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda signal: SmileFunctionals().transform([signal]), signals))
    np.testing.assert_array_equal(np.vstack(rows), SmileFunctionals().transform(signals))


def test_works_in_a_pipeline():
    signals = [synthetic_voice(0.3, seed) for seed in range(2)]
    pipeline = clone(make_pipeline(LldExtractor(), Functionals())).fit(signals)
    assert pipeline.transform(signals).shape == (2, 6125)
    assert list(pipeline.get_feature_names_out()) == list(
        SmileFunctionals().get_feature_names_out()
    )


def test_non_ascii_folders_work_and_stay_clean(tmp_path):
    scratch, site = tmp_path / "größe", tmp_path / "声"
    scratch.mkdir()
    shutil.copytree(Path(opensmile.__file__).parent, site / "opensmile")
    script = """
import os, sys, numpy
from paraling.features.smile import LldExtractor
from paraling.features.smile_engine import package_core
print(LldExtractor().transform([numpy.zeros(1600)])[0].shape)
print(str(package_core()).isascii(), "audinterface" in sys.modules, flush=True)
os._exit(0)  # no clean-up runs, as after a kill
"""
    environment = {**os.environ, "TMPDIR": str(scratch), "PYTHONPATH": str(site)}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.splitlines() == ["(5, 128)", "False False"]
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("feature_set", FEATURE_SETS)
def test_the_sizes_that_planning_assumes(feature_set):
    extractors = LldExtractor(feature_set=feature_set), SmileFunctionals(feature_set=feature_set)
    assert SET_SIZES[feature_set] == tuple(len(e.get_feature_names_out()) for e in extractors)


@pytest.mark.parametrize("feature_set", JOINT_SETS)
def test_the_joint_pass_has_each_sets_own_columns(feature_set):
    signals = [synthetic_voice(seconds, seed=1) for seconds in (0.1, 0.537, 2)] + [np.zeros(4000)]
    joint, own = (LldExtractor(feature_set=s).transform(signals) for s in (JOINT_SET, feature_set))
    columns = [*map(joint.names.index, own.names)]
    assert np.array_equal(joint.lengths, own.lengths)
    assert np.array_equal(joint.joined()[:, columns], own.joined())
