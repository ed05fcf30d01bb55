import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from made_up_outcome import made_up_outcome
from paraling.evaluation.outcome import Outputs
from paraling.report.tables import write_tables
from paraling.report.text import csv_cell


def written(outcome, folder):
    write_tables(outcome, folder)
    ids = {"speaker": str, "fold": str}
    return {path.stem: pd.read_csv(path, dtype=ids) for path in folder.glob("*.csv")}


def with_systems(outcome, change):
    tasks = [replace(task, systems=[*map(change, task.systems)]) for task in outcome.tasks]
    return replace(outcome, tasks=tasks)


def test_scores_follow_from_the_predictions(tmp_path):
    tables = written(made_up_outcome(tmp_path), tmp_path)
    scores = tables["scores"].query("partition == 'test'").set_index("system")
    folds = tables["fold_scores"].query("partition == 'test'").set_index(["system", "fold"])
    assert len(scores) == 4
    for system, rows in tables["predictions"].groupby("system"):
        pair, row = (rows.label, rows.prediction), scores.loc[system]
        margin = rows.score_tense - rows.score_calm
        assert row.uar == pytest.approx(100 * metrics.balanced_accuracy_score(*pair))
        assert row.wa == pytest.approx(100 * metrics.accuracy_score(*pair))
        assert row.auc == pytest.approx(100 * metrics.roc_auc_score(rows.label, margin))
        assert row.uar_low < row.uar <= row.uar_high
        assert (row.clips, row.speakers) == (144, 12)
        for fold, part in rows.groupby("fold"):
            expected = 100 * metrics.balanced_accuracy_score(part.label, part.prediction)
            assert folds.uar[system, fold] == pytest.approx(expected)


def test_verdicts_are_corrected_for_all_comparisons_of_the_run(tmp_path):
    outcome = made_up_outcome(tmp_path, tasks={"x": "ab", "y": "ab"}, speakers=30)
    comparisons = written(outcome, tmp_path)["comparisons"]
    assert comparisons.verdict.tolist() == ["no clear difference", "worse", "better"] * 2
    assert comparisons.p_holm.min() == pytest.approx(6 * comparisons.p.min())


def test_few_speakers_get_no_verdict(tmp_path):
    comparisons = written(made_up_outcome(tmp_path, speakers=6), tmp_path)["comparisons"]
    assert set(comparisons.verdict) == {"too few speakers"}
    assert "Too few speakers" in (tmp_path / "summary.txt").read_text()


def test_speakers_of_different_corpora_are_different_speakers(tmp_path):
    outcome = made_up_outcome(tmp_path)
    outcome.dataset.clips[:] = [
        replace(c, corpus=str(n % 2)) for n, c in enumerate(outcome.dataset.clips)
    ]
    assert set(written(outcome, tmp_path)["scores"].speakers) == {24}


def test_marks_go_wherever_the_scores_go(tmp_path):
    outcome = with_systems(made_up_outcome(tmp_path), lambda s: replace(s, marks=["peeked"]))
    tables = written(outcome, tmp_path)
    for name in ("scores", "fold_scores", "sweep", "comparisons"):
        assert tables[name].marks.str.contains("peeked").all()
    assert "peeked" in (tmp_path / "summary.txt").read_text()
    optimistic = tables["scores"].query("optimistic")
    assert optimistic[["system", "partition"]].values.tolist() == [
        ["pruned", "devel"],
        ["both", "devel"],
    ]


def test_unlabelled_test_clips_get_predictions_and_no_score(tmp_path):
    tables = written(made_up_outcome(tmp_path, folds=1, labelled_test=False), tmp_path)
    assert set(tables["scores"].partition) == set(tables["comparisons"].partition) == {"devel"}
    assert tables["predictions"].label.isna().all()
    assert tables["predictions"].prediction.notna().sum() == 4 * 48


def test_a_corpus_without_test_clips(tmp_path):
    nothing = Outputs(np.empty(0, int), np.empty(0, str), np.empty((0, 2)))
    tables = written(
        with_systems(made_up_outcome(tmp_path), lambda s: replace(s, test=nothing)), tmp_path
    )
    assert tables["predictions"].empty
    assert set(tables["scores"].partition) == {"devel"}


def test_regression_has_its_own_scores(tmp_path):
    tables = written(made_up_outcome(tmp_path, tasks={"age": [], "mood": "ab"}), tmp_path)
    row = tables["scores"].query("task == 'age' and partition == 'test'").iloc[0]
    rows = tables["predictions"].query("task == 'age' and system == 'baseline'")
    assert row.mae == pytest.approx(
        (rows.label.astype(float) - rows.prediction.astype(float)).abs().mean(), abs=1e-5
    )
    assert row.ccc_low < row.ccc < row.ccc_high
    assert np.isnan(row.uar)


def test_the_sweep_has_a_row_for_each_setting(tmp_path):
    outcome = made_up_outcome(tmp_path)
    rows = written(outcome, tmp_path)["sweep"].query("system == 'pruned'")
    assert rows.threshold.tolist() == pytest.approx([np.nan, 0.6, 0.7, 0.85], nan_ok=True)
    trials = outcome.tasks[0].systems[1].trials
    assert rows.dropped.tolist() == pytest.approx([100 * trial.dropped for trial in trials])
    assert rows.chosen_in_folds.tolist() == [0, 0, 0, 3]


def test_the_order_of_scored_rows_does_not_matter(tmp_path):
    outcome = made_up_outcome(tmp_path)

    def reversed_rows(system):
        test = Outputs(*(a[::-1] for a in vars(system.test).values() if a is not None))
        return replace(system, test=test) if system.name == "hmm" else system

    write_tables(outcome, tmp_path / "a")
    write_tables(with_systems(outcome, reversed_rows), tmp_path / "b")
    for path in (tmp_path / "a").iterdir():
        assert path.read_bytes() == (tmp_path / "b" / path.name).read_bytes()


@pytest.mark.parametrize("text", ["=1+1", "+a", "-1-1", "@x", "-inf", "\t=1"])
def test_formulas_gain_an_apostrophe(text):
    assert csv_cell(text) == "'" + text


@pytest.mark.parametrize("value", [-1, -0.5, "-1", "+2.5e-3", "03", "a=b", "$x"])
def test_numbers_and_plain_text_stay(value):
    assert csv_cell(value) == str(value)


def test_the_tables_need_no_matplotlib():
    code = "import sys, paraling.report.tables; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_speaker_overlap_marks_every_score(tmp_path):
    outcome = made_up_outcome(tmp_path)
    (task,) = outcome.tasks
    outcome.tasks[0] = replace(task, task=replace(task.task, speaker_overlap=True))
    assert written(outcome, tmp_path)["scores"].marks.str.contains("speakers occur in both").all()
