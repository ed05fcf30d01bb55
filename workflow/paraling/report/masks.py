"""Pruning masks as stretches of time, in the formats of Praat and Audacity."""

import numpy as np

from paraling.corpus.dataset import Clip
from paraling.evaluation.outcome import Mask

Stretch = tuple[float, float, str]  # start and end in seconds, and `kept`, `dropped` or `trimmed`

_LAST_WINDOW_SECONDS = 0.1  # frames stop at most this far before the end of their audio


def stretches(mask: Mask, hop: float, seconds: float) -> list[Stretch]:
    """Runs of equal frames, from the clip's start to its end, with any trimmed edges."""
    keep, offset = mask
    firsts = np.flatnonzero(np.r_[True, keep[1:] != keep[:-1]])
    starts = [0.0, *(offset + firsts * hop).tolist(), offset + len(keep) * hop]
    words = ["trimmed", *np.where(keep[firsts], "kept", "dropped").tolist(), "trimmed"]
    if starts[-1] > seconds - _LAST_WINDOW_SECONDS:
        del starts[-1], words[-1]
    edges = np.clip([*starts, seconds], 0, seconds).tolist()  # an encoder may pad the clip
    return [run for run in zip(edges, edges[1:], words, strict=False) if run[0] < run[1]]


def stretches_in_file(clip: Clip, mask: Mask, hop: float) -> list[Stretch]:
    start = clip.start or 0.0
    seconds = clip.seconds or len(mask.keep) * hop  # a clip with no audio has no length of its own
    return [(start + a, start + b, word) for a, b, word in stretches(mask, hop, seconds)]


def textgrid(runs: list[Stretch]) -> str:
    span = [f"xmin = {runs[0][0]:.6f}", f"xmax = {runs[-1][1]:.6f}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span]
    lines += ["tiers? <exists>", "size = 1", "item []:", "    item [1]:"]
    tier = ['class = "IntervalTier"', 'name = "pruning"', *span, f"intervals: size = {len(runs)}"]
    for number, (start, end, word) in enumerate(runs, 1):
        tier += [
            f"intervals [{number}]:",
            f"    xmin = {start:.6f}",
            f"    xmax = {end:.6f}",
            f'    text = "{word}"',
        ]
    return "\n".join([*lines, *(" " * 8 + line for line in tier), ""])


def audacity_labels(runs: list[Stretch]) -> str:
    return "".join(f"{a:.6f}\t{b:.6f}\t{word}\n" for a, b, word in runs)
