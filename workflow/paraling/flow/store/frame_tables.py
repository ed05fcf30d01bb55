"""A shard's frames as Parquet: one row per frame, in row groups of whole clips."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from paraling.corpus.dataset import Clip
from paraling.features.frames import Frames
from paraling.flow.store.clip_tables import (
    from_fixed_lists,
    identity_columns,
    read_annotation,
    to_fixed_lists,
    writing,
)
from paraling.flow.store.memory import SHARDS

GROUP_VALUES = 4_000_000
MOST_NAMED_COLUMNS = 256  # wider frames, an encoder's, are one list column
_TILE_ROWS = 512


def write_frames(path: Path, clips: list[Clip], extracted: Iterable[tuple[Frames, float]]) -> None:
    """`extracted` yields one clip at a time, with the second of the clip at which it starts."""
    groups: list[list[int]] = []
    offsets: list[float] = []
    with writing(path) as writer:
        for group in _grouped(extracted):
            own = clips[len(offsets) : len(offsets) + len(group)]
            offsets += [offset for _, offset in group]
            groups.append([int(frames.lengths[0]) for frames, _ in group])
            table = pa.table(identity_columns(own)).take(np.repeat(np.arange(len(own)), groups[-1]))
            columns = dict(zip(table.column_names, table.columns, strict=True))
            columns["frame"] = np.concatenate([np.arange(n, dtype=np.int32) for n in groups[-1]])
            values = np.concatenate([frames.read(0) for frames, _ in group])
            names, hop = group[0][0].names, group[0][0].hop
            if names and len(names) <= MOST_NAMED_COLUMNS and not columns.keys() & names:
                columns |= zip(names, _transposed(values), strict=True)
            else:
                columns["values"] = to_fixed_lists(values)
            writer.write(columns)
        layout = {"names": names, "hop": hop, "groups": groups, "offsets": offsets}
        writer.annotate(layout | {"as_lists": "values" in columns})


class FrameShard:
    """A shard's frames: all their columns, or those of these `names`."""

    def __init__(self, path: Path, names: tuple[str, ...] | None = None) -> None:
        self.path = path
        layout = read_annotation(path)
        self._stored: list[str] = layout["names"] or []
        self.names = names or tuple(self._stored) or None
        self.offsets: list[float] = layout["offsets"]
        self._as_lists: bool = layout["as_lists"]
        self.hop: float = layout["hop"]
        self.lengths = [length for group in layout["groups"] for length in group]
        self._starts = [
            (number, int(start))
            for number, group in enumerate(layout["groups"])
            for start in np.cumsum([0, *group[:-1]])
        ]

    def read(self, position: int) -> np.ndarray:
        group, start = self._starts[position]
        values = SHARDS.recall((self, group), lambda: self._read_group(group))
        return values[start : start + self.lengths[position]]

    def _read_group(self, group: int) -> np.ndarray:
        with pq.ParquetFile(self.path) as file:
            wanted = ["values"] if self._as_lists else list(self.names or ())
            table = file.read_row_group(group, wanted, use_threads=False)
        if not self._as_lists:
            return _transposed(np.stack([column.to_numpy() for column in table.columns]))
        values = from_fixed_lists(table["values"])
        if self.names and len(self.names) < len(self._stored):
            return some_columns(values, self._stored, self.names)
        return values


open_shard = cache(FrameShard)


def some_columns(values: np.ndarray, names: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    position = {name: number for number, name in enumerate(names)}
    return values.take([position[name] for name in wanted], axis=1)


def _transposed(values: np.ndarray) -> np.ndarray:
    """A contiguous copy, made in tiles that stay in the CPU's cache."""
    result = np.empty(values.shape[::-1], values.dtype)
    source, target = (values, result.T) if len(values) >= len(result) else (values.T, result)
    for start in range(0, len(source), _TILE_ROWS):
        target[start : start + _TILE_ROWS] = source[start : start + _TILE_ROWS]
    return result


def _grouped(extracted: Iterable[tuple[Frames, float]]) -> Iterator[list[tuple[Frames, float]]]:
    group, size = [], 0
    for clip in extracted:
        group.append(clip)
        size += clip[0].read(0).size
        if size >= GROUP_VALUES:
            yield group
            group, size = [], 0
    if group:
        yield group
