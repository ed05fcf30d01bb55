"""What differs between the classes: the clearest effects on the page, and all in an export."""

import re
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from paraling.audio.recording_measures import TIMING
from paraling.evaluation.differences import Effect
from paraling.evaluation.results import TaskResults
from paraling.report.blocks import Chapter, Group, Table, place
from paraling.report.text import fixed, write_csv
from paraling.wording import counted

_ROWS, _LEAST_ROWS = 15, 3  # on the page: for a task, and for each of its classes
# eGeMAPS's contours, by patterns of openSMILE's names: the plain name, and the unit.
_CONTOURS = {
    r"F0semitoneFrom27\.5Hz": ("pitch", "semitones"),
    "loudness": ("loudness", ""),
    "spectralFlux": ("spectral change", ""),
    r"mfcc(\d)": (r"MFCC \1", ""),
    "jitterLocal": ("jitter", ""),
    "shimmerLocaldB": ("shimmer", "dB"),
    "HNRdBACF": ("harmonics-to-noise ratio", "dB"),
    "logRelF0-H1-H2": ("first harmonic over the second", "dB"),
    "logRelF0-H1-A3": ("first harmonic over the third formant", "dB"),
    r"F(\d)(frequency|bandwidth)": (r"formant \1's \2", "Hz"),
    r"F(\d)amplitudeLogRelF0": (r"formant \1's relative level", "dB"),
    "alphaRatio": ("energy above 1 kHz over that below", "dB"),
    "hammarbergIndex": ("spectral peak below 2 kHz over that above", "dB"),
    r"slope(\d+)-(\d+)": (r"spectral slope from \1 to \2 Hz", ""),
}
_FRAMES = {"V": " in voiced sounds", "UV": " in unvoiced sounds"}
_FUNCTIONALS = {
    "amean": "mean",
    "stddevNorm": "deviation over mean",
    "percentile20.0": "20th percentile",
    "percentile50.0": "median",
    "percentile80.0": "80th percentile",
    "pctlrange0-2": "range",
    "meanRisingSlope": "steepness of rises",
    "stddevRisingSlope": "variation in the steepness of rises",
    "meanFallingSlope": "steepness of falls",
    "stddevFallingSlope": "variation in the steepness of falls",
}
_OTHERS = {
    "loudnessPeaksPerSec": "loudness peaks per second",
    "VoicedSegmentsPerSec": "voiced stretches per second",
    "MeanVoicedSegmentLengthSec": "length of voiced stretches, mean (s)",
    "StddevVoicedSegmentLengthSec": "length of voiced stretches, deviation (s)",
    "MeanUnvoicedSegmentLength": "length of unvoiced stretches, mean (s)",
    "StddevUnvoicedSegmentLength": "length of unvoiced stretches, deviation (s)",
    "equivalentSoundLevel_dBp": "sound level (dB)",
}


def plain_name(measure: str) -> str:
    """An eGeMAPS measure's name in words, with its unit. Any other name stays as it is."""
    contour, _, functional = re.sub("_sma3(nz)?", "", measure).partition("_")
    frames = "".join(re.findall("U?V", contour))
    for pattern, (words, unit) in _CONTOURS.items():
        if match := re.fullmatch(pattern, contour.replace(frames, "")):
            name = f"{match.expand(words)}{_FRAMES.get(frames, '')}, {_FUNCTIONALS[functional]}"
            if not unit or functional == "stddevNorm":
                return name
            return f"{name} ({unit}{'/s' * functional.endswith('Slope')})"
    return _OTHERS.get(measure, measure)


def chapter(tasks: list[TaskResults]) -> Chapter:
    shown = [task for task in tasks if task.outcome.effects]
    introduction = (
        "This describes the corpus, and not what a system uses. Loudness also follows the "
        "microphone, and any measure can follow a covariate, so read it with the controls."
    )
    if not _has_egemaps(tasks):
        introduction += (
            " Only pause timing was measured. For pitch, loudness and voice quality, set "
            "report: {egemaps: sample}, which runs openSMILE."
        )
    groups = [Group(task.title, [_table(task)], folded=task is not shown[0]) for task in shown]
    return Chapter("differences", "What differs between the classes", introduction, groups)


def write_effects(task: TaskResults, folder: Path) -> None:
    """Every effect as a row of numbers, in a file under `folder`."""
    rows = [
        {"name": plain_name(effect.measure), **asdict(effect), "direction": effect.direction}
        for effect in task.outcome.effects
    ]
    if rows:
        path = folder / place("differences.csv", *task.owners)
        write_csv(path, [[*rows[0]], *([*row.values()] for row in rows)])


def effect_sentences(tasks: list[TaskResults]) -> str:
    """For the methods text."""
    if not any(task.outcome.effects for task in tasks):
        return ""
    also = " and the eGeMAPS set (Eyben et al. 2016)" * _has_egemaps(tasks)
    if excerpts := {effect.excerpt for task in tasks for effect in task.outcome.effects} - {None}:
        also += f", which was taken on up to {excerpts.pop():g} s of a seeded sample of clips,"
    return (
        f"Measures of pause timing{also} were related to the labels on ranks, within speakers "
        "where labels varied there. The effect sizes' intervals count speakers, and have "
        "Bonferroni's correction for a task's measures and classes."
    )


def _has_egemaps(tasks: list[TaskResults]) -> bool:
    return any(effect.measure not in TIMING for task in tasks for effect in task.outcome.effects)


def _table(task: TaskResults) -> Table:
    effects = task.outcome.effects
    ranked = sorted(effects, key=lambda e: (e.label, e.direction == "unclear", -abs(e.size)))
    by_class = [[*own] for _, own in groupby(ranked, key=lambda effect: effect.label)]
    shown = [
        effect for own in by_class for effect in own[: max(_ROWS // len(by_class), _LEAST_ROWS)]
    ]
    within = sum(effect.within_speakers for effect in effects)
    design = {0: "between", len(effects): "within"}.get(within, "within or between")
    if task.regression:
        header = ["Measure", "With higher values", "Correlation", "Interval"]
        header += ["Upper half", "Lower half"]
        note = f"Rank correlations {design} speakers."
    else:
        header = ["Class", "Measure", "In the class", "d", "Interval", "Its median", "Others'"]
        note = f"Cohen's d of ranks, for each class against the others, {design} speakers."
    clear = sum(effect.direction != "unclear" for effect in effects)
    note += (
        f" Of {counted(len(effects), 'effect')}, {clear:,} {'is' if clear == 1 else 'are'} clear: "
        "the 95 % intervals count speakers, and are corrected for their number. The last columns "
        "are medians of the speakers' means. The folder exports/differences has all effects."
    )
    if sampled := [effect for effect in effects if effect.excerpt]:
        clips, speakers = max(e.clips for e in sampled), max(e.speakers for e in sampled)
        note += (
            f" The eGeMAPS measures rest on a sample: up to {sampled[0].excerpt:g} s from each of "
            f"{clips:,} clips by {speakers:,} speakers. For a paper, measure all audio with "
            "report: {egemaps: all}."
        )
    return Table(
        place("measures", *task.owners),
        "The largest effects",
        header,
        [*map(_row, shown)],
        note,
        text_columns=len(header) - 4,
    )


def _row(effect: Effect) -> list[str]:
    size, low, high = (fixed(n, 2, signed=True) for n in (effect.size, effect.low, effect.high))
    return [
        *filter(None, [effect.label]),
        plain_name(effect.measure),
        effect.direction,
        size,
        f"{low} to {high}",
        *(f"{median:z.4g}" for median in (effect.median, effect.others_median)),
    ]
