"""What a saved model knows of its training audio. docs/models.md gives the method."""

from collections.abc import Callable, Collection
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.audio.sound_profile import PROFILE_WEIGHTS, other_profiles
from paraling.features.frames import Frames
from paraling.features.moments import Moments
from paraling.parts.chain import Chain
from paraling.parts.stage import Stage
from paraling.threads import one_blas_thread

_SPEAKER_GROUPS = 5
_AXES = 64
_MOST_AXIS_VALUES = 2_000_000  # 8 MB
_WIDEST = 4  # deviations; a single wild feature does not make a clip unfamiliar
_FAMILIAR_SHARE = 0.97  # of held-out speakers' clips
_DOUBT_POWER = 2.5  # brings confidence near accuracy between the corpora of the suite
_RIDGE = 0.1
_ACCEPTED_SHARE, _MARGIN = 0.995, 0.05
_SOUND_LIMITS = (0.5, 0.8)  # the upper one holds even if some training clips are mere noise


class SoundCheck(BaseEstimator):
    """Tells the kind of sound in the training clips from all others, by `sound_profile`.

    It is a kernel regression onto 1 for training clips and 0 for synthetic noise, hum, tones and
    music. Far from them all, it also gives 0.
    """

    array_shapes = "factor_:F examples_:EF weights_:E"

    def fit(self, profiles: np.ndarray, altered: np.ndarray, speakers: np.ndarray) -> Self:
        """Both arrays have a row for each clip: as it is, and from `altered_profile`."""

        def learn(clips: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
            rows = np.vstack([profiles[clips], altered[clips], other_profiles()])
            self.factor_ = PROFILE_WEIGHTS / rows.std(axis=0) / np.sqrt(rows.shape[1])
            self.examples_ = rows * self.factor_
            system = self._kernel(rows) + _RIDGE * np.eye(len(rows))
            self.weights_ = np.linalg.solve(system, np.arange(len(rows)) < 2 * clips.sum())
            return lambda held: self.strangeness(profiles[held])

        reached = np.quantile(_held_out(learn, speakers), _ACCEPTED_SHARE)
        self.limit_ = float(np.clip(reached + _MARGIN, *_SOUND_LIMITS))
        return self

    def strangeness(self, profiles: np.ndarray) -> np.ndarray:
        """For each row, near 0 if it is like the training clips, and near 1 if it is not."""
        return 1 - self._kernel(profiles) @ self.weights_

    def rejects(self, profile: np.ndarray) -> bool:
        return bool(self.strangeness(profile[None])[0] > self.limit_)

    def _kernel(self, profiles: np.ndarray) -> np.ndarray:
        rows, examples = profiles * self.factor_, self.examples_
        return np.exp(2 * rows @ examples.T - (rows**2).sum(1)[:, None] - (examples**2).sum(1))


class Familiarity(BaseEstimator):
    """How far a clip's features lie from those of the training clips.

    The distance is the predictive variance of a linear Gaussian process on standardised features,
    of which only the main axes are kept. `doubt` is also traced for ONNX, so it has no branches.
    """

    array_shapes = "mean_:F factor_:F axes_:F."

    def fit(self, X: np.ndarray, speakers: np.ndarray, is_copy: np.ndarray) -> Self:
        """X is (clips, features). Augmented copies are learnt from, but do not set the limit."""

        def learn(clips: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
            known = X[clips].astype(np.float32)
            self.mean_, deviation = known.mean(axis=0), known.std(axis=0)
            varies = deviation > 1e-5 * np.abs(self.mean_) + 1e-20
            self.factor_ = varies / np.where(varies, deviation, np.float32(1))
            rows = self._standardised(known)
            variances, mixes = np.linalg.eigh(rows @ rows.T)
            main = slice(-max(1, min(_AXES, _MOST_AXIS_VALUES // X.shape[1])), None)
            self.axes_ = rows.T @ (mixes[:, main] / np.sqrt(variances[main] + X.shape[1]))
            return lambda held: self.distance(X[held & ~is_copy])

        self.limit_ = float(np.quantile(_held_out(learn, speakers), _FAMILIAR_SHARE)) or 1.0
        return self

    def distance(self, X: Any) -> Any:
        """For (clips, features), or for one clip's (features,)."""
        rows = self._standardised(X)
        along = rows @ self.axes_
        return (rows * rows).sum(axis=-1) - (along * along).sum(axis=-1)

    def doubt(self, X: Any) -> Any:
        """What a clip's scores are divided by: 1 within the limit, and more if it is unfamiliar."""
        return np.maximum(self.distance(X) / self.limit_, 1) ** _DOUBT_POWER

    def _standardised(self, X: Any) -> Any:
        return np.clip((X - self.mean_) * self.factor_, -_WIDEST, _WIDEST)


def plain_features(stages: Collection[Stage]) -> list[Stage]:
    """The stages whose frames or vectors are the last that follow from a clip alone."""
    read = {source for stage in stages if not stage.is_per_clip for source in stage.sources}
    kinds = ("frames", "vectors")
    return [s for s in stages if s in read and s.is_per_clip and s.part.gives in kinds]


def feature_rows(chain: Chain, stages: list[Stage], profiles: np.ndarray) -> np.ndarray:
    """The (clips, features) that `Familiarity` reads: the stages' vectors, and their frames'
    moments. A model that learns from the samples themselves has none, and takes the `profiles`.
    """
    outputs = map(chain.output, stages)
    blocks = [Moments().transform(each) if isinstance(each, Frames) else each for each in outputs]
    return np.hstack(blocks or [profiles], dtype=np.float32)


@one_blas_thread()
def _held_out(learn: Callable[[np.ndarray], Any], speakers: np.ndarray) -> np.ndarray:
    """Measure each group of speakers after learning from the others, and then learn from all.

    `learn` takes a mask of clips, and returns the function that measures the clips of a mask.
    """
    voices = np.unique(speakers, return_inverse=True)[1]
    groups = (voices if voices.any() else np.arange(len(voices))) % _SPEAKER_GROUPS
    measured = [learn(groups != group)(groups == group) for group in np.unique(groups)]
    learn(groups >= 0)
    return np.concatenate(measured)
