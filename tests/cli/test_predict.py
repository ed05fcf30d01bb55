import csv
import io
import os
import pty
import shutil
import subprocess
import sys
import termios
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from paraling import ParalingError, load_model
from paraling.audio import conversion
from paraling.audio.cutting import Tape, Windows
from paraling.cli import predict as prediction
from paraling.evaluation.units import unit_probabilities
from trained_models import FIXTURES, buzzes, paraling

CLASSES, SPEAKERS, REGRESSION = (
    FIXTURES / f"{name}.model" for name in ("classes", "speakers", "regression")
)


@pytest.fixture(autouse=True)
def audio(tmp_path, monkeypatch):
    """a.wav, b.wav and c.wav of 0.6 s each, and long.ogg, which joins them."""
    monkeypatch.chdir(tmp_path)
    for name, signal in zip("abc", buzzes(), strict=True):
        soundfile.write(f"{name}.wav", signal, 16000)
    soundfile.write("long.ogg", np.concatenate(buzzes()), 16000)


@pytest.fixture
def predict(capfd):
    def run(model, *sources, **options):
        status = prediction.predict(model, [*map(Path, sources)], **options)
        out, err = capfd.readouterr()
        return status, [*csv.DictReader(io.StringIO(out))], err

    return run


def column(rows, name, kind=str):
    return [kind(row[name]) for row in rows]


def test_rows_are_the_models_predictions_in_input_order(predict):
    files = ["c.wav", "a.wav", "c.wav", "b.wav"]
    status, rows, errors = predict(CLASSES, *files)
    model = load_model(CLASSES)
    assert (status, errors) == (0, "4 clips: 4 ok, 0 unfamiliar, 0 rejected.\n")
    assert " ".join(rows[0]) == "file prediction probability_calm probability_excited status"
    assert column(rows, "file") == files
    assert column(rows, "prediction") == [*model.predict(files)]
    calm = model.predict_proba(files)[:, 0]
    assert column(rows, "probability_calm", float) == pytest.approx(calm, rel=1e-9)


def test_folders_are_read_at_any_depth(predict):
    Path("set/deeper").mkdir(parents=True)
    for name in "z.WAV", "deeper/y, é.wav", "x.wav", "._x.wav", "notes.md":
        shutil.copy("a.wav", f"set/{name}")
    status, rows, _ = predict(REGRESSION, "set")
    assert (status, [*rows[0]]) == (0, ["file", "prediction", "status"])
    assert column(rows, "file") == ["set/deeper/y, é.wav", "set/x.wav", "set/z.WAV"]


def test_bad_files_are_named_and_the_rest_are_predicted(predict):
    Path("cut.wav").write_bytes(Path("a.wav").read_bytes()[:5000])
    Path("empty.wav").touch()
    Path("nothing").mkdir()
    soundfile.write("short.wav", buzzes()[0][:800], 16000)
    causes = {
        "cut.wav": "cut off",
        "empty.wav": "the file is empty",
        "absent.wav": "the file does not exist",
        "short.wav": "too short",
        "nothing": "The folder holds no audio",
        "absent.csv": "",
    }
    status, rows, errors = predict(REGRESSION, "a.wav", *causes, "b.wav")
    assert (status, column(rows, "file")) == (1, ["a.wav", "b.wav"])
    for file, cause in causes.items():
        assert f"{file}: {cause}" in errors
    assert errors.endswith("2 clips: 2 ok, 0 unfamiliar, 0 rejected; 6 faults.\n")


@pytest.mark.parametrize("model", [CLASSES, REGRESSION])
def test_a_model_of_format_1_rejects_silence(predict, model):
    soundfile.write("silent.wav", np.full(8000, 0.1), 16000)
    status, (silent, heard), errors = predict(model, "silent.wav", "a.wav")
    assert (status, errors) == (0, "2 clips: 1 ok, 0 unfamiliar, 1 rejected.\n")
    assert {*silent.values()} == {"silent.wav", "", "rejected"}
    assert heard["prediction"]


def test_a_recording_far_longer_than_the_training_clips_gets_advice(predict):
    model = load_model(REGRESSION)
    replace(model, about=model.about | {"longest_seconds": 2}).save("short.model")
    soundfile.write("talk.wav", np.tile(buzzes()[0], 20), 16000)
    _, _, errors = predict(Path("short.model"), "a.wav", "talk.wav")
    assert "than the training clips: talk.wav. Use --segment" in errors


