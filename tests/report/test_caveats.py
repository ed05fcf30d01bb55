"""Scores that would mislead are undefined or marked, and odd systems and clips are reported."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

from made_up_outcome import made_up_outcome
from paraling.report.page import write_report
from paraling.report.tables import write_tables
from pipeline import Project, read_rows

TABLES = "exports/tables/made-up/mood"


def written(outcome, folder):
    """Write everything, and return a reader of the CSV files that keeps their text."""
    write_tables(outcome, folder)
    write_report(outcome, folder)
    return lambda name: pd.read_csv(folder / f"{name}.csv", dtype=str, keep_default_na=False)


def relabelled(outcome, label_of):
    labels = outcome.tasks[0].task.labels
    labels.update({n: label_of(n, outcome.dataset.clips[n]) for n in labels})
    return outcome


def test_a_label_that_equals_the_group_gives_no_score_by_group(tmp_path):
    outcome = made_up_outcome(tmp_path, tasks={"mood": "fm"}, systems=["baseline"])
    read = written(relabelled(outcome, lambda _, clip: clip.groups["sex"]), tmp_path)
    assert read(f"{TABLES}/groups/sex/scores").baseline.tolist() == ["n/a", "n/a"]
    speakers = read(f"{TABLES}/speaker/scores").set_index("speaker")
    clips = read("predictions")
    recalls = 100 * (clips.label == clips.prediction).groupby(clips.speaker).mean()
    assert set(speakers.baseline) == {"n/a"}
    shown = speakers["baseline, recall %"].astype(float)
    assert shown.to_dict() == pytest.approx(recalls.to_dict(), abs=0.051)
    assert shown.is_monotonic_increasing
    assert speakers["Only class"]["01"] == "m"


@pytest.mark.parametrize(
    ("classes", "labels", "main", "other"),
    [("abc", "abc", "uar", "wa"), ([], [1, 2, 3], "ccc", "mae")],
)
def test_folds_with_one_label_have_no_main_score(tmp_path, classes, labels, main, other):
    outcome = made_up_outcome(tmp_path, tasks={"mood": classes}, systems=["baseline"])
    read = written(relabelled(outcome, lambda _, clip: labels[int(clip.speaker) % 3]), tmp_path)
    folds = read("fold_scores").query("partition == 'test'")
    assert set(folds[main]) == set(folds.macro_f1) == {""}
    assert folds.marks.str.contains("undefined").all()
    shown = read(f"{TABLES}/folds").iloc[1:, 1].astype(float)
    assert shown.tolist() == pytest.approx(folds[other].astype(float).tolist(), abs=0.051)
    assert "" not in set(read("scores")[main])


def test_held_out_sets_with_one_class_have_no_score_and_no_verdict(tmp_path):
    outcome = made_up_outcome(tmp_path, folds=1, speakers=30)
    train = outcome.tasks[0].task.folds[0].train
    read = written(relabelled(outcome, lambda n, _: "tense" if n in train else "calm"), tmp_path)
    scores = read("scores")
    assert set(scores[["uar", "uar_low", "macro_f1", "chance"]].values.flat) == {""}
    assert set(read("sweep").uar) == set(read("comparisons").p) == {""}
    assert set(read("comparisons").verdict) == {"undefined"}
    for name in ("summary.txt", "report.html", "exports/methods.txt"):
        assert "the UAR is undefined" in (tmp_path / name).read_text(encoding="utf-8")


def test_a_class_that_the_test_set_lacks_is_marked(tmp_path):
    outcome = made_up_outcome(tmp_path, tasks={"mood": "abc"}, folds=1, systems=["baseline"])
    test = outcome.tasks[0].task.folds[0].test
    read = written(relabelled(outcome, lambda n, _: "abc"[n % (2 if n in test else 3)]), tmp_path)
    devel_marks, test_marks = read("scores").marks
    assert "leave out c" in test_marks and not devel_marks


def test_a_controls_mark_goes_wherever_the_scores_go(tmp_path):
    project = Project(tmp_path, clips=4, seconds=0.4)
    project.configure({"baseline": {"type": "svm"}}, protocol={"folds": 3})
    for row in project.rows:
        if row["arousal"] == "calm":
            path = project.manifest.parent / row["file"]
            soundfile.write(path, soundfile.read(path)[0][::2], 8000)
    project.run_inline()
    results = project.run_inline(target="all")
    finding = "bandwidth alone reaches a UAR of 100.0"
    for name in ("scores", "fold_scores", "sweep"):
        assert all(finding in row["marks"] for row in read_rows(results / f"{name}.csv"))
    for name in (
        "summary.txt",
        "exports/methods.txt",
        "exports/tables/overview.tex",
        "report.html",
    ):
        assert finding in (results / name).read_text(encoding="utf-8")
    assert "mixed sample rates" in (results / "summary.txt").read_text()


def test_an_unknown_type_of_system_on_clips_without_audio(tmp_path):
    outcome = made_up_outcome(tmp_path, tasks={"mood": "ab", "age": []}, systems=["pruned", "hmm"])
    outcome.dataset.clips[:] = [
        replace(clip, path="", digest="", seconds=0.0) for clip in outcome.dataset.clips
    ]
    for task in outcome.tasks:
        known = replace(task.systems[0], config={"type": "plugin"}, weights={"column 1": 1.0})
        no_rows = type(known.test)(np.empty(0, int), np.empty(0, str), known.test.values[:0])
        task.systems[0] = known
        task.systems.append(
            replace(known, name="theirs", trials=[], chosen={}, devel=no_rows, pruning=None)
        )
    read = written(outcome, tmp_path)
    assert "theirs" in set(read("comparisons").system)
    assert set(read("exports/tables/made-up/hmm_table1").System) == {
        "hmm",
        "pruned",
        "pruned [1]",
        "theirs",
    }
    methods = (tmp_path / "exports/methods.txt").read_text(encoding="utf-8")
    assert "The system “theirs”" in methods
    for word in ("minutes", "resampled", "support vector"):
        assert word not in methods
    assert "LLD family" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_two_channels_of_a_file_are_two_clips(tmp_path):
    asked = {"masks": "audacity", "functionals": ["arff", "parquet"], "embed_audio": True}
    outcome = made_up_outcome(
        tmp_path, folds=1, labelled_test=False, systems=["baseline", "pruned"], report=asked
    )
    write_tables(outcome, tmp_path)
    assert "channel" not in pd.read_csv(tmp_path / "predictions.csv")
    noise = soundfile.read(tmp_path / "noise.wav")[0]
    soundfile.write(tmp_path / "noise.wav", np.column_stack([noise, -noise]), 16000)
    outcome.dataset.clips[:] = [
        replace(clip, file=f"{n // 2}.wav", channel=n % 2)
        for n, clip in enumerate(outcome.dataset.clips)
    ]
    read = written(outcome, tmp_path)
    own = "made-up/mood/baseline"
    assert read("predictions").channel[:2].tolist() == ["A", "B"]
    assert read(f"exports/functionals/{own}/test").channel[:2].tolist() == ["A", "B"]
    vectors = pd.read_parquet(tmp_path / f"exports/functionals/{own}/test.parquet")
    assert vectors.channel[:2].tolist() == ["A", "B"]
    assert read(f"exports/submissions/{own}/submission").file_name.is_unique
    assert len([*tmp_path.glob("exports/masks/*/*/pruned/test/*")]) == 48
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    sound = page.partition("audio/flac;base64,")[2].partition('"')[0]
    assert len(sound) > 10_000  # the mean of these channels is silence, which takes no room
