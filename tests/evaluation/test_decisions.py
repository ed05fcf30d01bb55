"""Units, repeats and thresholds, from made-up outputs to the result tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from made_up_outcome import made_up_outcome
from paraling.corpus.scoring import Scoring
from paraling.evaluation.choice import choose, sensitive_threshold
from paraling.evaluation.scores import Scores
from paraling.evaluation.units import linked_speakers
from paraling.report.tables import write_tables

BY_SPEAKER = {"speakers": 30, "clips_each": 3, "systems": ["hmm", "baseline"], "by_speaker": True}


def written(outcome, folder):
    write_tables(outcome, folder)
    tables = {path.stem: pd.read_csv(path, dtype={"fold": str}) for path in folder.glob("*.csv")}
    return tables | {"scores": tables["scores"].query("partition == 'test'").set_index("system")}


def by_scikit_learn(rows):
    pair = rows.label, rows.prediction
    return pd.Series(
        {
            "uar": metrics.balanced_accuracy_score(*pair),
            "wa": metrics.accuracy_score(*pair),
            "macro_f1": metrics.f1_score(*pair, average="macro"),
            "auc": metrics.roc_auc_score(rows.label == "calm", rows.probability_calm),
            "sensitivity": metrics.recall_score(*pair, pos_label="calm"),
            "specificity": metrics.recall_score(*pair, pos_label="tense"),
            "ppv": metrics.precision_score(*pair, pos_label="calm"),
            "npv": metrics.precision_score(*pair, pos_label="tense"),
        }
    )


@pytest.mark.parametrize("threshold", [None, 0.48])
def test_scores_are_scikit_learns_on_the_decisions_of_each_repeat(tmp_path, threshold):
    how = BY_SPEAKER | {"repeats": 4, "positive": "calm", "threshold": threshold}
    tables = written(made_up_outcome(tmp_path, **how), tmp_path)
    for system, rows in tables["decisions"].groupby("system"):
        row = tables["scores"].loc[system]
        each = 100 * rows.groupby("repeat").apply(by_scikit_learn)
        assert row[each.columns].tolist() == pytest.approx(each.mean().tolist(), abs=1e-5)
        spread = each.uar.agg(["std", "min", "max"]).tolist()
        assert [row.uar_sd, row.uar_min, row.uar_max] == pytest.approx(spread, abs=1e-5)
        for name in ("uar", "auc", "sensitivity", "specificity", "ppv", "npv"):
            assert row[f"{name}_low"] < row[name] <= row[f"{name}_high"]
        assert (row.clips, row.units, row.speakers, row.repeats) == (90, 30, 30, 4)
        assert len(rows) == 120 and set(rows.clips) == {3}
        found = rows.probability_calm >= (threshold or 0.5)
        assert (found == (rows.prediction == "calm")).all()
    gain = tables["scores"].auc["baseline"] - tables["scores"].auc["hmm"]
    (test,) = tables["comparisons"].itertuples()
    assert test.auc_difference == pytest.approx(gain, abs=1e-5)
    assert test.auc_difference_low > 0 and test.auc_p_holm < 0.05


def test_a_speakers_value_is_the_mean_of_its_clips(tmp_path):
    tables = written(made_up_outcome(tmp_path, tasks={"age": []}, **BY_SPEAKER), tmp_path)
    decisions = tables["decisions"]
    means = tables["predictions"].groupby("speaker").prediction.mean()
    assert decisions.prediction.tolist() == pytest.approx(means.tolist())
    mae = metrics.mean_absolute_error(decisions.label, decisions.prediction)
    assert tables["scores"].mae["baseline"] == pytest.approx(mae, abs=1e-5)


def test_unlabelled_speakers_get_a_decision(tmp_path):
    outcome = made_up_outcome(tmp_path, folds=1, labelled_test=False, **BY_SPEAKER)
    decisions = written(outcome, tmp_path)["decisions"]
    assert len(decisions) == 2 * 10
    assert decisions.label.isna().all() and decisions.prediction.notna().all()


def test_without_score_by_there_are_no_decisions(tmp_path):
    outcome = made_up_outcome(tmp_path, **BY_SPEAKER)
    (task,) = outcome.tasks
    outcome.tasks[0] = replace(task, task=replace(task.task, scoring=Scoring()))
    tables = written(outcome, tmp_path)
    assert "decisions" not in tables and "units" not in tables["scores"]


def table(truth, margins, speakers, **columns):
    outputs = np.column_stack([np.zeros(len(truth)), margins])
    rows = np.arange(len(truth))
    return Scores([*"ab"], rows, np.full(len(rows), "1"), speakers, truth, outputs, **columns)


def test_the_same_draw_five_times_narrows_nothing():
    rng, speakers = np.random.default_rng(0), np.arange(60) // 3
    once = table(speakers % 2, speakers % 2 - 0.5 + rng.normal(size=60), speakers, positive=1)
    often = replace(once.take(np.tile(np.arange(60), 5)), repeats=np.arange(300) // 60)

    def numbers(rows):
        gain = rows.difference(rows.with_outputs(rows.outputs + np.array([0, 0.5])))
        estimates = [rows.estimate, gain, *rows.two_class_estimates.values()]
        return [number for estimate in estimates for number in vars(estimate).values()]

    assert numbers(often) == pytest.approx(numbers(once))


def test_the_choice_counts_units():
    speakers = np.arange(12) // 3
    truth = speakers % 2
    sign = 2 * truth - 1
    more_clips_right = sign * np.where(speakers == 0, -1, 1)
    every_speaker_right = sign * np.tile([5, -1, -1], 4)
    for units, best in ((None, 0), (speakers, 1)):
        margins = more_clips_right, every_speaker_right
        assert choose([table(truth, m, speakers, units=units) for m in margins]) == best


@pytest.mark.parametrize(("positives", "wanted"), [(9, 0.9), (14, 0.8), (50, 0.95), (25, 0.7)])
def test_the_threshold_reaches_the_wanted_sensitivity_on_new_speakers(positives, wanted):
    rng, truth, thresholds = np.random.default_rng(0), np.arange(2 * positives) % 2, []
    for _ in range(3000):
        shares = np.where(truth, rng.random(len(truth)), rng.random(len(truth)) ** 4)
        columns = {"probabilities": np.column_stack([1 - shares, shares]), "positive": 1}
        thresholds.append(sensitive_threshold(table(truth, shares, truth, **columns), wanted))
        assert np.mean(shares[truth == 1] >= thresholds[-1]) >= wanted
    # A positive's probability is uniform, so a threshold is the share of positives that it misses.
    assert wanted - 0.01 < 1 - np.mean(thresholds) < wanted + 0.06


def test_classes_that_lie_apart_lose_no_positive_to_the_threshold():
    truth, shares = np.arange(20) % 2, np.tile([0.1, 0.9], 10) + np.arange(20) / 1000
    columns = {"probabilities": np.column_stack([1 - shares, shares]), "positive": 1}
    assert 0.5 <= sensitive_threshold(table(truth, shares, truth, **columns), 0.7) < 0.6


def test_speakers_who_share_a_unit_count_as_one():
    speakers, units = np.array([3, 2, 2, 1, 0, 4, 4]), np.array([0, 0, 1, 1, 2, 3, 4])
    assert linked_speakers(speakers, units).tolist() == [1, 1, 1, 1, 0, 4, 4]
