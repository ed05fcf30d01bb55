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
from paraling.systems.chain import Chain
from paraling.systems.stage import Stage
from paraling.threads import one_blas_thread

Outcome = np.ndarray | ParalingError  # a clip's scores, or why it has none
_Outputs = dict[Stage, Any]


class Replay:
    """Each clip goes alone as far as it can. From speaker normalisation on, it waits for the
    speaker's other clips.
    """

    def __init__(self, estimators: Mapping[Stage, Any]) -> None:
        """`estimators` has each stage after its sources."""
        self._estimators = estimators
        self._last = [*estimators][-1]
        self._front_ends = [stage for stage in estimators if not stage.inputs]
        self._rates = sorted({stage.sample_rate for stage in self._front_ends})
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
        for stage in self._front_ends:  # a missing encoder is no clip's fault
            self._estimators[stage].transform([])
        # Stages set and restore this limit themselves, which on threads would lift it too early.
        with one_blas_thread():
            pending = readers((clips[clip] for clip in order), self._rates)
            # torch has threads of its own.
            threads = 1 if any(stage.kind == "encoder" for stage in self._front_ends) else None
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
            extracted = {
                stage: self._estimators[stage].transform([signals[stage.sample_rate]])
                for stage in self._front_ends
            }
            chain = _FittedChain(self._estimators, extracted, clips=1)
            return {stage: chain.output(stage) for stage in self._last_alone}
        except ParalingError as fault:
            return fault

    def _scores(self, outputs: _Outputs | ParalingError) -> Outcome:
        return outputs if isinstance(outputs, ParalingError) else outputs[self._last][0]

    def _together(self, clips: dict[int, Any]) -> dict[int, Any]:
        """From the outputs or faults of one speaker's clips to their outcomes."""
        usable = {clip: o for clip, o in clips.items() if not isinstance(o, ParalingError)}
        if len(usable) < 2 and any(stage.kind == "speaker_vectors" for stage in self._estimators):
            fault = ParalingError("the speaker's only usable clip, and normalisation needs two")
            return clips | dict.fromkeys(usable, fault)
        if not usable:
            return clips
        joined = {s: _joined([outputs[s] for outputs in usable.values()]) for s in self._last_alone}
        scores = _FittedChain(self._estimators, joined, clips=len(usable)).output(self._last)
        return clips | dict(zip(usable, scores, strict=True))


class _FittedChain(Chain):
    """Over clips of one speaker."""

    def __init__(self, estimators: Mapping[Stage, Any], known: _Outputs, *, clips: int) -> None:
        super().__init__([""] * clips, {}, 0)
        self._fitted, self._known = estimators, known

    def known_estimator(self, stage: Stage) -> Any:
        return self._fitted[stage]

    def known_output(self, stage: Stage) -> Any | None:
        return self._known.get(stage)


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
