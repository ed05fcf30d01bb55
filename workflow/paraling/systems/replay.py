"""Applies fitted stages to new audio, clip by clip, on all cores."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from paraling.audio.clips import ClipAudio, Place, Reader, origin, pieces
from paraling.audio.cutting import Cutter
from paraling.audio.facts import AudioFacts
from paraling.audio.probe import clip_fault
from paraling.audio.sound_profile import PROFILE_RATE, is_silent, sound_profile
from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.parallel import map_on_threads
from paraling.parts.chain import Chain
from paraling.parts.stage import Stage
from paraling.systems.familiarity import Familiarity, SoundCheck, feature_rows, plain_features
from paraling.threads import one_blas_thread

STATUSES = ("ok", "unfamiliar", "rejected")


@dataclass(frozen=True)
class Answer:
    """What a model makes of a clip. The sum of several clips' answers is their joint answer."""

    seconds: float = 0
    clips: int = 0  # that were not rejected
    unfamiliar: int = 0
    scores: Any = 0  # (classes,), or (1,) in regression
    doubted_scores: Any = 0  # the same, divided by the doubt

    def __add__(self, other: "Answer") -> "Answer":
        return Answer(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def status(self) -> str:
        return STATUSES[2 * self.unfamiliar > self.clips if self.clips else -1]


Outcome = Answer | ParalingError


class _Pending(NamedTuple):
    """A clip that is not rejected, and that has gone as far as it can alone."""

    outputs: dict[Stage, Any]
    seconds: float
    doubt: float

    def answer(self, scores: np.ndarray) -> Answer:
        return Answer(self.seconds, 1, int(self.doubt > 1), scores, scores / self.doubt)


class Replay:
    """Each clip goes alone as far as it can. From speaker normalisation on, it waits for the
    speaker's other clips.
    """

    def __init__(
        self,
        estimators: Mapping[Stage, Any],
        sound_check: SoundCheck | None,
        familiarity: Familiarity | None,
        width: int,
        damage: ParalingError,
    ) -> None:
        """`estimators` has each stage after its sources. `damage` is raised if they do not fit
        together, or do not give `width` numbers for a clip.
        """
        self._estimators, self._width, self._damage = estimators, width, damage
        self._sound_check, self._familiarity = sound_check, familiarity
        self._last, self._features = [*estimators][-1], plain_features(estimators)
        self._audio = {s: e.sample_rate for s, e in estimators.items() if not s.inputs}
        self._front_ends = [e for s, e in estimators.items() if s.part.takes == "audio"]
        self._rates = sorted({*self._audio.values(), PROFILE_RATE})
        joint: list[Stage] = []
        for stage in estimators:
            if stage.part.by_speaker or any(source in joint for source in stage.sources):
                joint.append(stage)
        self.by_speaker = bool(joint)
        handed_over = [source for stage in joint for source in stage.sources if source not in joint]
        self._last_alone = handed_over or [self._last]

    def outcomes(
        self,
        clips: Sequence[ClipAudio],
        speakers: Sequence[str],
        cutter: Cutter | None = None,
        *,
        reject: bool = True,
    ) -> Generator[tuple[Place, Outcome], None, None]:
        """For each clip or each of its pieces, in the clips' order and as soon as it is known."""
        groups = _first_positions(speakers if self.by_speaker else map(origin, clips))
        files = _first_positions(map(origin, clips))
        order = sorted(range(len(clips)), key=lambda clip: (groups[clip], files[clip]))
        for estimator in self._estimators.values():  # a missing encoder is no clip's fault
            getattr(estimator, "load", lambda: None)()

        def go_alone(piece: tuple[Place, Reader]) -> tuple[Place, _Pending | Outcome]:
            place, read = piece
            return place._replace(clip=order[place.clip]), self._alone(read, reject)

        # Stages set and restore this limit themselves, which on threads would lift it too early.
        with one_blas_thread():
            waiting = pieces((clips[clip] for clip in order), self._rates, cutter)
            has_own = any(getattr(each, "has_own_threads", bool)() for each in self._front_ends)
            results: Iterable[Any] = map_on_threads(go_alone, waiting, 1 if has_own else None)
            if self.by_speaker:
                runs = groupby(results, key=lambda result: groups[result[0].clip])
                results = (result for _, run in runs for result in self._together([*run]))
            yield from _in_order(results)

    def _alone(self, read: Reader, reject: bool) -> _Pending | Outcome:
        try:
            signals = dict(zip(self._rates, read(), strict=True))
            # To the millisecond, since cutting and resampling may lose a sample.
            seconds = round(len(heard := signals[PROFILE_RATE]) / PROFILE_RATE, 3)
            if fault := clip_fault(AudioFacts(seconds=seconds), None, None):
                raise ParalingError(fault)
            profile = sound_profile(heard) if self._sound_check else np.empty(0)
            is_strange = self._sound_check and self._sound_check.rejects(profile)
            if reject and (is_strange or is_silent(heard)):
                return Answer(seconds)
            known = {s: self._estimators[s].transform([signals[r]]) for s, r in self._audio.items()}
            chain = Chain(1, speakers=[""], outputs=known, estimators=self._estimators)
            for stage in self._estimators:  # only a front end can find fault with the clip
                if stage.part.takes == "audio":
                    chain.output(stage)
        except ParalingError as fault:
            return fault
        pending = _Pending(self._outputs(chain, self._last_alone), seconds, 1.0)
        if self._familiarity:
            (row,) = feature_rows(chain, self._features, profile[None])
            pending = pending._replace(doubt=float(self._familiarity.doubt(row)))
        return pending if self.by_speaker else pending.answer(pending.outputs[self._last][0])

    def _outputs(self, chain: Chain, stages: list[Stage]) -> dict[Stage, Any]:
        try:
            outputs = {stage: chain.output(stage) for stage in stages}
        except (ValueError, LookupError, AttributeError, TypeError) as error:
            raise self._damage from error
        scores = outputs.get(self._last, np.zeros((1, self._width)))
        if scores.shape[1] != self._width or not np.isfinite(scores.max(axis=1)).all():
            raise self._damage
        return outputs

    def _together(self, results: list[tuple[Place, Any]]) -> list[tuple[Place, Outcome]]:
        """Finish the pending clips among those of one speaker."""
        pending = [result for _, result in results if isinstance(result, _Pending)]
        finished: Iterator[Outcome] = iter(())
        if len(pending) == 1 and any(s.part.gives == "vectors" for s in self._last_alone):
            fault = ParalingError("the speaker's only usable clip, and normalisation needs two")
            finished = iter([fault])
        elif count := len(pending):
            joined = {s: _joined([each.outputs[s] for each in pending]) for s in self._last_alone}
            chain = Chain(count, speakers=[""] * count, outputs=joined, estimators=self._estimators)
            finished = map(_Pending.answer, pending, self._outputs(chain, [self._last])[self._last])
        return [(place, next(finished) if isinstance(r, _Pending) else r) for place, r in results]


def _joined(outputs: list[Any]) -> Any:
    if isinstance(first := outputs[0], Frames):
        return Frames.of([frames[0] for frames in outputs], hop=first.hop, names=first.names)
    return np.concatenate(outputs)


def _first_positions(keys: Iterable[object]) -> list[int]:
    first: dict[object, int] = {}
    return [first.setdefault(key, position) for position, key in enumerate(keys)]


def _in_order(results: Iterable[tuple[Place, Outcome]]) -> Iterator[tuple[Place, Outcome]]:
    """Each clip has at least one result, and its results come one after the other."""
    early: dict[int, list[tuple[Place, Outcome]]] = {}
    due = 0
    for clip, own in groupby(results, key=lambda result: result[0].clip):
        if clip != due:
            early[clip] = [*own]
            continue
        yield from own
        while (due := due + 1) in early:
            yield from early.pop(due)
