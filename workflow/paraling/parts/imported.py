"""The parts that read the user's own tables: features, and another tool's predictions."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from paraling.errors import ParalingError
from paraling.files import file_digest, users_path
from paraling.parts.context import Candidate, TaskContext
from paraling.parts.contract import Part, Settings
from paraling.parts.stage import Stage
from paraling.sections import listed


class TableSettings(Settings):
    path: str = Field(min_length=1)
    ignore: Annotated[list[str], BeforeValidator(listed)] = Field([])  # not features


class ImportedSettings(Settings):
    predictions: str = Field(
        min_length=1,
        description="A table with `file`, `prediction`, and perhaps `probability_CLASS` columns.",
    )


def _accept(found: Any, context: TaskContext) -> None:
    if context.corpus.noise:
        raise ParalingError("The corpus's `noise` cannot reach a table. Use a config without it.")
    if found.faults:
        raise ParalingError("\n".join(found.faults))
    context.notes.extend(note for note in found.notes if note not in context.notes)


def _table(settings: TableSettings, clips: Stage, context: TaskContext) -> Iterator[Candidate]:
    from paraling.corpus.readers.clip_values import read_features

    path = users_path(settings.path, context.base)
    options = context.columns | {"corpora": context.corpora}
    options["used_columns"] = [*options["used_columns"], *settings.ignore]
    parameters: dict[str, Any] = {
        "path": str(path),
        "digest": file_digest(path),
        "options": options,
    }
    _accept(found := read_features(path, [c for c, _ in context.clips], **options), context)
    parameters |= {"columns": found.columns, "unused": [clip.key for clip in context.unused]}
    yield Candidate({}, context.stage(TABLE, clips, parameters))


def _imported(
    settings: ImportedSettings, source: Stage, context: TaskContext
) -> Iterator[Candidate]:
    """Predictions for devel clips are taken if there is one for each, and are otherwise spared."""
    from paraling.corpus.readers.clip_values import read_predictions
    from paraling.features.imported import as_scores

    path, classes = users_path(settings.predictions, context.base), context.classes
    options: Any = {"task": context.task, "corpora": context.corpora}
    options["mapping"] = context.corpus.tasks[context.task].map
    for clips in [*dict.fromkeys(context.scored + context.devel)], context.scored:
        if not (found := read_predictions(path, clips, classes, **options)).faults:
            break
    _accept(found, context)
    rows = as_scores(found.predictions, found.probabilities, classes).tolist()
    scores = {clip.key: row for clip, row in zip(clips, rows, strict=True)}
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
