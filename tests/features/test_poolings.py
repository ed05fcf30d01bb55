import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from paraling.classifiers.svm import Svm
from paraling.errors import ParalingError
from paraling.features.fisher_vectors import FisherVectors
from paraling.features.mixture import Mixture
from paraling.features.moments import Moments

POOLINGS = [Moments(), FisherVectors(components=3, dimensions=4)]


def clips(count=20, width=6, seed=0):
    rng = np.random.default_rng(seed)
    scales = 10 ** np.linspace(-6, 6, width)
    lengths = rng.integers(20, 60, count)
    return [(rng.normal(size=(n, width)) * scales).astype(np.float32) for n in lengths]


def plain_fisher_vector(points, weights, means, variances):
    z = (points[:, None] - means) / np.sqrt(variances)
    densities = (norm.logpdf(z) - np.log(variances) / 2).sum(axis=2)
    pulls = softmax(densities + np.log(weights.T), axis=1)[:, :, None] / np.sqrt(weights)
    gradients = np.hstack([(pulls * z).mean(0), (pulls * (z**2 - 1)).mean(0) / 2**0.5]).ravel()
    rooted = np.sign(gradients) * np.sqrt(np.abs(gradients))
    return rooted / np.linalg.norm(rooted)


def test_fisher_vectors_follow_the_formula():
    X = clips(width=8)
    model = FisherVectors(components=3, dimensions=4, context=2, bands=2).fit(X)
    frames = np.arcsinh(X[0] / model.knee_) - model.centre_
    padded = np.pad(frames, [(2, 2), (0, 0)], "edge")
    whole = np.hstack([frames, padded[:-4], padded[4:]])
    views = [whole, frames[:, [0, 1, 4, 5]], frames[:, [2, 3, 6, 7]]]
    parts = zip(views, model.axes_, model.mixtures_, [0.5**0.5, 0.5, 0.5], strict=True)
    expected = [size * plain_fisher_vector(view @ axes, **m) for view, axes, m, size in parts]
    np.testing.assert_allclose(model.transform(X)[0], np.concatenate(expected), atol=1e-4)


def test_the_mixture_finds_two_clouds():
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.normal(-1, 0.2, (3000, 1)), rng.normal(1, 0.2, (1000, 1))])
    mixture = Mixture.fitted(points.astype(np.float32), 2, rng)
    np.testing.assert_allclose(np.sort(mixture.weights[:, 0]), [0.25, 0.75], atol=0.01)
    np.testing.assert_allclose(mixture.variances, 0.04, atol=0.005)


@pytest.mark.parametrize(
    "X",
    [[np.ones((1, 5))], [np.zeros((500, 5))], [np.eye(5)[:2]], clips(2, width=1100)],
    ids=["one frame", "silence", "two frames", "wide"],
)
def test_fisher_vectors_are_finite_on_odd_data(X):
    model = FisherVectors().fit(X)
    assert np.isfinite(model.transform([*X, X[0] * 1e6 + 1])).all()


def test_moments_are_means_then_deviations():
    clip = np.array([[1, 60000], [3, 60000]], np.float16)
    assert Moments().transform([clip]).tolist() == [[2, 60000, 1, 0]]
    assert Moments().get_feature_names_out(["a", "b"])[1:3].tolist() == ["b_mean", "a_std"]


@pytest.mark.parametrize("pooling", POOLINGS)
def test_a_mask_is_the_same_as_cutting_and_never_empties_a_clip(pooling):
    X = clips()
    masks = [clip[:, 0] > 0 for clip in X]
    cut = [X[0]] + [clip[mask] for clip, mask in zip(X[1:], masks[1:], strict=True)]
    masks[0][:] = False
    masked = clone(pooling).fit(X, masks=masks).transform(X, masks=masks)
    np.testing.assert_array_equal(masked, clone(pooling).fit(cut).transform(cut))
    with pytest.raises(ParalingError, match="a bool for each of the"):
        clone(pooling).fit(X).transform(X, masks=masks[::-1])


@pytest.mark.parametrize("pooling", POOLINGS)
def test_a_pipeline_pools_only_the_frames_that_it_was_told_to_keep(pooling):
    X = clips()
    masks = [np.arange(len(clip)) % 2 == 0 for clip in X]
    chain = Pipeline([("pool", clone(pooling)), ("rest", "passthrough")])
    cut = [clip[::2] for clip in X]
    expected = clone(pooling).fit(cut).transform(cut)
    np.testing.assert_array_equal(chain.fit_transform(X, pool__masks=masks), expected)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_row_numbers_are_not_taken_for_a_mask(pooling):
    X = clips()
    with pytest.raises(ParalingError, match="needs a bool"):
        clone(pooling).fit(X).transform(X, masks=[np.arange(len(clip)) for clip in X])


@pytest.mark.parametrize("pooling", POOLINGS)
def test_a_pipeline_learns_and_ignores_the_batch(pooling):
    X = [clip * (1 + number % 2) for number, clip in enumerate(clips(60))]
    y = np.array(["soft", "loud"] * 30)
    chain = make_pipeline(clone(pooling), Svm(complexity=1, normalise=True)).fit(X[:40], y[:40])
    assert chain.score(X[40:], y[40:]) > 0.9
    np.testing.assert_array_equal(chain[:1].transform(X)[7], chain[0].transform(X[7:8])[0])
