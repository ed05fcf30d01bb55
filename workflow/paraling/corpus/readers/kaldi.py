"""A Kaldi data directory as a table. Commands in `wav.scp` are refused, never run."""

import re
from pathlib import Path

from paraling.corpus.locate import recipe_folder
from paraling.corpus.readers.table import Row, Table, TableOptions, column_key
from paraling.corpus.readers.text import read_text
from paraling.errors import ParalingError

_END_SLACK_SECONDS = 0.5  # what Kaldi's own `extract-segments` allows


def read_kaldi(folder: Path, options: TableOptions) -> Table:
    """Each `utt2NAME` and `spk2NAME`, and `text`, becomes a column."""

    def pairs(name: str) -> dict[str, tuple[str, str]]:
        return _pairs(folder / name, options.encoding)

    sources = pairs("wav.scp")
    start_at = recipe_folder(folder, [source for _, source in sources.values()])
    columns = {"file": "file"}
    rows = {}
    if (folder / "segments").exists():
        columns |= {"start": "start", "end": "end"}
        for utterance, (place, rest) in pairs("segments").items():
            rows[utterance] = _segment(Row(place, {}, start_at), rest.split(), sources)
        if any("channel" in row.cells for row in rows.values()):
            columns["channel"] = "channel"
    else:
        rows = {key: Row(place, {"file": file}, start_at) for key, (place, file) in sources.items()}
    for row in rows.values():
        if re.search(r"^\||\|$|\.ark:\d+$", file := row.cells.get("file", "")):
            row.fault = (
                f"`{file}` is a command or an archive, and is never run or unpacked. "
                "Write the audio to files and list those in wav.scp."
            )

    extra = set()  # Only `segments` cuts recordings; `utt2dur` and the like describe the clips.
    # Utterances come first, since `spk2NAME` needs each row's speaker.
    for path in [*sorted(folder.glob("utt2*")), *folder.glob("text"), *folder.glob("spk2*")]:
        name = {"utt2spk": "speaker", "text": "text"}.get(path.name, path.name[4:])
        if name == "utt" or (key := column_key(name)) in columns:
            continue
        try:
            values = pairs(path.name)
        except ParalingError:
            if key in options.known_keys():
                raise
            continue  # A file that the config does not need may be in any state.
        columns[key] = name
        extra.add(key)
        for utterance, row in rows.items():
            owner = row.cells.get("speaker", "") if path.name[:4] == "spk2" else utterance
            row.cells[key] = values[owner][1] if owner in values else ""
        if key == "speaker":
            rows |= {
                utterance: Row(place, {}, start_at, f"`{utterance}` has no audio.")
                for utterance, (place, _) in values.items()
                if utterance not in rows
            }
    slack = _END_SLACK_SECONDS if "end" in columns else 0.0
    return Table(folder.name, columns, list(rows.values()), not_stretch=extra, end_slack=slack)


def _pairs(path: Path, encoding: str | None) -> dict[str, tuple[str, str]]:
    """From the first word of each line to the line's place and the rest of it."""
    pairs: dict[str, tuple[str, str]] = {}
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        if words := line.strip().split(None, 1):
            if words[0] in pairs:
                raise ParalingError(f"{path}, row {number}: `{words[0]}` is listed twice.")
            pairs[words[0]] = f"{path.parent.name}/{path.name}, row {number}", "".join(words[1:])
    return pairs


def _segment(row: Row, words: list[str], sources: dict[str, tuple[str, str]]) -> Row:
    if len(words) not in (3, 4):
        row.fault = "Expected an utterance, a recording, a start, an end and perhaps a channel."
    elif words[0] not in sources:
        row.fault = f"The recording `{words[0]}` is not in wav.scp."
    else:
        end = "" if re.fullmatch(r"-1(\.0*)?", words[2]) else words[2]
        row.cells = {"file": sources[words[0]][1], "start": words[1], "end": end}
        for channel in words[3:]:  # Kaldi counts from 0, which a letter makes plain.
            row.cells["channel"] = dict(zip("01234567", "ABCDEFGH", strict=True)).get(
                channel, channel
            )
    return row
