"""lhotse's recordings, supervisions and cuts as flat records. Its commands are never run."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from paraling.corpus.dataset import channel_name
from paraling.corpus.readers.table import usual_column
from paraling.errors import ParalingError

_SUPERVISION_KEYS = {"id", "recording_id", "start", "duration"}
_PLAIN_CUTS = ("MonoCut", "MultiCut", "Cut")
_NO_COLUMNS = ("custom", "alignment", "channel")

_Object = dict[str, Any]


def is_lhotse(record: Any) -> bool:
    """Whether an object is a recording, a cut or a supervision, none of which has a `file`."""
    if not isinstance(record, dict) or "id" not in record or "file" in map(usual_column, record):
        return False
    is_cut = "supervisions" in record or str(record.get("type")).endswith("Cut")
    return (
        is_cut
        or record.keys() >= {"sources", "sampling_rate"}
        or record.keys() >= _SUPERVISION_KEYS
    )


def lhotse_records(
    records: Iterable[tuple[str, Any]], recordings: Sequence[Any]
) -> Iterator[tuple[str, _Object | ParalingError]]:
    """Yield each clip with its place, or in its stead the reason why it cannot be read.

    `recordings` are those that supervisions refer to. A supervision is one clip, whole and once,
    however many cuts hold parts of it.
    """
    by_id = {str(each.get("id")): each for each in recordings if isinstance(each, dict)}
    seen = set()
    for place, record in records:
        try:
            for clip in _clips(record, by_id):
                if "supervisions" in record:
                    if (key := str([clip["id"], clip["file"], clip["start"]])) in seen:
                        continue
                    seen.add(key)
                yield place, clip
        except ParalingError as error:
            yield place, error
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            yield place, ParalingError(f"Not as lhotse writes it ({error!r}).")


def _clips(record: _Object, recordings: dict[str, _Object]) -> Iterator[_Object]:
    if "sources" in record:
        for source in record["sources"]:
            yield {"recording_id": record["id"]} | _audio(record, source["channels"])
    elif "supervisions" in record or "tracks" in record or "recording_id" not in record:
        if record.get("type", "Cut") not in _PLAIN_CUTS or not record.get("recording"):
            raise ParalingError(
                "The cut is mixed, padded or has no recording. Save its audio with `save_audios`."
            )
        whole = {"id": record["id"], "start": 0, "duration": record["duration"]}
        for part in record.get("supervisions") or [whole]:
            start = round(float(record["start"]) + float(part["start"]), 6)
            audio = _audio(record["recording"], part.get("channel", record["channel"]))
            yield (record.get("custom") or {}) | _fields(part) | audio | {"start": f"{start}"}
    elif not recordings:  # The user names the audio, or joins the recordings.
        channels = _listed(record.get("channel", 0))
        letter = channel_name(channels[0]) if len(channels) == 1 else None
        yield _fields(record) | {"channel": letter}
    elif recording := recordings.get(record["recording_id"]):
        yield _fields(record) | _audio(recording, record.get("channel", 0))
    else:
        raise ParalingError(f"The recordings lack {record['recording_id']!r}.")


def _fields(supervision: _Object) -> _Object:
    own = {key: value for key, value in supervision.items() if key not in _NO_COLUMNS}
    return (supervision.get("custom") or {}) | own


def _listed(channels: Any) -> list[int]:
    return list(map(int, channels if isinstance(channels, list) else [channels]))


def _audio(recording: _Object, channel: Any) -> _Object:
    """Return the file, and the channel within it, that hold these channels of a recording."""
    if any(change["name"] != "Resample" for change in recording.get("transforms") or ()):
        raise ParalingError(
            "lhotse changes this recording as it loads it. Use the manifest from before the change."
        )
    wanted = _listed(channel)
    for source in recording["sources"]:
        held = _listed(source["channels"])
        if set(wanted) == set(held) or (len(wanted) == 1 and wanted[0] in held):
            if source["type"] != "file":
                raise ParalingError(
                    f"The audio's source is of the type {source['type']!r}, which is never run or "
                    "fetched. Write the audio to files, and list those."
                )
            picks = {"channel": channel_name(held.index(wanted[0]))}
            return {"file": source["source"]} | (picks if len(wanted) < len(held) else {})
    raise ParalingError(f"The channels {wanted} are neither one channel nor all of one file.")
