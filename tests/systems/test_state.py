import importlib
import pkgutil

import numpy as np
import pytest
from sklearn.base import BaseEstimator

import paraling
from paraling.classifiers.svm import Svm
from paraling.parts.contract import load_class
from paraling.systems.state import declared_estimators, load_state, save_state


def test_trees_come_back_as_they_were(tmp_path):
    arrays = [np.arange(6, dtype=np.float32).reshape(2, 3).T, np.array(["é", ""]), np.empty((0, 2))]
    plain = {"array": 0, "estimator": "Svm", "pairs": [None, True, 0.1, -np.inf, "名"]}
    save_state(tmp_path / "state", arrays=arrays, plain=plain)
    assert load_state(tmp_path / "state", "plain") == plain
    for loaded, array in zip(load_state(tmp_path / "state", "arrays"), arrays, strict=True):
        np.testing.assert_array_equal(loaded, array, strict=True)
        assert loaded.flags.f_contiguous == array.flags.f_contiguous  # BLAS rounds by layout


def test_an_estimator_keeps_its_parameters_and_its_scores(tmp_path):
    X, y = np.random.default_rng(0).normal(size=(12, 4)), ["a", "b", "c"] * 4
    fitted = Svm(degree=2, complexity=3.0).fit(X, y)
    save_state(tmp_path / "state", svm=fitted)
    loaded = load_state(tmp_path / "state", "svm")
    assert loaded.get_params() == fitted.get_params()
    assert (loaded.class_scores(X) == fitted.class_scores(X)).all()


def test_objects_cannot_be_saved(tmp_path):
    with pytest.raises(ValueError, match="allow_pickle"):
        save_state(tmp_path / "state", tree=np.array([{}]))
    assert not [*tmp_path.iterdir()]


def test_the_register_lists_exactly_our_estimators():
    defined = {
        value
        for package in ("classifiers", "evaluation", "features", "hmm", "pruning", "systems")
        for module in pkgutil.walk_packages(
            [f"{paraling.__path__[0]}/{package}"], f"paraling.{package}."
        )
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, type) and issubclass(value, BaseEstimator)
        if value.__module__ == module.name
    }
    bases = {base for estimator in defined for base in estimator.__bases__}
    ours = [path for path in declared_estimators().values() if path.startswith("paraling.")]
    assert defined - bases - {paraling.FramePruner} <= {*map(load_class, ours)} <= defined
