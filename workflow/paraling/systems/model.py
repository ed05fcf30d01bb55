"""A trained system: the whole chain from audio to probabilities, in one file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from paraling.audio.clips import ClipAudio, Place, as_clip, is_segment
from paraling.audio.cutting import Cutter, Windows
from paraling.audio.pauses import USUAL_SECONDS, Pauses
from paraling.audio.reading import Segment
from paraling.corpus.dataset import channel_name
from paraling.errors import ParalingError
from paraling.parts.stage import Stage
from paraling.systems.familiarity import Familiarity, SoundCheck
from paraling.systems.model_file import damaged, read_model, write_model
from paraling.systems.replay import Answer, Replay

if TYPE_CHECKING:
    import pandas as pd

Clip = str | Path | Segment | np.ndarray
Audio = Clip | Iterable[Clip]
Names = Iterable[str] | None

_FACTS = ("classes", "calibration", "about", "sound_check", "familiarity")  # saved beside the steps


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
    sound_check: SoundCheck | None = field(default=None, repr=False)  # format 1 has neither
    familiarity: Familiarity | None = field(default=None, repr=False)
    name: str = "The model"  # for errors

    @cached_property
    def replay(self) -> Replay:
        checks = self.sound_check, self.familiarity
        return Replay(self.estimators, *checks, len(self.classes) or 1, damaged(self.name))

    @property
    def needs_speakers(self) -> bool:
        return self.replay.by_speaker

    def predict(
        self, audio: Audio, *, sample_rate: int | None = None, speakers: Names = None
    ) -> np.ndarray:
        """Each clip's class, or its number in regression. A rejected clip has "", or NaN."""
        answers = self._answers(_clips(audio, sample_rate), speakers)
        nothing = "" if self.classes else np.nan
        return np.array(
            [self.cells(answer)[0] if answer.clips else nothing for _, answer in answers]
        )

    def predict_proba(
        self, audio: Audio, *, sample_rate: int | None = None, speakers: Names = None
    ) -> np.ndarray:
        """(clips, classes). They are nearer chance if unfamiliar, and all equal if rejected."""
        if not (count := len(self.classes)):
            raise ParalingError("A regression model has no probabilities. Use `predict`.")
        answers = self._answers(_clips(audio, sample_rate), speakers)
        scores = [np.zeros(count) + answer.doubted_scores for _, answer in answers]
        return self.calibration.probabilities(np.reshape(scores, (-1, count)))

    def scores(
        self, audio: Audio, *, sample_rate: int | None = None, speakers: Names = None
    ) -> np.ndarray:
        """The classifier's own (clips, classes), or (clips, 1) in regression. None is rejected."""
        answers = self._answers(_clips(audio, sample_rate), speakers, reject=False)
        scores = np.array([answer.scores for _, answer in answers], float)
        return scores.reshape(-1, len(self.classes) or 1)

    def predict_table(
        self,
        audio: Audio,
        *,
        sample_rate: int | None = None,
        speakers: Names = None,
        segment: bool = False,
        window: float | None = None,
        hop: float | None = None,
        by: str | Iterable[Any] | None = None,
    ) -> "pd.DataFrame":
        """The table of `paraling predict`, with its options. An array's `file` is its number.

        `by` is "file", "speaker", or a name for each clip, whose column is then `unit`.
        """
        import pandas as pd

        clips, cutter = _clips(audio, sample_rate), self.cutter(segment, window, hop)
        speakers = _listed(speakers)
        named = [
            c._replace(path=str(c.path)) if isinstance(c, Segment) else Segment(n)  # type: ignore[arg-type]
            for n, c in enumerate(clips)
        ]
        units: list[Any] | None = None
        if by is not None:
            known: dict[str, list[Any]] = {
                "file": [clip.path for clip in named],
                "speaker": speakers,
            }
            units, by = (known.get(by), by) if isinstance(by, str) else ([*by], "unit")
            if units is None or len(units) != len(clips):
                raise ParalingError(
                    '`by` is "file", "speaker" together with `speakers`, or a name for each clip.'
                )
        answers = self._answers(clips, speakers, cutter)
        header, *rows = (
            self.clip_rows(answers, named, bool(cutter))
            if units is None
            else self.unit_rows(answers, units, str(by))
        )
        table = pd.DataFrame(rows, columns=header)
        numbers = [c for c in header if c in ("start", "end") or c in self.columns[:-1]]
        return table.astype(
            dict.fromkeys(numbers, float) | {"prediction": "str" if self.classes else float}
        )

    def cutter(
        self, segment: bool, window: float | None, hop: float | None, dashes: str = ""
    ) -> Cutter | None:
        """What cuts recordings under these options, whose names get `dashes` in errors."""
        if segment and window is not None:
            raise ParalingError(f"Give either {dashes}segment or {dashes}window.")
        if window is None and hop is not None:
            raise ParalingError(f"{dashes}hop needs {dashes}window.")
        if segment:
            return Pauses(self.about.get("typical_seconds", USUAL_SECONDS))
        return None if window is None else Windows.asked_for(window, hop, dashes)

    @property
    def columns(self) -> list[str]:
        """The names of `cells`."""
        return ["prediction", *(f"probability_{name}" for name in self.classes), "status"]

    def cells(self, answer: Answer) -> list[Any]:
        """The prediction, the probabilities and the status. A rejected clip has only the last."""
        if not answer.clips:
            return [None] * (1 + len(self.classes)) + [answer.status]
        scores, doubted = np.array([answer.scores, answer.doubted_scores], float) / answer.clips
        if not self.classes:
            return [scores.item(), answer.status]
        # A threshold was chosen on probabilities that no doubt had moved.
        decided = doubted if self.about.get("threshold") is None else scores
        shares = self.calibration.probabilities(doubted[None])[0]
        return [self.decide(decided[None]).item(), *shares.tolist(), answer.status]

    def clip_rows(
        self, answers: Iterable[tuple[Place, Answer]], clips: list[Segment], are_cut: bool
    ) -> Iterator[list[Any]]:
        """The header, and then a row for each answer."""
        timed = are_cut or any(clip.start is not None or clip.end is not None for clip in clips)
        channel = any(clip.channel is not None for clip in clips)
        yield ["file", *["start", "end"] * timed, *["channel"] * channel, *self.columns]
        for place, answer in answers:
            clip = clips[place.clip]
            where = [*(place.span or clip[1:3])] * timed + [channel_name(clip.channel)] * channel
            yield [clip.path, *where, *self.cells(answer)]

    def unit_rows(
        self, answers: Iterable[tuple[Place, Answer]], units: list[Any], column: str
    ) -> Iterator[list[Any]]:
        """The header, and then a row for each distinct one of `units`, which has one per clip."""
        yield [column, "clips", *self.columns]
        joint: dict[Any, Answer] = defaultdict(Answer)
        for place, answer in answers:
            joint[units[place.clip]] += answer
        yield from ([unit, answer.clips, *self.cells(answer)] for unit, answer in joint.items())

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """The prediction for each row of `scores`."""
        if not self.classes:
            return scores[:, 0]
        chosen = scores.argmax(axis=1)
        if (threshold := self.about.get("threshold")) is not None:
            positive = self.classes.index(self.about["positive"])
            found = self.calibration.probabilities(scores)[:, positive] >= threshold
            chosen = np.where(found, positive, 1 - positive)
        return np.array(self.classes)[chosen]

    def save(self, path: str | Path) -> None:
        write_model(Path(path), self.estimators, **{name: getattr(self, name) for name in _FACTS})

    def _answers(
        self,
        clips: list[ClipAudio],
        speakers: Names,
        cutter: Cutter | None = None,
        reject: bool = True,
    ) -> Iterator[tuple[Place, Answer]]:
        names = _listed(speakers)
        if self.needs_speakers and len(names) != len(clips):
            raise ParalingError(
                "This model normalises by speaker. Give `speakers`, with a name for each clip."
            )
        with closing(self.replay.outcomes(clips, names, cutter, reject=reject)) as outcomes:
            for place, outcome in outcomes:
                if isinstance(outcome, ParalingError):
                    clip = clips[place.clip]
                    name = clip[0] if isinstance(clip, tuple) else f"Clip {place.clip}"
                    raise ParalingError(f"{name}: {outcome}")
                yield place, outcome


def load_model(path: str | Path) -> Model:
    """Read a file that `paraling train` wrote. No code from the file runs."""
    estimators, facts = read_model(Path(path))
    return Model(estimators, *map(facts.get, _FACTS), str(path))  # type: ignore[call-arg, arg-type]


def _listed(speakers: Names) -> list[str]:
    return [] if speakers is None or isinstance(speakers, str) else [*speakers]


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
