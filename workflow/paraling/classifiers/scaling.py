"""Scaling of feature vectors, such that the dot product of two rows is their linear kernel."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.classifiers.inputs import Blocks, feature_blocks
from paraling.errors import ParalingError

METHODS = ("minmax", "standard", "none")
_SMALLEST_RANGE = 1e-30  # the inverse of a smaller one comes close to overflowing float32


class Scaling(BaseEstimator):
    """Scale each block's features by its `method`, and join the blocks into float32 rows.

    With `normalise`, and always for several blocks, the rows' dot product is the average of the
    blocks' kernels, each centred and with a mean diagonal of one on the training clips.
    `centre` only moves the origin to the training mean. Constant features become zero.
    """

    array_shapes = "origin_:F factor_:F"

    def __init__(
        self,
        *,
        method: str | Sequence[str] = "minmax",
        normalise: bool = False,
        centre: bool = False,
    ) -> None:
        self.method = method
        self.normalise = normalise
        self.centre = centre

    def fit(self, X: Blocks, y: object = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Blocks, y: object = None) -> np.ndarray:
        blocks = feature_blocks(X)
        self.widths_ = [block.shape[1] for block in blocks]
        self.normalised_ = self.normalise or len(blocks) > 1
        fitted = [
            self._fit_block(block, method, share=1 / len(blocks))
            for block, method in zip(blocks, self._methods(len(blocks)), strict=True)
        ]
        self.origin_, self.factor_ = (
            np.concatenate(parts).astype(np.float32) for parts in zip(*fitted, strict=True)
        )
        return self.transform(X)

    def transform(self, X: Blocks) -> np.ndarray:
        blocks = feature_blocks(X)
        if (widths := [block.shape[1] for block in blocks]) != self.widths_:
            raise ParalingError(f"Got {widths} features; the model was fitted on {self.widths_}.")
        rows = np.concatenate(blocks, axis=1)
        rows -= self.origin_
        rows *= self.factor_
        return rows

    def _methods(self, blocks: int) -> Sequence[str]:
        methods = [self.method] * blocks if isinstance(self.method, str) else self.method
        if len(methods) != blocks or not set(methods) <= set(METHODS):
            raise ParalingError(
                f"`scaling` is {self.method!r}. Allowed: {', '.join(METHODS)}, "
                f"or a list with one of them for each of the {blocks} blocks."
            )
        return methods

    def _fit_block(
        self, block: np.ndarray, method: str, share: float
    ) -> tuple[np.ndarray, np.ndarray]:
        lowest, mean = block.min(axis=0), block.mean(axis=0, dtype=np.float64)
        extent = block.max(axis=0) - lowest
        varies = extent > _SMALLEST_RANGE
        extent[~varies] = 1
        factor = varies / (extent if method == "minmax" else 1.0)
        if method == "standard" or self.normalised_:
            unit = (block - mean.astype(np.float32)) / extent  # raw squares could overflow
            deviation = np.sqrt(np.square(unit, out=unit).mean(axis=0, dtype=np.float64)) * extent
            if method == "standard":
                factor = varies / np.where(varies, deviation, 1)
            if self.normalised_ and varies.any():
                factor = factor * np.sqrt(share / np.square(deviation * factor).sum())
        if self.centre or self.normalised_ or method == "standard":
            return mean, factor
        return (lowest if method == "minmax" else np.zeros_like(lowest)), factor
