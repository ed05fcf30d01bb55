"""All sounds and features here are synthetic."""

from dataclasses import replace

import numpy as np
import pytest

from paraling import load_model
from paraling.audio.sound_profile import altered_profile, sound_profile
from paraling.parts.chain import Chain
from paraling.parts.contract import Part
from paraling.parts.stage import Stage
from paraling.systems import familiarity
from paraling.systems.familiarity import Familiarity, SoundCheck, feature_rows, plain_features
from trained_models import FIXTURES, FORMAT_FOLDERS, buzzes

AT_16_KHZ = {"sample_rate": 16000}
AS_ONE_SPEAKER = AT_16_KHZ | {"speakers": ["a"] * 3}


def voices(speakers, seed, clips=10, features=200):
    """Each speaker has an offset that all their clips share."""
    chance = np.random.default_rng(seed)
    offsets = chance.normal(size=(speakers, features)).repeat(clips, axis=0)
    return offsets + chance.normal(size=offsets.shape), np.arange(speakers).repeat(clips)


def fitted(X, speakers):
    return Familiarity().fit(X, speakers, np.zeros(len(X), bool))


def test_the_limit_holds_for_unheard_speakers_and_not_for_other_conditions():
    known, unheard = fitted(*voices(20, seed=0)), voices(50, seed=1)[0]
    assert (known.doubt(unheard) > 1).mean() < 0.05
    assert (known.doubt(unheard + 2) > 2).all()
    assert known.doubt(unheard[0] + 2) == pytest.approx(known.doubt(unheard + 2)[0])


def test_the_distance_is_a_gaussian_processes_variance():
    X, speakers = voices(4, seed=0)
    new = voices(1, seed=1)[0] / 2
    rows, new_rows = ((each - X.mean(0)) / X.std(0) / np.sqrt(200) for each in (X, new))
    across = new_rows @ rows.T
    variances = (
        new_rows @ new_rows.T - across @ np.linalg.inv(rows @ rows.T + np.eye(40)) @ across.T
    )
    np.testing.assert_allclose(fitted(X, speakers).distance(new) / 200, variances.diagonal(), 1e-3)


def test_what_is_kept_is_bounded(monkeypatch):
    monkeypatch.setattr(familiarity, "_MOST_AXIS_VALUES", 1000)
    assert fitted(*voices(20, seed=0)).axes_.size == 1000


def test_one_speaker_and_constant_features_give_a_limit():
    assert fitted(np.ones((4, 3)), np.zeros(4)).doubt(np.ones(3)) == 1


def vowel(seed):
    """Pulses whose period and height waver, through two resonances."""
    chance = np.random.default_rng(seed)
    places = (chance.uniform(70, 150) * chance.normal(1, 0.015, 200)).cumsum().astype(int)
    pulses = np.bincount(places, chance.normal(1, 0.1, 200))[:12000]
    time = np.arange(300) / 16000
    ringing = sum(np.sin(2 * np.pi * hertz * time) for hertz in chance.normal([700, 1200], 60))
    return np.convolve(pulses, ringing * np.exp(-300 * time)).astype(np.float32) / 10


def cough(seed):
    chance = np.random.default_rng(seed)
    burst = np.convolve(chance.normal(0, 0.03, 10000), np.hanning(8) * np.cos(np.arange(8)))
    return (burst * np.exp(-(np.arange(len(burst)) % 5000) / chance.uniform(800, 1600))).astype(
        "f4"
    )


@pytest.mark.parametrize(("own", "other"), [(vowel, cough), (cough, vowel)])
def test_a_model_of_vowels_or_coughs_accepts_its_own_kind(own, other):
    clips = [*map(own, range(20))]
    profiles, altered = [*map(sound_profile, clips)], [*map(altered_profile, clips, range(20))]
    check = SoundCheck().fit(np.array(profiles), np.array(altered), np.arange(20) // 2)
    time = np.arange(16000) / 16000
    chord = sum(np.sin(2 * np.pi * hertz * time) for hertz in (262, 330, 392)) / 10
    hiss = np.random.default_rng(0).normal(0, 0.01, 16000)
    assert not any(check.rejects(sound_profile(own(seed))) for seed in range(20, 30))
    assert all(check.rejects(sound_profile(sound)) for sound in (other(0), chord, hiss, 0 * hiss))


def test_a_profile_ignores_gain_offset_and_pauses():
    changed = np.pad(vowel(0) / 50, 400_000) + np.float32(0.01)
    np.testing.assert_allclose(sound_profile(changed), sound_profile(vowel(0)), atol=0.1)


def test_a_rejected_clip_has_scores_and_no_prediction():
    clips = [np.zeros(8000), buzzes()[0]]
    model = load_model(FIXTURES / "classes.model")
    assert [bool(name) for name in model.predict(clips, **AT_16_KHZ)] == [False, True]
    assert model.predict_proba(clips, **AT_16_KHZ)[0].tolist() == [0.5, 0.5]
    assert np.ptp(model.scores(clips, **AT_16_KHZ)[0]) > 0
    numbers = load_model(FIXTURES / "regression.model").predict(clips, **AT_16_KHZ)
    assert np.isnan(numbers).tolist() == [True, False]


def test_an_unfamiliar_clip_keeps_its_class_and_loses_confidence():
    model = replace(load_model(FORMAT_FOLDERS[2] / "speakers.model"), sound_check=None)
    model.familiarity.limit_ /= 5
    doubted = model.predict_table(buzzes(), **AS_ONE_SPEAKER)
    sure = replace(model, familiarity=None).predict_table(buzzes(), **AS_ONE_SPEAKER)
    assert ({*doubted["status"]}, {*sure["status"]}) == ({"unfamiliar"}, {"ok"})
    assert doubted["prediction"].equals(sure["prediction"])
    assert (abs(doubted["probability_calm"] - 0.5) < abs(sure["probability_calm"] - 0.5)).all()


def test_a_threshold_decides_before_any_doubt():
    model = replace(load_model(FORMAT_FOLDERS[2] / "speakers.model"), sound_check=None)
    calm = model.calibration.probabilities(model.scores(buzzes(), **AS_ONE_SPEAKER))[:, 0]
    model.familiarity.limit_ /= 5
    for threshold in calm:
        strict = replace(model, about={"positive": "calm", "threshold": threshold})
        expected = np.where(calm >= threshold, "calm", "excited")
        assert strict.predict(buzzes(), **AS_ONE_SPEAKER).tolist() == expected.tolist()


def test_the_features_are_those_before_any_learning_or_else_the_profile():
    fused = load_model(FORMAT_FOLDERS[2] / "classes.model").estimators
    assert {stage.part.name for stage in plain_features(fused)} <= {"lld", "smile_functionals"}
    audio, *_ = fused
    network = Stage(Part("network", "", "audio", "scores", "labels"), inputs={"X": audio})
    assert plain_features([audio, network]) == []
    assert feature_rows(Chain(1), [], np.ones((1, 18))).shape == (1, 18)
