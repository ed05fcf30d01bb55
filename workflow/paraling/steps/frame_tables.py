"""A shard's frames as Parquet: one row per frame, in row groups of whole clips."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from paraling.corpus.dataset import Clip
from paraling.features.frames import Frames
from paraling.steps.clip_tables import (
    from_fixed_lists,
    identity_columns,
    read_annotation,
    to_fixed_lists,
    writing,
)
from paraling.steps.memory import MEMORY

GROUP_VALUES = 4_000_000
MOST_NAMED_COLUMNS = 256  # wider frames, an encoder's, are one list column
_TILE_ROWS = 512  # transposing in tiles stays in the CPU's cache


def write_frames(path: Path, clips: list[Clip], extracted: Iterable[Frames]) -> None:
    """`extracted` yields one clip at a time."""
    groups: list[list[int]] = []
    with writing(path) as writer:
        for group in _grouped(extracted):
            done = sum(map(len, groups))
            groups.append([int(frames.lengths[0]) for frames in group])
            identity = pa.table(identity_columns(clips[done : done + len(group)]))
            table = identity.take(np.repeat(np.arange(len(group)), groups[-1]))
            columns = dict(zip(table.column_names, table.columns, strict=True))
            columns["frame"] = np.concatenate([np.arange(n, dtype=np.int32) for n in groups[-1]])
            values = np.concatenate([frames[0] for frames in group])
            names, hop = list(group[0].names or ()), group[0].hop
            if len(names) > MOST_NAMED_COLUMNS:
                columns["values"] = to_fixed_lists(values)
            else:
                columns |= zip(names, _transposed(values), strict=True)
            writer.write(columns)
        writer.annotate({"names": names, "hop": hop, "groups": groups})


class FrameShard:
    def __init__(self, path: Path) -> None:
        self.path = path
        layout = read_annotation(path)
        self.names: tuple[str, ...] = tuple(layout["names"])
        self.hop: float = layout["hop"]
        self.lengths = [length for group in layout["groups"] for length in group]
        self._starts = [
            (number, int(start))
            for number, group in enumerate(layout["groups"])
            for start in np.cumsum([0, *group[:-1]])
        ]

    def read(self, position: int) -> np.ndarray:
        group, start = self._starts[position]
        values = MEMORY.recall((self.path, group), lambda: self._read_group(group))
        return values[start : start + self.lengths[position]]

    def _read_group(self, group: int) -> np.ndarray:
        is_wide = len(self.names) > MOST_NAMED_COLUMNS
        with pq.ParquetFile(self.path) as file:
            wanted = ["values"] if is_wide else list(self.names)
            table = file.read_row_group(group, wanted, use_threads=False)
        if is_wide:
            return from_fixed_lists(table["values"])
        columns = np.stack([column.to_numpy() for column in table.columns])
        values = np.empty(columns.shape[::-1], columns.dtype)
        for start in range(0, len(values), _TILE_ROWS):
            values[start : start + _TILE_ROWS] = columns[:, start : start + _TILE_ROWS].T
        return values


open_shard = cache(FrameShard)


def _transposed(values: np.ndarray) -> np.ndarray:
    columns = np.empty(values.shape[::-1], values.dtype)
    for start in range(0, len(values), _TILE_ROWS):
        columns[:, start : start + _TILE_ROWS] = values[start : start + _TILE_ROWS].T
    return columns


def _grouped(extracted: Iterable[Frames]) -> Iterator[list[Frames]]:
    group: list[Frames] = []
    size = 0
    for frames in extracted:
        group.append(frames)
        size += frames[0].size
        if size >= GROUP_VALUES:
            yield group
            group, size = [], 0
    if group:
        yield group
