"""The changes that can be made to audio, as the config names them. Light to import."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from paraling.sections import Section, nearest

NoiseKind = Literal["white", "pink", "bursts"]
NOISE_KINDS: tuple[NoiseKind, ...] = get_args(NoiseKind)


class ChangeSettings(Section):
    """One change. `model_dump()` gives the dict that `apply_changes` takes."""

    kind: str

    def phrase(self) -> str:
        """A noun phrase for the methods text, such as "a gain of -20 dB"."""
        raise NotImplementedError


class Edges(ChangeSettings):
    kind: Literal["edges"] = Field(
        default="edges", description="Cut the pauses before and after the sound."
    )
    margin: float = Field(default=0, ge=0, le=10, description="The seconds of each that stay.")

    def phrase(self) -> str:
        kept = f" to {self.margin:g} s" if self.margin else ""
        return f"trimming of leading and trailing pauses{kept}"


class Level(ChangeSettings):
    kind: Literal["level"] = Field(
        default="level", description="Remove any DC offset, and bring the sound to -26 dBFS."
    )

    def phrase(self) -> str:
        return "normalisation of the active level to -26 dBFS"


class Noise(ChangeSettings):
    kind: NoiseKind = Field(
        default="white", description="Noise over the whole clip, or bursts of noise alone."
    )
    snr: float = Field(default=10, ge=-30, le=90, description="Signal-to-noise ratio in dB.")

    def phrase(self) -> str:
        noise = "inserted bursts of white" if self.kind == "bursts" else self.kind
        return f"{noise} noise at a signal-to-noise ratio of {self.snr:g} dB"


class Room(ChangeSettings):
    kind: Literal["room"] = Field(default="room", description="A simulated room's reverberation.")
    seconds: float = Field(
        default=0.5, ge=0.05, le=5, description="The time in which it decays by 60 dB (RT60)."
    )
    direct: float = Field(
        default=0, ge=-20, le=40, description="Direct-to-reverberant ratio in dB."
    )

    def phrase(self) -> str:
        return (
            f"simulated reverberation (RT60 {self.seconds:g} s, "
            f"direct-to-reverberant ratio {self.direct:g} dB)"
        )


class Channel(ChangeSettings):
    kind: Literal["channel", "telephone"] = Field(
        default="channel", description="Keep one band of frequencies, by default a telephone's."
    )
    low: float = Field(default=300, ge=10, le=3000, description="The band's lower edge in Hz.")
    high: float = Field(default=3400, ge=100, description="The band's upper edge in Hz.")

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"`low` ({self.low:g} Hz) must be below `high` ({self.high:g} Hz).")
        return self

    def phrase(self) -> str:
        return f"a band-pass filter from {self.low:g} to {self.high:g} Hz"


class Speed(ChangeSettings):
    kind: Literal["speed"] = Field(
        default="speed", description="Play faster or slower, which also moves the pitch."
    )
    factor: float = Field(default=1.1, ge=0.5, le=2, description="Above 1 is faster.")

    def phrase(self) -> str:
        return f"playback at {self.factor:g} times the speed"


class Pause(ChangeSettings):
    kind: Literal["pause"] = Field(default="pause", description="Put a pause before the clip.")
    seconds: float = Field(default=1, gt=0, le=60, description="The pause's length.")
    snr: float | None = Field(
        default=None,
        ge=-30,
        le=90,
        description="Fill it with pink noise this many dB below the clip, not digital silence.",
    )

    def phrase(self) -> str:
        if self.snr is None:
            return f"{self.seconds:g} s of leading silence"
        return f"{self.seconds:g} s of leading pink noise, {self.snr:g} dB below the clip"


class Gain(ChangeSettings):
    kind: Literal["gain"] = Field(default="gain", description="Turn the clip up or down.")
    db: float = Field(default=-20, ge=-60, le=60, description="The gain in dB.")

    def phrase(self) -> str:
        return f"a gain of {self.db:g} dB"


class Degrade(ChangeSettings):
    kind: Literal["degrade"] = Field(
        default="degrade", description="A random mix of room, noise, channel and speed."
    )

    def phrase(self) -> str:
        return "a random mix of simulated reverberation, noise, band-pass filtering and speed"


CHANGE_KINDS: dict[str, type[ChangeSettings]] = {
    "edges": Edges,
    "level": Level,
    **dict.fromkeys(NOISE_KINDS, Noise),
    "room": Room,
    "channel": Channel,
    "telephone": Channel,
    "speed": Speed,
    "pause": Pause,
    "gain": Gain,
    "degrade": Degrade,
}


def parse_change(given: Any) -> ChangeSettings:
    """Check a kind's name, or a dict with `kind` (by default `white`) and that kind's keys.

    Raises pydantic's `ValidationError` for a bad key, and `ValueError` for a bad kind.
    """
    if isinstance(given, ChangeSettings):
        return given
    keys = {"kind": "white", **given} if isinstance(given, dict) else {"kind": given}
    if (kind := str(keys["kind"])) not in CHANGE_KINDS:
        raise ValueError(f"Unknown kind of change `{kind}`. {nearest(kind, CHANGE_KINDS)}")
    return CHANGE_KINDS[kind].model_validate(keys)


# The type of a config field that holds one change.
Change = Annotated[SerializeAsAny[ChangeSettings], BeforeValidator(parse_change)]
