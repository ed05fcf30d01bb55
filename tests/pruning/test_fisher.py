import numpy as np
import pytest
import scipy.linalg
from threadpoolctl import threadpool_limits

from paraling.features.frames import Frames
from paraling.pruning.fisher import FisherProjection


def synthetic_clips(classes, width=10, clips=24, longest=600):
    rng = np.random.default_rng(0)
    mixing, means = rng.normal(size=(width, width)), 2 * rng.normal(size=(classes, width))
    codes = np.arange(clips) % classes
    X = [
        (rng.normal(size=(rng.integers(1, longest), width)) + rng.normal(size=width)) @ mixing
        + means[code]
        for code in codes
    ]
    return [x.astype(np.float32) for x in X], np.array([f"c{code}" for code in codes])


def plain_points(X, y):
    frames, labels = np.vstack(X).astype(float), np.repeat(y, [len(x) for x in X])
    frames = (frames - frames.mean(0)) / frames.std(0)
    classes, codes = np.unique(labels, return_inverse=True)
    means = np.array([frames[labels == name].mean(0) for name in classes])
    residual, spread = frames - means[codes], means - means.mean(0)
    within = residual.T @ residual / len(frames) + 1e-4 * np.eye(frames.shape[1])
    axes = scipy.linalg.eigh(spread.T @ spread + 1e-9 * within @ within, within)[1][:, ::-1]
    return frames @ axes[:, : max(2, len(classes) - 1)]


def assert_same_up_to_sign(points, expected):
    np.testing.assert_allclose(points * np.sign((points * expected).sum(0)), expected, atol=5e-3)


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_matches_the_generalised_eigenproblem(classes):
    X, y = synthetic_clips(classes)
    points = FisherProjection().fit_transform(X, y)
    assert points[3].shape == (len(X[3]), max(2, classes - 1))
    assert points[3].dtype == np.float32
    assert_same_up_to_sign(points.joined(), plain_points(X, y))


def test_units_offsets_and_constant_columns_do_not_matter():
    X, y = synthetic_clips(2)
    units = np.logspace(-6, 9, 10)
    odd = [np.c_[(x + 300) * units, np.full(len(x), 0.1), 0 * x[:, 0]] for x in X]
    model = FisherProjection().fit(odd, y)
    assert not model.axes_[:, -2:].any()
    assert_same_up_to_sign(model.transform(odd).joined(), plain_points(X, y))


def test_a_column_too_small_to_square_is_ignored():
    X, y = synthetic_clips(2)
    assert not FisherProjection().fit([np.c_[x, 1e-25 * x[:, 0]] for x in X], y).axes_[:, -1].any()


def test_clips_longer_than_a_block_and_empty_ones():
    X, y = synthetic_clips(3, clips=6, longest=12_000)
    points = FisherProjection().fit_transform([*X, X[0][:0]], [*y, y[0]])
    assert points[6].shape == (0, 2)
    assert_same_up_to_sign(points.joined(), plain_points(X, y))


@pytest.mark.parametrize(("classes", "width"), [(2, 1), (5, 2), (2, 768)])
def test_too_few_features_or_frames_give_finite_points(classes, width):
    X, y = synthetic_clips(classes, width, clips=10, longest=20)
    points = FisherProjection().fit_transform(X, y).joined()
    assert points.shape[1] == max(2, classes - 1)
    assert np.isfinite(points).all()
    assert points[:, 0].std() > 0


def test_frames_that_never_vary_land_on_the_origin():
    points = FisherProjection().fit_transform([np.ones((5, 3))] * 2, ["a", "b"])
    assert not points.joined().any()


def test_reads_each_clip_once_in_order():
    X, y = synthetic_clips(2)
    reads = []
    FisherProjection().fit(Frames(lambda i: reads.append(i) or X[i], Frames.of(X).lengths), y)
    assert reads == list(range(len(X)))


def test_threads_change_no_bit():
    X, y = synthetic_clips(2, width=200)
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(FisherProjection().fit_transform(X, y).joined())
    np.testing.assert_array_equal(*results)
