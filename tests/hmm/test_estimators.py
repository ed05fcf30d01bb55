import csv
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from hmm_cases import voices
from paraling.errors import ParalingError
from paraling.hmm.class_models import ClassModels
from paraling.hmm.classifier import HmmClassifier
from paraling.hmm.frame_ratios import FrameRatios
from paraling.hmm.gaussian import GaussianHmm
from paraling.hmm.window_functionals import WindowFunctionals

CLASSIFIERS = [
    HmmClassifier(energy=0),
    HmmClassifier(energy=0, path="free", silence="anywhere", iterations=5),
    HmmClassifier(training="map"),
    GaussianHmm(),
]


def rebuilt(value):
    """A copy made from parameters and plain fitted state alone."""
    if isinstance(value, BaseEstimator):
        copy = type(value)(**value.get_params())
        for name, state in vars(value).items():
            if name.endswith("_"):
                setattr(copy, name, rebuilt(state))
        return copy
    if isinstance(value, dict):
        return {key: rebuilt(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rebuilt(item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.copy()
    assert value is None or type(value) in (str, int, float, bool)
    return value


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
def test_learns_and_scores_each_clip_alone_from_plain_state(classifier):
    fitted = clone(classifier).fit(*voices(0, clips=90, classes=3))
    X, y = voices(1, classes=3)
    scores = fitted.class_scores(X)
    assert fitted.score(X, y) > 0.9
    np.testing.assert_array_equal(rebuilt(fitted).class_scores(X.take([5, 2])), scores[[5, 2]])
    assert fitted.class_scores([]).shape == (0, 3)


def odd_sets():
    random = np.random.default_rng(0)
    plain = list(voices(0, clips=6, frames=100)[0])
    return {
        "tiny": (plain[:2], "ab"),
        "single frames": ([matrix[:1] for matrix in plain[:2]], "ab"),
        "all short": ([matrix[:7] for matrix in plain], "ababab"),
        "a rare class of one short clip": ([*plain, plain[0][:3]], "abababc"),
        "all digital silence": ([np.zeros((60, 5))] * 4, "abab"),
        "a silent class": ([*plain[:2], np.zeros((60, 5))], "aab"),
        "whole numbers": ([random.integers(2, size=(90, 5)) for _ in range(4)], "abab"),
        "wild scales": ([matrix * [1e-25, 1e25, 1, 0, 1] for matrix in plain], "ababab"),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize("name", odd_sets())
def test_odd_clips_never_give_nan(classifier, name):
    X, y = odd_sets()[name]
    fitted = clone(classifier).fit(X, list(y))
    odd = [np.zeros((1, 5)), np.zeros((500, 5)), np.full((20, 5), 1e25), *X]
    assert np.isfinite(fitted.class_scores(odd)).all()
    assert all(np.isfinite(curve).all() for curve in fitted.curves_.values())


def test_short_clips_are_flagged_and_described_frame_by_frame():
    X, y = voices(0)
    hmm = HmmClassifier().fit(X, y)
    clips = [X[0][:frames] for frames in (1, 4, 10, 11)]
    described = hmm.describe(clips)
    assert described["too_short"].tolist() == [True, True, True, False]
    assert [len(path) for path in described["path"]] == [1, 4, 10, 11]
    means = [ratios.mean(axis=0) for ratios in described["ratios"]]
    np.testing.assert_allclose(means, hmm.class_scores(clips), atol=1e-5)


GOOD = np.random.default_rng(0).normal(size=(30, 3))


@pytest.mark.parametrize("classifier", [HmmClassifier(), GaussianHmm()], ids=repr)
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([GOOD, GOOD[:0]], ["a", "b"], "Clip 1 has no frames"),
        ([GOOD, GOOD[:, :2]], ["a", "b"], "Clip 1 has 2 columns; expected 3"),
        ([GOOD, GOOD * np.nan], ["a", "b"], "Clip 1 holds nan in frame 0"),
        ([GOOD, GOOD * np.inf], ["a", "b"], "Clip 1 holds -?inf"),
        ([GOOD, GOOD.astype(str)], ["a", "b"], "matrix of numbers"),
        (GOOD[:2], ["a", "b"], r"one \(frames, columns\) matrix"),
        ([1.0, 2.0], ["a", "b"], r"one \(frames, columns\) matrix"),
        ([GOOD, GOOD], ["a"], "one label for each of the 2 clips"),
        ([GOOD, GOOD], ["a", None], "Clip 1 has no label"),
        ([GOOD, GOOD], ["a", np.nan], "Clip 1 has no label"),
        ([GOOD, GOOD], ["a", "a"], "at least two"),
        ([], [], "at least two"),
    ],
)
def test_bad_input_is_named(classifier, X, y, message):
    with pytest.raises(ParalingError, match=message):
        clone(classifier).fit(X, y)


@pytest.mark.parametrize(
    "setting",
    [
        {"states": 0},
        {"context": 4},
        {"codewords": 10**6},
        {"top": 2.5},
        {"energy": 3},
        {"silence": "edge"},
        {"training": "mc"},
        {"path": None},
        {"eta": 0},
    ],
    ids=str,
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ParalingError, match=f"{next(iter(setting))} is "):
        HmmClassifier(**setting).fit([GOOD, GOOD], ["a", "b"])


def test_works_in_a_pipeline():
    pipeline = clone(make_pipeline(WindowFunctionals(window=0.1), HmmClassifier(dimensions=8)))
    assert pipeline.fit(*voices(0, clips=60)).score(*voices(1)) > 0.9


def test_the_thread_count_changes_nothing():
    X, y = voices(0, width=30)
    scores = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            scores.append(HmmClassifier().fit(X, y).class_scores(X))
    np.testing.assert_array_equal(*scores)


def test_training_ratios_come_from_a_chain_that_never_saw_the_speaker():
    X, y = voices(0, clips=36, speakers=2)
    y[-1] = "c"  # only the second speaker has this class
    stage = FrameRatios()
    ratios = stage.fit_transform(X, y)
    assert ratios.names == ("hmm_ratio[a]", "hmm_ratio[b]", "hmm_ratio[c]")
    first, second = (np.flatnonzero(X.speakers == speaker) for speaker in "01")
    unseen = HmmClassifier().fit(X.take(first), y[first]).describe(X.take(second))["ratios"]
    expected = np.pad(np.concatenate(unseen), ((0, 0), (0, 1)))
    np.testing.assert_array_equal(ratios.take(second).joined(), expected)
    np.testing.assert_array_equal(
        rebuilt(stage).transform(X)[0], HmmClassifier().fit(X, y).describe(X)["ratios"][0]
    )


def test_ratios_with_too_few_speakers():
    X, y = voices(0, clips=6)
    assert not FrameRatios().fit_transform(replace(X, speakers=y), y).joined().any()
    with pytest.raises(ParalingError, match="two training speakers"):
        FrameRatios().fit_transform(replace(X, speakers=np.full(6, "one")), y)


@pytest.mark.slow
def test_discriminative_training_beats_adaptation_on_emodb(shared):
    from paraling.audio.reading import read_audio
    from paraling.features.smile import LldExtractor

    folder = shared / "corpora" / "emodb"
    with (folder / "manifest.csv").open() as manifest:
        rows = list(csv.DictReader(manifest))
    signals = (read_audio(folder / row["file"], 16000) for row in rows)
    llds = LldExtractor(feature_set="IS11").transform(signals)
    y = np.array([row["emotion"] for row in rows])
    held = np.isin([row["speaker"] for row in rows], ["03", "08", "10", "09"])
    train, test = np.flatnonzero(~held), np.flatnonzero(held)
    hmm = HmmClassifier().fit(llds.take(train), y[train])
    codes = hmm._codes(llds)
    adapted = ClassModels(training="map")
    adapted.fit(codes.take(train), y[train], background=hmm.models_.background_)
    discriminative, control = (
        balanced_accuracy_score(y[test], models.predict(codes.take(test)))
        for models in (hmm.models_, adapted)
    )
    assert discriminative > max(control, 0.5)
