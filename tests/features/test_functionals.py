from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.features.functionals import estimator
from paraling.features.functionals.estimator import Functionals
from paraling.features.smile import LldExtractor, SmileFunctionals
from paraling.features.smile_sets import PRUNABLE_SETS
from smile_oracle import real_speech, smile_functionals, synthetic_voice

every_set = pytest.mark.parametrize("feature_set", PRUNABLE_SETS)


@cache
def synthetic_llds(feature_set="IS12"):
    return LldExtractor(feature_set=feature_set).transform([synthetic_voice(4)])[0]


def assert_equals_opensmile(matrix, feature_set, mask=None):
    functionals = Functionals(feature_set=feature_set)
    actual = functionals.transform([matrix], None if mask is None else [mask])[0]
    expected = smile_functionals(matrix if mask is None else matrix[mask], feature_set)
    # The one departure: we give 0 where openSMILE's linear prediction underflows to NaN.
    for feature in np.flatnonzero(~np.isfinite(expected)):
        assert "_lp" in functionals.get_feature_names_out()[feature]
        expected[feature] = 0
    wrong = np.flatnonzero(~np.isclose(actual, expected, rtol=1e-4, atol=1e-9))
    if len(wrong):
        names = functionals.get_feature_names_out()
        pytest.fail(
            f"{len(wrong)} differ: {[(names[i], actual[i], expected[i]) for i in wrong[:9]]}"
        )


def assert_equals_opensmile_whole_and_pruned(matrix, feature_set, rng):
    assert_equals_opensmile(matrix, feature_set)
    scattered = rng.random(len(matrix)) > 0.4
    in_runs = np.repeat(rng.random(len(matrix)) > 0.2, 10)[: len(matrix)]
    for mask in (scattered, in_runs):
        assert_equals_opensmile(matrix, feature_set, mask)
    for length in (1, 2, 5):
        start = rng.integers(len(matrix) - length)
        assert_equals_opensmile(matrix[start : start + length], feature_set)


@every_set
def test_synthetic_audio_equals_opensmile(feature_set):
    rng = np.random.default_rng(0)
    assert_equals_opensmile_whole_and_pruned(synthetic_llds(feature_set), feature_set, rng)


@every_set
@pytest.mark.parametrize("clips_per_corpus", [2, pytest.param(25, marks=pytest.mark.slow)])
def test_real_speech_equals_opensmile(shared, feature_set, clips_per_corpus):
    rng = np.random.default_rng(0)
    signals = real_speech(shared, clips_per_corpus)
    for matrix in LldExtractor(feature_set=feature_set).transform(signals):
        assert_equals_opensmile_whole_and_pruned(matrix, feature_set, rng)


@every_set
def test_digital_silence_equals_opensmile(feature_set):
    silence = np.zeros(8000, np.float32)
    signals = [silence, np.concatenate([silence, synthetic_voice(0.5), silence])]
    for matrix in LldExtractor(feature_set=feature_set).transform(signals):
        assert_equals_opensmile(matrix, feature_set)


@every_set
def test_long_clip_with_over_a_hundred_segments_equals_opensmile(feature_set):
    assert_equals_opensmile(np.tile(synthetic_llds(feature_set), (25, 1)), feature_set)


@given(
    feature_set=st.sampled_from(PRUNABLE_SETS),
    length=st.integers(1, 140),
    seed=st.integers(0, 1000),
    stepped=st.booleans(),
)
def test_random_matrices_equal_opensmile(feature_set, length, seed, stepped):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(0, 2, (length, synthetic_llds(feature_set).shape[1]))
    # Whole numbers bring ties, plateaus, zeros and means of zero.
    assert_equals_opensmile((matrix.round() if stepped else matrix).astype("f4"), feature_set)


@every_set
def test_names_are_opensmiles(feature_set):
    names = Functionals(feature_set=feature_set).get_feature_names_out()
    assert list(names) == list(SmileFunctionals(feature_set=feature_set).get_feature_names_out())


def test_prediction_is_zero_where_opensmile_underflows():
    matrix = synthetic_llds()[:5].copy()
    matrix[:, 20] = 1e-21
    assert np.isnan(smile_functionals(matrix, "IS12")).sum() == 6
    assert_equals_opensmile(matrix, "IS12")


