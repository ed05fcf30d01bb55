"""The keys of a corpus's `protocol`."""

from typing import Self

from pydantic import Field, model_validator

from paraling.sections import Names, Section

DEFAULT_FOLDS = 5
OTHERS = "others"  # stands for all other corpora of the config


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
        given = sum(map(bool, (self.folds, self.column, self.train_on)))
        if given > 1 or not (given or self.also_train_on or self.repeats > 1):
            raise ValueError("Give exactly one of `folds`, `column` and `train_on`.")
        if self.repeats > 1 and not self.folds:
            raise ValueError("`repeats` draws speaker folds anew. Write `{folds: 5, repeats: 5}`.")
        if self.train_on and self.also_train_on:
            raise ValueError("Give either `train_on` or `also_train_on`.")
        return self

    @property
    def lenders(self) -> list[str]:
        return list(dict.fromkeys(self.train_on + self.also_train_on))


def division(protocol: str | ProtocolSettings | None, *, has_split: bool) -> str | ProtocolSettings:
    """How a corpus's own clips are divided: as `protocol` says, or else by default."""
    if isinstance(protocol, ProtocolSettings) and not (
        protocol.folds or protocol.column or protocol.train_on
    ):
        protocol = None
    return protocol or ("split" if has_split else ProtocolSettings(folds=DEFAULT_FOLDS))
