"""What is worth knowing about a corpus's audio, though it stops nothing."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

from paraling.audio.facts import AudioFacts
from paraling.corpus.dataset import Clip, Label, Task, TaskKind
from paraling.wording import counted, first_few

_TELLING_UAR = 0.9
# About the 5 % point of Kuiper's test: a handful of clips can be told apart by chance.
_LEAST_EVIDENCE = 1.7


class Finding(NamedTuple):
    note: str  # whole sentences, for the check and the report
    mark: str  # a few words, to stand beside every score of the task


def audio_notes(clips: Sequence[Clip], facts: Sequence[AudioFacts]) -> list[str]:
    """A sentence for each oddity of a corpus's recordings. `facts` has an entry for each clip."""
    corpora = defaultdict(list)
    for clip, its_facts in zip(clips, facts, strict=True):
        if clip.path:
            corpora[clip.corpus].append((clip, its_facts))
    return [
        f"{corpus}: {note}" for corpus, heard in corpora.items() for note in _recording_notes(heard)
    ]


def shortcuts(task: Task, clips: Sequence[Clip], facts: Sequence[AudioFacts]) -> list[Finding]:
    """The properties of the recordings that nearly give the task's label away."""
    labels = {position: label for position, label in task.labels.items() if clips[position].path}
    rates = {position: facts[position].sample_rate for position in labels}
    durations = {position: round(clips[position].seconds, 2) for position in labels}
    classes = _classes(labels, task.kind)
    return [
        Finding(
            f"{task.corpus}: {name} alone nearly predicts {task.name}: {shortcut}. "
            "A system may learn this in place of the voice.",
            f"{name} alone nearly predicts the label",
        )
        for name, unit, values in (("sample rate", "Hz", rates), ("duration", "s", durations))
        if (shortcut := _shortcut(classes, values, unit))
    ]


def _recording_notes(clips: Sequence[tuple[Clip, AudioFacts]]) -> Iterator[str]:
    rates = Counter(facts.sample_rate for _, facts in clips)
    if len(rates) > 1:
        listed = ", ".join(f"{count} at {rate} Hz" for rate, count in sorted(rates.items()))
        yield (
            f"the clips have mixed sample rates ({listed}). All are resampled to one rate, "
            "but those recorded below it lack the highest frequencies."
        )
    if clipped := {clip.file for clip, facts in clips if facts.clipped}:
        yield f"clipping at full scale in {_listed(clipped, 'file')}."
    if silent := {_name(clip) for clip, facts in clips if _is_silent(clip, facts)}:
        yield f"silent audio in {_listed(silent, 'clip')}."


def _is_silent(clip: Clip, facts: AudioFacts) -> bool:
    start = clip.start or 0
    begun = bisect_right(facts.silences, (start, math.inf))
    return facts.silent or (begun > 0 and start + clip.seconds <= facts.silences[begun - 1][1])


def _name(clip: Clip) -> str:
    whole = clip.start is None and clip.end is None
    name = clip.file if whole else f"{clip.file} from {clip.start or 0:g} s"
    return name if clip.channel is None else f"{name} on channel {clip.channel_name}"


def _listed(names: set[str], noun: str) -> str:
    return f"{counted(len(names), noun)}: {first_few(sorted(names))}"


def _shortcut(classes: dict[str, list[int]], values: Mapping[int, float], unit: str) -> str | None:
    """In words, the range of values that best tells one class from the rest, if it nearly does."""
    everyone = sorted(values.values())
    telling = []
    for name, positions in classes.items():
        if not (others := len(everyone) - len(positions)):
            continue
        lead, low, high = _best_range([values[position] for position in positions], everyone)
        evidence = lead * math.sqrt(len(positions) * others / len(everyone))
        if (uar := (1 + lead) / 2) >= _TELLING_UAR and evidence >= _LEAST_EVIDENCE:
            telling.append((round(uar, 9), name, low, high))
    if not telling:
        return None
    uar, name, low, high = max(telling)
    span = f"{low:g}" if low == high else f"{low:g} to {high:g}"
    return f"{span} {unit} tells {name} from the rest with {100 * uar:.0f} % UAR"


def _classes(labels: Mapping[int, Label], kind: TaskKind) -> dict[str, list[int]]:
    """Each class's clips, by its name in a sentence. For regression, the lower half is a class."""
    if kind == "regression" and labels:
        middle = median_low(map(float, labels.values()))
        lower = [position for position, value in labels.items() if float(value) <= middle]
        return {f"values up to {middle:g}": lower}
    classes = defaultdict(list)
    for position, label in labels.items():
        classes[f"'{label}'"].append(position)
    return classes


def _best_range(members: list[float], everyone: list[float]) -> tuple[float, float, float]:
    """The highest share of members less share of others in any range, and that range's ends."""
    members = sorted(members)
    others = len(everyone) - len(members)

    def lead(members_below: int, all_below: int) -> float:
        return members_below / len(members) - (all_below - members_below) / others

    lowest = (math.inf, math.nan)
    best = (-math.inf, math.nan, math.nan)
    for value in dict.fromkeys(members):
        before = lead(bisect_left(members, value), bisect_left(everyone, value))
        through = lead(bisect_right(members, value), bisect_right(everyone, value))
        lowest = min(lowest, (before, value))
        best = max(best, (through - lowest[0], lowest[1], value))
    return best