def test_one_decision_for_each_value_of_a_column(predict):
    soundfile.write("silent.wav", np.zeros(8000), 16000)
    Path("list.csv").write_text(
        "path,Visit\na.wav,one\nsilent.wav,two\nc.wav,One\nsilent.wav,one\nb.wav,\n"
    )
    status, (one, two), errors = predict(CLASSES, "list.csv", by="visit")
    model = load_model(CLASSES)
    expected = unit_probabilities(model.predict_proba(["a.wav", "c.wav"]), np.zeros(2, int))[0]
    assert [one[key] for key in ("visit", "clips", "status")] == ["one", "2", "ok"]
    assert float(one["probability_calm"]) == pytest.approx(expected[0])
    assert one["prediction"] == model.classes[expected.argmax()]
    assert [two[key] for key in ("clips", "prediction", "status")] == ["0", "", "rejected"]
    assert status == 1 and "b.wav: it has no `visit`" in errors
    with pytest.raises(ParalingError, match="manifest with the columns `file` and `speaker`"):
        predict(CLASSES, "a.wav", by="speaker")


@pytest.mark.parametrize("model", [CLASSES, REGRESSION])
@pytest.mark.parametrize("options", [{}, {"window": 1}, {"window": 1, "by": "file"}])
def test_python_gives_the_commands_table(capfd, model, options):
    soundfile.write("silent.wav", np.zeros(8000), 16000)
    files = ["long.ogg", "silent.wav", "a.wav"]
    prediction.predict(model, [*map(Path, files)], **options)
    printed = pd.read_csv(io.StringIO(capfd.readouterr().out))
    table = load_model(model).predict_table(files, **options)
    pd.testing.assert_frame_equal(table, printed, check_dtype=False)


def test_an_array_is_cut_as_its_file_is():
    soundfile.write("odd.wav", np.column_stack(buzzes()), 11025, "FLOAT")
    signal, model = soundfile.read("odd.wav")[0], load_model(REGRESSION)
    table = model.predict_table(signal, sample_rate=11025, window=0.5)
    pd.testing.assert_frame_equal(table, model.predict_table("odd.wav", window=0.5).assign(file=0))


def test_a_bad_row_stops_no_other(predict):
    Path("list.csv").write_text(
        "file,start,end\nlong.ogg,1,1.5\ngone.wav,,\na.wav,,\nlong.ogg,soon,1\nlong.ogg,1,9\n"
        "long.ogg,0.25,\n"
    )
    status, rows, errors = predict(REGRESSION, "list.csv")
    clips = [("long.ogg", 1, 1.5), "a.wav", ("long.ogg", 0.25, None)]
    assert status == 1
    assert [(r["start"], r["end"]) for r in rows] == [("1", "1.5"), ("", ""), ("0.25", "")]
    assert column(rows, "prediction", float) == pytest.approx(load_model(REGRESSION).predict(clips))
    for cause in "list.csv, row 3", "list.csv, row 5", "long.ogg from 1 s to 9 s: outside":
        assert cause in errors


def test_windows_are_stretches_of_one_decoding(predict, monkeypatch):
    opened, really_open = [], conversion.open_recording
    monkeypatch.setattr(conversion, "open_recording", lambda p: opened.append(p) or really_open(p))
    status, rows, _ = predict(REGRESSION, "long.ogg", "a.wav", window=1)
    clips = [(row["file"], float(row["start"]), float(row["end"])) for row in rows]
    assert (status, sorted(opened)) == (0, ["a.wav", "long.ogg"])
    assert [clip[1:] for clip in clips] == [(0, 1), (0.5, 1.5), (0.8, 1.8), (0, 0.6)]
    alone = [load_model(REGRESSION).predict(clip)[0] for clip in clips]
    assert column(rows, "prediction", float) == pytest.approx(alone, rel=1e-9)


def test_a_fault_ends_only_the_stretch_that_meets_it(predict):
    Path("list.csv").write_text("file,start,end\nlong.ogg,5,6\nlong.ogg,0.2,1.4\n")
    status, rows, errors = predict(REGRESSION, "list.csv", window=1)
    assert (status, column(rows, "start"), column(rows, "end")) == (
        1,
        ["0.2", "0.4"],
        ["1.2", "1.4"],
    )
    assert "long.ogg from 5 s to 6 s: outside" in errors


def test_a_tape_holds_only_the_latest_audio():
    first = np.ones(100)
    held, blocks = weakref.ref(first), [np.ones(100), np.ones(100), np.ones(100), first]
    tape = Tape((blocks.pop() for _ in range(4)), 100, (0, np.inf), reach=1.5)
    del first
    assert [held() is not None for _ in tape] == [True, True, True, False]


