import random
import shutil
import sys

import pytest

from paraling.corpus import protocols
from paraling.errors import ParalingError
from small_corpus import essence, load, load_all, make_corpus, refusal, save, write_noise

PROTOCOLS = ["split", "loso", {"folds": 3}, {"column": "age"}]


@pytest.fixture
def rows(tmp_path):
    return make_corpus(tmp_path)


def speakers(dataset, positions):
    return {dataset.clips[position].speaker for position in positions}


def without(rows, column):
    return [{key: cell for key, cell in row.items() if key != column} for row in rows]


def test_ids_are_text(tmp_path, rows):
    dataset = load(tmp_path, rows, groups=["Age"])
    (fold,) = dataset.tasks[0].folds
    assert speakers(dataset, fold.train) == {"01", "02", "3"}
    assert speakers(dataset, fold.devel) == {"03"}
    assert speakers(dataset, fold.test) == {"NA", "Jörg"}
    assert dataset.clips[0].groups == {"Age": "20.5"}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_folds_cover_all_clips_and_share_no_speaker(tmp_path, rows, protocol):
    dataset = load(tmp_path, rows, protocol=protocol)
    folds = dataset.tasks[0].folds
    for fold in folds:
        assert sorted(fold.train + fold.devel + fold.test) == list(range(24))
        assert sum(len(speakers(dataset, p)) for p in (fold.train, fold.devel, fold.test)) == 6
    if protocol != "split":
        assert sorted(position for fold in folds for position in fold.test) == list(range(24))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_row_order_changes_only_positions(tmp_path, rows, protocol):
    for row in rows[::2]:
        row["emotion"] = row["emotion"].title()
    before = load(tmp_path, rows, protocol=protocol)
    random.Random(0).shuffle(rows)
    after = load(tmp_path, rows, protocol=protocol)
    assert (essence(after), after.notes) == (essence(before), before.notes)
    assert after.notes == [
        "small: task emotion: Read `Anger` as `anger`, `Fröhlich` as `fröhlich`."
    ]


def test_without_a_split_there_are_five_folds(tmp_path, rows):
    assert load(tmp_path, without(rows, "split")).tasks[0].protocol == "5 speaker folds"


def test_splits_that_lack_a_part(tmp_path, rows):
    (fold,) = load(tmp_path, rows[:16]).tasks[0].folds
    assert (len(fold.train), len(fold.devel), fold.test) == (12, 4, [])
    (fold,) = load(tmp_path, rows[:12] + rows[16:]).tasks[0].folds
    assert (len(fold.train), len(fold.devel), len(fold.test)) == (8, 4, 8)
    assert "Only `train` has clips" in refusal(tmp_path, rows[:12])


def test_an_empty_label_leaves_one_task(tmp_path, rows):
    rows[0]["emotion"], rows[23]["emotion"] = "", "?"
    dataset = load(tmp_path, rows, tasks={"emotion": None, "age": {"kind": "regression"}})
    emotion, age = dataset.tasks
    assert 0 not in emotion.folds[0].train
    assert 23 in emotion.folds[0].test
    assert sorted(emotion.labels) == list(range(1, 23))
    assert (age.labels[0], age.labels[23]) == (20.5, 25.5)
    assert "small: task emotion: 2 of 24 clips have no label." in dataset.notes
    assert all(23 not in f.test for f in load(tmp_path, rows, protocol="loso").tasks[0].folds)


def test_map_drop_and_threshold(tmp_path, rows):
    rows[23]["emotion"] = "other"
    tasks = {
        "mood": {"column": "emotion", "map": {"ANGER": "no", "angr": "x"}, "drop": "Other"},
        "old": {"column": "age", "threshold": 21.5},
    }
    dataset = load(tmp_path, rows, tasks=tasks)
    mood, old = dataset.tasks
    assert set(mood.labels.values()) == {"no", "fröhlich"}
    assert 23 not in mood.folds[0].test
    assert list(old.labels.values()) == ["low"] * 8 + ["high"] * 16
    assert any("`angr`, which no clip has" in note for note in dataset.notes)


def test_na_is_a_class_and_is_noted(tmp_path, rows):
    dataset = load(
        tmp_path, [row | {"emotion": row["emotion"].replace("anger", "NA")} for row in rows]
    )
    assert dataset.tasks[0].labels[0] == "NA"
    assert "`NA` is read as a class" in dataset.notes[0]


