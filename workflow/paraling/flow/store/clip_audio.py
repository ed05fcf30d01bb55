"""The samples of the dataset's clips, refused unless they are those that the check saw."""

import json
from collections.abc import Iterator

import numpy as np

from paraling.audio.changes import apply_changes
from paraling.audio.probe import probe_files
from paraling.audio.probe_cache import state_of
from paraling.audio.reading import read_segments
from paraling.corpus.dataset import Clip
from paraling.errors import ParalingError
from paraling.flow.plan import ClipVariant, Plan
from paraling.parts.stage import Stage


def prepared_signals(
    plan: Plan, audio: Stage, variants: list[ClipVariant]
) -> Iterator[tuple[np.ndarray, float]]:
    """Each variant's changed and prepared samples, and the second of its clip where they start."""
    preparation, clips = audio.new_estimator(), [plan.dataset.clips[v.clip] for v in variants]
    one_each = {(clip.path, clip.channel): clip for clip in clips}
    states = {track: _checked_state(clip) for track, clip in one_each.items()}
    signals = read_segments([clip.segment for clip in clips], preparation.sample_rate)
    for clip, variant, signal in zip(clips, variants, signals, strict=True):
        if str(state_of(clip.path)) != states[clip.path, clip.channel]:
            raise _changed(clip)
        start = 0.0
        for use, change in map(json.loads, variant.changes):
            seed = f"{plan.config.seed} {use} {clip.digest} {clip.start} {clip.end}"
            signal, offset = apply_changes(signal, preparation.sample_rate, [change], seed)
            start += offset
        signal, offset = preparation.with_offset(signal)
        yield signal, start + offset


def _checked_state(clip: Clip) -> str:
    """The file's size and times. Where they are not those of the check, its audio must be."""
    if str(state_of(clip.path)) == clip.file_state:
        return clip.file_state
    facts = probe_files([clip.path], None, clip.channel)[clip.path]
    if facts.digest != clip.digest:
        raise _changed(clip)
    return facts.file_state


def _changed(clip: Clip) -> ParalingError:
    return ParalingError(f"{clip.path} has changed since this run checked it. Run again.")
