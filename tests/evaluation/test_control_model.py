import numpy as np
import pytest

from paraling.evaluation.control_model import predict_alone

VALUES = np.random.default_rng(0).uniform(size=400)


def held_out(values, truth, classes):
    speakers = np.arange(200)
    outputs = predict_alone(values[:200], truth[:200], speakers, values[200:], classes)
    return outputs.argmax(axis=1) if classes else outputs[:, 0]


@pytest.mark.parametrize(
    "truth",
    [VALUES > 0.5, VALUES > 0.9, abs(VALUES - 0.5) < 0.15, 4 * VALUES],
    ids=["half", "rare", "middle", "four"],
)
def test_any_range_of_one_column_among_others_is_found(truth):
    truth, others = truth.astype(int), np.random.default_rng(1).normal(size=(400, 3))
    right = held_out(np.column_stack([others, np.exp(9 * VALUES)]), truth, truth.max() + 1)
    recalls = np.bincount(truth[200:], right == truth[200:]) / np.bincount(truth[200:])
    assert recalls.mean() > 0.88


def test_a_missing_value_is_a_clue():
    truth = np.arange(400) % 2
    assert (held_out(np.where(truth, np.nan, VALUES)[:, None], truth, 2) == truth[200:]).all()


def test_a_category_gives_the_class_that_is_relatively_most_frequent_in_it():
    known, truth = np.repeat([0, 0, 1], [10, 20, 70]), np.repeat([1, 0, 0], [10, 20, 70])
    outputs = predict_alone(known, truth, np.arange(100), np.array([0, 1, 2]), 2)
    assert outputs.argmax(axis=1).tolist() == [1, 0, 0] and outputs[2].tolist() == [0.5, 0.5]


@pytest.mark.parametrize("column", [np.zeros(60, int), np.ones((60, 1)), np.full((60, 1), np.nan)])
def test_a_constant_column_predicts_the_same_whatever_the_class_counts(column):
    for count in range(1, 50):
        truth = (np.arange(50) < count).astype(int)
        assert (predict_alone(column[:50], truth, np.arange(50), column[50:], 2) == 0.5).all()
    values = VALUES[:50]
    outputs = predict_alone(column[:50], values, np.arange(50), column[50:], 0)
    np.testing.assert_allclose(outputs, values.mean())


def test_predicted_values_have_the_spread_of_the_labels():
    truth = 100 + 10 * VALUES + np.random.default_rng(1).normal(0, 3, 400)
    predicted = held_out(VALUES[:, None], truth, 0)
    assert predicted.std() == pytest.approx(truth.std(), rel=0.15)
    assert np.corrcoef(predicted, VALUES[200:])[0, 1] > 0.97
