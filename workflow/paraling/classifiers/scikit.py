"""Any scikit-learn classifier or regressor, named by its import path."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import InconsistentVersionWarning, NotFittedError
from sklearn.utils import ClassifierTags, RegressorTags, Tags, get_tags
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from paraling.classifiers.inputs import (
    Blocks,
    check_width,
    class_labels,
    feature_blocks,
    finite_targets,
    one_per_clip,
)
from paraling.classifiers.scaling import METHODS, Scaling
from paraling.classifiers.scikit_bytes import UntrustedTypes, from_bytes, to_bytes
from paraling.classifiers.scikit_options import known_estimators, new_estimator, typed_options
from paraling.classifiers.svm import with_winners
from paraling.errors import ParalingError
from paraling.features.inputs import Labels
from paraling.parameters import check_choice

# Trees compare a feature only with itself, so its scale does not matter.
_TREES = (
    "sklearn.tree.",
    "sklearn.ensemble._forest",
    "sklearn.ensemble._gb",
    "sklearn.ensemble._hist",
)
# The defaults of these regressors assume a target near zero, with a spread near one.
_STANDARD_TARGET = tuple(
    f"sklearn.{name}." for name in ("svm", "neural_network", "gaussian_process", "kernel_ridge")
)
_PRIOR_OPTIONS = {"priors", "class_prior", "fit_prior"}
_PROBABILITY_FLOOR = 1e-3  # added before the logarithm, since no vote is not proof of absence
_PROBES = 8


class ScikitEstimator(BaseEstimator):
    """A scikit-learn classifier or regressor, with scaled features and equally weighted classes.

    It is seeded and runs on one thread. Call `pack` before saving its state. Estimators of other
    packages that follow scikit-learn's interface can be fitted and applied, but not packed.

    Parameters
    ----------
    classifier : str
        The import path of a classifier or regressor.
    options : dict, optional
        Its parameters. Text such as "100", "1e-3", "true" or "none" is read as the value that it
        spells, and `{"class": path, ...}` stands for an inner estimator or kernel. Classes are
        weighted equally unless `class_weight` or priors are among the options.
    seed : int
        The `random_state` of every estimator that the options leave without one.
    scaling : {"auto", "standard", "minmax", "none"}
        "auto" leaves features as they are for trees, puts them between 0 and 1 for estimators
        that take no negative values, and standardises them for all others. For a Gaussian process
        with the default kernel, it also shrinks the rows to a mean squared length of 1.
    """

    def __init__(
        self,
        *,
        classifier: str = "sklearn.ensemble.RandomForestClassifier",
        options: Mapping[str, Any] | None = None,
        seed: int = 0,
        scaling: str = "auto",
    ) -> None:
        self.classifier = classifier
        self.options = options
        self.seed = seed
        self.scaling = scaling

    def fit(self, X: Blocks, y: Labels) -> Self:
        """Learn from (clips, features), or a tuple of such blocks, and a label or number each."""
        for name in [name for name in vars(self) if name.endswith("_") or name == "_model"]:
            delattr(self, name)
        model = new_estimator(self.classifier, self.options)
        self._seed_and_confine(model)
        features = np.concatenate(feature_blocks(X), axis=1)
        given, self.n_features_in_ = one_per_clip(y, len(features)), features.shape[1]
        if is_classifier(model):
            self.classes_, targets = class_labels(given)
            weights = self._weight_classes(model, targets)
        else:
            targets, weights = self._scale_targets(model, finite_targets(given)), {}
        self.non_negative_ = get_tags(model).input_tags.positive_only
        self.scaling_ = self._new_scaling(model).fit(features)
        rows = self._rows(features)
        with self._running("be fitted"):
            model.fit(rows, targets, **weights)
        # Each value comes from another clip, so that these rows give away no clip's features.
        donors = np.random.default_rng(0).integers(len(rows), size=(_PROBES, rows.shape[1]))
        self.probe_rows_ = np.take_along_axis(rows, donors, axis=0)
        self._model = model
        return self

    def class_scores(self, X: Blocks) -> np.ndarray:
        """Finite scores, (clips, classes), of which the highest is the prediction.

        They are the estimator's margins, or else its log probabilities, or else one for its
        prediction and zero for the other classes. A regressor gives its predictions as
        (clips, 1), held within the range of the training targets.
        """
        model = self.load()
        return self._scores(model, self._rows(np.concatenate(feature_blocks(X), axis=1)))

    def predict(self, X: Blocks) -> np.ndarray:
        """A class, or a number in the target's unit, for each clip."""
        scores = self.class_scores(X)
        return self.classes_[scores.argmax(axis=1)] if hasattr(self, "classes_") else scores[:, 0]

    def score(self, X: Blocks, y: Labels) -> float:
        """The accuracy of a classifier, or the R squared of a regressor."""
        mixin = ClassifierMixin if hasattr(self, "classes_") else RegressorMixin
        return float(mixin.score(self, X, y))

    def __sklearn_tags__(self) -> Tags:
        """The kind is looked up by name, since a path from a file must never be imported."""
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        known = known_estimators().get(self.classifier.rpartition(".")[2], object)
        if hasattr(self, "classes_") or issubclass(known, ClassifierMixin):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif hasattr(self, "target_range_") or issubclass(known, RegressorMixin):
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def pack(self) -> Self:
        """Put the fitted model into `model_`, so that the attributes ending in `_` hold all of it.

        `fit` leaves this out, because most fitted models are only scored and never saved.
        """
        if hasattr(self, "model_"):
            return self
        model = self.load()
        try:
            packed = to_bytes(model)
            restored = from_bytes(packed, self.n_features_in_)
        except Exception as error:  # skops has no one error for what it cannot write
            reason = f"it holds {error}" if isinstance(error, UntrustedTypes) else error
            raise ParalingError(
                f"{self.classifier} can be scored but not saved as a model: {reason}. Model files "
                "hold only those of scikit-learn's own types that load without running code."
            ) from None
        self.probe_scores_ = self._scores(restored, self.probe_rows_)
        self.sklearn_version_, self.model_ = sklearn.__version__, packed
        return self

    def load(self) -> Any:
        """The scikit-learn estimator itself, which takes scaled features and numbered classes.

        A saved one is unpacked on first use. Under whichever version of scikit-learn, it must
        give the scores that it gave for a few rows when it was packed.
        """
        if not hasattr(self, "_model"):
            if not hasattr(self, "model_"):
                raise NotFittedError("Call `fit` first, and `pack` before saving the state.")
            self._model = self._unpacked()
        return self._model

    def _unpacked(self) -> Any:
        try:
            with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
                model = from_bytes(self.model_, self.n_features_in_)
            scores = self._scores(model, self.probe_rows_)
            np.testing.assert_allclose(scores, self.probe_scores_, rtol=1e-5, atol=1e-6)
        except Exception as error:  # damage can surface as any error of zipfile, skops or sklearn
            if isinstance(error, UntrustedTypes):
                fault = f"names types that are never loaded from a file: {error}"
            else:
                fault = "does not give the scores that it gave when it was saved"
            advice = "Copy it again, or train again."
            if self.sklearn_version_ != sklearn.__version__:
                advice = (
                    f"It was saved with scikit-learn {self.sklearn_version_}, and this is "
                    f"{sklearn.__version__}. Install that version, or train again."
                )
            raise ParalingError(f"The saved {self.classifier} {fault}. {advice}") from error
        return model

    def _seed_and_confine(self, model: Any) -> None:
        """Seed the model and those inside it, and keep them all on one thread."""
        # Other packages take `n_jobs=None` for all cores, and scikit-learn has deprecated some.
        one_job = None if type(model).__module__.startswith("sklearn.") else 1
        parameters = model.get_params()
        has_neighbours = any(name.endswith("leaf_size") for name in parameters)
        for name, value in parameters.items():
            match name.rpartition("__")[2]:
                case "random_state" if value is None:
                    model.set_params(**{name: self.seed})
                case "n_jobs":
                    model.set_params(**{name: one_job})
                case "decision_function_shape":  # "ovo" has a column for each pair of classes
                    model.set_params(**{name: "ovr"})
                case "algorithm" if value == "auto" and has_neighbours:
                    model.set_params(**{name: "brute"})  # search trees cannot be loaded safely

    def _weight_classes(self, model: Any, labels: np.ndarray) -> dict[str, np.ndarray]:
        """Give each class an equal say, by the model's own means. Returns keywords for `fit`."""
        options, parameters = typed_options(self.options), model.get_params()
        counts = np.bincount(labels)
        weights = counts.mean() / counts
        self.probability_weights_: np.ndarray | None = None
        if isinstance(by_name := options.get("class_weight"), dict):
            numbers = {str(name): number for number, name in enumerate(self.classes_)}
            model.set_params(class_weight={numbers.get(str(k), k): v for k, v in by_name.items()})
        if options.get("class_weight", "balanced") != "balanced" or _PRIOR_OPTIONS & set(options):
            return {}
        inner = [name for name in parameters if name.endswith("__class_weight")]
        if "class_weight" in parameters:
            model.set_params(class_weight="balanced")
        elif "priors" in parameters:
            model.set_params(priors=[1 / len(counts)] * len(counts))
        elif "fit_prior" in parameters:
            model.set_params(fit_prior=False)
        elif any(parameters[name] is not None for name in inner):
            pass  # the options weight the classes of an inner estimator
        elif has_fit_parameter(model, "sample_weight"):
            return {"sample_weight": weights[labels]}
        elif inner:
            model.set_params(**dict.fromkeys(inner, "balanced"))
        elif hasattr(model, "predict_proba"):
            self.probability_weights_ = weights
        return {}

    def _scale_targets(self, model: Any, targets: np.ndarray) -> np.ndarray:
        self.target_range_ = [float(targets.min()), float(targets.max())]
        self.target_mean_, self.target_deviation_ = 0.0, 1.0
        needs_counts = getattr(model, "loss", None) == "poisson"
        if f"{type(model).__module__}.".startswith(_STANDARD_TARGET) and not needs_counts:
            self.target_mean_ = float(targets.mean())
            self.target_deviation_ = float(targets.std()) or 1.0
        return (targets - self.target_mean_) / self.target_deviation_

    def _new_scaling(self, model: Any) -> Scaling:
        check_choice("scaling", self.scaling, ("auto", *METHODS))
        if self.scaling != "auto":
            return Scaling(method=self.scaling)
        module = type(model).__module__
        if module.startswith(_TREES):
            return Scaling(method="none")
        # The default kernel has a fixed length scale of 1, far below the distance of wide rows.
        shrink = module.startswith("sklearn.gaussian_process.") and model.kernel is None
        return Scaling(method="minmax" if self.non_negative_ else "standard", normalise=shrink)

    def _rows(self, features: np.ndarray) -> np.ndarray:
        check_width(self, features.shape[1])
        rows = self.scaling_.transform(features).astype(np.float64)
        return np.maximum(rows, 0) if self.non_negative_ else rows

    def _scores(self, model: Any, rows: np.ndarray) -> np.ndarray:
        is_regression = not hasattr(self, "classes_")
        if not len(rows):
            return np.empty((0, 1 if is_regression else len(self.classes_)))
        with self._running("predict"):
            scores = self._values(model, rows) if is_regression else self._class_scores(model, rows)
        if not np.isfinite(scores).all():
            row = np.argwhere(~np.isfinite(scores))[0, 0]
            raise ParalingError(f"{self.classifier} gave no finite score for row {row}.")
        return scores

    def _values(self, model: Any, rows: np.ndarray) -> np.ndarray:
        values = np.asarray(model.predict(rows), np.float64).reshape(len(rows), 1)
        values = values * self.target_deviation_ + self.target_mean_
        return np.clip(values, self.target_range_[0], self.target_range_[1])

    def _class_scores(self, model: Any, rows: np.ndarray) -> np.ndarray:
        if self.probability_weights_ is not None:
            shares = model.predict_proba(rows) * self.probability_weights_
            return np.log(shares / shares.sum(axis=1, keepdims=True) + _PROBABILITY_FLOOR)
        winners = np.asarray(model.predict(rows), np.int64).ravel()
        if hasattr(model, "decision_function"):
            scores = np.asarray(model.decision_function(rows), np.float64)
            if scores.ndim == 1:
                scores = np.column_stack([-scores, scores]) / 2
        elif hasattr(model, "predict_proba"):
            scores = np.log(np.asarray(model.predict_proba(rows), np.float64) + _PROBABILITY_FLOOR)
        else:
            scores = np.eye(len(self.classes_))[winners]
        return with_winners(scores, winners)

    @contextmanager
    def _running(self, action: str) -> Iterator[None]:
        """Run the model on one thread, and turn its complaints into ours."""
        try:
            with threadpool_limits(1):
                yield
        except (ValueError, TypeError, IndexError) as error:
            raise ParalingError(f"{self.classifier} could not {action}: {error}") from error
