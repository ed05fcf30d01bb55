"""Apply a stage that learns nothing to one shard, once for all tasks and folds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from paraling.errors import ParalingError
from paraling.flow.plan import ClipVariant, FoldClips, Plan
from paraling.flow.store.clip_audio import prepared_signals
from paraling.flow.store.clip_tables import identity_columns, to_column, writing
from paraling.flow.store.frame_tables import write_frames
from paraling.flow.store.stored_chain import ShardChain
from paraling.parts.chain import Chain
from paraling.parts.contract import AUDIO
from paraling.parts.stage import Stage


def apply_to_shard(
    plan: Plan, outputs: list[Path], stage: Stage, variants: list[ClipVariant]
) -> None:
    chain = ShardChain(plan, FoldClips([], variants), {stage})
    audio = [below for below in plan.computed_with(stage) if below.part is AUDIO]
    results = _clip_by_clip(chain, stage, audio[0]) if audio else [(chain.output(stage), 0.0)]
    if stage.part.gives == "frames":
        write_frames(outputs[0], chain.clips, results)
        return
    vectors = np.vstack([output for output, _ in results], dtype=np.float32)
    with writing(outputs[0]) as writer:
        writer.write(identity_columns(chain.clips) | {"values": to_column(vectors)})
        writer.annotate({"names": chain.feature_names(stage)})


def _clip_by_clip(shard: ShardChain, stage: Stage, audio: Stage) -> Iterator[tuple[Any, float]]:
    """Each clip's output and offset. Only one clip's samples and frames are held at a time."""
    estimators = {below: shard.estimator(below) for below in shard.plan.computed_with(stage)}
    signals = prepared_signals(shard.plan, audio, shard.variants)
    for done, (clip, (signal, offset)) in enumerate(zip(shard.clips, signals, strict=True), 1):
        try:
            yield Chain(1, outputs={audio: [signal]}, estimators=estimators).output(stage), offset
        except ParalingError as error:
            raise ParalingError(f"{clip.path}: {error}") from None
        print(f"{done} of {len(shard.clips)} clips", flush=True)
