import io
import json
import sys
import zipfile

import numpy as np
import pytest
import skops.io
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators
from threadpoolctl import threadpool_info, threadpool_limits

from paraling.classifiers import scikit
from paraling.classifiers.scikit import ScikitEstimator
from paraling.classifiers.scikit_options import check_estimator, typed_options
from paraling.errors import ParalingError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FOREST = "sklearn.ensemble.RandomForestClassifier"
LOGISTIC = "sklearn.linear_model.LogisticRegression"
TREE = {"class": "sklearn.tree.DecisionTreeClassifier", "max_depth": "3"}
MATERN = {"class": "sklearn.gaussian_process.kernels.Matern", "length_scale": "3"}
CLASSIFIERS = [
    ("ensemble.RandomForestClassifier", {"n_estimators": "5", "min_samples_leaf": "8"}),
    ("ensemble.GradientBoostingClassifier", {"n_estimators": "5", "max_depth": "1"}),
    ("ensemble.HistGradientBoostingClassifier", {"max_iter": "5"}),
    ("ensemble.AdaBoostClassifier", {"n_estimators": "3", "estimator": TREE}),
    ("neural_network.MLPClassifier", {"hidden_layer_sizes": ["8"], "solver": "lbfgs", "alpha": 9}),
    ("neighbors.KNeighborsClassifier", {"n_neighbors": "15"}),
    ("linear_model.LogisticRegression", {}),
    ("linear_model.RidgeClassifier", {}),
    ("discriminant_analysis.LinearDiscriminantAnalysis", {}),
    ("naive_bayes.GaussianNB", {}),
    ("naive_bayes.MultinomialNB", {}),
    ("svm.SVC", {"decision_function_shape": "ovo"}),
    ("gaussian_process.GaussianProcessClassifier", {"kernel": MATERN, "optimizer": "none"}),
    ("multiclass.OneVsRestClassifier", {"estimator": {"class": "sklearn.svm.LinearSVC"}}),
]
REGRESSORS = [
    ("ensemble.RandomForestRegressor", {"n_estimators": "5"}),
    ("ensemble.HistGradientBoostingRegressor", {"max_iter": "20", "min_samples_leaf": "5"}),
    ("neural_network.MLPRegressor", {"hidden_layer_sizes": "(8,)", "solver": "lbfgs"}),
    ("neighbors.KNeighborsRegressor", {}),
    ("linear_model.Ridge", {}),
    ("svm.SVR", {}),
    ("gaussian_process.GaussianProcessRegressor", {"kernel": MATERN}),
]


def clips(counts=(30, 30, 30), gap=4.0, seed=0):
    """Each class is high in its own feature. The features' scales are very unlike."""
    labels = np.repeat(np.arange(len(counts)), counts)
    X = np.random.default_rng(seed).normal(size=(len(labels), 3)) + gap * np.eye(3)[labels]
    return (X * [1e-3, 1, 1e4]).astype(np.float32), np.array([*"abc"])[labels]


def restored(estimator):
    """A new estimator with only what a state file keeps."""
    state = {name: value for name, value in vars(estimator.pack()).items() if name.endswith("_")}
    for name, value in state.items():
        if isinstance(value, np.ndarray):
            assert value.dtype != object
        elif name != "scaling_":
            state[name] = json.loads(json.dumps(value))
    fresh = ScikitEstimator(**json.loads(json.dumps(estimator.get_params())))
    vars(fresh).update(state)
    return fresh


def small_forest(**given):
    return ScikitEstimator(options={"n_estimators": 3}, **given).fit(*clips(gap=1))


@pytest.mark.parametrize("counts", [(30, 30), (30, 30, 30)])
@pytest.mark.parametrize(("name", "options"), CLASSIFIERS)
def test_a_classifier_learns_and_survives_saving(name, options, counts):
    assert check_estimator(f"sklearn.{name}", options) == "classifier"
    ours = ScikitEstimator(classifier=f"sklearn.{name}", options=options).fit(*clips(counts))
    X, y = clips(counts, seed=1)
    scores = ours.class_scores(X)
    assert scores.shape == (len(X), len(counts))
    assert (ours.classes_[scores.argmax(axis=1)] == y).mean() > 0.85
    np.testing.assert_array_equal(restored(ours).class_scores(X), scores)
    assert ours.class_scores(X[:0]).shape == (0, len(counts))


