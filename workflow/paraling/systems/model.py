"""A trained system: the whole chain from audio to probabilities, in one file."""

import os
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from paraling.audio.clips import ClipAudio, as_clip, is_segment
from paraling.audio.reading import Segment
from paraling.errors import ParalingError
from paraling.parts.stage import Stage
from paraling.systems.model_file import damaged, read_model, write_model
from paraling.systems.replay import Replay

Clip = str | Path | Segment | np.ndarray
Audio = Clip | Iterable[Clip]


@dataclass(frozen=True, eq=False)
class Model:
    """Each method takes a clip or a list of clips, and gives one row for each.

    A clip is a path, (path, start, end) in seconds, or an array of floats between -1 and 1 with
    the shape (samples,) or (samples, channels). Arrays need `sample_rate`. `speakers` names each
    clip's speaker, and is read only if `needs_speakers`. The first unusable clip raises.
    """

    estimators: dict[Stage, Any] = field(repr=False)  # each stage after its sources
    classes: list[str]  # empty for regression
    calibration: Any = field(repr=False)
    about: dict[str, Any]  # the corpus, task, system, chosen setting and library versions
    name: str = "The model"  # for errors

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.estimators, len(self.classes) or 1, damaged(self.name))

    @property
    def needs_speakers(self) -> bool:
        return self.replay.by_speaker

    def predict(
        self, audio: Audio, *, sample_rate: int | None = None, speakers: Iterable[str] | None = None
    ) -> np.ndarray:
        """Each clip's class, or its number in regression."""
        return self.decide(self.scores(audio, sample_rate=sample_rate, speakers=speakers))

    def predict_proba(
        self, audio: Audio, *, sample_rate: int | None = None, speakers: Iterable[str] | None = None
    ) -> np.ndarray:
        """(clips, classes). The predicted class has the highest probability."""
        if not self.classes:
            raise ParalingError("A regression model has no probabilities. Use `predict`.")
        scores = self.scores(audio, sample_rate=sample_rate, speakers=speakers)
        return self.calibration.probabilities(scores)

    def scores(
        self, audio: Audio, *, sample_rate: int | None = None, speakers: Iterable[str] | None = None
    ) -> np.ndarray:
        """The classifier's own (clips, classes), or (clips, 1) in regression."""
        clips = _clips(audio, sample_rate)
        names = [] if speakers is None or isinstance(speakers, str) else list(speakers)
        if self.needs_speakers and len(names) != len(clips):
            raise ParalingError(
                "This model normalises by speaker. Give `speakers`, with a name for each clip."
            )
        scores = np.empty((len(clips), len(self.classes) or 1))
        with closing(self.replay.outcomes(clips, names)) as outcomes:
            for number, (clip, outcome) in enumerate(zip(clips, outcomes, strict=True)):
                if isinstance(outcome, ParalingError):
                    name = clip[0] if isinstance(clip, tuple) else f"Clip {number}"
                    raise ParalingError(f"{name}: {outcome}")
                scores[number] = outcome
        return scores

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return np.array(self.classes)[scores.argmax(axis=1)] if self.classes else scores[:, 0]

    def save(self, path: str | Path) -> None:
        facts = {"classes": self.classes, "calibration": self.calibration, "about": self.about}
        write_model(Path(path), self.estimators, **facts)


def load_model(path: str | Path) -> Model:
    """Read a file that `paraling train` wrote. No code from the file runs."""
    estimators, facts = read_model(Path(path))
    return Model(estimators, **facts, name=str(path))


def _clips(audio: Any, sample_rate: int | None) -> list[ClipAudio]:
    is_signal = isinstance(audio, np.ndarray) and audio.dtype.kind not in "OU"
    is_one = is_signal or isinstance(audio, str | os.PathLike) or is_segment(audio)
    clips = []
    for number, given in enumerate([audio] if is_one else audio):
        try:
            clips.append(as_clip(given, sample_rate))
        except ParalingError as error:
            raise ParalingError(f"Clip {number}: {error}") from None
    return clips