def test_a_mask_is_the_same_as_deleting_rows():
    matrix = synthetic_llds()
    mask = np.arange(len(matrix)) % 7 > 1
    np.testing.assert_array_equal(
        Functionals().fit_transform([matrix], masks=Frames.of([mask])),
        Functionals().transform([matrix[mask]]),
    )


def test_a_clip_whose_mask_keeps_nothing_is_taken_whole():
    matrix = synthetic_llds()
    np.testing.assert_array_equal(
        Functionals().transform([matrix], [np.zeros(len(matrix), bool)]),
        Functionals().transform([matrix]),
    )


def test_values_depend_on_neither_memory_layout_nor_other_clips():
    matrix = synthetic_llds()
    clips = [matrix[:9], np.asfortranarray(matrix), matrix.astype(np.float64)]
    alone = Functionals().transform([matrix])[0]
    for row in Functionals().transform(clips)[1:]:
        np.testing.assert_array_equal(row, alone)


def test_taking_few_columns_at_a_time_changes_nothing(monkeypatch):
    functionals, clips = Functionals(feature_set="IS13"), [synthetic_llds("IS13")]
    at_once = functionals.transform(clips)
    monkeypatch.setattr(estimator, "_VALUES_AT_ONCE", 1)
    np.testing.assert_array_equal(functionals.transform(clips), at_once)


@pytest.mark.parametrize("width", [1, 3, 40])
def test_general_group_equals_numpy(width):
    matrix = np.random.default_rng(0).normal(3, 1, (200, width)).astype(np.float32)
    functionals = Functionals(feature_set=None)
    names = functionals.get_feature_names_out([f"c{column}" for column in range(width)])
    values = dict(zip(names, functionals.transform([matrix])[0], strict=True))
    assert len(values) == 40 * width
    for column, x in enumerate(matrix.T.astype(float)):
        expected = {
            "amean": x.mean(),
            "rqmean": np.sqrt(np.mean(x**2)),
            "stddev": x.std(),
            "maxPos": x.argmax() / len(x),
            "quartile3": np.percentile(x, 75),
            "risetime": np.mean(np.diff(x) > 0),
            "linregc1": np.polyfit(np.arange(len(x)), x, 1)[0],
            "qregc1": np.polyfit(np.arange(len(x)), x, 2)[0],
        }
        actual = {name: values[f"c{column}_{name}"] for name in expected}
        assert actual == pytest.approx(expected, rel=1e-4, abs=1e-8)


def test_segment_lengths_follow_the_hop():
    square_wave = (np.arange(200) // 20 % 2).astype(np.float32)[:, None]
    functionals = Functionals(feature_set=None)
    shortest = list(functionals.get_feature_names_out(["x"])).index("x_minSegLen")
    for hop in (0.01, 0.02):
        vector = functionals.transform(Frames.of([square_wave], hop=hop))[0]
        assert vector[shortest] == pytest.approx(20 * hop)


def test_no_clips_give_no_rows():
    assert Functionals().transform([]).shape == (0, 6125)


@pytest.mark.parametrize(
    ("feature_set", "clips", "masks", "message"),
    [
        ("eGeMAPSv02", [np.ones((5, 25))], None, "use one of IS12, IS13, ComParE_2016"),
        ("IS12", [np.ones((5, 130))], None, "130 columns; expected 128"),
        (None, [np.ones((5, 2)), np.ones((5, 3))], None, "Clip 1 has 3 columns"),
        (None, [np.ones((0, 2))], None, "at least one"),
        (None, [np.ones(5)], None, "matrix"),
        (None, [np.ones((5, 2))], [], "0 masks for 1 clips"),
        (None, [np.ones((5, 2))], [np.ones(6, bool)], "each of the 5 frames"),
        (None, [np.ones((5, 2))], [np.arange(5)], "needs a bool"),
        (None, [np.array([[1], [np.nan], [2]])], None, "not finite"),
        ("IS13", [np.full((9, 130), np.inf)], None, "not finite"),
    ],
)
def test_bad_input_is_refused(feature_set, clips, masks, message):
    with pytest.raises(ParalingError, match=message):
        Functionals(feature_set=feature_set).transform(clips, masks)