def test_the_shortest_window_survives_resampling(predict):
    soundfile.write("odd.wav", buzzes()[0], 11025)
    status, rows, _ = predict(REGRESSION, "odd.wav", window=0.1, hop=0.1)
    assert (status, len(rows)) == (0, 9)


@given(st.integers(0, 500), st.integers(10, 3000), st.integers(10, 400), st.integers(1, 400))
def test_windows_are_whole_distinct_and_reach_both_ends(start, length, window, hop):
    windows, samples = Windows(window / 100, hop / 100), np.arange(start, start + length)
    tape = Tape(np.array_split(samples, 7), 100, (start / 100, np.inf), windows.reach)
    cuts = [np.concatenate(tape.between(*span)) for span in windows.spans(tape)]
    starts, ends = np.array([(cut[0], cut[0] + len(cut)) for cut in cuts]).T
    assert all((np.diff(cut) == 1).all() for cut in cuts)
    assert (starts[0], ends[-1]) == (start, start + length)
    assert (ends - starts == min(window, length)).all()
    assert (np.diff(starts)[:-1] == hop).all()
    assert all(0 < step <= hop for step in np.diff(starts))


@pytest.mark.parametrize(
    ("window", "hop", "message"),
    [
        (None, 1, "--hop needs --window"),
        (0, None, "--window is 0"),
        (float("nan"), None, "--window is nan"),
        (1, 1e-9, "--hop is 1e-09. Allowed: 0.01 to"),
    ],
)
def test_impossible_windows(predict, window, hop, message):
    with pytest.raises(ParalingError, match=message):
        predict(REGRESSION, "a.wav", window=window, hop=hop)


def test_speaker_normalisation_takes_speakers_from_the_manifest(predict):
    with pytest.raises(ParalingError, match="manifest with the columns `file` and `speaker`"):
        predict(SPEAKERS, "a.wav", "b.wav")
    Path("empty.wav").touch()
    Path("list.csv").write_text(
        "file,speaker\na.wav,x\nb.wav,y\nempty.wav,x\nlong.ogg,z\nc.wav,x\nlong.ogg,y\nb.wav,\n"
    )
    status, rows, errors = predict(SPEAKERS, "list.csv")
    model = load_model(SPEAKERS)
    x, y = (
        model.predict_proba(files, speakers=["anyone"] * 2)[:, 0]
        for files in (["a.wav", "c.wav"], ["b.wav", "long.ogg"])
    )
    assert (status, column(rows, "file")) == (1, ["a.wav", "b.wav", "c.wav", "long.ogg"])
    assert column(rows, "probability_calm", float) == pytest.approx([x[0], y[0], x[1], y[1]])
    assert "long.ogg: the speaker's only usable clip" in errors
    assert "b.wav: it has no `speaker`" in errors


def test_users_text_stays_text(predict):
    model = replace(load_model(CLASSES), classes=["=1+1", "@a,b"])
    for estimator in model.estimators.values():
        if hasattr(estimator, "classes_"):
            estimator.classes_ = np.array(model.classes)
    model.save("odd.model")
    shutil.copy("a.wav", "=cmd.wav")
    _, (row,), _ = predict(Path("odd.model"), "=cmd.wav")
    assert row["file"] == "'=cmd.wav"
    assert row["prediction"] in ("'=1+1", "'@a,b")
    assert "probability_@a,b" in row


def test_a_file_that_is_no_model_gets_one_line():
    done = paraling("predict", "a.wav", "b.wav")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "a.wav: This is not a model file. `paraling train` writes those.\n"


def test_a_terminal_gets_a_progress_bar_and_a_linear_model_needs_no_pandas():
    code = (
        "import atexit, functools, sys, paraling.cli.main, tqdm;"
        "tqdm.tqdm.__init__ = functools.partialmethod(tqdm.tqdm.__init__, mininterval=0);"
        "atexit.register(lambda: print({'pandas', 'scipy.stats'} & {*sys.modules}));"
        "paraling.cli.main.main()"
    )
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [sys.executable, "-c", code, "predict", REGRESSION, "a.wav", "b.wav"]
    printed = subprocess.check_output(command, stderr=theirs, text=True)
    shown = os.read(ours, 10_000).decode()
    for end in ours, theirs:
        os.close(end)
    assert " 50 % |" in shown and shown.endswith("2 clips: 2 ok, 0 unfamiliar, 0 rejected.\r\n")
    assert printed.endswith("ok\nset()\n")


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "paraling", "predict", REGRESSION, *["long.ogg"] * 200]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with process:
        assert process.stdout.readline() == b"file,prediction,status\n"
        assert process.stdout.readline().startswith(b"long.ogg,")
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141
