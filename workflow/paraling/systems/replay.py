"""Applies fitted stages to new audio, clip by clip, on all cores."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from paraling.audio.clips import ClipAudio, Reader, origin, readers
from paraling.audio.facts import AudioFacts
from paraling.audio.probe import clip_fault
from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.parallel import map_on_threads
from paraling.parts.chain import Chain
from paraling.parts.stage import Stage
from paraling.threads import one_blas_thread

Outcome = np.ndarray | ParalingError  # a clip's scores, or why it has none
_Outputs = dict[Stage, Any]


class Replay:
    """Each clip goes alone as far as it can. From speaker normalisation on, it waits for the
    speaker's other clips.
    """

    def __init__(self, estimators: Mapping[Stage, Any], width: int, damage: ParalingError) -> None:
        """`estimators` has each stage after its sources. `damage` is raised if they do not fit
        together, or do not give `width` numbers for a clip.
        """
        self._estimators, self._width, self._damage = estimators, width, damage
        self._last = [*estimators][-1]
        self._audio = {s: e.sample_rate for s, e in estimators.items() if not s.inputs}
        self._front_ends = [e for s, e in estimators.items() if s.part.takes == "audio"]
        self._rates = sorted(set(self._audio.values()))
        joint: list[Stage] = []
        for stage in estimators:
            if stage.part.by_speaker or any(source in joint for source in stage.sources):
                joint.append(stage)
        self.by_speaker = bool(joint)
        handed_over = [source for stage in joint for source in stage.sources if source not in joint]
        self._last_alone = handed_over or [self._last]

    def outcomes(
        self, clips: Sequence[ClipAudio], speakers: Sequence[str]
    ) -> Generator[Outcome, None, None]:
        """In the clips' order, each as soon as it is known."""
        groups = _first_positions(speakers if self.by_speaker else map(origin, clips))
        files = _first_positions(map(origin, clips))
        order = sorted(range(len(clips)), key=lambda clip: (groups[clip], files[clip]))
        for estimator in self._estimators.values():  # a missing encoder is no clip's fault
            getattr(estimator, "load", lambda: None)()
        # Stages set and restore this limit themselves, which on threads would lift it too early.
        with one_blas_thread():
            pending = readers((clips[clip] for clip in order), self._rates)
            has_own = any(getattr(each, "has_own_threads", bool)() for each in self._front_ends)
            threads = 1 if has_own else None
            alone = zip(order, map_on_threads(self._alone, pending, threads), strict=True)
            if self.by_speaker:
                runs = groupby(alone, key=lambda pair: groups[pair[0]])
                finished = (pair for _, run in runs for pair in self._together(dict(run)).items())
            else:
                finished = ((clip, self._scores(outputs)) for clip, outputs in alone)
            yield from _in_order(finished)

    def _alone(self, read: Reader) -> _Outputs | ParalingError:
        try:
            signals = dict(zip(self._rates, read(), strict=True))
            # To the millisecond, since cutting and resampling may lose a sample.
            seconds = round(len(signals[self._rates[0]]) / self._rates[0], 3)
            if fault := clip_fault(AudioFacts(seconds=seconds), None, None):
                raise ParalingError(fault)
            known = {s: self._estimators[s].transform([signals[r]]) for s, r in self._audio.items()}
            chain = Chain(1, speakers=[""], outputs=known, estimators=self._estimators)
            for stage in self._estimators:  # only a front end can find fault with the clip
                if stage.part.takes == "audio":
                    chain.output(stage)
        except ParalingError as fault:
            return fault
        return self._outputs(chain, self._last_alone)

    def _outputs(self, chain: Chain, stages: list[Stage]) -> _Outputs:
        try:
            outputs = {stage: chain.output(stage) for stage in stages}
        except (ValueError, LookupError, AttributeError, TypeError) as error:
            raise self._damage from error
        scores = outputs.get(self._last, np.zeros((1, self._width)))
        if scores.shape[1] != self._width or not np.isfinite(scores.max(axis=1)).all():
            raise self._damage
        return outputs

    def _scores(self, outputs: _Outputs | ParalingError) -> Outcome:
        return outputs if isinstance(outputs, ParalingError) else outputs[self._last][0]

    def _together(self, clips: dict[int, Any]) -> dict[int, Any]:
        """From the outputs or faults of one speaker's clips to their outcomes."""
        usable = {clip: o for clip, o in clips.items() if not isinstance(o, ParalingError)}
        if len(usable) < 2 and any(s.part.gives == "vectors" for s in self._last_alone):
            fault = ParalingError("the speaker's only usable clip, and normalisation needs two")
            return clips | dict.fromkeys(usable, fault)
        if not usable:
            return clips
        joined = {s: _joined([outputs[s] for outputs in usable.values()]) for s in self._last_alone}
        speakers = [""] * len(usable)
        chain = Chain(len(usable), speakers=speakers, outputs=joined, estimators=self._estimators)
        return clips | dict(
            zip(usable, self._outputs(chain, [self._last])[self._last], strict=True)
        )


def _joined(outputs: list[Any]) -> Any:
    if isinstance(first := outputs[0], Frames):
        return Frames.of([frames[0] for frames in outputs], hop=first.hop, names=first.names)
    return np.concatenate(outputs)


def _first_positions(keys: Iterable[object]) -> list[int]:
    first: dict[object, int] = {}
    return [first.setdefault(key, position) for position, key in enumerate(keys)]


def _in_order(numbered: Iterable[tuple[int, Outcome]]) -> Iterator[Outcome]:
    early: dict[int, Outcome] = {}
    due = 0
    for number, outcome in numbered:
        early[number] = outcome
        while due in early:
            yield early.pop(due)
            due += 1
