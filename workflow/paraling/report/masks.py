"""Pruning masks as stretches of time, in the formats of Praat and Audacity."""

import numpy as np

from paraling.corpus.dataset import Clip

Stretch = tuple[float, float, bool]  # start and end in seconds, and whether it is kept


def stretches(mask: np.ndarray, hop: float, seconds: float) -> list[Stretch]:
    """Runs of equal frames, from the clip's start. The last reaches the clip's end."""
    firsts = np.flatnonzero(np.r_[True, mask[1:] != mask[:-1]])
    firsts = firsts[firsts * hop < seconds]  # an encoder may pad the clip
    starts = (firsts * hop).tolist()
    return list(zip(starts, [*starts[1:], seconds], mask[firsts].tolist(), strict=True))


def stretches_in_file(clip: Clip, mask: np.ndarray, hop: float) -> list[Stretch]:
    offset = clip.start or 0.0
    seconds = clip.seconds or len(mask) * hop  # a clip with no audio has no length of its own
    return [(offset + a, offset + b, kept) for a, b, kept in stretches(mask, hop, seconds)]


def textgrid(runs: list[Stretch]) -> str:
    span = [f"xmin = {runs[0][0]:.6f}", f"xmax = {runs[-1][1]:.6f}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span]
    lines += ["tiers? <exists>", "size = 1", "item []:", "    item [1]:"]
    tier = ['class = "IntervalTier"', 'name = "pruning"', *span, f"intervals: size = {len(runs)}"]
    for number, (start, end, kept) in enumerate(runs, 1):
        tier += [
            f"intervals [{number}]:",
            f"    xmin = {start:.6f}",
            f"    xmax = {end:.6f}",
            f'    text = "{"kept" if kept else "dropped"}"',
        ]
    return "\n".join([*lines, *(" " * 8 + line for line in tier), ""])


def audacity_labels(runs: list[Stretch]) -> str:
    return "".join(f"{a:.6f}\t{b:.6f}\t{'kept' if kept else 'dropped'}\n" for a, b, kept in runs)
