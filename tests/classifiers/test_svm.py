import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.class_weight import compute_sample_weight

from paraling.classifiers import kernel_machine
from paraling.classifiers.scaling import Scaling
from paraling.classifiers.svm import Svm
from paraling.classifiers.svr import Svr
from paraling.errors import ParalingError


def blobs(classes, clips=400, width=30, seed=0):
    """Overlapping classes of unequal size, on features of very unlike scales."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(classes, clips, p=np.arange(2, classes + 2) / sum(range(2, classes + 2)))
    X = rng.normal(size=(clips, width)) + 0.3 * rng.normal(size=(classes, width))[labels] + 3
    X *= 10 ** rng.uniform(-4, 6, width)
    return X.astype(np.float32), np.array(list("abcdefg"))[labels]


@pytest.mark.parametrize("classes", [2, 3, 7])
@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("class_weight", ["balanced", "none"])
def test_predicts_what_scikit_learn_does(classes, degree, class_weight, monkeypatch):
    monkeypatch.setattr(kernel_machine, "_BAND", 64)
    X, y = blobs(classes)
    ours = Svm(complexity=0.3, degree=degree, class_weight=class_weight).fit(X[:200], y[:200])
    weight = None if class_weight == "none" else class_weight
    svc = SVC(C=0.3, kernel="poly", degree=degree, gamma=1, class_weight=weight)
    theirs = make_pipeline(MinMaxScaler(), svc.set_params(decision_function_shape="ovo"))
    theirs.fit(X[:200], y[:200])
    margins = theirs.decision_function(X[200:]).reshape(200, -1) * (-1 if classes == 2 else 1)
    np.testing.assert_allclose(ours._margins(X[200:]), margins, atol=0.01)
    clear = np.abs(margins).min(axis=1) > 0.005  # beyond the solver's tolerance
    assert clear.mean() > 0.7
    assert (ours.predict(X[200:]) == theirs.predict(X[200:]))[clear].all()


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("gram_clips", [10, 1000])
def test_the_squared_loss_is_ridge_regression(classes, gram_clips, monkeypatch):
    monkeypatch.setattr(kernel_machine, "GRAM_CLIPS", gram_clips)
    X, y = blobs(classes)
    scaled, targets = MinMaxScaler().fit_transform(X), y[:, None] == np.unique(y)
    ridge = Ridge(alpha=1 / 0.3).fit(scaled, targets, compute_sample_weight("balanced", y))
    ours = Svm(complexity=0.3, loss="squared").fit(X, y).class_scores(X)
    np.testing.assert_allclose(ours, ridge.predict(scaled), atol=1e-3)


def test_the_squared_loss_survives_repeated_clips_and_a_large_complexity():
    X, y = blobs(2, clips=30, width=3000)
    svm = Svm(complexity=1e4, degree=3, loss="squared").fit(np.tile(X, (9, 1)), np.tile(y, 9))
    assert svm.score(X, y) == 1


@pytest.mark.parametrize("loss", ["hinge", "squared"])
@pytest.mark.parametrize("gram_clips", [10, 1000])
def test_a_weight_counts_as_repeats_of_its_clip(loss, gram_clips, monkeypatch):
    monkeypatch.setattr(kernel_machine, "GRAM_CLIPS", gram_clips)
    X, y = blobs(3, clips=90)
    weights = np.random.default_rng(0).integers(4, size=len(y))
    svm = Svm(complexity=0.5, loss=loss)
    repeated = svm.fit(X.repeat(weights, axis=0), y.repeat(weights))._margins(X)
    np.testing.assert_allclose(svm.fit(X, y, weights)._margins(X), repeated, atol=0.03)
    assert np.abs(svm.fit(X, y)._margins(X) - repeated).max() > 5 * 0.03


def test_class_weights_may_be_none_or_given_by_class():
    X, y = blobs(2)
    none, text = (Svm(class_weight=given).fit(X, y).class_scores(X) for given in (None, "none"))
    np.testing.assert_array_equal(none, text)
    by_class = Svm(class_weight={"a": 3}).fit(X, y).class_scores(X)
    by_clip = Svm(class_weight=None).fit(X, y, np.where(y == "a", 3, 1)).class_scores(X)
    np.testing.assert_allclose(by_class, by_clip, atol=1e-6)


@pytest.mark.parametrize("loss", ["hinge", "squared"])
@pytest.mark.parametrize(("classes", "scoring"), [(2, "roc_auc"), (4, "roc_auc_ovr")])
def test_probabilities_and_margins_agree_with_the_prediction(classes, scoring, loss):
    X, y = blobs(classes)
    svm = Svm(complexity=0.3, loss=loss).fit(X, y)
    shares, margins = svm.predict_proba(X), svm.decision_function(X)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    best = (margins > 0).astype(int) if classes == 2 else margins.argmax(axis=1)
    assert [*svm.classes_[best]] == [*svm.classes_[shares.argmax(axis=1)]] == [*svm.predict(X)]
    assert roc_auc_score(y == "b", shares[:, 1]) > 0.8
    assert cross_val_score(svm, X, y, scoring=scoring, cv=2, error_score="raise").min() > 0.75


def test_a_circular_vote_goes_to_the_first_class():
    svm = Svm().fit(*blobs(3))
    svm.vectors_[:] = 0
    svm.intercepts_ = np.array([1.0, -3.0, 2.0])  # a beats b, c beats a, b beats c
    scores = svm.class_scores(blobs(3)[0][:1])
    assert scores.argmax() == 0
    np.testing.assert_allclose(scores, [[-1, -1, -2]], atol=0.01)


@pytest.mark.parametrize("degree", [1, 3])
def test_scores_do_not_depend_on_the_batch(degree):
    X, y = blobs(4, clips=90, width=1001)
    svm = clone(Svm(degree=degree)).fit(X[:50], y[:50])
    alone = np.concatenate([svm.class_scores(row[None]) for row in X])
    np.testing.assert_array_equal(svm.class_scores(X), alone)
    assert svm.class_scores(X[:0]).shape == (0, 4)


def test_blocks_average_their_normalised_kernels():
    first, second = blobs(2, 50)[0], blobs(2, 50, width=7, seed=1)[0]
    kernels = []
    for block in StandardScaler().fit_transform(first), second - second.mean(axis=0):
        kernel = block.astype(float) @ block.T
        kernels.append(kernel / kernel.diagonal().mean())
    rows = Scaling(method=["standard", "none"]).fit_transform((first, second))
    np.testing.assert_allclose(rows @ rows.T, np.mean(kernels, axis=0), atol=1e-4)


@pytest.mark.parametrize("scaling", ["minmax", "standard", "none"])
def test_a_constant_feature_has_no_say(scaling):
    X, y = blobs(2)
    X[:, 0] = 0.1
    svm = Svm(scaling=scaling, normalise=True).fit(X, y)
    changed = X.copy()
    changed[:, 0] = 1e9
    np.testing.assert_array_equal(svm.class_scores(changed), svm.class_scores(X))
    assert svm.feature_weights_[0] == 0


def test_the_telling_feature_has_the_largest_weight():
    X = np.random.default_rng(0).normal(size=(100, 20))
    assert Svm().fit(X, np.where(X[:, 7] > 0, "a", "b")).feature_weights_.argmax() == 7


@pytest.mark.parametrize("degree", [1, 2])
def test_past_the_limit_no_gram_matrix_is_held(degree, monkeypatch):
    X, y = blobs(3, clips=1500, width=10)
    target = X[:, 0] / X[:, 0].std() + X[:, 1] / X[:, 1].std()
    svm, svr = Svm(complexity=0.1, degree=degree), Svr(complexity=0.1, degree=degree)
    labels, values = svm.fit(X, y).predict(X), svr.fit(X, target).predict(X)
    monkeypatch.setattr(kernel_machine, "GRAM_CLIPS", 1000)
    tracemalloc.start()
    svm.fit(X, y)
    svr.fit(X, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2  # an eighth of the matrix
    assert (svm.predict(X) == labels).mean() > 0.97
    np.testing.assert_allclose(svr.predict(X), values, atol=0.05)


def test_regression_matches_scikit_learn_in_the_targets_units():
    X, _ = blobs(2, clips=150)
    target = X[:, 0] / X[:, 0].std() * 12.0 + 1000
    standard = (target - target.mean()) / target.std()
    theirs = make_pipeline(MinMaxScaler(), SVR(kernel="linear", C=1, epsilon=0.1)).fit(X, standard)
    ours = Svr(complexity=1, epsilon=0.1).fit(X, target).predict(X)
    expected = theirs.predict(X) * target.std() + target.mean()
    np.testing.assert_allclose(ours, expected.clip(target.min(), target.max()), atol=0.1)


def test_a_wild_feature_cannot_leave_the_targets_range():
    X, _ = blobs(2, clips=40)
    target = X[:, 0].astype(float)
    wild = np.tile(X[:1], (2, 1))
    wild[:, 0] = -1e12, 1e12
    assert Svr(complexity=1).fit(X, target).predict(wild).tolist() == [target.min(), target.max()]


def test_a_constant_target_is_predicted():
    X, _ = blobs(2, clips=10)
    np.testing.assert_allclose(Svr().fit(X, [4.0] * 10).predict(X), 4)


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({}, [[0], [1]], "aa", "two classes"),
        ({}, [[0], [1]], ["a", np.nan], "Clip 1 has no label"),
        ({}, [[0], [1]], ["a", None], "Clip 1 has no label"),
        ({}, [[0], [np.nan]], "ab", "Feature 0 of row 1"),
        ({}, [[0], [1]], "abb", "2 clips but 3 labels"),
        ({}, [0, 1], "ab", "one row per clip"),
        ({"scaling": "robust"}, [[0], [1]], "ab", "Allowed: minmax"),
        ({"class_weight": "equal"}, [[0], [1]], "ab", "Allowed: balanced"),
        ({"degree": 1.5}, [[0], [1]], "ab", "whole number"),
    ],
)
def test_bad_input_is_explained(options, X, y, message):
    with pytest.raises(ParalingError, match=message):
        Svm(**options).fit(X, list(y))


def test_importing_leaves_the_solver_out():
    code = (
        "import sys, paraling.classifiers.svm, paraling.classifiers.svr;"
        "sys.exit('sklearn.svm' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
