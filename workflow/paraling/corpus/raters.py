"""Several ratings of a clip as one label, and how well the raters agree."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

Rating = TypeVar("Rating", bound=Hashable)


@dataclass(frozen=True)
class Raters:
    """How a task's labels were made from ratings."""

    method: Literal["vote", "mean"]
    clips: int  # with at least one rating
    ratings: int
    fewest: int  # ratings of one clip
    most: int
    ties: int  # clips that got no label, since no rating was the most frequent
    alpha: float | None  # Krippendorff's; None where no clip has two ratings, or all are equal

    @classmethod
    def of(cls, method: Literal["vote", "mean"], units: Sequence[Sequence[Hashable]]) -> "Raters":
        """`units` has each clip's ratings."""
        counts = [len(unit) for unit in units if unit] or [0]
        ties = sum(winner(unit) is None for unit in units if unit and method == "vote")
        alpha = krippendorff_alpha(units, interval=method == "mean")
        return cls(
            method, sum(map(bool, counts)), sum(counts), min(counts), max(counts), ties, alpha
        )

    @property
    def level(self) -> str:
        return "nominal" if self.method == "vote" else "interval"

    @property
    def sentence(self) -> str:
        """The method, the ties and the agreement, as a methods section would give them."""
        count = f"{self.fewest} to {self.most}" if self.fewest < self.most else self.most
        rule = "most frequent" if self.method == "vote" else "mean"
        text = f"Each label is the {rule} of a clip's {count} rating{'s' * (self.most != 1)}."
        if self.ties:
            text += f" {self.ties:,} of {self.clips:,} clips had a tie, and got no label."
        elif self.method == "vote":
            text += " No clip had a tie."
        alpha = "not defined" if self.alpha is None else f"{self.alpha:.2f}"
        return f"{text} The raters' agreement (Krippendorff's alpha, {self.level}) is {alpha}."


def winner(ratings: Iterable[Rating]) -> Rating | None:
    """Return the most frequent of some ratings, or None for a tie."""
    (best, votes), *others = Counter(ratings).most_common(2)
    return None if others and others[0][1] == votes else best


def krippendorff_alpha(units: Iterable[Sequence[Hashable]], *, interval: bool) -> float | None:
    """Return 1 less the disagreement within clips, as a share of that between any two ratings.

    `units` has each clip's ratings, from any number of raters. Two ratings differ by 0 or 1, or
    with `interval` by their squared difference. None means that alpha is not defined.
    """
    units = [unit for unit in units if len(unit) > 1]
    pooled = [rating for unit in units for rating in unit]
    if len(set(pooled)) < 2:
        return None
    within = math.fsum(_differences(unit, interval) / (len(unit) - 1) for unit in units)
    return 1 - within * (len(pooled) - 1) / _differences(pooled, interval)


def _differences(ratings: Sequence[Any], interval: bool) -> float:
    """Return the sum of the differences over all ordered pairs of ratings."""
    if not interval:
        return len(ratings) ** 2 - sum(count**2 for count in Counter(ratings).values())
    mean = math.fsum(ratings) / len(ratings)
    return 2 * len(ratings) * math.fsum((rating - mean) ** 2 for rating in ratings)
