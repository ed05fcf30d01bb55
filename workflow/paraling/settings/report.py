"""The config's `report:` section."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from paraling.sections import Section, listed


class ReportSettings(Section):
    embed_audio: bool = Field(
        default=False,
        description="Put the example clips' audio in the page. Recordings are personal data.",
    )
    figures: Annotated[list[Literal["svg", "pdf"]], BeforeValidator(listed)] = Field(
        default=["svg"], description="Formats of the figures in `exports/`."
    )
    masks: Annotated[list[Literal["textgrid", "audacity"]], BeforeValidator(listed)] = Field(
        default=[],
        description="Export every clip's pruning mask as Praat TextGrids or Audacity labels. "
        "The page's example clips get both in any case.",
    )
    functionals: Annotated[list[Literal["parquet", "arff"]], BeforeValidator(listed)] = Field(
        default=[], description="Export the functionals of each unpruned SVM system."
    )
