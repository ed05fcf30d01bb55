"""A few pruned clips, as spectrograms and, on request, as sound."""

import io
from typing import Any

import numpy as np

from paraling.audio.reading import read_segments
from paraling.corpus.dataset import Clip
from paraling.evaluation.outcome import PruningExhibit
from paraling.evaluation.results import TaskResults
from paraling.report import figures
from paraling.report.blocks import Block, Picture, Sound, place
from paraling.report.masks import stretches
from paraling.report.text import percent
from paraling.wording import value_text

_CLIPS = 3
_SECONDS = 10.0  # shown of each
_RATE = 16_000
_WINDOW = 256
_MOST_COLUMNS = 400


def clip_name(clip: Clip) -> str:
    """The file, and the times and channel that tell the clip from others of that file."""
    name, start = clip.file, clip.start or 0.0
    if clip.start is not None or clip.end is not None:
        end = start + clip.seconds if clip.path else clip.end
        name += f" from {start:.3f} s" if end is None else f" {start:.3f}-{end:.3f} s"
    return name if clip.channel is None else f"{name} channel {clip.channel_name}"


def example_clips(task: TaskResults, exhibit: PruningExhibit) -> list[int]:
    """For the first few classes, the pruned devel clip with the median share of dropped frames."""
    masks = {clip: mask.keep for clip, mask in exhibit.devel_masks.items()}
    pruned = [clip for clip, mask in masks.items() if not mask.all()] or list(masks)
    by_label: dict[str | float, list[int]] = {}
    for clip in sorted(pruned, key=lambda clip: (masks[clip].mean(), clip)):
        by_label.setdefault(task.task.labels[clip], []).append(clip)
    return [clips[len(clips) // 2] for _, clips in sorted(by_label.items())[:_CLIPS]]


def blocks(
    task: TaskResults, exhibit: PruningExhibit, owners: tuple[str, ...], config: dict[str, Any]
) -> list[Block]:
    panels, sounds, names = [], [], []
    for number, position in enumerate(example_clips(task, exhibit), 1):
        clip, mask = task.dataset.clips[position], exhibit.devel_masks[position]
        if not clip.path or config["corpora"][clip.corpus].get("noise"):
            continue  # there is no audio on disk, or it is not what was pruned
        end = (clip.start or 0.0) + _SECONDS if clip.seconds > _SECONDS else clip.end
        (signal,) = read_segments([clip.segment._replace(end=end)], _RATE)
        label = value_text(task.task.labels[position])[:30]
        runs = stretches(mask, exhibit.hop, len(signal) / _RATE)
        panels.append(
            figures.Spectrogram(
                f"{number}. {label}: {percent(1 - mask.keep.mean())} % dropped",
                _decibels(signal),
                len(signal) / _RATE,
                _RATE / 2000,
                [(a, b) for a, b, word in runs if word == "dropped"],
            )
        )
        names.append(f"{number}. {clip_name(clip)}")
        if config["report"]["embed_audio"]:
            sounds.append(Sound(names[-1], _flac(signal)))
    if not panels:
        return []
    picture = Picture(
        place("pruned_clips", *owners),
        "What was pruned",
        f"Dropped frames are shaded orange, under a bar. Typical devel clips, up to {_SECONDS:g} s "
        f"of each: {'; '.join(names)}.",
        figures.saved(figures.spectrograms(panels), config["report"]["figures"]),
    )
    return [picture, *sounds]


def _decibels(signal: np.ndarray) -> np.ndarray:
    emphasised = np.pad(signal[1:] - 0.97 * signal[:-1], _WINDOW // 2)
    hop = max(_WINDOW // 2, len(signal) // _MOST_COLUMNS)
    frames = np.lib.stride_tricks.sliding_window_view(emphasised, _WINDOW)[::hop]
    power = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW))).T ** 2 + 1e-12
    return 10 * np.log10(power / max(power.max(), 1e-4))  # silence stays white


def _flac(signal: np.ndarray) -> bytes:
    import soundfile

    buffer = io.BytesIO()
    soundfile.write(buffer, signal, _RATE, format="FLAC")
    return buffer.getvalue()
