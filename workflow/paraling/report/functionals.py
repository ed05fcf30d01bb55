"""An SVM's functionals as Parquet or ARFF, a few clips at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from paraling.evaluation.outcome import Vectors
from paraling.evaluation.results import TaskResults
from paraling.files import written_atomically
from paraling.report.text import arff_text, write_csv

_CLIPS_AT_ONCE = 2000


def write_functionals(
    task: TaskResults, vectors: Vectors, formats: list[str], folder: Path
) -> None:
    """A file for each partition of a single split, or one for all clips of a cross-validation."""
    first, *others = folds = task.task.folds
    parts = {"train": first.train, "devel": first.devel, "test": first.test}
    if others:
        parts = {"all": list({c for fold in folds for c in fold.train + fold.devel + fold.test})}
    for name, clips in parts.items():
        if clips and "arff" in formats:
            _write_arff(task, vectors, sorted(clips), folder / f"{name}.arff")
        if clips and "parquet" in formats:
            _write_parquet(task, vectors, sorted(clips), folder / f"{name}.parquet")


def _identity(task: TaskResults) -> dict[str, str]:
    """The columns that name a clip, each with the attribute of `Clip` that fills it."""
    columns = {name: name for name in ("corpus", "file", "start", "end", "speaker")}
    if any(clip.channel is not None for clip in task.dataset.clips):
        columns["channel"] = "channel_name"
    return columns


def _batches(vectors: Vectors, clips: list[int]) -> Iterator[tuple[list[int], np.ndarray]]:
    for first in range(0, len(clips), _CLIPS_AT_ONCE):
        batch = clips[first : first + _CLIPS_AT_ONCE]
        yield batch, vectors.read(batch)


def _write_arff(task: TaskResults, vectors: Vectors, clips: list[int], path: Path) -> None:
    """WEKA's SMO refuses string attributes, so the clips are named in a CSV file beside it."""
    classes = "{" + ",".join(map(arff_text, task.outcome.classes)) + "}"
    numbers = "%.9g," * len(vectors.names)  # nine digits hold any float32
    with written_atomically(path) as scratch, scratch.open("w", encoding="utf-8") as arff:
        arff.write(f"@relation {arff_text(task.title)}\n\n")
        arff.writelines(f"@attribute {arff_text(name)} numeric\n" for name in vectors.names)
        arff.write(f"@attribute class {'numeric' if task.regression else classes}\n\n@data\n")
        for batch, values in _batches(vectors, clips):
            for clip, row in zip(batch, values, strict=True):
                label = task.task.labels.get(clip)
                text = (
                    arff_text(label) if isinstance(label, str) else "?" if label is None else label
                )
                arff.write(f"{numbers % tuple(row.tolist())}{text}\n")
    identity = _identity(task)
    names = ([getattr(task.dataset.clips[c], key) for key in identity.values()] for c in clips)
    write_csv(path.with_suffix(".csv"), [[*identity], *names])


def _write_parquet(task: TaskResults, vectors: Vectors, clips: list[int], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    identity = _identity(task)
    schema = pa.schema(
        [(key, pa.float64() if key in ("start", "end") else pa.string()) for key in identity]
        + [("label", pa.float64() if task.regression else pa.string())]
        + [(name, pa.float32()) for name in vectors.names]
    )
    with (
        written_atomically(path) as scratch,
        pq.ParquetWriter(scratch, schema, use_dictionary=False, write_statistics=False) as writer,
    ):
        for batch, values in _batches(vectors, clips):
            columns = [
                [getattr(task.dataset.clips[c], key) for c in batch] for key in identity.values()
            ]
            labels = [task.task.labels.get(clip) for clip in batch]
            features = np.ascontiguousarray(values.T, np.float32)
            writer.write_table(pa.table([*columns, labels, *features], schema=schema))
