import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from paraling.errors import ParalingError
from paraling.features.functionals.estimator import Functionals
from paraling.pruning.pruner import FramePruner


def synthetic_clips(seed, clips=24):
    """Clips whose class shows in half of the frames, and where that half is."""
    rng = np.random.default_rng(seed)
    y = np.array(["calm", "tense"] * (clips // 2))
    cues = [np.roll(np.arange(200) < 100, rng.integers(30, 70)) for _ in y]
    X = [rng.normal(size=(200, 6)) for _ in y]
    for clip, cue, label in zip(X, cues, y, strict=True):
        clip[cue, :2] += 3 if label == "calm" else -3
    return X, y, np.concatenate(cues)


X, y, _ = synthetic_clips(0)


@pytest.mark.parametrize("rule", [{"threshold": 0.85}, {"drop_rate": 0.5}])
def test_keeps_the_cue_and_drops_the_rest_of_new_clips(rule):
    new, _, cue = synthetic_clips(1)
    keep = FramePruner(clusters=30, **rule).fit(X, y).masks(new).joined()
    assert keep[cue].mean() > 0.95
    assert keep[~cue].mean() < 0.05


def test_transform_gives_the_original_rows_whatever_else_is_in_the_call():
    pruner = FramePruner(clusters=200, drop_rate=0.3).fit(X, y)
    assert pruner.mask_.dropped_ == pytest.approx(0.3, abs=0.05)
    for clip, mask in zip(X, pruner.masks(X), strict=True):
        np.testing.assert_array_equal(pruner.transform([clip])[0], clip[mask])


def test_interpolation_changes_values_but_not_lengths():
    pruner = FramePruner(clusters=30, drop_rate=0.2, min_gap=0).fit(X, y)
    cut, bridged = pruner.transform(X), pruner.set_params(interpolate=True).transform(X)
    np.testing.assert_array_equal(cut.lengths, bridged.lengths)
    assert not np.array_equal(cut.joined(), bridged.joined())


def test_works_in_a_pipeline_under_a_grid_search():
    steps = FramePruner(clusters=30), Functionals(feature_set=None), MinMaxScaler(), SVC()
    search = GridSearchCV(make_pipeline(*steps), {"framepruner__drop_rate": [0.1, 0.4]}, cv=2)
    new, labels, _ = synthetic_clips(1)
    assert search.fit(X, y).score(new, labels) > 0.9


def test_a_clone_is_unfitted_and_fits_the_same_on_numeric_labels():
    pruner = FramePruner(clusters=30, seed=3).fit(X, y)
    twin = clone(pruner)
    with pytest.raises(NotFittedError):
        twin.transform(X)
    twin.fit(X, (y == "tense").astype(int))
    np.testing.assert_array_equal(twin.masks(X).joined(), pruner.masks(X).joined())


def spoiled(value):
    clip = X[1].copy()
    clip[7, 4] = value
    return [X[0], clip]


@pytest.mark.parametrize(
    ("clips", "labels", "message"),
    [
        (spoiled(np.nan), y[:2], "Clip 1 holds nan in frame 7, column 4"),
        (spoiled(-np.inf), y[:2], "Clip 1 holds -inf"),
        (spoiled(1e300), y[:2], "Clip 1 holds 1e"),
        ([X[0], X[1][:, :5]], y[:2], "Clip 1 has 5 columns; expected 6"),
        (X[0][:2], y[:2], r"Clip 0 has shape \(6,\)"),
        ([X[0], X[1].astype(str)], y[:2], "matrix of numbers"),
        ([1.0, 2.0], y[:2], "matrix of numbers"),
        ([X[0], X[1][:0]], y[:2], "Class 'tense' has no frames"),
        (X[:2], ["calm", "calm"], "at least two classes"),
        (X[:2], ["calm", None], "Clip 1 has no label"),
        (X[:2], y[:3], "one label for each of the 2 clips"),
        (X[:2], None, "one label for each"),
        ([], [], "at least two classes"),
    ],
)
def test_bad_input_is_named(clips, labels, message):
    with pytest.raises(ParalingError, match=message):
        FramePruner().fit(clips, labels)


def test_new_clips_must_be_as_wide_as_the_training_clips():
    with pytest.raises(ParalingError, match="expected 6"):
        FramePruner(clusters=5).fit(X, y).transform([X[0][:, :3]])


def test_clusters_must_be_a_count():
    with pytest.raises(ParalingError, match="clusters is 0"):
        FramePruner(clusters=0).fit(X, y)
