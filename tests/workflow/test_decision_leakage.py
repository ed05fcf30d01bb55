"""Units, thresholds, controls and repeats: test labels reach none of them, and devel labels do."""

import numpy as np
import pandas as pd
import pytest

from paraling.flow.steps.measured import task_controls
from pipeline import Project

OTHER = {"ill": "well", "well": "ill"}
TASK = {"score_by": "speaker", "positive": "ill", "sensitivity": 0.7}


@pytest.fixture
def project(tmp_path):
    """Speakers with one label each, and a table of features that tell it weakly."""
    project = Project(tmp_path, speakers=30, clips=3, seconds=0.2)
    rng, speakers = np.random.default_rng(0), sorted({row["speaker"] for row in project.rows})
    project.rows = [
        {"file": row["file"], "speaker": row["speaker"], "state": [*OTHER][number % 2]}
        | {"age": 20 + number}
        for row in project.rows
        for number in [speakers.index(row["speaker"])]
    ]
    rows = pd.DataFrame(project.rows)
    features = rng.normal(size=(len(rows), 6)) + 0.5 * (rows.state == "ill").to_numpy()[:, None]
    table = pd.DataFrame(features).add_prefix("x").assign(file=rows.file)
    table.to_csv(tmp_path / "features.csv", index=False)
    svm = {"type": "svm", "features": {"table": "features.csv"}}
    systems = {
        "grid": svm | {"complexity": [0.01, 1, 100], "degree": [1, 2]},
        "plain": svm,
        "fusion": {"type": "fusion", "members": ["grid", "plain"]},
    }
    return project.configure(systems, tasks={"state": TASK}, protocol={"folds": 3, "repeats": 2})


def fold_outputs(project, results, fold):
    """A fold's rows of the two tables, and the outputs of its control for age."""
    folder, plan = project.run_inline(results), project.plan(results)
    tables = [pd.read_csv(folder / f"{n}.csv", dtype=str) for n in ("decisions", "predictions")]
    (age,) = task_controls(plan, plan.task("c", "state"))
    return [table[table.fold == fold] for table in tables], age.outputs[age.folds == fold]


def swap_test_labels(project, name):
    plan = project.plan()
    (fold,) = (fold for fold in plan.task("c", "state").folds if fold.name == name)
    files = {plan.dataset.clips[clip].file for clip in fold.test}
    project.rows = [
        row | {"state": OTHER[row["state"]]} if row["file"] in files else row
        for row in project.rows
    ]
    assert fold in project.plan().task("c", "state").folds


def test_no_decision_or_threshold_reads_test_labels(project, fold="2.1"):
    """The fold's test speakers are devel speakers in other draws. Both runs are cold."""
    before, control_before = fold_outputs(project, "before", fold)
    swap_test_labels(project, fold)
    after, control_after = fold_outputs(project, "after", fold)
    assert len(control_before) == 30 and np.array_equal(control_before, control_after)
    assert len(before[0]) == 3 * 10 and before[0].threshold.notna().all()
    for old, new in zip(before, after, strict=True):
        assert (old.label != new.label).all()
        pd.testing.assert_frame_equal(old.drop(columns="label"), new.drop(columns="label"))


@pytest.mark.slow
def test_the_threshold_follows_devel_and_the_wanted_sensitivity(project):
    def thresholds():
        folds = pd.read_csv(project.run_inline() / "fold_scores.csv").query("partition == 'devel'")
        return folds.threshold, folds.sensitivity

    first, reached = thresholds()
    assert (reached >= 70).all()
    project.config.write_text(project.config.read_text().replace("ty: 0.7", "ty: 0.3"))
    second, reached = thresholds()
    assert (second >= first).all() and (second > first).any() and (reached >= 30).all()
