"""The base of transformers that learn nothing."""

from collections.abc import Callable
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils import Tags


class Stateless(BaseEstimator):
    """A transformer that needs no `fit`. Subclasses define `transform`."""

    transform: Callable[..., Any]

    def fit(self, X: Any = None, y: Any = None, **inputs: Any) -> Self:
        """Do nothing, since there is nothing to learn."""
        return self

    def fit_transform(self, X: Any, y: Any = None, **inputs: Any) -> Any:
        """Transform with inputs such as `masks`, which a `Pipeline` gives only to this method."""
        return self.transform(X, **inputs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
