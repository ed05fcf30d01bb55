import itertools
import os
import re
import sys
from pathlib import Path

import pytest

from deployment import CHECKOUT, call
from paraling.corpus.synthetic import write_demo
from pipeline import read_rows

pytestmark = pytest.mark.slow


def test_the_walkthroughs_commands(tmp_path):
    write_demo(tmp_path / "demo", speakers=5, clips_per_speaker=4, seconds=0.8)
    (audio := tmp_path / "emodb" / "wav").mkdir(parents=True)
    rows = read_rows(tmp_path / "demo" / "manifest.csv")
    groups = itertools.groupby(rows, lambda row: row["speaker"])
    for speaker, (_, own) in zip(["03", "08", "09", "10", "11"], groups, strict=True):
        by_label = sorted(own, key=lambda row: row["arousal"], reverse=True)
        for text, row in zip(["a01", "a02", "a04", "a05"], by_label, strict=True):
            emotion = {"excited": "F", "calm": "N"}[row["arousal"]]
            (tmp_path / "demo" / row["file"]).rename(audio / f"{speaker}{text}{emotion}a.wav")

    page = (CHECKOUT / "docs" / "walkthrough.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = call("bash", "-euc", script, cwd=tmp_path, env=path)
    assert "03a01Fa.wav" in printed and "happiness" in printed and "Removed" in printed
    assert (tmp_path / "emotion.onnx").exists() and (tmp_path / "timeline.png").exists()
    assert (tmp_path / "results/emodb/models/emodb/emotion/whisper.md").exists()
