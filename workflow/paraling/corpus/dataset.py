"""Checked clips, labels and folds: all that a run knows about its corpora."""

from dataclasses import dataclass, field
from typing import Literal

from paraling.audio.reading import Segment
from paraling.corpus.raters import Raters
from paraling.corpus.scoring import Scoring

Label = str | float
TaskKind = Literal["classification", "regression"]


@dataclass(frozen=True, slots=True)
class Clip:
    """A recording or a stretch of one, identified by (corpus, file, start, end, channel)."""

    corpus: str
    file: str  # as the user's table has it, with forward slashes
    start: float | None  # seconds
    end: float | None
    path: str  # absolute; empty for a clip with no audio, whose digest is empty and seconds 0
    speaker: str  # unique within the corpus only
    digest: str  # of the file's decoded audio
    seconds: float
    groups: dict[str, str] = field(default_factory=dict, compare=False)
    channel: int | None = None  # from 0; None where the channels are averaged
    file_state: str = field(default="", compare=False)  # the file's size and times at the check

    @property
    def key(self) -> str:
        return repr((self.corpus, self.file, self.start, self.end, self.channel))

    @property
    def segment(self) -> Segment:
        return Segment(self.path, self.start, self.end, self.channel)

    @property
    def channel_name(self) -> str | None:
        return channel_name(self.channel)


def channel_name(channel: int | None) -> str | None:
    """A channel as tables show it: a letter, since tools count from either 0 or 1."""
    return None if channel is None else chr(ord("A") + channel)


@dataclass(frozen=True)
class Fold:
    """Positions in `Dataset.clips`. Train and devel clips have labels; test clips may have none."""

    name: str
    train: list[int]
    devel: list[int]
    test: list[int]  # empty where a split has only train and devel
    repeat: int = 1  # its draw of the speaker folds; each draw tests every clip once
    borrowed: list[int] = field(default_factory=list)  # other corpora's, which it may train on too


@dataclass(frozen=True)
class Task:
    corpus: str
    name: str
    kind: TaskKind
    labels: dict[int, Label]  # by position in `Dataset.clips`; unlabelled clips are absent
    folds: list[Fold]
    protocol: str  # in words, for the report: "leave one speaker out"
    speaker_overlap: bool = False
    scoring: Scoring = field(default_factory=Scoring)
    raters: Raters | None = None  # how its labels were made, if from several ratings
    marks: list[str] = field(default_factory=list)  # findings of the check that bear on its scores

    @property
    def clips(self) -> list[int]:
        """All that some fold uses, with a label or without."""
        return sorted({*self.labels, *(clip for fold in self.folds for clip in fold.test)})

    @property
    def classes(self) -> list[str]:
        """Sorted, as the columns of every system's outputs are. Regression has none."""
        return [] if self.kind == "regression" else sorted(set(map(str, self.labels.values())))


@dataclass(frozen=True)
class Dataset:
    clips: list[Clip]  # corpus by corpus, in the order of their rows
    tasks: list[Task]
    notes: list[str] = field(default_factory=list)  # worth knowing, but not faults
    skipped: list[str] = field(default_factory=list)  # each clip left out, with its row and cause
    # The tables' column names, as `read_features` takes them, so that none becomes a feature.
    columns: dict[str, list[str]] = field(default_factory=dict, compare=False)
