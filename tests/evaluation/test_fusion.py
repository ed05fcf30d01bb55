import numpy as np
import pytest

from paraling.errors import ParalingError
from paraling.evaluation.fusion import Fusion


def members(strengths, clips=200, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(4, size=clips)
    return [strength * np.eye(4)[y] + rng.normal(size=(clips, 4)) for strength in strengths], y


def test_equal_members_gain_from_each_other_whatever_their_scales():
    def scaled(seed, clips):
        (first, second), y = members([1.5, 1.5], clips, seed)
        return [first * 1e-3, second * 1e4 - 1e6], y

    fusion = Fusion().fit(*scaled(0, 200))
    scores, y = scaled(1, 2000)
    np.testing.assert_allclose(fusion.weights_, 0.5, atol=0.1)
    best = max((member.argmax(axis=1) == y).mean() for member in scores)
    assert (fusion.class_scores(scores).argmax(axis=1) == y).mean() > best + 0.08


def test_a_member_that_knows_nothing_is_shut_out():
    assert Fusion().fit(*members([2, 0])).weights_[1] < 0.1


@pytest.mark.parametrize("seed", range(10))
def test_weights_stay_near_even_on_a_few_clips(seed):
    assert Fusion().fit(*members([2, 2], clips=12, seed=seed)).weights_.min() > 0.25


def test_votes_outrank_scores_and_scores_break_ties():
    fusion = Fusion(method="vote").fit(*members([1, 1, 1]))
    scores = [
        np.array([[0.1, 0, 0, 0], [1, 0, 0, 0]]),
        np.array([[0.1, 0, 0, 0], [0, 3, 0, 0]]),
        np.array([[0, 900, 0, 0], [0, 0, 2, 0]]),
    ]
    assert fusion.class_scores(scores).argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("method", ["weighted", "vote"])
def test_a_class_is_impossible_only_if_no_member_knows_it(method):
    scores, y = members([2, 2])
    scores[0][:, 2:] = scores[1][:, 3] = -np.inf
    fused = Fusion(method=method).fit(scores, y).class_scores(scores)
    assert np.isfinite(fused[:, :3]).all()
    assert (fused[:, 3] == -np.inf).all()


def test_regression_weighs_by_precision_and_votes_by_the_median():
    rng = np.random.default_rng(0)
    y = rng.normal(40, 10, 3000)
    values = [(y + rng.normal(0, noise, len(y)))[:, None] for noise in (1, 2, 50)]
    fusion = Fusion().fit(values, y)
    np.testing.assert_allclose(fusion.weights_, [0.8, 0.2, 0], atol=0.03)
    assert (fusion.class_scores(values)[:, 0] - y).std() < 0.95
    voted = Fusion(method="vote").fit(values, y).class_scores(values)
    np.testing.assert_array_equal(voted, np.median(values, axis=0))


def test_unlike_shapes_are_refused():
    with pytest.raises(ParalingError, match="must share one"):
        Fusion().fit([np.zeros((3, 2)), np.zeros((3, 4))], [0, 1, 0])
