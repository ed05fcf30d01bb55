"""Vectors, masks and scores as Parquet: one row per clip, one row group per fold."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from paraling.corpus.dataset import Clip
from paraling.features.frames import Frames
from paraling.files import written_atomically

_TEXT_COLUMNS = ["corpus", "file", "changes", "fold", "role"]


class Writer:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._parquet: pq.ParquetWriter | None = None

    def write(self, columns: Mapping[str, Any]) -> None:
        """Add one row group."""
        table = pa.table(columns)
        # Features gain little from dictionaries or compression, which would cost most of the time.
        # A fold's table is mostly masks and clips' names.
        self._parquet = self._parquet or pq.ParquetWriter(
            self._path,
            table.schema,
            compression="zstd" if "fold" in columns else "none",
            use_dictionary=_TEXT_COLUMNS,
            write_statistics=False,
        )
        self._parquet.write_table(table, row_group_size=max(len(table), 1))

    def annotate(self, facts: dict[str, Any]) -> None:
        if self._parquet:
            self._parquet.add_key_value_metadata({"paraling": json.dumps(facts)})

    def close(self) -> None:
        if self._parquet:
            self._parquet.close()


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    with written_atomically(path) as scratch:
        writer = Writer(scratch)
        try:
            yield writer
        finally:
            writer.close()


def identity_columns(clips: list[Clip]) -> dict[str, pa.Array]:
    kinds = {"corpus": pa.string(), "file": pa.string(), "start": pa.float64(), "end": pa.float64()}
    kinds["channel"] = pa.int16()
    return {name: pa.array([getattr(c, name) for c in clips], kind) for name, kind in kinds.items()}


def to_column(values: Any) -> pa.Array:
    """From a value, a vector, or an array over time, for each clip."""
    if isinstance(values, np.ndarray):
        return to_fixed_lists(values) if values.ndim == 2 else pa.array(values)
    frames = Frames.of(values)
    offsets = np.concatenate([[0], np.cumsum(frames.lengths)])
    return pa.LargeListArray.from_arrays(offsets, to_column(frames.joined()))


def from_column(column: pa.ChunkedArray) -> Any:
    if pa.types.is_fixed_size_list(column.type):
        return from_fixed_lists(column)
    if not pa.types.is_large_list(column.type):
        return column.to_numpy()
    lists = column.combine_chunks()
    joined = np.array(from_column(pa.chunked_array([lists.flatten()])))
    return np.split(joined, lists.offsets.to_numpy()[1:-1])


def to_fixed_lists(matrix: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])


def from_fixed_lists(column: pa.ChunkedArray) -> np.ndarray:
    flat = column.combine_chunks().flatten()
    return flat.to_numpy(zero_copy_only=False).reshape(-1, column.type.list_size)


def read_columns(path: Path, group: int, *names: str) -> dict[str, Any]:
    """The named columns of one row group, as far as the table has them."""
    with pq.ParquetFile(path) as file:
        present = [name for name in names if name in file.schema_arrow.names]
        table = file.read_row_group(group, present, use_threads=False)
    return {name: from_column(table[name]) for name in present}


def read_annotation(path: Path) -> dict[str, Any]:
    return json.loads(pq.read_metadata(path).metadata[b"paraling"])
