"""Seeded noise, as augmentation for a system or as a condition for a corpus."""

from typing import Literal

from pydantic import Field

from paraling.audio.noise_kinds import NoiseKind
from paraling.sections import Section


class NoiseSettings(Section):
    kind: NoiseKind = Field(
        default="white", description="Noise over the whole clip, or bursts of noise alone."
    )
    snr: float = Field(default=10, ge=-30, le=90, description="Signal-to-noise ratio in dB.")


class ConditionSettings(NoiseSettings):
    clips: Literal["test", "all"] = Field(
        default="test", description="The clips that get the noise."
    )
