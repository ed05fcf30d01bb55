"""Speakers who are not known, or whose names collide, and the names of published splits."""

import pytest

from small_corpus import load, make_corpus, refusal, save


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("speakers")


@pytest.fixture(scope="module")
def rows(folder):
    return make_corpus(folder)


def speakers(dataset):
    return {clip.speaker for clip in dataset.clips}


@pytest.mark.parametrize("name", ["Unknown", "UNK", "unknown_speaker", "?", "N/A", "nan", "-1"])
def test_an_unknown_speaker_is_a_fault_with_ways_out(folder, rows, name):
    table = [row | {"speaker": name} if i < 2 else row for i, row in enumerate(rows)]
    message = refusal(folder, table)
    assert f"row 2: The speaker `{name}` could be anyone" in message
    assert "`speaker_per_clip: true`" in message
    assert len(load(folder, table, on_bad_clip="skip").clips) == 22
    assert len(speakers(load(folder, table, speaker_per_clip=True))) == 8


@pytest.mark.parametrize(
    ("others", "is_name"),
    [("AB CD EF GH Nan", True), ("p1 p2 p3 p4 p5", False), ("anna bert carl dora emil", False)],
)
def test_na_is_a_name_only_where_it_could_be_initials(folder, rows, others, is_name):
    names = dict(zip(["01", "02", "3", "03", "Jörg"], others.split(), strict=True))
    table = [row | {"speaker": names.get(row["speaker"], "NA")} for row in rows]
    found = speakers(load(folder, table, on_bad_clip="skip"))
    assert found == {*others.split(), *["NA"] * is_name}


def test_a_published_split(folder, rows):
    sets = {"03": "Development", "NA": "Test1", "Jörg": "Test2"}
    table = [
        {"FileName": r["file"], "emotion": r["emotion"], "SpkrID": r["speaker"]}
        | {"Split_Set": sets.get(r["speaker"], "Train")}
        for r in rows
    ]
    dataset = load(folder, table)
    (fold,) = dataset.tasks[0].folds
    assert (len(fold.train), len(fold.devel), len(fold.test)) == (12, 4, 8)
    assert dataset.notes == ["small: `Test1` and `Test2` together are the split `test`."]
    assert len(load(folder, table, columns={"split": "none"}).tasks[0].folds) == 5


def test_names_that_collide_across_tables_get_a_note(folder, rows):
    for cut, noted in ((4, False), (2, True)):
        save(folder / "a.csv", rows[:cut])
        save(folder / "b.csv", rows[cut:])
        notes = load(folder, manifest=["a.csv", "b.csv"]).notes
        assert any("Several tables name the speakers `01`" in note for note in notes) == noted
