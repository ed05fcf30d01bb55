"""A column that looks like a time or a channel is read or refused, for `check` and `predict`."""

import wave

import numpy as np
import pandas as pd
import pytest

from paraling.corpus.checked_corpus import check_corpus
from paraling.corpus.readers.manifest import read_manifest
from paraling.corpus.readers.numbers import NumberColumn
from paraling.corpus.readers.table import TableOptions
from paraling.corpus.recordings import locate_recordings
from paraling.corpus.settings import CorpusSettings
from paraling.errors import ParalingError

RATE = 8000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Synthetic noise of 4 s, in files named for their number of channels."""
    folder = tmp_path_factory.mktemp("stretches")
    for seed, (name, channels) in enumerate({"mono": 1, "other": 1, "two": 2, "four": 4}.items()):
        noise = np.random.default_rng(seed).integers(-999, 999, (4 * RATE, channels), np.int16)
        with wave.open(str(folder / f"{name}.wav"), "wb") as file:
            file.setparams((channels, 2, RATE, 0, "NONE", ""))
            file.writeframes(noise.tobytes())
    return folder


def write(folder, header, *rows, file="mono"):
    lines = [f"file,speaker,mood,{header}", *(f"{file}.wav,p,calm,{row}" for row in rows)]
    (folder / "m.csv").write_text("\n".join(lines))
    return folder / "m.csv"


def recordings(path):
    """Read a manifest as `predict` does."""
    table = read_manifest(path, TableOptions())
    found = [recording for _, recording in locate_recordings(table)]
    assert [row.fault for row in table.rows if row.fault] == []
    return found


def checked(folder, **keys):
    keys = {"tasks": ["mood"]} | ({} if "kaldi" in keys else {"manifest": "m.csv"}) | keys
    return check_corpus("c", CorpusSettings.model_validate(keys), folder, None)


def stretches(corpus):
    assert corpus.faults == []
    return [(clip.start, clip.end) for clip in corpus.clips()]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("start_time,stop_time", "1,3"),
        ("start,duration", "1,2"),
        ("offset,duration", "1,2"),
        ("offset,end", "1,3"),
        ("onset,offset", "1,3"),
        ("Begin Time (s),End Time (s)", "1,3"),
        ("xmin,xmax", "1,3"),
        ("from,to", "1,3"),
        ("seg_start,seg_len", "1,2"),
        ("start_ms,end_ms", "1000,3000"),
        ("startSec,durationInMs", "1,2000"),
        ("start_sample,sample_end", "8000,24000"),
        ("start,end,duration", "1,3,4"),
        ("start,end,duration", "1,,2"),
        ("start,end,word_start,gender", "1,3,2,f"),
    ],
)
def test_usual_names(folder, header, row):
    (recording,) = recordings(write(folder, header, row))
    assert (recording.start, recording.end) == (1, 3)
    assert stretches(checked(folder)) == [(1, 3)]


@pytest.mark.parametrize(
    ("header", "row", "cause", "ignored"),
    [
        ("start,word_end", "0,3", "`word_end` looks like the clips' end", "word_end"),
        ("stop", "1", "`stop` looks like the clips' end", "stop"),
        ("offset", "1", "`offset` could be a start", "offset"),
        ("start,stop,finish", "0,,3", "Each of `stop` and `finish`", None),
        ("start_frame", "10", "counts frames", "start"),
        ("duration", "2", "`duration` is 2, but `mono.wav` lasts 4 s", "duration"),
    ],
)
def test_doubtful_names_are_refused_with_a_way_out(folder, header, row, cause, ignored):
    with pytest.raises(ParalingError, match=cause):
        recordings(write(folder, header, row))
    (fault,) = checked(folder, on_bad_clip="skip").faults
    assert (f"{{{ignored}: none}}" if ignored else "{end: stop}") in fault
    columns = {ignored: "none"} if ignored else {"end": "stop"}
    assert stretches(checked(folder, columns=columns)) == [(None, None)]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        *(("duration", cell) for cell in ("4", "4.03", "3.9", "4000", "32000", "0:04", "", "long")),
        ("offset,duration", "0,3.98"),
        ("cue_start,cue_end", "1,3"),
        ("onset,age_at_onset,disease_duration,start_date,channels", "bulbar,2,3,2020-01-01,1"),
    ],
)
def test_harmless_columns(folder, header, row):
    write(folder, header, row)
    assert stretches(checked(folder)) == [(None, None)]


def test_a_start_needs_its_duration(folder):
    write(folder, "start,duration", "0,1", "1,")
    assert checked(folder).faults == ["m.csv, row 3: The row has a start, but no duration."]


def test_a_task_is_no_time(folder):
    write(folder, "duration", "2")
    assert stretches(checked(folder, tasks=["duration"])) == [(None, None)]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("starts", [[0, 0], [1.25, 0.000000001]])
def test_times_as_pandas_saves_them(folder, suffix, starts):
    times = {"start": starts, "end": [3.5, None]}
    table = pd.DataFrame({k: pd.to_timedelta(v, unit="s") for k, v in times.items()})
    save = getattr(table.assign(file="mono.wav"), f"to_{suffix.replace('xlsx', 'excel')}")
    save(folder / f"m.{suffix}")
    first, second = recordings(folder / f"m.{suffix}")
    assert (first.start, first.end, second.end) == (starts[0], 3.5, None)
    assert (second.start or 0) < 1e-6


@pytest.mark.parametrize(
    "cell", ["P0DT0H1M2.5S", "62.5s", "62500ms", "62500000000 nanoseconds", "1900-01-01 00:01:02.5"]
)
def test_spellings_of_a_time(cell):
    assert NumberColumn([cell]).seconds(cell) == 62.5


def test_times_of_the_source(folder):
    write(folder, "StartTime,EndTime", '"00:10:05,250","00:10:07,500"', "0:11:00,0:11:02", "1,2")
    assert "`columns: {start: none, end: none}`" in checked(folder, on_bad_clip="skip").faults[0]
    write(folder, "StartTime,EndTime,duration", "605,609,4")
    assert stretches(checked(folder, columns={"start": "none", "end": None})) == [(None, None)]


@pytest.mark.parametrize("values", ["0 1", "1 2", "A B", "l r", "Left Right", "0.0 1.0"])
@pytest.mark.parametrize("header", ["channel", "Channel ID"])
def test_channels(folder, header, values):
    found = recordings(write(folder, header, *values.split(), file="two"))
    assert [recording.channel for recording in found] == [0, 1]
    assert [clip.channel for clip in checked(folder).clips()] == [0, 1]


@pytest.mark.parametrize(
    ("file", "values", "cause"),
    [
        ("two", "1", "could count from 0 or from 1"),
        ("four", "1 2", "could count from 0 or from 1"),
        ("two", "0 1 2", "do not fit"),
        ("mono", "0 1", "do not fit"),
        ("two", "agent caller", "do not all name channels"),
        ("two", "01", "do not all name channels"),
    ],
)
def test_doubtful_channels_are_refused(folder, file, values, cause):
    with pytest.raises(ParalingError, match=cause):
        recordings(write(folder, "channel", *values.split(), file=file))
    assert "`columns: {channel: none}`" in checked(folder).faults[0]


def test_a_channel_that_is_none_of_the_audio(folder):
    write(folder, "channel", "phone", file="two")
    (clip,) = checked(folder, columns={"channel": "none"}, groups=["channel"]).clips()
    assert (clip.channel, clip.groups) == (None, {"channel": "phone"})
    write(folder, "channel", "2")
    assert [clip.channel for clip in checked(folder).clips()] == [None]
    write(folder, "take", "1", file="two")
    assert [clip.channel for clip in checked(folder, pattern="{channel}").clips()] == [None]


def test_kaldi_channel_and_overshoot(folder):
    (folder / "k").mkdir()
    for name, text in {
        "wav.scp": "r two.wav",
        "segments": "u r 0 1 1\nv r 3 4.4 1\nw r 2 4.6 1",
        "utt2spk": "u p\nv p\nw p",
        "utt2mood": "u calm\nv calm\nw calm",
        "utt2dur": "u 1\nv 1.4\nw 2.6",
    }.items():
        (folder / "k" / name).write_text(text)
    corpus = checked(folder, kaldi="k")
    assert [(c.start, c.end, c.channel) for c in corpus.clips()] == [(0, 1, 1), (3, 4, 1)]
    assert "row 3: `two.wav`: outside the file" in corpus.faults[0]
