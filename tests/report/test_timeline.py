import numpy as np
import parselmouth
import pytest
import soundfile
from parselmouth.praat import call

from paraling import ParalingError
from paraling.cli.predict import predict
from paraling.report.timeline import audacity, draw, textgrid, tracks_of
from trained_models import FIXTURES, buzzes

HEADER = ["file", "start", "end", "prediction", "probability_a", "probability_b", "status"]
ROWS = [
    ["$x$.wav", 1.0, 3.0, 'größer "b"', 0.2, 0.8, "ok"],
    ["$x$.wav", 2.0, 4.0, "a\tb", 0.6, 0.4, "unfamiliar"],
    ["$x$.wav", 5.0, 6.0, None, None, None, "rejected"],
]
TRACKS = tracks_of([HEADER, *ROWS], {"$x$.wav": 7.5})


def tiers_of(text, folder):
    (folder / "a.TextGrid").write_text(text, encoding="utf-8")
    grid = parselmouth.read(str(folder / "a.TextGrid"))
    return {
        call(grid, "Get tier name", tier): [
            tuple(call(grid, f"Get {fact} of interval", tier, n) for fact in ("end time", "label"))
            for n in range(1, call(grid, "Get number of intervals", tier) + 1)
        ]
        for tier in range(1, call(grid, "Get number of tiers") + 1)
    }


def test_praat_reads_the_textgrid(tmp_path):
    tiers = tiers_of(textgrid(TRACKS), tmp_path)
    assert tiers["prediction"] == [
        (1, ""),
        (2.5, 'größer "b"'),
        (4, "a b"),
        (5, ""),
        (6, ""),
        (7.5, ""),
    ]
    assert [text for _, text in tiers["probability"]] == ["", "0.80", "0.60", "", "", ""]
    assert [text for _, text in tiers["status"]] == ["", "ok", "unfamiliar", "", "rejected", ""]


def test_audacitys_labels():
    assert audacity(TRACKS).splitlines() == [
        '1.000000\t2.500000\tgrößer "b"',
        "2.500000\t4.000000\ta b (unfamiliar)",
        "5.000000\t6.000000\t(rejected)",
    ]


def test_the_figure_names_the_file_classes_and_statuses(tmp_path):
    draw(TRACKS, ["first", "second"], tmp_path / "a.svg")
    text = (tmp_path / "a.svg").read_text()
    assert all(word in text for word in ("$x$.wav", "first", "second", "unfamiliar"))


def test_the_command_gives_each_channel_its_tiers(tmp_path, capfd):
    soundfile.write(tmp_path / "a.wav", np.column_stack(buzzes()[:2]), 16000)
    (tmp_path / "list.csv").write_text("file,channel\na.wav,A\na.wav,B\n")
    asked = {"window": 0.4, "format": "textgrid", "plot": tmp_path / "a.png"}
    assert predict(FIXTURES / "regression.model", [tmp_path / "list.csv"], **asked) == 0
    tiers = tiers_of(capfd.readouterr().out, tmp_path)
    assert [*tiers] == ["prediction A", "status A", "prediction B", "status B"]
    assert tiers["status B"] == [(0.3, "ok"), (0.6, "ok")]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"format": "audacity"}, "--format audacity needs --segment or --window"),
        ({"format": "textgrid", "window": 1}, "describes one recording, and these are 2"),
        ({"plot": FIXTURES / "a.wav", "window": 1}, "must end in .png, .svg or .pdf"),
        ({"segment": True, "window": 1}, "either --segment or --window"),
    ],
)
def test_what_cannot_be_written_is_refused_at_once(tmp_path, asked, message):
    with pytest.raises(ParalingError, match=message):
        predict(FIXTURES / "regression.model", [tmp_path / "a.wav", tmp_path / "b.wav"], **asked)
