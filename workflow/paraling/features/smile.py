"""openSMILE's low-level descriptors (LLDs) and its own functionals, from audio."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.features.smile_config import AUDIO_SOURCE, audio_config, level_names, lld_levels
from paraling.features.smile_engine import run, started
from paraling.features.stateless import Stateless


class _Smile(Stateless):
    """Reads some levels of a feature set. Signals are mono floats in [-1, 1] at `sample_rate`."""

    def __init__(self, *, feature_set: str = "IS12", sample_rate: int = 16000) -> None:
        self.feature_set = feature_set
        self.sample_rate = sample_rate

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self._names(), object)

    def _levels(self) -> tuple[str, ...]:
        raise NotImplementedError

    def _names(self) -> tuple[str, ...]:
        return level_names(self.feature_set, self._levels(), self.sample_rate)

    def _extract(self, signal: np.ndarray) -> np.ndarray:
        """The levels side by side, cut to the shortest as in the package's own output."""
        pcm, levels = _pcm(signal), self._levels()
        with started(audio_config(self.feature_set, self.sample_rate, levels)) as engine:
            if pcm and not engine.external_audio_source_write_data(AUDIO_SOURCE, pcm):
                raise RuntimeError("openSMILE did not take the audio")
            engine.external_audio_source_set_eoi(AUDIO_SOURCE)
            values = run(engine)
        if len(values) == 0:
            raise ParalingError(
                f"{len(signal) / self.sample_rate:.3f} s of audio is too short for "
                f"{self.feature_set}; a clip needs at least 0.1 s"
            )
        # Linear prediction gives NaN for a contour whose energy underflows, as after a faint click
        # in digital silence. For a contour with no energy at all, openSMILE itself gives 0.
        return np.where(np.isfinite(values), values, np.float32(0))


class LldExtractor(_Smile):
    """openSMILE's low-level descriptors (LLDs) every 10 ms, smoothed, and then their deltas.

    `feature_set` names an openSMILE set, such as "IS12"; the GeMAPS sets have no deltas. Signals
    are mono floats between -1 and 1, of at least 0.1 s at `sample_rate` Hz.
    """

    def transform(self, signals: Iterable[np.ndarray]) -> Frames:
        """One float32 (frames, columns) matrix for each signal."""
        return Frames.of([self._extract(signal) for signal in signals], names=self._names())

    def _levels(self) -> tuple[str, ...]:
        return lld_levels(self.feature_set)


class SmileFunctionals(_Smile):
    """A set's functionals, as the opensmile package gives them, with 0 where it gives NaN."""

    def transform(self, signals: Iterable[np.ndarray]) -> np.ndarray:
        """A float32 (signals, features) array."""
        rows = [self._extract(signal)[0] for signal in signals]
        return np.stack(rows) if rows else np.empty((0, len(self._names())), np.float32)

    def _levels(self) -> tuple[str, ...]:
        return ("func",)


def _pcm(signal: np.ndarray) -> bytes:
    """16-bit samples scaled as the package scales them, but clipped where it would wrap."""
    samples = np.asarray(signal)
    if samples.ndim != 1 or samples.dtype.kind != "f":
        raise ParalingError(
            "a signal must be a one-dimensional array of floats in [-1, 1], "
            f"not {samples.dtype} of shape {samples.shape}"
        )
    if not np.isfinite(samples).all():
        raise ParalingError("a signal holds NaN or infinity; samples must lie in [-1, 1]")
    scaled = samples * np.float32(32768)
    return np.clip(scaled, -32768, 32767, out=scaled).astype(np.int16).tobytes()
