"""The parts that read the user's own tables: features, and another tool's predictions."""

import math
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from paraling.errors import ParalingError
from paraling.files import file_digest, users_path
from paraling.parts.context import Candidate, TaskContext
from paraling.parts.contract import Part, Settings
from paraling.parts.stage import Stage

_LEAST_PROBABILITY = 1e-6


class TableSettings(Settings):
    path: str = Field(min_length=1)


class ImportedSettings(Settings):
    predictions: str = Field(
        min_length=1,
        description="A table with `file`, `prediction`, and perhaps `probability_CLASS` columns.",
    )


def _accept(found: Any, context: TaskContext) -> None:
    if found.faults:
        raise ParalingError("\n".join(found.faults))
    context.notes.extend(note for note in found.notes if note not in context.notes)


def _table(settings: TableSettings, clips: Stage, context: TaskContext) -> Iterator[Candidate]:
    from paraling.corpus.readers.clip_values import read_features

    path = users_path(settings.path, context.base)
    before = file_digest(path)
    _accept(read_features(path, [c for c, _ in context.clips], **context.columns), context)
    parameters = {"path": str(path), "digest": before, "reserved": context.columns}
    yield Candidate({}, context.stage(TABLE, clips, parameters))


def _imported(
    settings: ImportedSettings, source: Stage, context: TaskContext
) -> Iterator[Candidate]:
    """Predictions for devel clips are taken if there is one for each, and are otherwise spared."""
    from paraling.corpus.readers.clip_values import read_predictions

    path, classes = users_path(settings.predictions, context.base), context.classes
    mapping = context.corpus.tasks[context.task].map
    for clips in [clip for clip, _ in context.clips], context.scored:
        found = read_predictions(path, clips, classes, task=context.task, mapping=mapping)
        if not found.faults:
            break
    _accept(found, context)
    scores = {}
    for row, (clip, prediction) in enumerate(zip(clips, found.predictions, strict=True)):
        own = [float(name == prediction) for name in classes] or [float(prediction)]
        if found.probabilities is not None:
            own = [math.log(max(p, _LEAST_PROBABILITY)) for p in found.probabilities[row].tolist()]
            # The tool may have decided by a threshold of its own, and its decision stands.
            own[classes.index(str(prediction))] = math.nextafter(max(own), math.inf)
        scores[clip.key] = own
    yield Candidate({}, context.stage(IMPORTED, source, {"scores": scores}))


TABLE = Part(
    "table",
    "paraling.features.imported:FeatureTable",
    takes="clips",
    gives="vectors",
    settings=TableSettings,
    sentence="Each clip's features were read from a table",
    recipe=_table,
)
IMPORTED = Part(
    "imported",
    "paraling.features.imported:ImportedScores",
    takes="clips",
    gives="scores",
    settings=ImportedSettings,
    sentence="Its predictions were made by another tool",
    mark="imported predictions, whose folds paraling cannot check",
    recipe=_imported,
    rule=None,
)
