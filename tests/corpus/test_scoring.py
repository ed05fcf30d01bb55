"""The check of `score_by`, `positive` and `sensitivity`."""

import pytest

from small_corpus import load, make_corpus, refusal


@pytest.fixture
def rows(tmp_path):
    """Each speaker has a session for each emotion."""
    return [row | {"Visit": f"{row['speaker']} {row['emotion']}"} for row in make_corpus(tmp_path)]


def task(**keys):
    return {"tasks": {"emotion": keys}}


def test_spellings_of_a_unit_or_of_the_positive_class_are_one(tmp_path, rows):
    rows[1]["Visit"] = rows[1]["Visit"].upper()
    (found,) = load(tmp_path, rows, **task(score_by="visit", positive="ANGER")).tasks
    assert len(set(found.scoring.units.values())) == 12
    assert found.scoring.positive == "anger"


def test_labels_that_vary_within_a_unit_are_refused(tmp_path, rows):
    message = refusal(tmp_path, rows, **task(score_by="speaker"))
    assert "`01` has `anger` (table.csv, row 2), `fröhlich` (table.csv, row 4)" in message
    assert "The same holds for `02`" in message


def test_a_test_unit_is_labelled_wholly_or_not_at_all(tmp_path, rows):
    rows[-1]["emotion"] = ""
    assert "no label (table.csv, row 25)" in refusal(tmp_path, rows, **task(score_by="visit"))


@pytest.mark.parametrize("cell", ["", "?", "unknown"])
def test_a_clip_without_a_unit_is_refused(tmp_path, rows, cell):
    rows[3]["Visit"] = cell
    assert "in 1 row: table.csv, row 5." in refusal(tmp_path, rows, **task(score_by="visit"))


@pytest.mark.parametrize("protocol", ["split", "loso", {"folds": 3, "repeats": 2}], ids=str)
def test_a_unit_on_two_sides_of_a_fold_is_refused(tmp_path, rows, protocol):
    rows = [row | {"Visit": row["emotion"]} for row in rows]
    message = refusal(tmp_path, rows, protocol=protocol, **task(score_by="visit"))
    assert "must lie on one side of each fold, but `anger` is in" in message


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"score_by": "sesion"}, "sesion"),
        ({"positive": "ill"}, "the classes are `anger`, `fröhlich`"),
        ({"sensitivity": 0.9}, "`sensitivity` needs `positive`"),
        ({"column": "age", "kind": "regression", "positive": "1"}, "needs two classes"),
        ({"column": "take", "positive": "1"}, "there are 3: `0`, `1`, `2`"),
        ({"column": "rare", "positive": "1", "sensitivity": 0.9}, "fold `split` has none"),
    ],
)
def test_keys_that_do_not_fit_the_task_are_refused(tmp_path, rows, keys, words):
    rows = [row | {"take": n % 3, "rare": int(n < 2)} for n, row in enumerate(rows)]
    assert words in refusal(tmp_path, rows, **task(**keys))
