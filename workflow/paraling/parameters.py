"""Checks of an estimator's parameters, for those who call it without a config."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

from paraling.errors import ParalingError


def check_count(name: str, value: object, least: int, most: float = math.inf) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limit = f" to {most}" if most < math.inf else ""
        raise ParalingError(f"{name} is {value!r}; it must be a whole number from {least}{limit}.")


def check_amount(name: str, value: object, *, most: float, meaning: str) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise ParalingError(f"{name} is {value!r}; it must be {meaning}, from 0 to {most:g}.")


def check_positive(name: str, value: object, *, most: float = math.inf) -> None:
    if not isinstance(value, Real) or not 0 < float(value) <= most or math.isinf(value):
        limit = f" and up to {most:g}" if most < math.inf else ""
        raise ParalingError(f"{name} is {value!r}; it must be a number above 0{limit}.")


def check_choice(name: str, value: object, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise ParalingError(f"{name} is {value!r}. Allowed: {', '.join(allowed)}.")
