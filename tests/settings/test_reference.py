"""docs/config.md says what the config model does. Run this file to print its tables anew."""

import json
from typing import Literal, get_args, get_origin

import pytest
from pydantic import BaseModel

from paraling.flow.request import WORKFLOW
from paraling.parts import classifiers, front_ends, fusion, hmm, imported, pruning
from paraling.settings import systems
from paraling.settings.config import Config, CorpusEntry, ReportSettings

SECTIONS = [
    *(Config, CorpusEntry, ReportSettings),
    *(systems.AudioSettings, systems.FrameSettings, systems.VectorSettings),
    *(front_ends.EncoderSettings, pruning.PruningSettings),
    *(classifiers.SvmSettings, classifiers.ScikitSettings),
    *(hmm.SequenceSettings, hmm.HmmSettings, hmm.GaussianHmmSettings),
    *(fusion.FusionSettings, imported.ImportedSettings),
]


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in choices(inner)]


def default(field):
    if field.is_required():
        return "required"
    value = field.default
    if value is None or value in ([], {}) or isinstance(value, BaseModel):
        return ""
    if isinstance(value, list):
        value = value[0] if len(value) == 1 else f"[{', '.join(value)}]"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def table(section):
    """Of the keys that the section adds to its parent's, which have a table of their own."""
    inherited = section.__base__.model_fields
    rows = ["| key | default | meaning |", "| --- | --- | --- |"]
    for key, field in section.model_fields.items():
        if key not in inherited and key != "model":
            allowed = choices(field.annotation) if key not in ("pruning", "encoder") else []
            listed = f" From: {', '.join(f'`{c}`' for c in allowed)}." if allowed else ""
            rows.append(f"| `{key}` | {default(field)} | {field.description}{listed} |")
    return "\n".join(rows) + "\n\n"


@pytest.mark.parametrize("section", SECTIONS)
def test_the_reference_is_in_step_with_the_model(section):
    assert table(section) in (WORKFLOW / "docs" / "config.md").read_text()


if __name__ == "__main__":
    print(*map(table, SECTIONS), sep="")