def test_na_is_no_label_where_a_number_is_due(tmp_path, rows):
    rows[0]["age"], rows[1]["age"] = "NA", "nan"
    dataset = load(tmp_path, rows, tasks={"age": {"kind": "regression"}})
    assert sorted(dataset.tasks[0].labels) == list(range(2, 24))
    assert dataset.notes[0] == "small: task age: 2 of 24 clips have no label."


def spoil(folder, rows):
    (folder / rows[0]["file"]).unlink()
    (folder / rows[2]["file"]).write_text("not audio")
    write_noise(folder / rows[4]["file"], seconds=0.01)
    rows[6]["speaker"] = ""
    rows[8]["split"] = "trian"
    shutil.copy(folder / rows[10]["file"], folder / rows[16]["file"])
    rows.append(rows[12] | {"file": rows[12]["file"].removesuffix(".wav")})
    return {
        2: "There is no file",
        4: "`wav/01_fröhlich_1.wav`",
        6: "too short",
        8: "`speaker` cell is empty",
        10: "`trian` is not a split",
        12: "same audio",
        18: "same audio",
        26: "repeats table.csv, row 14",
    }


def test_every_fault_is_listed_by_row(tmp_path, rows):
    expected = spoil(tmp_path, rows)
    first, *lines, last = refusal(tmp_path, rows).split("\n")
    assert first == "Found 8 faults:"
    for line, (row, cause) in zip(lines, expected.items(), strict=True):
        assert line.startswith(f"  small: table.csv, row {row}: ")
        assert cause in line
    assert "on_bad_clip: skip" in last


def test_a_missing_column_hides_no_other_fault(tmp_path, rows):
    spoil(tmp_path, rows)
    assert refusal(tmp_path, rows, tasks=["mood"]).startswith("Found 9 faults:")
    assert refusal(tmp_path, without(rows, "speaker")).startswith("Found 8 faults:")


def test_skipped_clips_are_listed(tmp_path, rows):
    expected = spoil(tmp_path, rows)
    dataset = load(tmp_path, rows, on_bad_clip="skip")
    assert len(dataset.clips) == len(rows) - len(expected)
    for line, (row, cause) in zip(dataset.skipped, expected.items(), strict=True):
        assert f"row {row}: " in line
        assert cause in line


def test_repeats_that_disagree_are_all_skipped(tmp_path, rows):
    dataset = load(tmp_path, [*rows, rows[0] | {"emotion": "fröhlich"}], on_bad_clip="skip")
    assert (len(dataset.clips), len(dataset.skipped)) == (23, 2)


def test_copies_under_one_speaker_are_only_noted(tmp_path, rows):
    shutil.copy(tmp_path / rows[0]["file"], tmp_path / rows[1]["file"])
    assert "wav/01_anger_1.wav = wav/01_anger_2.wav" in load(tmp_path, rows).notes[0]


@pytest.mark.parametrize("protocol", ["split", {"column": "split"}])
def test_speaker_overlap(tmp_path, rows, protocol):
    assert (
        not load(tmp_path, rows, protocol=protocol, allow_speaker_overlap=True)
        .tasks[0]
        .speaker_overlap
    )
    rows[0]["split"] = "test"
    message = refusal(tmp_path, rows, protocol=protocol)
    assert "Speaker `01` is in `test` (table.csv, row 2), `train` (table.csv, row 3)" in message
    dataset = load(tmp_path, rows, protocol=protocol, allow_speaker_overlap=True)
    assert dataset.tasks[0].speaker_overlap


def test_no_speaker_column(tmp_path, rows):
    rows = without(rows, "speaker")
    assert "`speaker_per_clip: true`" in refusal(tmp_path, rows)
    dataset = load(tmp_path, rows, speaker_per_clip=True)
    assert len(speakers(dataset, range(24))) == 24
    assert "taken to have its own" in dataset.notes[0]


