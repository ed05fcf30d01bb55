"""Which functionals each feature set takes of which columns, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from paraling.errors import ParalingError
from paraling.features.smile_sets import PRUNABLE_SETS

EXTREMES = ("range", "maxPos", "minPos")
PERCENTILES = (
    *("quartile1", "quartile2", "quartile3", "iqr1-2", "iqr2-3", "iqr1-3"),
    *("percentile1.0", "percentile99.0", "pctlrange0-1"),
)
MOMENTS = ("stddev", "skewness", "kurtosis")
MEANS = ("amean", "flatness", "posamean", "rqmean")
SEGMENTS = ("meanSegLen", "maxSegLen", "minSegLen", "segLenStddev")
UP_LEVELS = tuple(f"upleveltime{percent}" for percent in (25, 50, 75, 90))
LEVELS = tuple(name for up in UP_LEVELS for name in (up, up.replace("up", "down")))
DIRECTIONS = ("risetime", "falltime")
CURVATURES = ("leftctime", "rightctime")
LPC = ("lpgain", "lpc0", "lpc1", "lpc2", "lpc3", "lpc4")
FITS = ("linregc1", "linregc2", "linregerrQ", "qregc1", "qregc2", "qregc3", "qregerrQ")
REGRESSION = (*FITS, "centroid")
PEAKS = (
    *("meanPeakDist", "peakDistStddev", "peakRangeAbs", "peakRangeRel"),
    *("peakMeanAbs", "peakMeanMeanDist", "peakMeanRel", "minRangeRel"),
    *("meanRisingSlope", "stddevRisingSlope", "meanFallingSlope", "stddevFallingSlope"),
)
_EVERY = (
    *("min", "max", "nnz", *EXTREMES, *PERCENTILES, *MOMENTS, *MEANS, *SEGMENTS, *LEVELS),
    *(*DIRECTIONS, *CURVATURES, *LPC, *REGRESSION, *PEAKS),
)
# The kernels fill one such record for each contour, which is one column over the kept frames.
RECORD = np.dtype([(name, np.float32) for name in _EVERY], align=True)

_LLD_COUNTS = {"IS12": 64, "IS13": 65, "ComParE_2016": 65}
_VOICING_LLDS, _ENERGY_LLDS, _F0_COLUMN = 6, 4, 0
_IS13_TIMES = (*UP_LEVELS, "risetime", "leftctime")


@dataclass(frozen=True)
class Block:
    """Some functionals of some columns. Its features go column by column."""

    columns: Sequence[int]
    functionals: tuple[str, ...]
    non_zero: bool = False
    voiced_segments: bool = False
    segment_levels: tuple[float, float] = (0.25, 0.75)


@dataclass(frozen=True, eq=False)
class Layout:
    """A feature set's blocks, and what they ask of the kernels.

    Contours are numbered by column, and after those come the columns without their zeros.
    `limited` stands for ComParE_2016's bounded ratios and range-normalised regression.
    """

    width: int
    blocks: tuple[Block, ...]
    limited: bool = False

    @cached_property
    def non_zero_columns(self) -> np.ndarray:
        return np.array([c for b in self.blocks if b.non_zero for c in b.columns], np.int64)

    @cached_property
    def contour_count(self) -> int:
        return self.width + len(self.non_zero_columns)

    @cached_property
    def needs(self) -> np.ndarray:
        """For each contour, which of the costly functionals it needs, and with what options."""
        flags = [(name, bool) for name in ("means", "regression", "peaks", "voiced_segments")]
        needs = np.zeros(self.contour_count, np.dtype([*flags, ("levels", "f4", 2)], align=True))
        for block in self.blocks:
            contours, wanted = self._contours(block), set(block.functionals)
            for need, names in (("means", MEANS), ("regression", REGRESSION), ("peaks", PEAKS)):
                needs[need][contours] |= not wanted.isdisjoint(names)
            if block.voiced_segments:
                needs["voiced_segments"][contours] = True
            elif not wanted.isdisjoint(SEGMENTS):
                needs["levels"][contours] = block.segment_levels
        return needs

    @cached_property
    def order(self) -> np.ndarray:
        """Where each feature lies among the contours' records, seen as one flat array."""
        return np.array(
            [
                contour * len(_EVERY) + _EVERY.index(functional)
                for block in self.blocks
                for contour in self._contours(block)
                for functional in block.functionals
            ]
        )

    def names(self, column_names: Sequence[str]) -> list[str]:
        """The features' names as openSMILE spells them."""
        return [
            f"{column_names[column]}{'_ff0' if block.voiced_segments else ''}_{functional}"
            for block in self.blocks
            for column in block.columns
            for functional in block.functionals
        ]

    def _contours(self, block: Block) -> list[int]:
        return list(range(self.width, self.contour_count) if block.non_zero else block.columns)


@cache
def general_layout(width: int) -> Layout:
    """The same functionals for every column. It has no ratios to the mean, which may be near 0."""
    functionals = (*EXTREMES, *PERCENTILES, *MOMENTS, *SEGMENTS, *_IS13_TIMES, *LPC, *FITS)
    return Layout(width, (Block(range(width), ("amean", "rqmean", *functionals)),))


@cache
def set_layout(feature_set: str) -> Layout:
    """The layout of an openSMILE set, for a matrix of its LLDs and then their deltas."""
    if feature_set not in PRUNABLE_SETS:
        raise ParalingError(
            f"the functionals of {feature_set!r} cannot be computed from frames; "
            f"use one of {', '.join(PRUNABLE_SETS)}"
        )
    count = _LLD_COUNTS[feature_set]
    voicing = list(range(_VOICING_LLDS))
    energy = list(range(_VOICING_LLDS, _VOICING_LLDS + _ENERGY_LLDS))
    spectral = list(range(_VOICING_LLDS + _ENERGY_LLDS, count))

    def deltas(columns: list[int]) -> list[int]:
        return [column + count for column in columns]

    delta_functionals: tuple[str, ...] = ("flatness", "posamean", "rqmean")
    if feature_set == "IS12":
        times = (*LEVELS, *DIRECTIONS)
        voiced = (*EXTREMES, *PERCENTILES, *MOMENTS, *times, *CURVATURES, *LPC)
        energy_levels, whole = (0.25, 0.25), energy + spectral + voicing
    else:
        times = _IS13_TIMES
        voiced = (*MEANS, *EXTREMES, *REGRESSION, *PERCENTILES, *MOMENTS, *times, *LPC)
        energy_levels, whole = (0.25, 0.75), energy + spectral
        delta_functionals += PEAKS
    common = (*EXTREMES, *PERCENTILES, *MOMENTS, *SEGMENTS, *times, *LPC)
    blocks = (
        Block(energy + deltas(energy), common, segment_levels=energy_levels),
        Block(spectral + deltas(spectral), common),
        Block(voicing + deltas(voicing), voiced, non_zero=True),
        Block([_F0_COLUMN], ("nnz", *SEGMENTS), voiced_segments=True),
        Block(whole, ("amean", "flatness", "rqmean", *PEAKS, *REGRESSION)),
        Block(deltas(whole), delta_functionals),
    )
    return Layout(2 * count, blocks, limited=feature_set == "ComParE_2016")
