from dataclasses import replace

import numpy as np
import pytest

from paraling.corpus.dataset import Clip, Dataset, Fold, Task
from paraling.evaluation.control_model import Control, predict_alone
from paraling.evaluation.controls import score_controls


def scored(truth, speakers, *outputs, values=None):
    """Controls with these outputs, in five folds of speakers."""
    clips = [Clip("c", f"{n}", None, None, "", f"{s}", "", 0) for n, s in enumerate(speakers)]
    folds = [Fold(str(n), [], [], []) for n in range(5)]
    task = Task("c", "t", "classification", dict(enumerate(map(str, truth))), folds, "")
    rows, names = np.arange(len(truth)), (speakers % 5).astype(str)
    values = np.zeros((len(truth), 2)) if values is None else values
    controls = [Control("x", "covariate", ["u", "v"], rows, names, values, o) for o in outputs]
    return score_controls(Dataset(clips, [task]), task, controls)


def right_in(share, truth):
    return np.eye(2)[np.where(np.arange(len(truth)) < round(share * len(truth)), truth, 1 - truth)]


TRUTH, SPEAKERS = np.arange(300) % 2, np.arange(300)


@pytest.mark.parametrize(("system", "marked"), [(0.5, True), (0.8, True), (0.81, False)])
def test_a_control_rivals_from_two_thirds_of_the_lead(system, marked):
    (control,) = scored(TRUTH, SPEAKERS, right_in(0.7, TRUTH))
    assert control.rivals(control.rows.with_outputs(right_in(system, TRUTH))) == marked
    assert control.mark.startswith("x alone reaches a UAR of 70.0 %")


def test_clearly_above_chance_allows_for_the_number_of_controls():
    outputs = right_in(0.574, TRUTH)
    assert scored(TRUTH, SPEAKERS, outputs)[0].above_chance
    among = scored(TRUTH, SPEAKERS, *[outputs] * 6)[0]
    assert among.rows.estimate.low > 0.5 and not among.rivals(among.rows)


def test_two_speakers_can_show_an_artefact_only_if_each_has_both_labels():
    truth = TRUTH[:24]
    assert scored(truth, np.arange(24) // 12, right_in(1, truth))[0].above_chance
    assert not scored(truth, truth, right_in(1, truth))[0].above_chance


def test_strata_are_the_thirds_of_the_telling_column():
    values = np.column_stack([SPEAKERS, TRUTH * 100 + SPEAKERS // 3]).astype(float)
    values[:6, 1] = np.nan
    (control,) = scored(TRUTH, SPEAKERS, right_in(1, TRUTH), values=values)
    column, strata = control.strata()
    assert column == "v" and strata[0][0] == "2 to 66" and strata[-1][0] == "(none)"
    assert [mask.sum() for _, mask in strata] == pytest.approx([98, 98, 98, 6], abs=2)
    _, strata = replace(control, values=np.array(["", "f"])[TRUTH]).strata()
    assert [(name, mask.sum()) for name, mask in strata] == [("(empty)", 150), ("f", 150)]


def test_few_synthetic_studies_with_nothing_planted_get_a_mark():
    """Speakers differ in every column, and each has one random label."""
    chance, speakers, marked = np.random.default_rng(0), np.repeat(np.arange(20), 4), 0
    for _ in range(60):
        truth, outputs = (chance.permutation(20) % 2)[speakers], np.empty((4, 80, 2))
        columns = chance.normal(size=(4, 20, 1))[:, speakers] + chance.normal(0, 0.3, (4, 80, 1))
        for held in speakers % 5 == np.arange(5)[:, None]:
            for own, x in zip(outputs, columns, strict=True):
                own[held] = predict_alone(x[~held], truth[~held], speakers[~held], x[held], 2)
        marked += any(control.above_chance for control in scored(truth, speakers, *outputs))
    assert marked <= 3