@pytest.mark.parametrize(("name", "options"), REGRESSORS)
def test_a_regressor_learns_stays_in_range_and_survives_saving(name, options):
    assert check_estimator(f"sklearn.{name}", options) == "regressor"
    X, unseen = clips()[0], clips(seed=1)[0]
    y = 5000 + 100 * X[:, 1].astype(float)
    ours = ScikitEstimator(classifier=f"sklearn.{name}", options=options).fit(X, y)
    assert np.abs(ours.predict(unseen) - 5000 - 100 * unseen[:, 1]).mean() < 0.3 * y.std()
    wild = ours.class_scores(unseen * 1e6)
    assert wild.shape == (len(unseen), 1)
    assert y.min() <= wild.min() <= wild.max() <= y.max()
    np.testing.assert_array_equal(restored(ours).class_scores(unseen), ours.class_scores(unseen))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_every_estimator_that_fits_with_its_defaults_survives_saving():
    X, labels = clips()
    refused = set()
    for name, kind in all_estimators(["classifier", "regressor"]):
        path = f"{kind.__module__}.{name}"
        try:
            y = labels if check_estimator(path) == "classifier" else X[:, 1] + 10
            ours = ScikitEstimator(classifier=path).fit(X, y)
        except ParalingError:
            refused.add(name)
        else:
            if not name.startswith("Radius"):  # they have no answer far from the training clips
                np.testing.assert_array_equal(restored(ours).class_scores(X), ours.class_scores(X))
    # These need an inner estimator, one feature or several targets.
    needy = ("Multi", "OneVs", "Output", "Stack", "Voting", "Self", "Isotonic", "CCA", "PLS")
    assert all(n.startswith(needy) or "Chain" in n or "Threshold" in n for n in refused), refused


@pytest.mark.parametrize(("name", "options"), CLASSIFIERS)
def test_a_rare_class_is_found_more_often_than_without_weights(name, options):
    X, y = clips((200, 200), gap=1, seed=1)
    recalls = []
    for given in options, options | {"class_weight": "none"}:
        ours = ScikitEstimator(classifier=f"sklearn.{name}", options=given)
        recalls.append((ours.fit(*clips((135, 15), gap=1)).predict(X[y == "b"]) == "b").mean())
    assert recalls[0] > recalls[1] + 0.1


def test_it_agrees_with_scikit_learn_used_by_hand():
    (X, y), unseen = clips((50, 20, 10), gap=1), clips(seed=1)[0]
    forest = RandomForestClassifier(3, class_weight="balanced", random_state=7).fit(X, y)
    ours = ScikitEstimator(options={"n_estimators": "3"}, seed=7).fit((X[:, :1], X[:, 1:]), y)
    assert (ours.predict((unseen[:, :1], unseen[:, 1:])) == forest.predict(unseen)).all()
    weights = {"a": 1, "b": 5, "c": 2}
    linear = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, class_weight=weights))
    ours = ScikitEstimator(classifier=LOGISTIC, options={"C": "1e-1", "class_weight": weights})
    expected = linear.fit(X, y).decision_function(unseen)
    np.testing.assert_allclose(ours.fit(X, y).class_scores(unseen), expected, atol=0.01)


def test_a_default_gaussian_process_learns_from_many_features():
    y = np.arange(80) % 2
    X = np.random.default_rng(0).normal(size=(80, 200)) + 0.5 * y[:, None]
    ours = ScikitEstimator(classifier="sklearn.gaussian_process.GaussianProcessClassifier")
    assert ours.fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9


def test_equal_fits_give_equal_bytes_and_the_seed_matters():
    first, again, other = (small_forest(seed=seed).pack().model_.tobytes() for seed in (0, 0, 1))
    assert first == again != other


def test_fitting_packs_nothing_and_forgets_an_earlier_model(monkeypatch):
    ours = small_forest().pack()
    monkeypatch.delattr(scikit, "to_bytes")
    assert ours.fit(*clips((9, 9))).class_scores(clips()[0]).shape == (90, 2)
    assert not hasattr(ours, "model_")


def test_text_is_read_as_the_value_that_it_spells():
    text = ["100", "1.0", "1e-3", "true", "False", "none", None, "sqrt", "(64, 32)", ["1"], 0.5]
    typed = [100, 1.0, 0.001, True, False, None, None, "sqrt", (64, 32), [1], 0.5]
    assert repr(typed_options({"values": text})) == repr({"values": typed})


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        (FOREST, {"n_estimator": "5"}, "no option `n_estimator`. Did you mean `n_estimators`"),
        (FOREST, {"n_estimators": "many"}, "'n_estimators'.* must be an int.* Got 'many'"),
        (FOREST, {"random_state": np.random.RandomState()}, "must be text, numbers"),
        ("RandomForestClassifier", {}, f"not an import path. Did you mean `{FOREST}`"),
        ("sklearn.ensemble.RandomForest", {}, "has no `RandomForest`. Did you mean"),
        ("sklearn.forests.RandomForestClassifier", {}, f"Did you mean `{FOREST}`"),
        ("absent_package.Model", {}, "Install its package"),
        ("json.loads", {}, "not a class"),
        ("pathlib.Path", {}, "not a scikit-learn estimator"),
        ("sklearn.cluster.KMeans", {}, "neither a classifier nor a regressor"),
        ("sklearn.multiclass.OneVsRestClassifier", {}, "needs the option `estimator`"),
        ("sklearn.linear_model.Ridge", {"class_weight": "none"}, "is a regressor"),
        ("sklearn.naive_bayes.GaussianNB", {"class_weight": "equal"}, "Allowed: balanced, none"),
    ],
)
def test_a_bad_path_or_option_is_explained(path, options, message):
    with pytest.raises(ParalingError, match=message):
        check_estimator(path, options)


