import numpy as np
import pandas as pd
import pytest

from made_up_outcome import made_up_outcome
from paraling.errors import ParalingError
from paraling.evaluation.compare import compare
from paraling.report.tables import write_tables

OURS = pd.DataFrame(
    {
        "system": "ours",
        "file": [f"{n}.wav" for n in range(40)],
        "speaker": np.arange(40) // 4,
        "label": np.arange(40) % 2,
        "prediction": np.arange(40) % 2,
    }
)
THEIRS = OURS.assign(system="theirs", prediction=0)


def test_a_runs_predictions_give_the_runs_tables(tmp_path):
    tasks = {"mood": "ab", "style": "cde", "age": []}
    write_tables(made_up_outcome(tmp_path, tasks=tasks), tmp_path)
    found = compare(pd.read_csv(tmp_path / "predictions.csv"))
    for name, table in found._asdict().items():
        expected = pd.read_csv(tmp_path / f"{name}.csv").query("partition == 'test'")
        expected = expected.reset_index(drop=True).assign(marks="")
        pd.testing.assert_frame_equal(table, expected, check_dtype=False)


@pytest.mark.parametrize("threshold", [None, 0.45])
def test_a_runs_decisions_give_the_runs_tables(tmp_path, threshold):
    how = {"by_speaker": True, "repeats": 3, "positive": "calm", "threshold": threshold}
    write_tables(made_up_outcome(tmp_path, systems=["hmm", "baseline"], **how), tmp_path)
    found = compare(pd.read_csv(tmp_path / "decisions.csv"), positive="calm")
    for name, table in found._asdict().items():
        expected = pd.read_csv(tmp_path / f"{name}.csv").query("partition == 'test'")
        expected = expected.reset_index(drop=True).assign(marks="", clips=12, score_by="unit")
        pd.testing.assert_frame_equal(table, expected, check_dtype=False)


def test_rows_pair_by_clip_whatever_their_order_and_types():
    theirs = THEIRS[::-1].astype({"label": float, "speaker": str})
    scores, comparisons = compare(OURS.assign(task="t"), theirs, compare_to="theirs")
    assert scores.uar.tolist() == [100, 50]
    assert scores.auc.isna().all()
    assert comparisons[["system", "difference", "verdict"]].values.tolist() == [
        ["ours", 50, "better"]
    ]


def test_a_prediction_that_is_no_label_is_wrong():
    scores, comparisons = compare(OURS.assign(prediction=OURS.label * 7))
    assert scores.uar.tolist() == [50]
    assert "also predicts 7" in scores.marks[0]
    assert comparisons.empty


def test_times_and_channels_tell_the_clips_of_a_file_apart():
    rows = OURS.assign(file="a.wav", start=np.arange(40) // 2, channel=[*"AB"] * 20)
    assert compare(rows).scores.clips.tolist() == [40]


def test_whole_numbers_can_be_called_regression():
    assert compare(OURS, kind="regression").scores.ccc.tolist() == [1]


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        (THEIRS[1:], "`theirs` has no labelled row for 1 clip of `ours`: `0.wav`"),
        (pd.concat([THEIRS, THEIRS[:1].assign(file="x")]), "`ours` has no labelled row .* `x`"),
        (pd.concat([THEIRS, THEIRS[3:4]]), "several rows for `3.wav`"),
        (THEIRS.assign(label=0), "differ in the `label` of `1.wav`"),
        (THEIRS.assign(speaker=0), "differ in the `speaker`"),
        (THEIRS.drop(columns="speaker"), "Table 2 has no column `speaker`"),
        (THEIRS.assign(prediction=np.nan), "Table 2, row 0: `prediction` is empty"),
        (THEIRS.assign(prediction="no"), "predicts no, but the labels are 0, 1"),
        (THEIRS.assign(task=[*"ab"] * 20), "Some rows have no `task`"),
        ("theirs.csv", "Table 2 is a str"),
    ],
)
def test_rows_that_do_not_pair_up_are_refused(theirs, message):
    with pytest.raises(ParalingError, match=message):
        compare(OURS, theirs)


def test_options_are_checked():
    with pytest.raises(ParalingError, match="no system `mine`, only ours"):
        compare(OURS, compare_to="mine")
    with pytest.raises(ParalingError, match="classification or regression"):
        compare(OURS, kind="ranking")
    with pytest.raises(ParalingError, match="`positive` is `ill`"):
        compare(OURS, positive="ill")
    with pytest.raises(ParalingError, match="Regression needs numbers"):
        compare(OURS.assign(label="calm"), kind="regression")
    with pytest.raises(ParalingError, match="nothing to score"):
        compare(OURS.assign(label=None))
