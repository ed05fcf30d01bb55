import numpy as np
import pytest

from paraling.corpus.dataset import Clip, Dataset, Task
from paraling.evaluation.outcome import Outputs
from paraling.evaluation.scores import Scores

CLIPS = [Clip("c", f"{n}.wav", None, None, "", f"s{n // 2}", "", 0.0) for n in range(6)]
TASK = Task("c", "t", "classification", dict(enumerate("babac")), [], "")
OUTPUTS = np.arange(18.0).reshape(6, 3)


@pytest.fixture
def table():
    return Scores.of(
        Dataset(CLIPS, [TASK]), TASK, Outputs([3, 5, 0, 4, 1, 0], [*"222211"], OUTPUTS)
    )


def test_labelled_rows_keep_the_order_given(table):
    assert table.clips.tolist() == [3, 0, 4, 1, 0]
    assert table.truth.tolist() == [0, 1, 2, 0, 1]
    assert table.speakers.tolist() == [1, 0, 2, 0, 0]
    assert np.array_equal(table.outputs, OUTPUTS[[0, 2, 3, 4, 5]])
    assert table.fold("1").clips.tolist() == [1, 0]
    assert table.fold("1").missing_classes == ["c"]
    assert table.in_clip_order().folds.tolist() == [*"12122"]


def test_other_outputs_get_their_own_score(table):
    assert table.score == pytest.approx(1 / 3)
    perfect = table.with_outputs(np.eye(3)[table.truth])
    assert perfect.score == 1
    with pytest.raises(ValueError, match="5 rows"):
        table.with_outputs(OUTPUTS)


def test_only_the_same_rows_are_paired(table):
    with pytest.raises(ValueError, match="same clips"):
        table.difference(table.in_clip_order())
