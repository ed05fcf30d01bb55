"""One vector of functionals for each clip, from the frames that its mask keeps."""

from collections.abc import Sequence

import numpy as np

from paraling.errors import ParalingError
from paraling.features.frames import FramesLike
from paraling.features.functionals.contours import Contours, non_zero_columns, whole_columns
from paraling.features.functionals.distribution import means, moments, order_statistics
from paraling.features.functionals.layout import RECORD, Layout, general_layout, set_layout
from paraling.features.functionals.peaks import peaks
from paraling.features.functionals.prediction import linear_prediction
from paraling.features.functionals.regression import regression
from paraling.features.functionals.timing import level_segments, times, voiced_segments
from paraling.features.inputs import check_shape, for_kernels, non_empty_clips
from paraling.features.kept_frames import kept_rows
from paraling.features.smile_config import level_names, lld_levels
from paraling.features.stateless import Stateless

# A long clip is taken a few columns at a time, so that its working copies stay small.
_VALUES_AT_ONCE, _COLUMN_STEP = 1 << 20, 16


class Functionals(Stateless):
    """Turn each clip's frames into one vector of statistics over time, as openSMILE does.

    X has one (frames, columns) matrix for each clip. Slopes and durations are in seconds, by the
    frames' hop. The frames that a mask keeps are joined end to end, and a clip whose mask keeps
    nothing is taken whole. Nothing is learnt, so `fit` is optional.

    Parameters
    ----------
    feature_set : {"IS12", "IS13", "ComParE_2016"} or None
        The openSMILE set whose functionals are computed, with its values and in its order, from
        that set's LLDs. None takes the same 40 functionals of every column of any matrix.
    """

    def __init__(self, *, feature_set: str | None = "IS12") -> None:
        self.feature_set = feature_set

    def transform(self, X: FramesLike, masks: FramesLike | None = None) -> np.ndarray:
        """A float32 (clips, features) array. A mask has a bool for each frame: true keeps it."""
        frames = non_empty_clips(X)
        layout = self._layout(len(frames.names or ()))
        vectors = np.empty((len(frames), len(layout.order)), np.float32)
        for clip, matrix in enumerate(frames.arrays()):
            sets_width = clip == 0 and self.feature_set is None
            check_shape(matrix, clip, None if sets_width else layout.width)
            if sets_width:
                layout = self._layout(matrix.shape[1])
                vectors = np.empty((len(frames), len(layout.order)), np.float32)
            kept = kept_rows(frames, masks, clip)
            vectors[clip] = _functionals(for_kernels(matrix), kept, layout, float(frames.hop))
            if not np.isfinite(vectors[clip]).all():
                raise ParalingError(
                    f"Clip {clip} has functionals that are not finite; its frames must hold "
                    "no NaN, no infinity and no values that overflow when squared."
                )
        return vectors

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Names like `F0final_sma_range`. The general group needs the columns' names."""
        if input_features is None:
            if self.feature_set is None:
                raise ParalingError("without a feature set, give the names of the frames' columns")
            input_features = level_names(self.feature_set, lld_levels(self.feature_set), 16000)
        layout = self._layout(len(input_features))
        if len(input_features) != layout.width:
            raise ParalingError(
                f"{self.feature_set} has {layout.width} columns, not {len(input_features)}"
            )
        return np.array(layout.names(input_features), object)

    def _layout(self, width: int) -> Layout:
        return general_layout(width) if self.feature_set is None else set_layout(self.feature_set)


def _functionals(matrix: np.ndarray, kept: np.ndarray, layout: Layout, hop: float) -> np.ndarray:
    records = np.zeros(layout.contour_count, RECORD)
    step = max(1, _VALUES_AT_ONCE // len(kept) // _COLUMN_STEP) * _COLUMN_STEP
    for first in range(0, layout.width, step):
        part = slice(first, min(first + step, layout.width))
        contours = whole_columns(matrix, kept, part.start, part.stop)
        needs, out = layout.needs[part], records[part]
        _fill_common(contours, needs, layout.limited, hop, out)
        level_segments(contours.by_time, needs, hop, out)
        voiced_segments(contours.by_contour, needs, hop, out)
        peaks(contours.by_contour, needs, layout.limited, hop, out)
    if len(layout.non_zero_columns):
        part = slice(layout.width, None)
        contours = non_zero_columns(matrix, kept, layout.non_zero_columns)
        # openSMILE gives the slopes of these contours per frame, and not per second.
        _fill_common(contours, layout.needs[part], layout.limited, 1.0, records[part])
    return records.view(np.float32)[layout.order]


def _fill_common(
    contours: Contours, needs: np.ndarray, limited: bool, time_step: float, records: np.ndarray
) -> None:
    """Compute the functionals that all contours get. Later kernels read the extremes and mean."""
    values, lengths = contours.by_contour, contours.lengths
    order_statistics(contours.ascending, lengths, records)
    moments(values, lengths, records)
    means(values, lengths, needs, records)
    times(values, lengths, records)
    regression(values, lengths, needs, limited, time_step, records)
    linear_prediction(contours.by_time, lengths, records)
