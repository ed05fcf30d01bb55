"""From one shard's audio to frames, or straight to functionals."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from paraling.audio.noise import add_noise
from paraling.audio.reading import read_segments
from paraling.corpus.dataset import Clip
from paraling.errors import ParalingError
from paraling.steps.clip_tables import identity_columns, to_column, writing
from paraling.steps.frame_tables import write_frames
from paraling.steps.worksheet import Worksheet
from paraling.systems.stage import Stage


def extract(
    sheet: Worksheet, outputs: list[Path], *, stage: str, corpus: str, noise: str, shard: int
) -> None:
    front_end = sheet.stages[stage]
    clips = [sheet.dataset.clips[clip] for clip in sheet.shards[corpus, shard]]
    extracted = _extracted(front_end, clips, noise, sheet.config["seed"])
    if front_end.part.output == "frames":
        write_frames(outputs[0], clips, extracted)
        return
    with writing(outputs[0]) as writer:
        writer.write(identity_columns(clips) | {"values": to_column(np.vstack([*extracted]))})
        writer.annotate({"names": front_end.new_estimator().get_feature_names_out().tolist()})


def _extracted(front_end: Stage, clips: list[Clip], noises: str, seed: int) -> Iterator[Any]:
    extractor, rate = front_end.new_estimator(), front_end.sample_rate
    signals = read_segments([clip.segment for clip in clips], rate)
    for done, (clip, signal) in enumerate(zip(clips, signals, strict=True), 1):
        for kind, snr, use in (noise.split() for noise in noises.split("+") if noise):
            clip_seed = f"{seed} {use} {clip.digest} {clip.start} {clip.end}"
            signal = add_noise(signal, rate, kind=kind, snr=float(snr), seed=clip_seed)
        try:
            yield extractor.transform([signal])
        except ParalingError as error:
            raise ParalingError(f"{clip.path}: {error}") from None
        print(f"{done} of {len(clips)} clips", flush=True)
