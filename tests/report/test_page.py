import base64
import csv
import json
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.io import arff
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score

from made_up_outcome import PAPER_GRID, made_up_outcome
from paraling.corpus.dataset import Clip
from paraling.evaluation.outcome import Mask
from paraling.files import slug
from paraling.report import masks
from paraling.report.figures import drop_rates
from paraling.report.page import write_report
from paraling.report.tables import write_tables
from paraling.report.text import p_value

AWKWARD = ["<b>x</b>", "=1+1", "a_b & 50%", "$x", "$y$", "怒り"]
CORPUS, TASK = "../<i>c</i>", "/t & t"
OWN = f"{slug(CORPUS)}/{slug(TASK)}"


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A challenge with unlabelled test clips, awkward names, and every export."""
    folder = tmp_path_factory.mktemp("awkward")
    everything = {
        "embed_audio": True,
        "figures": ["svg", "pdf"],
        "masks": "textgrid",
        "functionals": ["arff", "parquet"],
    }
    outcome = made_up_outcome(
        folder,
        corpus=CORPUS,
        tasks={TASK: AWKWARD},
        folds=1,
        labelled_test=False,
        report=everything,
    )
    write_report(outcome, folder / "results")
    return outcome, folder / "results"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    outcome = made_up_outcome(folder, tasks={"mood": "ab", "style": "cd", "age": []}, speakers=30)
    write_tables(outcome, folder)
    write_report(outcome, folder)
    return outcome, folder


def test_the_page_answers_first(plain):
    page = (plain[1] / "report.html").read_text(encoding="utf-8")
    answers = page[: page.index('id="statistics"')]
    assert "<b>both</b> beats baseline" in answers
    assert "<b>hmm</b> is worse than baseline" in answers
    assert "<b>pruned</b> does not clearly differ from baseline" in answers
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_bulky_and_personal_things_are_on_request(plain, awkward):
    assert "<audio" not in (plain[1] / "report.html").read_text(encoding="utf-8")
    assert "<audio" in (awkward[1] / "report.html").read_text(encoding="utf-8")
    assert not [
        path for path in plain[1].rglob("*") if path.suffix in (".pdf", ".arff", ".parquet")
    ]
    assert len([*plain[1].glob("exports/masks/*/mood/**/*.TextGrid")]) == 2
    assert len([*awkward[1].rglob("*.TextGrid")]) == 96
    assert next(awkward[1].rglob("figure3.pdf")).read_bytes().startswith(b"%PDF")


def test_the_pruning_table_follows_from_the_sweep(plain):
    folder = plain[1]
    sweep = pd.read_csv(folder / "sweep.csv").query("system == 'pruned' and task != 'age'")
    cells = sweep.query("pruned").pivot(index="threshold", columns="task", values="uar")
    scores = (
        pd.read_csv(folder / "scores.csv")
        .query("task != 'age'")
        .set_index(["system", "partition"])
        .sort_index()
        .uar
    )
    expected = {
        ("FP-NON", "devel"): sweep.query("not pruned").uar,
        ("FP-AVG", "devel"): cells.mean(),
        ("FP-BOC [1]", "devel"): cells.loc[cells.mean(axis=1).idxmax()],
        ("FP-BIC [1]", "devel"): cells.max(),
        ("BASELINE", "devel"): scores["baseline", "devel"],
        ("FP-BIC", "test"): scores["pruned", "test"],
        ("BASELINE", "test"): scores["baseline", "test"],
    }
    _, *rows = rows_of(folder / "exports/tables/made-up/pruned/pruning_table1.csv")
    assert rows.pop(5)[:2] == ["p [1]", "devel"]
    assert [tuple(row[:2]) for row in rows] == list(expected)
    for row, by_task in zip(rows, expected.values(), strict=True):
        assert [*map(float, row[2:5])] == pytest.approx([*by_task, by_task.mean()], abs=0.051)
    assert "[1] optimistic" in rows[0][-1]


def test_the_pruning_table_tests_the_best_setting_on_a_single_devel_set(tmp_path):
    outcome = made_up_outcome(tmp_path, folds=1)
    write_report(outcome, tmp_path)
    task = outcome.tasks[0]
    systems = {system.name: system for system in task.systems}
    truth = [task.classes.index(task.task.labels[c]) for c in systems["baseline"].devel.clips]
    predicted = [trial.devel.values.argmax(1) for trial in systems["pruned"].trials if trial.pruned]
    best = max(predicted, key=lambda each: balanced_accuracy_score(truth, each)) == truth
    plain = systems["baseline"].devel.values.argmax(1) == truth
    expected = binomtest(sum(best & ~plain), sum(best != plain)).pvalue
    table = rows_of(tmp_path / "exports/tables/made-up/pruned/pruning_table1.csv")
    assert next(row[2] for row in table if row[0].startswith("p ")) == p_value(expected)


def test_figure_3_marks_the_settings_that_empty_most_clips():
    figure = drop_rates(np.arange(3.0), np.full(3, 60.0), np.array([0, 1, 0], bool), 61, "UAR")
    assert [line.get_xdata().tolist() for line in figure.axes[0].lines[:2]] == [[0, 2], [1]]
    assert figure.legends[0].texts[1].get_text() == "most clips emptied"


def test_the_error_and_hmm_tables_follow_from_the_predictions(plain):
    tables = plain[1] / "exports/tables/made-up"
    clips = pd.read_csv(plain[1] / "predictions.csv").query("system == 'hmm' and task == 'mood'")
    confusions = pd.read_csv(tables / "mood/hmm/confusions.csv")[["a", "b"]]
    assert confusions.values.tolist() == pd.crosstab(clips.label, clips.prediction).values.tolist()
    women = clips[clips.speaker % 2 == 0]
    by_sex = pd.read_csv(tables / "mood/groups/sex/scores.csv", index_col="sex")
    assert by_sex.hmm["f"] == pytest.approx(
        100 * balanced_accuracy_score(women.label, women.prediction), abs=0.051
    )
    wrong = clips[clips.label != clips.prediction].set_index("file")
    surest = wrong[["probability_a", "probability_b"]].max(axis=1).idxmax()
    assert rows_of(tables / "mood/hmm/mistakes.csv")[1][0] == surest
    row = next(
        r for r in rows_of(tables / "hmm_table1.csv") if r[:2] == ["Train + devel vs. test", "hmm"]
    )
    assert float(row[3]) == pytest.approx(100 * (1 - len(wrong) / len(clips)), abs=0.051)
    assert rows_of(tables / "mood/baseline/weights.csv")[1:] == [
        ["MFCC", "60.0", "33.3"],
        ["Pitch and voicing", "30.0", "33.3"],
        ["Loudness and energy", "10.0", "33.3"],
    ]


def test_calibration_tells_honest_probabilities_from_bold_ones(tmp_path):
    outcome = made_up_outcome(tmp_path, speakers=150, systems=["baseline"])
    (honest,) = systems = outcome.tasks[0].systems
    bold = replace(honest.test, probabilities=honest.test.probabilities.round())
    systems.append(replace(honest, name="bold", test=bold))
    write_report(outcome, tmp_path)
    table = pd.read_csv(tmp_path / "exports/tables/made-up/mood/calibration.csv", index_col=0)
    assert table.ECE["baseline"] < 4
    assert table.ECE["bold"] == pytest.approx(100 - table["Correct %"]["bold"], abs=0.11)


def test_labels_stay_text(awkward):
    folder = awkward[1]
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>x" not in page and "<i>" not in page
    drawn = set()
    for svg in re.findall(r'svg\+xml;base64,([^"]*)', page):
        drawn.update(ElementTree.fromstring(base64.b64decode(svg)).itertext())
    assert drawn >= set(AWKWARD)
    latex = (folder / f"exports/tables/{OWN}/hmm/confusions.tex").read_text(encoding="utf-8")
    for text in (r"\textless{}b\textgreater{}x", r"a\_b \& 50\%", r"\$x"):
        assert text in latex
    assert "'=1+1" in rows_of(folder / f"exports/tables/{OWN}/hmm/confusions.csv")[0]


def test_names_lead_nowhere_outside_the_folder(awkward):
    assert {path.name for path in awkward[1].parent.iterdir()} == {"results", "noise.wav"}
    assert {path.name for path in awkward[1].iterdir()} == {"report.html", "exports"}


def test_the_submission_holds_labels_verbatim(awkward):
    outcome, folder = awkward
    header, *rows = rows_of(folder / f"exports/submissions/{OWN}/baseline/submission.csv")
    test, classes = outcome.tasks[0].systems[0].test, outcome.tasks[0].classes
    assert header == ["file_name", "prediction"]
    assert rows == [
        [outcome.dataset.clips[c].file, classes[s.argmax()]]
        for c, s in zip(test.clips, test.values, strict=True)
    ]
    assert "=1+1" in {row[1] for row in rows}


def test_functionals_are_exported_exactly(awkward, tmp_path):
    outcome, folder = awkward
    task, vectors = outcome.tasks[0].task, outcome.tasks[0].systems[0].vectors
    train = pd.read_parquet(folder / f"exports/functionals/{OWN}/baseline/train.parquet")
    assert np.array_equal(train[vectors.names], vectors.read(task.folds[0].train))
    assert train.label.tolist() == [task.labels[clip] for clip in task.folds[0].train]
    test = (folder / f"exports/functionals/{OWN}/baseline/test.arff").read_text(encoding="utf-8")
    assert test.count(",?\n") == len(task.folds[0].test)

    outcome = made_up_outcome(
        tmp_path, tasks={"age": []}, systems=["baseline"], report={"functionals": "arff"}
    )
    write_report(outcome, tmp_path)
    data, _ = arff.loadarff(tmp_path / "exports/functionals/made-up/age/baseline/all.arff")
    values = outcome.tasks[0].systems[0].vectors.read(list(range(144)))
    assert np.array_equal(np.array(data.tolist(), np.float32)[:, :-1], values)
    assert data["class"].tolist() == list(outcome.tasks[0].task.labels.values())


def test_masks_are_timed_within_the_whole_file():
    clip = Clip("c", "long.wav", 60.0, 60.08, "", "s", "", 0.08)
    runs = masks.stretches_in_file(clip, Mask(np.array([1, 1, 0, 0, 0, 1], bool)), 0.01)
    assert masks.audacity_labels(runs).splitlines() == [
        "60.000000\t60.020000\tkept",
        "60.020000\t60.050000\tdropped",
        "60.050000\t60.080000\tkept",
    ]
    grid = masks.textgrid(runs)
    assert "intervals: size = 3" in grid
    assert re.search(r'xmin = 60.020000\s+xmax = 60.050000\s+text = "dropped"', grid)
    trimmed = masks.stretches_in_file(replace(clip, seconds=2), Mask(np.arange(50) < 20, 1), 0.01)
    assert [(round(start, 2), word) for start, _, word in trimmed] == [
        *((60, "trimmed"), (61, "kept"), (61.2, "dropped"), (61.5, "trimmed"))
    ]


def test_methods_and_provenance_follow_the_run(plain):
    methods = (plain[1] / "exports/methods.txt").read_text(encoding="utf-8")
    for fact in (
        "30 speakers",
        "3 speaker folds",
        "The system “hmm”: Its parts' sentences.",
        "0.6, 0.7 or 0.85",
        "8 comparisons",
    ):
        assert fact in methods
    record = json.loads((plain[1] / "exports/provenance.json").read_text(encoding="utf-8"))
    assert record["corpora"]["made-up"]["clips"] == 360
    assert record["cpu_seconds"] == {"train_svm": 1.5}


def test_a_noisy_corpus_gets_no_spectrograms(tmp_path, plain):
    outcome = made_up_outcome(tmp_path, systems=["pruned"], report={"embed_audio": True})
    outcome.config["corpora"]["made-up"]["noise"] = {"change": {"snr": 5}, "clips": "all"}
    write_report(outcome, tmp_path)
    assert [*plain[1].rglob("pruned_clips.svg")]
    assert not [*tmp_path.rglob("pruned_clips.svg")]
    assert "<audio" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_same_outcome_gives_the_same_bytes(awkward, tmp_path):
    def contents(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    write_report(awkward[0], tmp_path)
    assert contents(tmp_path) == contents(awkward[1])


@pytest.mark.slow
def test_five_tasks_with_the_papers_grid_stay_small(tmp_path):
    tasks = {trait: [trait, "N" + trait] for trait in "OCEAN"}
    outcome = made_up_outcome(
        tmp_path, tasks=tasks, grid=PAPER_GRID, seconds=10, speakers=320, clips_each=2
    )
    write_report(outcome, tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 5e6


def browser_log(page, folder):
    """Chromium's console. The page's security policy makes any outside request an error there."""
    command = [
        *("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--enable-logging=stderr"),
        *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
        *(f"--user-data-dir={folder / 'profile'}", "--dump-dom", page.as_uri()),
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert "Results on" in done.stdout
    return [line for line in done.stderr.splitlines() if "CONSOLE" in line]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_opens_offline_without_a_complaint(awkward, tmp_path):
    page = awkward[1] / "report.html"
    assert browser_log(page, tmp_path) == []
    leaky = tmp_path / "leaky.html"
    leaky.write_bytes(page.read_bytes().replace(b"<main>", b'<main><img src="beside.png">'))
    assert browser_log(leaky, tmp_path)


def test_the_page_says_what_is_synthetic_skipped_or_unpruned(tmp_path):
    outcome = made_up_outcome(tmp_path, systems=["baseline", "pruned"])
    outcome.config["corpora"]["made-up"]["synthetic"] = True
    outcome.dataset.skipped.append("row 7: <lost>.wav is missing")
    outcome.tasks[0].systems[1].chosen["2"] = {}
    write_report(outcome, tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "The clips of made-up are synthetic." in page
    assert "row 7: &lt;lost&gt;.wav is missing" in page
    assert "It chose no pruning in 1 of 3 folds." in page
