"""The hop, the names and the speakers reach an estimator by every way that users take."""

import copy
import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils import shuffle

from paraling import FramePruner, Frames, Functionals, ParalingError, Svm

NAMES = ("number", "noise")
LABELS = ["a", "b"] * 6


@pytest.fixture
def frames():
    """A clip's first column holds its number, and so does its speaker's name."""
    rng = np.random.default_rng(0)
    clips = [np.column_stack([np.full(30 + n, n), rng.normal(size=30 + n)]) for n in range(12)]
    return Frames.of(clips, hop=0.02, names=NAMES, speakers=[f"s{n}" for n in range(12)])


def is_whole(X):
    given = Frames.of(X)
    speakers = [f"s{matrix[0, 0]:.0f}" for matrix in given]
    return (given.hop, given.names) == (0.02, NAMES) and [*given.speakers] == speakers


@pytest.mark.parametrize(
    "route",
    [
        list,
        lambda frames: frames[3:9:2],
        lambda frames: frames[[5, -1]],
        lambda frames: frames[np.arange(12) % 3 == 0],
        lambda frames: [frames[7], frames[-2]],
        lambda frames: train_test_split(frames, random_state=0)[1],
        lambda frames: shuffle(frames, random_state=0),
        lambda frames: pickle.loads(pickle.dumps(frames.take([4, 2]))),
        lambda frames: pickle.loads(pickle.dumps(list(frames))),
        lambda frames: copy.deepcopy(list(frames)),
        lambda frames: list(FramePruner(clusters=3).fit_transform(list(frames), LABELS)),
    ],
)
def test_selecting_and_copying_lose_nothing(frames, route):
    assert is_whole(route(frames))


def test_slices_and_arithmetic_keep_the_hop_and_the_speakers(frames):
    changed = Frames.of([np.tanh(matrix[2:, ::-1]).astype("f4") * 2 for matrix in frames])
    assert (changed.hop, changed.names, [*changed.speakers]) == (0.02, None, [*frames.speakers])
    assert type(frames[0].sum()) is np.float64
    assert type(frames[0].mean(axis=0)) is np.ndarray


def has_whole_frames(estimator, X, y):
    return float(is_whole(X))


@pytest.mark.parametrize("held", [Frames.of, list])
def test_cross_validation_and_grid_search_lose_nothing(frames, held):
    pipeline = make_pipeline(Functionals(feature_set=None), Svm())
    folds = {"cv": 2, "scoring": has_whole_frames, "error_score": "raise"}
    assert [*cross_val_score(pipeline, held(frames), LABELS, **folds)] == [1, 1]
    search = GridSearchCV(pipeline, {"svm__complexity": [1]}, **folds)
    assert search.fit(held(frames), LABELS).best_score_ == 1


@pytest.mark.slow
@pytest.mark.parametrize("held", [Frames.of, list])
def test_other_processes_compute_with_the_same_hop(frames, held):
    pipeline = make_pipeline(Functionals(feature_set=None), Svm())

    def total(fitted, X, y):
        return float(fitted[0].transform(X).sum())

    halves = [(np.arange(6), np.arange(6, 12))] * 2
    totals = cross_val_score(pipeline, held(frames), LABELS, cv=halves, scoring=total, n_jobs=2)
    assert totals[0] == total(pipeline, frames.take(range(6, 12)), None)
    assert totals[0] != total(pipeline, [np.array(frames[n]) for n in range(6, 12)], None)


def test_what_is_given_overrides_what_is_remembered(frames):
    for given in frames, list(frames):
        changed = Frames.of(given, hop=0.05, names=["x", "y"])
        assert (changed.hop, changed.names, changed.speakers[3]) == (0.05, ("x", "y"), "s3")


def test_unclear_hops_and_speakers_are_refused(frames):
    mixed = [frames[0], np.zeros((20, 2))]
    with pytest.raises(ParalingError, match=r"0\.01 s and 0\.02 s apart"):
        Functionals(feature_set=None).transform(mixed)
    assert Frames.of(mixed, hop=0.02).hop == 0.02
    with pytest.raises(ParalingError, match="hop is 0"):
        Frames.of(mixed, hop=0)
    with pytest.raises(ParalingError, match="1 speakers for 2 clips"):
        Frames.of(mixed, hop=0.02, speakers=["s"])