def test_options_that_clash_are_explained():
    with pytest.raises(ParalingError, match=r"could not be fitted: .*l1"):
        ScikitEstimator(classifier=LOGISTIC, options={"l1_ratio": 1}).fit(*clips())


class Foreign(ClassifierMixin, BaseEstimator):
    """Another package's classifier, with neither margins nor probabilities."""

    def __init__(self, n_jobs=None):
        self.n_jobs = n_jobs

    def fit(self, X, y):
        self.threads_ = {self.n_jobs, *(pool["num_threads"] for pool in threadpool_info())}
        return self

    def predict(self, X):
        return X.argmax(axis=1)


def test_another_packages_estimator_runs_on_one_thread_but_is_not_saved():
    X, y = clips(gap=20)
    with threadpool_limits(2):
        ours = ScikitEstimator(classifier=f"{__name__}.Foreign").fit(X, y)
    assert ours.load().threads_ == {1}
    np.testing.assert_array_equal(ours.class_scores(X), y[:, None] == ours.classes_)
    with pytest.raises(ParalingError, match=r"scored but not saved .* holds .*Foreign"):
        ours.pack()


@pytest.mark.parametrize(
    ("loader", "module", "name"),
    [
        ("ObjectNode", "named_in_a_file", "Model"),
        ("FunctionNode", "named_in_a_file", "run"),
        ("FunctionNode", "numpy", "exp"),
        ("ObjectNode", "sklearn.feature_extraction.text", "CountVectorizer"),
        ("TypeNode", "sklearn.svm._classes", "SVC"),
    ],
)
def test_a_type_outside_the_list_is_refused_unimported(loader, module, name, tmp_path, monkeypatch):
    (tmp_path / "named_in_a_file.py").write_text("class Model: pass")
    monkeypatch.syspath_prepend(tmp_path)
    ours, changed = restored(small_forest()), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(ours.model_)) as old, zipfile.ZipFile(changed, "w") as new:
        members = {member: old.read(member) for member in old.namelist()}
        schema = json.loads(members["schema.json"])
        node = {"__loader__": loader, "__module__": module, "__class__": name}
        schema["content"]["content"]["criterion"] = node
        for member, content in (members | {"schema.json": json.dumps(schema)}).items():
            new.writestr(member, content)
    ours.model_ = np.frombuffer(changed.getvalue(), np.uint8)
    ours.classifier = "named_in_a_file.Model"
    with pytest.raises(ParalingError, match=f"never loaded from a file: {module}.{name}"):
        ours.predict(clips()[0])
    assert "named_in_a_file" not in sys.modules


@pytest.mark.parametrize(
    ("field", "value"), [("children_left", 10**9), ("children_right", 0), ("feature", 3)]
)
def test_a_tree_that_points_outside_itself_is_refused(field, value):
    ours = restored(original := small_forest())
    getattr(original.load()[1].tree_, field)[0] = value
    ours.model_ = np.frombuffer(skops.io.dumps(original.load()), np.uint8)
    with pytest.raises(ParalingError, match="train again") as caught:
        ours.predict(clips()[0])
    assert "points outside" in str(caught.value.__cause__)


def test_another_version_is_accepted_only_while_the_scores_agree():
    original, X = small_forest(), clips()[0]
    same, changed, cut = (restored(original) for _ in range(3))
    same.sklearn_version_ = changed.sklearn_version_ = "1.2.0"
    np.testing.assert_array_equal(same.class_scores(X), original.class_scores(X))
    changed.probe_scores_ = changed.probe_scores_ + 0.1
    with pytest.raises(ParalingError, match=r"saved with scikit-learn 1\.2\.0"):
        changed.predict(X)
    cut.model_ = cut.model_[:-100]
    with pytest.raises(ParalingError, match="Copy it again"):
        cut.predict(X)
