"""What decoding a whole file tells about it. Light to import."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class AudioFacts:
    """Facts about one channel of a file, or about the mean of its channels.

    Where there is a fault, the other fields are empty.
    """

    digest: str = ""  # of the rate and the mono samples, so the container does not matter
    seconds: float = 0.0
    sample_rate: int = 0
    channels: int = 0
    clipped: bool = False
    silent: bool = False
    fault: str | None = None  # the cause, without the file's name
    silences: tuple[tuple[float, float], ...] = ()  # (start, end) of long silent stretches
    mix_digest: str = ""  # for one channel of several: the digest of the mean of all channels
    file_state: str = field(default="", compare=False)  # `FileState` when it was measured
    # Landmarks for finding altered copies. They are cached apart, so cached facts have None.
    fingerprint: bytes | None = field(default=None, compare=False, repr=False)
