"""What goes into a paper: the overview, participants, groups, methods, references and LaTeX."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from made_up_outcome import corpus_config, made_up_outcome
from paraling.evaluation import metrics
from paraling.evaluation.groups import grouped
from paraling.parts.register import loaded_parts
from paraling.report import references
from paraling.report.page import write_report
from paraling.report.tables import write_tables

CLASSES = ["a_b & 50%", "{fröhlich} #1"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A clinical study by speaker, with repeats, a threshold and the speakers' ages."""
    folder = tmp_path_factory.mktemp("study")
    how = {"by_speaker": True, "repeats": 13, "positive": CLASSES[0], "threshold": 0.45}
    outcome = made_up_outcome(
        folder,
        tasks={"mood": CLASSES},
        speakers=40,
        clips_each=2,
        systems=["hmm", "baseline"],
        **how,
    )
    for clip in outcome.dataset.clips:
        clip.groups["Age"] = "" if clip.speaker == "00" else f"{20 + int(clip.speaker)},0"
    outcome.config["corpora"]["made-up"] = corpus_config(
        where={"vowel": ["a", "i"], "age": {"from": 18}},
        tasks={"mood": {"column": "PHQ", "map": {"x": "9"}, "drop": ["-1"], "threshold": 9.5}},
    )
    write_tables(outcome, folder)
    write_report(outcome, folder)
    return folder


def table(folder, name):
    return pd.read_csv(folder / f"exports/tables/{name}.csv", index_col=0, dtype=str)


def test_the_first_screen_says_what_was_found(study):
    row = pd.read_csv(study / "scores.csv").query("partition == 'test'").iloc[1]
    page = (study / "report.html").read_text(encoding="utf-8")
    finding = re.search('class="finding">(.*)</p>', page)[1].replace("\xa0", " ")
    assert finding.startswith(f"baseline scores highest, with a UAR of {row.uar:.1f} %")
    assert f"gave from {row.uar_min:.1f} to {row.uar_max:.1f}" in finding
    assert f"sensitivity of {row.sensitivity:.1f} %" in finding
    assert "needs 9 positive decisions on devel" in page
    assert "label may be wrong" not in page
    whole = f"{row.uar:.1f} ({row.uar_low:.1f} to {row.uar_high:.1f})"
    assert table(study, "overview").baseline.tolist() == [whole]


def test_participants_count_speakers(study):
    people = pd.read_csv(study / "decisions.csv").drop_duplicates("speaker")
    shown = table(study, "made-up/mood/participants")
    for name, rows in [*people.groupby("label"), ("All", people)]:
        ages = 20 + rows.speaker[rows.speaker > 0]
        assert shown["Speakers"][name] == str(len(rows))
        assert shown["sex: m"][name] == str((rows.speaker % 2).sum())
        assert shown["Age, mean (SD)"][name] == f"{ages.mean():.1f} ({ages.std():.1f})"
    assert shown["Age: not given"]["All"] == "1"


def test_groups_have_intervals_and_numbers_have_bins(study):
    shown = table(study, "made-up/mood/groups/Age/scores")
    assert shown.index.tolist() == [
        *("21,0 to 30,0", "31,0 to 40,0", "41,0 to 50,0", "51,0 to 59,0", "(empty)")
    ]
    assert shown.Speakers.tolist() == ["10", "10", "10", "9", "1"]
    for score, interval in shown[["baseline", "baseline, interval"]].values[:4]:
        low, high = map(float, interval.split(" to "))
        assert low < float(score) < high


def test_few_numbers_stay_apart_and_in_order():
    names, groups = grouped(["10", "9", "NA", "10"])
    assert (names, groups.tolist()) == (["9", "10", "(empty)"], [1, 0, 2, 1])
    assert grouped(["b", "10", ""])[0] == ["(empty)", "10", "b"]


def test_a_speaker_with_one_clip_gets_no_row(study, tmp_path):
    assert not (study / "exports/tables/made-up/mood/speaker").exists()
    outcome = made_up_outcome(tmp_path, systems=["baseline"])
    clips = outcome.dataset.clips
    clips[:12] = [replace(clip, speaker=clip.file) for clip in clips[:12]]
    write_report(outcome, tmp_path)
    assert len(table(tmp_path, "made-up/mood/speaker/scores")) == 11
    assert "Left out: 12 speakers" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_roc_curve_encloses_the_auc():
    rng, alarms = np.random.default_rng(0), np.linspace(0, 1, 2001)
    truth = rng.integers(2, size=60)
    margins = truth + rng.integers(4, size=60)
    area = np.trapezoid(metrics.roc(truth, margins, alarms), alarms)
    assert area == pytest.approx(roc_auc_score(truth, margins), abs=1e-3)


def test_the_methods_say_how_the_labels_were_derived(study):
    methods = (study / "exports/methods.txt").read_text(encoding="utf-8")
    count = (pd.read_csv(study / "decisions.csv").query("repeat == 1").label == CLASSES[0]).sum()
    for fact in (
        f"{CLASSES[0]} ({count} clips, {count // 2} speakers)",
        "“vowel” is “a” or “i” and “age” is at least 18",
        *("column “PHQ”", "“x” as “9”", "labelled “-1” were left out", "classes at 9.5"),
        *("“speaker” got one decision", "sensitivity of 90 %", "paraling 0.1.0", "(Holm 1979)"),
    ):
        assert fact in methods


def test_every_part_that_cites_has_an_entry():
    cited = [part.citation for part in loaded_parts().values() if part.citation]
    assert cited
    for citation in cited:
        assert references.bibtex(f"It ran ({citation}).").count("@") == 1


def test_a_caption_stands_alone(study):
    latex = (study / "exports/tables/made-up/mood/hmm/confusions.tex").read_text(encoding="utf-8")
    assert "Task “mood” of made-up, system “hmm”: 80 test clips from 40 speakers" in latex
    assert r"\label{tab:made-up:mood:hmm:confusions}" in latex


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.parametrize("packages", ["booktabs,graphicx", "booktabs"])
def test_the_latex_compiles(study, tmp_path, packages):
    tasks = {"O_1": ["[x]", "<y>", "*z~"], "age": []}
    write_report(made_up_outcome(tmp_path, corpus="c & d", tasks=tasks, speakers=80), tmp_path)
    shutil.copytree(study / "exports", tmp_path / "study")
    every_work = "".join(f" ({citation})" for citation in references._WORKS)
    (tmp_path / "all.bib").write_text(references.bibtex(every_work), encoding="ascii")
    inputs = [
        rf"\input{{{path.relative_to(tmp_path)}}}\clearpage"
        for path in tmp_path.rglob("*.tex")
        if path.parent != tmp_path / "study/tables"  # the other run has these labels too
    ]
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}{''.join(inputs)}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{all}\end{document}"
    )
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    for command in (latex, ["bibtex", "paper"], latex, latex):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0 and "Warning--" not in done.stdout, done.stdout[-2000:]
    assert "LaTeX Warning" not in done.stdout
    if "graphicx" in packages:
        assert not re.search(r"Overfull \\hbox \(\d\d", done.stdout)
