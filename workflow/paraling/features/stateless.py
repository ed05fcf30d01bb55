"""The base of transformers that learn nothing."""

from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils import Tags


class Stateless(BaseEstimator):
    def fit(self, X: Any = None, y: Any = None, **inputs: Any) -> Self:
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
