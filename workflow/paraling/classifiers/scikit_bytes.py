"""A fitted scikit-learn model as bytes in the skops format, which load without running code."""

import io
import json
import zipfile
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from paraling.classifiers.scikit_options import known_estimators
from paraling.errors import ParalingError
from paraling.wording import first_few

_SCHEMA = "schema.json"

# What fitted models hold besides classifiers and regressors, by module. None of these opens a
# file, imports a module or calls a function by name.
_HELPERS = {
    "_loss.link": "HalfLogitLink IdentityLink Interval LogitLink LogLink MultinomialLogit",
    "_loss.loss": "AbsoluteError ExponentialLoss HalfBinomialLoss HalfGammaLoss HuberLoss"
    " HalfMultinomialLoss HalfPoissonLoss HalfSquaredError HalfTweedieLoss"
    " HalfTweedieLossIdentity PinballLoss",
    "calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "covariance._empirical_covariance": "EmpiricalCovariance",
    "covariance._shrunk_covariance": "LedoitWolf OAS ShrunkCovariance",
    "ensemble._hist_gradient_boosting.binning": "_BinMapper",
    "ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
    "gaussian_process.kernels": "ConstantKernel DotProduct Exponentiation ExpSineSquared Matern"
    " Product RationalQuadratic RBF Sum WhiteKernel",
    "multiclass": "_ConstantPredictor",
    "neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "preprocessing._function_transformer": "FunctionTransformer",
    "preprocessing._label": "LabelBinarizer LabelEncoder",
}
_COMPILED_LOSSES = {
    "_loss._loss": "CyAbsoluteError CyExponentialLoss CyHalfBinomialLoss CyHalfGammaLoss"
    " CyHalfMultinomialLoss CyHalfPoissonLoss CyHalfSquaredError CyHalfTweedieLoss"
    " CyHalfTweedieLossIdentity CyHuberLoss CyPinballLoss",
    "linear_model._sgd_fast": "EpsilonInsensitive Hinge ModifiedHuber SquaredEpsilonInsensitive"
    " SquaredHinge",
}
_NUMPY_SCALARS = "bool float32 float64 int8 int16 int32 int64 str_ uint8 uint16 uint32 uint64"


class UntrustedTypes(ParalingError):
    """The model holds types that are not loaded from a file. The message lists them."""


def to_bytes(model: Any) -> np.ndarray:
    """A uint8 array, which is the same for equal models."""
    import skops.io

    # skops names objects and members by their addresses in memory, and dates the members.
    numbers: dict[Any, int] = {}
    members: dict[str, str] = {}
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(skops.io.dumps(model))) as source:
        schema = json.loads(source.read(_SCHEMA))
        _trusted_names(schema)
        for node in _nodes(schema):
            if "__id__" in node:
                node["__id__"] = numbers.setdefault(node["__id__"], len(numbers) + 1)
            if "file" in node:
                node["file"] = members.setdefault(node["file"], f"{len(members)}.npy")
        with zipfile.ZipFile(packed, "w") as target:
            target.writestr(zipfile.ZipInfo(_SCHEMA), json.dumps(schema), zipfile.ZIP_DEFLATED)
            for old, new in members.items():
                target.writestr(zipfile.ZipInfo(new), source.read(old), zipfile.ZIP_DEFLATED)
    return np.frombuffer(packed.getvalue(), np.uint8)


def from_bytes(packed: np.ndarray, features: int) -> Any:
    """The model that `to_bytes` was given, which takes rows of `features` numbers.

    Every type is checked before anything is built or imported.
    """
    import skops.io

    with zipfile.ZipFile(io.BytesIO(packed.tobytes())) as archive:
        names = _trusted_names(json.loads(archive.read(_SCHEMA)))
    model = skops.io.loads(packed.tobytes(), trusted=names)
    _check_trees(model, features)
    return model


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """Each entry of a skops schema that describes an object."""
    if isinstance(tree, dict):
        if "__loader__" in tree:
            yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)


def _trusted_names(schema: dict[str, Any]) -> list[str]:
    """The names of the schema's types, if each is trusted with the way in which it is built."""
    used = {(n["__loader__"], f"{n['__module__']}.{n['__class__']}") for n in _nodes(schema)}
    if refused := {name for loader, name in used if name not in _trusted().get(loader, ())}:
        raise UntrustedTypes(first_few(sorted(refused)))
    return sorted({name for _, name in used})


@cache
def _trusted() -> dict[str, set[str]]:
    """The types that each of skops's loaders may build. No loader of functions is among them."""

    def paths(modules: dict[str, str]) -> set[str]:
        return {f"sklearn.{m}.{name}" for m, names in modules.items() for name in names.split()}

    own = {f"{kind.__module__}.{name}" for name, kind in known_estimators().items()}
    scalars = {f"numpy.{name}" for name in _NUMPY_SCALARS.split()}
    return {
        "DictNode": {"builtins.dict", "sklearn.utils._bunch.Bunch"},
        "DTypeNode": {"numpy.dtype"},
        "JsonNode": {"builtins.str"},
        "ListNode": {"builtins.list"},
        "LossNode": paths(_COMPILED_LOSSES),
        "MaskedArrayNode": {"numpy.ma.MaskedArray"},
        "NdArrayNode": {"numpy.ndarray", *scalars},
        "ObjectNode": own | paths(_HELPERS),
        "RandomGeneratorNode": {"numpy.random._generator.Generator"},
        "RandomStateNode": {"numpy.random.mtrand.RandomState"},
        "TreeNode": {"sklearn.tree._tree.Tree"},
        "TupleNode": {"builtins.tuple"},
        "TypeNode": {"builtins.float", "builtins.int", "builtins.str", *scalars},
    }


def _check_trees(held: Any, features: int) -> None:
    """Check the indices in all decision trees, which scikit-learn follows without bounds checks."""
    if type(held).__name__ == "Tree":
        if not 0 < held.node_count <= held.capacity:
            raise ValueError("a tree has fewer nodes than it states")
        left, right = held.children_left, held.children_right
        _check_splits(left != -1, left, right, held.feature, features)
    elif type(held).__name__ == "TreePredictor":
        nodes = held.nodes
        splits = nodes["is_leaf"] == 0
        _check_splits(splits, nodes["left"], nodes["right"], nodes["feature_idx"], features)
        if nodes["is_categorical"].any():
            raise UntrustedTypes("trees with categorical features")
    elif isinstance(held, dict):
        _check_trees(list(held.values()), features)
    elif isinstance(held, list | tuple) or (isinstance(held, np.ndarray) and held.dtype == object):
        for item in held:
            _check_trees(item, features)
    elif hasattr(held, "__dict__") and not isinstance(held, type):
        _check_trees(vars(held), min(features, vars(held).get("n_features_in_", features)))


def _check_splits(
    splits: np.ndarray, left: np.ndarray, right: np.ndarray, feature: np.ndarray, features: int
) -> None:
    """Each node that splits must read an existing feature, and lead to two later nodes."""
    parents, children = np.flatnonzero(splits), np.stack([left[splits], right[splits]])
    leads_on = len(splits) and ((parents < children) & (children < len(splits))).all()
    if not (leads_on and ((feature[splits] >= 0) & (feature[splits] < features)).all()):
        raise ValueError("a tree points outside itself")
