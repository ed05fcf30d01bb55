import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from paraling.evaluation import metrics


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(10))
def test_classification_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, predicted = rng.choice(list("abc"), 40), rng.choice(list("bcd"), 40)
    for ours, theirs in [
        (metrics.uar, reference.balanced_accuracy_score(truth, predicted)),
        (metrics.wa, reference.accuracy_score(truth, predicted)),
        (metrics.macro_f1, reference.f1_score(truth, predicted, average="macro")),
    ]:
        assert ours(truth, predicted) == pytest.approx(theirs)
    tied = rng.integers(5, size=40)
    assert metrics.auc(truth == "a", tied) == pytest.approx(
        reference.roc_auc_score(truth == "a", tied)
    )


def test_confusions_and_groups_match_plain_counting():
    truth, predicted, groups = np.random.default_rng(0).integers(4, size=(3, 30))
    assert np.array_equal(
        metrics.confusion(truth, predicted, 4), reference.confusion_matrix(truth, predicted)
    )
    each = [metrics.uar(truth[groups == n], predicted[groups == n]) for n in range(4)]
    assert metrics.uar_by_group(truth, predicted, groups) == pytest.approx(each)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_regression_scores_match_their_definitions(offset):
    rng = np.random.default_rng(0)
    x = rng.integers(10, size=50).astype(float)
    y = 0.5 * x + rng.normal(size=50)
    lin = 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
    assert metrics.ccc(x + offset, y + offset) == pytest.approx(lin)
    assert metrics.spearman(x, y) == pytest.approx(stats.spearmanr(x, y).statistic)
    assert metrics.mae(x, y) == pytest.approx(reference.mean_absolute_error(x, y))


@pytest.mark.filterwarnings("error")
def test_scores_where_nothing_varies():
    ones = np.ones(4)
    assert metrics.ccc(ones, ones) == 0
    assert np.isnan(metrics.spearman(np.arange(4), ones))
    assert np.isnan(metrics.auc(ones == 1, np.arange(4)))
