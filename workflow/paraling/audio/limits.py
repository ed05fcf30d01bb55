"""What counts as usable audio. Light to import."""

from paraling.errors import ParalingError

SHORTEST_CLIP_SECONDS = 0.1  # openSMILE gives NaN below 0.07 s
SHORTEST_COPY_SECONDS = 0.2  # shorter pieces of two different vowels can be nearly equal
LONGEST_CLIP_SECONDS = 90 * 60
LONGEST_FILE_SECONDS = 24 * 3600
END_SLACK_SECONDS = 0.05  # tables round their times
FULL_SCALE = 32767 / 32768  # openSMILE casts to int16, where +1.0 would wrap to -32768


class AudioError(ParalingError):
    """A recording that cannot be used. The message is the cause; callers add the file's name."""


class MachineError(AudioError):
    """A fault that may go away with no change to the file, such as a denied permission."""


def length_fault(seconds: float) -> str | None:
    if seconds <= LONGEST_CLIP_SECONDS:
        return None
    return (
        f"too long: {seconds / 60:.1f} minutes, and a clip may have {LONGEST_CLIP_SECONDS // 60}; "
        "cut it into segments with the columns `start` and `end`"
    )


def channel_fault(channels: int, channel: int | None) -> str | None:
    """Why a file with this many channels does not have `channel`, which counts from 0."""
    if channel is None or 0 <= channel < channels:
        return None
    held = "only channel 0" if channels == 1 else f"channels 0 to {channels - 1}"
    return f"no such channel: channel is {channel}, and the file has {held}"


def order_fault(start: float | None, end: float | None) -> str | None:
    """Why these times could not be a stretch of any file."""
    if start is not None and not 0 <= start <= LONGEST_FILE_SECONDS:
        return f"outside the file: start is {start:g} s; times are seconds from its beginning"
    if end is not None and not (start or 0) < end:
        return f"end ({end:g} s) must be after start ({start or 0:g} s)"
    return None


def span_fault(seconds: float, start: float | None, end: float | None) -> str | None:
    """Why these times are not a stretch of a file that lasts `seconds`."""
    if fault := order_fault(start, end):
        return fault
    if start is not None and start >= seconds:
        return f"outside the file: start is {start:g} s, and the file lasts {seconds:g} s"
    if end is not None and end > seconds + END_SLACK_SECONDS:
        return f"outside the file: end is {end:g} s, and the file lasts {seconds:g} s"
    return None
