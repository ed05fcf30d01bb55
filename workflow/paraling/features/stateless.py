"""The base of transformers that learn nothing."""

from collections.abc import Callable
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils import Tags


class Stateless(BaseEstimator):
    transform: Callable[..., Any]

    def fit(self, X: Any = None, y: Any = None, **inputs: Any) -> Self:
        return self

    def fit_transform(self, X: Any, y: Any = None, **inputs: Any) -> Any:
        """Without it, a `Pipeline` would give inputs such as `masks` to `fit` alone."""
        return self.transform(X, **inputs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
