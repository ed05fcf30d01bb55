import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from paraling.evaluation import metrics


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(5))
def test_class_scores_match_their_usual_functions(seed):
    rng = np.random.default_rng(seed)
    truth, predicted = rng.choice([0, 1, 3], 40), rng.integers(5, size=40)
    assert metrics.uar(truth, predicted) == reference.balanced_accuracy_score(truth, predicted)
    f1 = reference.f1_score(truth, predicted, labels=[0, 1, 3], average="macro")
    assert metrics.macro_f1(truth, predicted) == pytest.approx(f1)
    auc = reference.roc_auc_score(truth == 1, predicted)
    assert metrics.auc(truth == 1, predicted) == pytest.approx(auc)


def test_macro_f1_counts_the_classes_that_the_uar_counts():
    truth, predicted = np.array([0, 0, 1, 1]), np.array([0, 2, 1, 1])
    assert metrics.macro_f1(truth, predicted) == pytest.approx((2 / 3 + 1) / 2)


def test_the_auc_takes_infinite_margins():
    assert metrics.auc(np.array([0, 1, 0, 1]) == 1, np.array([-np.inf, 0, 1, np.inf])) == 0.75


@pytest.mark.filterwarnings("error")
def test_the_auc_of_equal_margins_is_a_half():
    assert metrics.auc(np.arange(4) < 2, np.zeros(4)) == 0.5


@pytest.mark.parametrize("offset", [0, 1e9])
def test_regression_scores_match_their_definitions(offset):
    rng = np.random.default_rng(0)
    x = rng.integers(10, size=50).astype(float)
    y = 0.5 * x + rng.normal(size=50)
    lin = 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
    assert metrics.ccc(x + offset, y + offset) == pytest.approx(lin)
    assert metrics.spearman(x, y) == pytest.approx(stats.spearmanr(x, y).statistic)


@pytest.mark.filterwarnings("error")
def test_scores_where_nothing_varies():
    ones = np.ones(4)
    assert metrics.ccc(ones, ones) == 0
    assert np.isnan(metrics.spearman(np.arange(4), ones))
    assert np.isnan(metrics.auc(ones == 1, np.arange(4)))
