"""The kinds of noise that can be added to clips. Light to import."""

from typing import Literal, get_args

NoiseKind = Literal["white", "pink", "bursts"]
NOISE_KINDS: tuple[NoiseKind, ...] = get_args(NoiseKind)
