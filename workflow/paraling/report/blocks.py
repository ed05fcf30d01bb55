"""The parts of the page. Tables and pictures are also exported, under their `place`."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import ClassVar

from paraling.files import slug


def place(name: str, *owners: str) -> PurePosixPath:
    """Where an export goes, without its suffix. `owners` are the user's corpus, task, system."""
    return PurePosixPath(*map(slug, owners), name)


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"
    place: PurePosixPath
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    text_columns: int = 1  # the leading ones; the rest hold numbers
    shades: list[list[float]] | None = None  # from 0 to 1, for each cell that holds a number
    muted_from: int | None = None  # the first of the rows that are only there to compare with


@dataclass(frozen=True)
class Picture:
    kind: ClassVar = "picture"
    place: PurePosixPath
    title: str
    note: str
    files: dict[str, bytes]  # by format; the page shows the SVG


@dataclass(frozen=True)
class Sound:
    kind: ClassVar = "sound"
    title: str
    flac: bytes


Block = Table | Picture | Sound


@dataclass(frozen=True)
class Group:
    title: str
    blocks: list[Block]
    folded: bool = True


@dataclass(frozen=True)
class Chapter:
    anchor: str
    title: str
    introduction: str
    groups: list[Group] = field(default_factory=list)


class Footnotes:
    """Numbers a table's caveats as they occur."""

    def __init__(self) -> None:
        self._marks: list[str] = []

    def on(self, text: str, marks: list[str]) -> str:
        self._marks += [mark for mark in dict.fromkeys(marks) if mark not in self._marks]
        return text + "".join(f" [{self._marks.index(m) + 1}]" for m in dict.fromkeys(marks))

    @property
    def lines(self) -> list[str]:
        return [f"[{n}] {mark.rstrip('.')}." for n, mark in enumerate(self._marks, 1)]

    def after(self, note: str) -> str:
        return " ".join([note, *self.lines]).strip()
