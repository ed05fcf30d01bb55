"""What every section of the config shares: it is frozen, and it explains what it refuses."""

import difflib
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[list[str], BeforeValidator(listed)]


def list_of_lists(value: Any) -> Any:
    """For keys that take a list, only a list of lists is a grid axis."""
    values = listed(value)
    return [*map(listed, values)] if any(isinstance(v, list) for v in values) else [values]


class Section(BaseModel):
    model_config = ConfigDict(
        defer_build=True,
        frozen=True,
        extra="ignore",  # `_refuse_unknown_keys` does the refusing, with a suggestion
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            refuse_unknown_keys(given, [f.alias or name for name, f in cls.model_fields.items()])
        return given


def refuse_unknown_keys(given: Iterable[Any], keys: list[str]) -> None:
    if unknown := [str(key) for key in given if key not in keys]:
        raise ValueError(" ".join(f"Unknown key `{k}`. {nearest(k, keys)}" for k in unknown))


def nearest(word: str, allowed: Iterable[str]) -> str:
    """A sentence that suggests the closest allowed word, or else lists them all."""
    spellings = {name.lower(): name for name in allowed}
    if close := difflib.get_close_matches(word.lower(), spellings, n=1):
        return f"Did you mean `{spellings[close[0]]}`?"
    return f"Allowed: {', '.join(spellings.values()) or 'none'}."


def faults(error: ValidationError) -> list[str]:
    """One line per fault, starting with the key's place in the config."""
    lines = []
    for fault in error.errors():
        place = ".".join(str(key) for key in fault["loc"] if not isinstance(key, int))
        if fault["type"] == "value_error":
            message = str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            message = "This key is required."
        elif fault["type"] in ("model_type", "dict_type"):
            message = f"Expected `key: value` pairs, got {fault['input']!r}."
        else:
            message = f"{fault['msg']}, got {fault['input']!r}."
        lines.append(f"{place}: {message}" if place else message)
    return lines
