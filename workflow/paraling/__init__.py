"""Tell from speech how someone sounds or is."""

import importlib
from typing import Any

# Each name is imported when it is first used, so that importing the package costs nothing.
_MODULES = {
    "FisherVectors": "features.fisher_vectors",
    "FramePruner": "pruning.pruner",
    "Frames": "features.frames",
    "Functionals": "features.functionals.estimator",
    "HmmClassifier": "hmm.classifier",
    "LldExtractor": "features.smile",
    "Model": "systems.model",
    "ParalingError": "errors",
    "Svm": "classifiers.svm",
    "load_model": "systems.model",
    "read_audio": "audio.reading",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
