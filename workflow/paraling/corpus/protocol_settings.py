"""The keys of a corpus's `protocol`."""

from typing import Self

from pydantic import Field, model_validator

from paraling.sections import Names, Section


class ProtocolSettings(Section):
    """The protocols that take a value."""

    folds: int | None = Field(
        default=None, ge=2, description="The number of folds of whole speakers."
    )
    column: str | None = Field(
        default=None, description="The column that names each clip's test fold."
    )
    train_on: Names = Field(
        default=[], description="The corpora to train on, or `others`. This one is the test set."
    )
    repeats: int = Field(
        default=1, ge=1, le=100, description="How often the speaker folds are drawn."
    )
    also_train_on: Names = Field(
        default=[], description="Corpora that each fold may add to its training clips, or `others`."
    )

    @model_validator(mode="after")
    def _one_protocol(self) -> Self:
        if sum(map(bool, (self.folds, self.column, self.train_on))) != 1:
            raise ValueError("Give exactly one of `folds`, `column` and `train_on`.")
        return self
