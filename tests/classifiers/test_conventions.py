"""scikit-learn's common checks, for the estimators that take vectors."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from paraling import Svm, Svr
from paraling.classifiers.scikit import ScikitEstimator

ESTIMATORS = [
    Svm(),
    Svm(loss="squared", degree=2, class_weight=None),
    Svr(),
    ScikitEstimator(classifier="sklearn.naive_bayes.GaussianNB"),
    ScikitEstimator(classifier="sklearn.linear_model.Ridge"),
]


def expected_failures(estimator):
    # test_svm.py checks this equivalence, at a higher complexity and to the solver's tolerance.
    reason = (
        "The check wants agreement to 1e-7. Our rows are float32, and libsvm's intercept is not "
        "unique where every support vector is at its bound, as at the default complexity."
    )
    is_svm = isinstance(estimator, Svm)
    return {"check_sample_weight_equivalence_on_dense_data": reason} if is_svm else {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures, xfail_strict=True)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