def test_folds_that_cannot_run(tmp_path, rows, monkeypatch):
    assert "Too few speakers" in refusal(tmp_path, rows[:12], protocol="loso")
    assert "7 folds need as many" in refusal(tmp_path, rows, protocol={"folds": 7})
    assert "Every label is `anger`" in refusal(tmp_path, rows[::4])
    assert "`kind: regression`" in refusal(tmp_path, rows, tasks="age")
    assert "Nothing is evaluated" in refusal(tmp_path, rows, evaluate=False)
    rows[23]["emotion"] = "rare"
    message = refusal(tmp_path, rows, protocol="loso")
    assert "`rare` is missing from the training set of fold `Jörg`." in message
    monkeypatch.setattr(protocols, "MAX_FOLDS", 5)
    assert "past the limit of 5 folds" in refusal(tmp_path, rows, protocol="loso")


def test_faults_of_all_corpora_come_together(tmp_path, rows):
    corpora = {
        "a": {"manifest": "absent.csv", "tasks": ["emotion"]},
        "b": {"manifest": "clean.csv", "tasks": ["emotions"]},
        "c": {"manifest": "clean.csv", "tasks": ["emotion"], "protocol": {"train_on": "z"}},
    }
    with pytest.raises(ParalingError, match=r"(?s)a: .*no such file.*b: .*`emotion`.*c: .*`z`"):
        load_all(tmp_path, corpora)


def test_cross_corpus(tmp_path, rows):
    save(tmp_path / "lender.csv", rows[:16])
    save(tmp_path / "target.csv", [row | {"emotion": row["emotion"].upper()} for row in rows[16:]])
    corpora = {
        "target": {
            "manifest": "target.csv",
            "tasks": "emotion",
            "protocol": {"train_on": "lender"},
        },
        "lender": {"manifest": "lender.csv", "tasks": "emotion", "evaluate": False},
    }
    (task,) = load_all(tmp_path, corpora).tasks
    (fold,) = task.folds
    assert (task.corpus, set(task.labels.values())) == ("target", {"anger", "fröhlich"})
    assert (fold.test, sorted(fold.train + fold.devel)) == (list(range(8)), list(range(8, 24)))

    save(tmp_path / "target.csv", [row | {"emotion": ""} for row in rows[16:]])
    assert load_all(tmp_path, corpora).tasks[0].folds[0].test == list(range(8))

    save(tmp_path / "lender.csv", [row | {"start": 0, "end": 0.1} for row in rows[:17]])
    with pytest.raises(ParalingError, match="is a test clip, but holds the same audio"):
        load_all(tmp_path, corpora)
    corpora["lender"]["tasks"] = "age"
    with pytest.raises(ParalingError, match="needs a classification task `emotion` in `lender`"):
        load_all(tmp_path, corpora)


def test_stretches_that_share_audio_across_sides(tmp_path, rows):
    write_noise(tmp_path / "long.wav", seconds=1)

    def with_stretches(start):
        whole = [row | {"start": "", "end": ""} for row in rows]
        first = rows[0] | {"file": "long.wav", "start": 0, "end": 0.4}
        return [*whole, first, rows[-1] | {"file": "long.wav", "start": start, "end": start + 0.4}]

    assert not load(tmp_path, with_stretches(0.3)).tasks[0].speaker_overlap
    for protocol in ("split", "loso"):
        assert "shares its audio with" in refusal(tmp_path, with_stretches(0.2), protocol=protocol)
    assert load(tmp_path, with_stretches(0.2), allow_speaker_overlap=True).tasks[0].speaker_overlap


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse to make such a file")
def test_a_file_name_that_is_not_text(tmp_path, rows):
    shutil.move(tmp_path / rows[0]["file"], tmp_path / "wav" / "01_anger_\udce4.wav")
    assert "not valid UTF-8" in refusal(
        tmp_path, folder="wav", pattern="{speaker}_{emotion}_{take}"
    )


def test_odd_names_stay_as_they_are(tmp_path, rows):
    odd = '../{a} "b" 語\''
    for row in rows:
        file = row["file"].replace("_", ' {"語"} ')
        (tmp_path / row["file"]).rename(tmp_path / file)
        row |= {"file": file, "speaker": odd + row["speaker"], odd: odd + row["emotion"]}
    before = set(tmp_path.rglob("*"))
    dataset = load(tmp_path, rows, tasks=[odd], protocol="loso")
    (task,) = dataset.tasks
    assert (task.name, task.labels[0], task.folds[0].name) == (odd, odd + "anger", odd + "01")
    assert set(tmp_path.rglob("*")) - before == {tmp_path / "table.csv"}
