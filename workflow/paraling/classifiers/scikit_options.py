"""From an import path and its options, as a config gives them, to an unfitted estimator."""

import ast
import importlib
import inspect
import json
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from typing import Any, Literal

from sklearn.base import is_classifier, is_regressor
from sklearn.utils import all_estimators

from paraling.errors import ParalingError
from paraling.sections import nearest

Kind = Literal["classifier", "regressor"]

_EXAMPLE = "sklearn.ensemble.RandomForestClassifier"
_WORDS = {"true": True, "yes": True, "false": False, "no": False, "none": None, "null": None}


def check_estimator(path: str, options: Mapping[str, Any] | None = None) -> Kind:
    """Check an import path and one set of options, and say what kind of estimator they make.

    Nothing is fitted, so options that are valid alone but not together show only in `fit`.
    """
    try:
        json.dumps(dict(options or {}))
    except TypeError as error:
        raise ParalingError(
            f"The options of {path} must be text, numbers, lists or `key: value` pairs: {error}. "
            "Write an object as `{class: its.import.Path, its_option: value}`."
        ) from None
    return "classifier" if is_classifier(new_estimator(path, options)) else "regressor"


def new_estimator(path: str, options: Mapping[str, Any] | None) -> Any:
    """Build the classifier or regressor at `path`.

    Every classifier accepts `class_weight: balanced` and `class_weight: none`, whether or not it
    has such a parameter, because `ScikitEstimator` has other ways to weight classes.
    """
    given, kind = typed_options(options), _imported_class(path)
    if not all(hasattr(kind, name) for name in ("fit", "get_params", "__sklearn_tags__")):
        raise ParalingError(f"{path} is not a scikit-learn estimator, such as {_EXAMPLE}.")
    is_ours = "class_weight" in given and "class_weight" not in inspect.signature(kind).parameters
    class_weight = given.pop("class_weight") if is_ours else None
    estimator = _instance(path, given)
    if not (is_classifier(estimator) or is_regressor(estimator)):
        raise ParalingError(f"{path} is neither a classifier nor a regressor, such as {_EXAMPLE}.")
    if is_ours and is_regressor(estimator):
        raise ParalingError(f"{path} is a regressor, so it has no option `class_weight`.")
    if class_weight not in ("balanced", None):
        raise ParalingError(
            f"`class_weight` of {path} is {class_weight!r}. Allowed: balanced, none."
        )
    return estimator


@cache
def known_estimators() -> dict[str, type]:
    """scikit-learn's own classifiers and regressors, by class name."""
    found = all_estimators(["classifier", "regressor"])
    return {name: kind for name, kind in found if kind.__module__.startswith("sklearn.")}


def typed_options(options: Mapping[str, Any] | None) -> dict[str, Any]:
    """The options with their text read as numbers, truth values, None or tuples where it is one."""
    return {name: _typed(value) for name, value in (options or {}).items()}


def _typed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return typed_options(value)
    if isinstance(value, list | tuple):
        return type(value)(map(_typed, value))
    if not isinstance(value, str):
        return value
    for read in int, float:
        with suppress(ValueError):
            return read(value)
    if value.startswith("("):
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(value)
    return _WORDS.get(value.lower(), value)


def _imported_class(path: str) -> type:
    module_name, _, name = str(path).rpartition(".")
    if not module_name or not all(word.isidentifier() for word in path.split(".")):
        raise ParalingError(f"`{path}` is not an import path. {_suggestion(name)}")
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        advice = _suggestion(name) if path.startswith("sklearn.") else "Install its package."
        raise ParalingError(f"{path} cannot be imported: {error}. {advice}") from None
    found = getattr(module, name, None)
    if found is None:
        classes = [key for key, value in vars(module).items() if inspect.isclass(value)]
        advice = _suggestion(name) if path.startswith("sklearn.") else nearest(name, classes)
        raise ParalingError(f"{module_name} has no `{name}`. {advice}")
    if not inspect.isclass(found):
        raise ParalingError(f"{path} is not a class, such as {_EXAMPLE}.")
    return found


def _suggestion(name: str) -> str:
    """A sentence with the path of the scikit-learn estimator whose name is closest."""
    paths = {
        key.lower(): f"sklearn.{kind.__module__.split('.')[1]}.{key}"
        for key, kind in known_estimators().items()
    }
    close = get_close_matches(name.lower(), paths, n=1)
    return f"Did you mean `{paths[close[0]]}`?" if close else f"Write one such as {_EXAMPLE}."


def _instance(path: str, options: Mapping[str, Any]) -> Any:
    kind = _imported_class(path)
    if not hasattr(kind, "get_params"):
        raise ParalingError(f"{path} is neither an estimator nor a kernel of scikit-learn's kind.")
    parameters = inspect.signature(kind).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    for name in options:
        if name not in parameters and not takes_any:
            raise ParalingError(f"{path} has no option `{name}`. {nearest(str(name), parameters)}")
    for name, each in parameters.items():
        is_named = each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        if is_named and each.default is each.empty and name not in options:
            raise ParalingError(
                f"{path} needs the option `{name}`. Write an estimator as `{{class: {_EXAMPLE}}}`."
            )
    arguments = {name: _with_objects(value) for name, value in options.items()}
    try:
        instance = kind(**arguments)
        if hasattr(instance, "_parameter_constraints"):
            instance._validate_params()  # the check with which scikit-learn's `fit` begins
    except (TypeError, ValueError) as error:
        raise ParalingError(f"{path}: {error}") from None
    return instance


def _with_objects(value: Any) -> Any:
    """Replace each `{class: path, option: value}` by the estimator or kernel that it describes."""
    if isinstance(value, dict) and "class" in value:
        return _instance(value["class"], {k: v for k, v in value.items() if k != "class"})
    return type(value)(map(_with_objects, value)) if isinstance(value, list | tuple) else value
