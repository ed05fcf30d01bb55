import numpy as np
import pytest
from scipy.special import softmax

from paraling.evaluation.calibration import Calibration


@pytest.mark.parametrize("scale", [1e-4, 1, 1e5])
def test_recovers_the_true_probabilities_at_any_scale(scale):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(3000, 4))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    found = Calibration().fit(logits * scale, y).probabilities(logits * scale)
    np.testing.assert_allclose(found, softmax(logits, axis=1), atol=0.03)


def test_four_correct_clips_give_laplaces_confidence():
    scores = np.array([[1.0, -1], [-1, 1]] * 2)
    found = Calibration().fit(scores, [0, 1, 0, 1]).probabilities(scores)
    np.testing.assert_allclose(found.max(axis=1), 5 / 6, atol=1e-3)


def test_scores_that_mislead_give_even_odds_but_keep_their_order():
    scores = np.array([[1.0, -1], [-1, 1], [0, 1e-18]])
    found = Calibration().fit(scores[:2], [1, 0]).probabilities(scores)
    np.testing.assert_allclose(found, 0.5, atol=0.01)
    assert found.argmax(axis=1).tolist() == [0, 1, 1]


@pytest.mark.parametrize("y", [[0, 1, 2], [1, 1, 1], []])
def test_an_unseen_class_gets_zero(y):
    scores = np.array([[1, -np.inf, 0], [0, -np.inf, 2], [0, -np.inf, 1]])
    found = Calibration().fit(scores[: len(y)], y).probabilities(scores)
    assert (found[:, 1] == 0).all()
    np.testing.assert_allclose(found.sum(axis=1), 1)
