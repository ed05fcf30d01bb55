"""What is worth knowing about a corpus's audio, though it stops nothing."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median_low

from paraling.audio.facts import AudioFacts
from paraling.corpus.dataset import Clip, Task
from paraling.wording import counted, first_few

_TELLING_UAR = 0.9
# About the 5 % point of Kuiper's test: a handful of clips can be told apart by chance.
_LEAST_EVIDENCE = 1.7


def audio_notes(
    clips: Sequence[Clip], facts_by_path: Mapping[str, AudioFacts], tasks: Sequence[Task]
) -> list[str]:
    """One sentence per finding. The tasks' labels are by position in `clips`."""
    corpora = defaultdict(list)
    for clip in clips:
        corpora[clip.corpus].append(clip)
    notes = [
        f"{corpus}: {note}"
        for corpus, its_clips in corpora.items()
        for note in _recording_notes(its_clips, facts_by_path)
    ]
    rates = [facts_by_path[clip.path].sample_rate for clip in clips]
    durations = [round(clip.seconds, 2) for clip in clips]
    for task in tasks:
        for name, unit, values in (("sample rate", "Hz", rates), ("duration", "s", durations)):
            if shortcut := _shortcut(task, values, unit):
                notes.append(
                    f"{task.corpus}: {name} alone nearly predicts {task.name}: {shortcut}. "
                    "A system may learn this in place of the voice."
                )
    return notes


def _recording_notes(clips: Sequence[Clip], facts: Mapping[str, AudioFacts]) -> Iterator[str]:
    rates = Counter(facts[clip.path].sample_rate for clip in clips)
    if len(rates) > 1:
        listed = ", ".join(f"{count} at {rate} Hz" for rate, count in sorted(rates.items()))
        yield (
            f"the clips have mixed sample rates ({listed}). All are resampled to one rate, "
            "but those recorded below it lack the highest frequencies."
        )
    if clipped := {clip.file for clip in clips if facts[clip.path].clipped}:
        yield f"clipping at full scale in {_listed(clipped, 'file')}."
    if silent := {_name(clip) for clip in clips if _is_silent(clip, facts[clip.path])}:
        yield f"silent audio in {_listed(silent, 'clip')}."


def _is_silent(clip: Clip, facts: AudioFacts) -> bool:
    start = clip.start or 0
    begun = bisect_right(facts.silences, (start, math.inf))
    return facts.silent or (begun > 0 and start + clip.seconds <= facts.silences[begun - 1][1])


def _name(clip: Clip) -> str:
    whole = clip.start is None and clip.end is None
    return clip.file if whole else f"{clip.file} from {clip.start or 0:g} s"


def _listed(names: set[str], noun: str) -> str:
    return f"{counted(len(names), noun)}: {first_few(sorted(names))}"


def _shortcut(task: Task, values: Sequence[float], unit: str) -> str | None:
    """In words, the range of values that best tells one class from the rest, if it nearly does."""
    everyone = sorted(values[position] for position in task.labels)
    telling = []
    for name, positions in _classes(task).items():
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


def _classes(task: Task) -> dict[str, list[int]]:
    if task.kind == "regression" and task.labels:
        middle = median_low(map(float, task.labels.values()))
        lower = [position for position, value in task.labels.items() if float(value) <= middle]
        return {f"values up to {middle:g}": lower}
    classes = defaultdict(list)
    for position, label in task.labels.items():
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
