"""Divide clips by speaker. Only names and the seed decide, never the order of rows."""

import hashlib
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, combinations
from typing import NamedTuple

from paraling.corpus.dataset import Label
from paraling.errors import ParalingError

FEWEST_TRAIN_SPEAKERS = 2
_CANDIDATES = 100


class Speaker(NamedTuple):
    clips: list[int]
    classes: frozenset[str]


def leave_one_speaker_out(speakers: Mapping[int, str]) -> dict[str, list[int]]:
    """The test positions of each fold, which is named after its speaker."""
    positions = defaultdict(list)
    for position in sorted(speakers):
        positions[speakers[position]].append(position)
    return dict(sorted(positions.items()))


def speaker_folds(speakers: Mapping[int, str], count: int, seed: int | str) -> dict[str, list[int]]:
    """The test positions of folds "1" to `count`, which differ in size by one speaker at most."""
    positions = leave_one_speaker_out(speakers)
    if not 2 <= count <= len(positions):
        raise ParalingError(
            f"cannot make {count} folds from {len(positions)} speakers; "
            "there must be at least 2 folds, and a speaker for each"
        )
    order = _shuffled(positions, seed)
    return {
        str(fold + 1): sorted(chain.from_iterable(positions[name] for name in order[fold::count]))
        for fold in range(count)
    }


def by_speaker(speakers: Mapping[int, str], labels: Mapping[int, Label]) -> dict[str, Speaker]:
    """From each position's speaker. Numeric labels are no classes."""
    return {
        name: Speaker(clips, frozenset(y for c in clips if isinstance(y := labels.get(c), str)))
        for name, clips in leave_one_speaker_out(speakers).items()
    }


def hold_out_devel(speakers: Mapping[str, Speaker], seed: int | str) -> tuple[list[int], list[int]]:
    """Train and devel positions, with a quarter of the speakers in devel. Give it no test clip.

    Of a seeded sequence of candidates it takes the first that leaves the fewest classes out of
    train, and then out of devel.
    """
    classes_of = {name: speaker.classes for name, speaker in speakers.items()}
    if len(classes_of) <= FEWEST_TRAIN_SPEAKERS:
        raise ParalingError(
            f"too few speakers outside the test set: {len(classes_of)}, where training needs "
            f"{FEWEST_TRAIN_SPEAKERS} and devel 1"
        )
    in_all = Counter(chain.from_iterable(classes_of.values()))
    divisible = sum(count > 1 for count in in_all.values())

    best: Sequence[str] = ()
    fewest_missing = (math.inf, math.inf)
    for candidate in _devel_candidates(_shuffled(classes_of, f"devel {seed}"), seed):
        in_devel = Counter(chain.from_iterable(classes_of[name] for name in candidate))
        lost = sum(count == in_all[label] for label, count in in_devel.items())
        missing = (lost, divisible - len(in_devel))
        if missing < fewest_missing:
            best, fewest_missing = candidate, missing
        if missing == (0, 0):
            break
    return clips_of(speakers, speakers.keys() - set(best)), clips_of(speakers, best)


def clips_of(speakers: Mapping[str, Speaker], names: Iterable[str]) -> list[int]:
    return sorted(chain.from_iterable(speakers[name].clips for name in sorted(names)))


def _devel_candidates(order: list[str], seed: int | str) -> Iterator[Sequence[str]]:
    size = max((len(order) + 2) // 4, 2 if len(order) >= 5 else 1)
    if math.comb(len(order), size) <= _CANDIDATES:
        yield from combinations(order, size)
        return
    # Of the generator's methods, only random() is promised to be the same in every Python.
    draw = random.Random(seed).random
    for _ in range(_CANDIDATES):
        yield order[:size]
        for place in range(size):
            other = place + int(draw() * (len(order) - place))
            order[place], order[other] = order[other], order[place]


def _shuffled(names: Iterable[str], seed: int | str) -> list[str]:
    return [*_by_digest(tuple(names), seed)]


@lru_cache(maxsize=1024)  # a corpus's tasks mostly have the same speakers in each fold
def _by_digest(names: tuple[str, ...], seed: int | str) -> list[str]:
    def digest(name: str) -> bytes:
        return hashlib.sha256(f"{seed}:{name}".encode(errors="surrogatepass")).digest()

    return sorted(names, key=digest)


def speakers_in_turn(speakers: Mapping[str, Speaker], seed: int | str) -> list[str]:
    """A seeded order whose first few speakers have the classes in about the shares of them all."""
    alike = defaultdict(list)
    for name in _shuffled(speakers, seed):
        alike[speakers[name].classes].append(name)
    place = {name: n / len(names) for names in alike.values() for n, name in enumerate(names)}
    return sorted(place, key=place.__getitem__)
