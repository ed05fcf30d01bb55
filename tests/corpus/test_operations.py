"""`columns`, `values`, `join`, `where` and `audio` give the dataset of a clean CSV."""

import shutil

import pytest

from small_corpus import essence, load, make_corpus, make_recordings, refusal, save


@pytest.fixture
def rows(tmp_path):
    return make_corpus(tmp_path)


def clean(folder, **keys):
    return essence(load(folder, manifest="clean.csv", **keys))


def only(rows, *keys, **renamed):
    names = {key: key for key in keys} | renamed
    table = [{new: row[old] for new, old in names.items()} for row in rows]
    return list({tuple(row.values()): row for row in table}.values())


def test_names_built_from_columns(tmp_path, rows):
    table = [row | {"Take No": row.pop("file")[-5]} for row in rows]
    columns = {"file": "wav/{speaker}_{emotion}_{take_no}"}
    assert essence(load(tmp_path, table, columns=columns)) == clean(tmp_path)
    for code in ("{speaker.__class__}", "{speaker[0]}", "{0}", "{speaker!r}"):
        assert f"takes `file` from `{code}`" in refusal(tmp_path, table, columns={"file": code})
    table[0]["Take No"] = ""
    assert "row 2: The `file` cell is empty" in refusal(tmp_path, table, columns=columns)


def test_columns_swap_at_once_and_fields_have_alternatives(tmp_path, rows):
    table = [
        {"file": row["file"], "speaker": row["emotion"], "emotion": row["speaker"]}
        | {"a": row["split"] * (i % 2), "b": row["split"]}
        for i, row in enumerate(rows)
    ]
    columns = {"speaker": "emotion", "emotion": "speaker", "split": "{absent|a|b}"}
    assert essence(load(tmp_path, table, columns=columns)) == clean(tmp_path)


@pytest.mark.parametrize("name", ["split", "Split_Set"])
def test_values(tmp_path, rows, name):
    codes = {"train": "0", "devel": "1.0", "test": "2"}
    table = [row | {"Split_Set": codes[row.pop("split")]} for row in rows]
    assert "with `values: {split: {0: NAME}}`" in refusal(tmp_path, table)
    dataset = load(
        tmp_path, table, values={name: {"0": "train", "1": "devel", "2": "test", "9": None}}
    )
    assert essence(dataset) == clean(tmp_path)
    assert f"`values` names `9` in `{name}`, which no row has." in dataset.notes[0]
    assert "Did you mean `emotion`?" in refusal(tmp_path, table, values={"emoton": {"a": "b"}})


def test_values_are_renamed_once_and_before_times_are_read(tmp_path):
    turns = make_recordings(tmp_path)
    swap = {"p1": "p2", "p2": "p1"}
    table = [t | {"speaker": swap.get(t["speaker"], t["speaker"])} for t in turns]
    table = [t | {"Until": t.pop("end").replace("0.9", "last")} for t in table]
    save(tmp_path / "people.csv", [{"speaker": f"p{n}", "room": n} for n in range(1, 6)])
    keys = {"values": {"speaker": swap, "end": {"last": "0.9"}}, "columns": {"end": "Until"}}
    assert essence(load(tmp_path, table, join="people.csv", **keys)) == clean(tmp_path)


def test_joins_in_every_layout(tmp_path, rows):
    save(tmp_path / "people.csv", only(rows, "age", "split", ID="speaker"))
    labels = [row | {"wav": row["wav"][4:-4].upper()} for row in only(rows, "emotion", wav="file")]
    save(tmp_path / "labels.csv", [*labels, {"emotion": "anger", "wav": "gone"}])
    keys = {"join": ["people.csv", "labels.csv"], "columns": {"speaker": "ID"}, "groups": "age"}
    from_folder = load(tmp_path, folder=".", pattern="{speaker}_*", **keys)
    from_table = load(tmp_path, only(rows, "file", "speaker"), **keys)
    assert essence(from_folder) == essence(from_table) == clean(tmp_path)
    assert from_table.clips[0].groups == {"age": "20.5"}
    assert "on `wav`. No clip fits 1 row: labels.csv, row 26." in " ".join(from_table.notes)


def test_a_join_can_bring_the_files_and_the_splits(tmp_path, rows):
    rows = [row | {"id": number} for number, row in enumerate(rows)]
    for split in ("train", "devel", "test"):
        save(
            tmp_path / f"{split}.csv", only([r for r in rows if r["split"] == split], "id", "file")
        )
    join = {split: f"{split}.csv" for split in ("train", "devel", "test")}
    dataset = load(tmp_path, only(rows, "id", "emotion"), join=join, pattern="{speaker}_*")
    assert essence(dataset) == clean(tmp_path)


def test_a_join_that_loses_or_repeats_rows_names_them(tmp_path, rows):
    people = only(rows, "speaker", "age")
    save(tmp_path / "people.csv", [people[0], *people[:2], *people[3:]])  # `03` is not `3`.
    keys = {"join": "people.csv", "where": {"age": {"from": 18}}}
    message = refusal(tmp_path, only(rows, "file", "speaker", "emotion"), **keys)
    assert "table.csv, row 2: Several rows have speaker `01`: people.csv, row 2, people" in message
    assert "table.csv, row 10: people.csv has no row with speaker `3`." in message
    assert message.count("table.csv, row") == 8


def test_columns_that_only_share_a_name(tmp_path, rows):
    save(tmp_path / "people.csv", [row | {"note": "b"} for row in only(rows, "speaker", "split")])
    table = [row | {"note": "a"} for row in only(rows, "file", "speaker", "emotion")]
    assert "and note `a`. If two columns only share" in refusal(tmp_path, table, join="people.csv")
    assert essence(load(tmp_path, table, join="people.csv", columns={"note": "none"})) == clean(
        tmp_path
    )
    save(tmp_path / "people.csv", only(rows, "age", who="speaker"))
    assert "shares no column with table.csv" in refusal(tmp_path, table, join="people.csv")


def test_files_of_one_name_do_not_share_a_partner(tmp_path, rows):
    save(tmp_path / "labels.csv", [{"file": "a.wav", "emotion": "anger"}])
    table = [{"file": f"{folder}/a.wav", "speaker": folder} for folder in "xy"]
    assert "does not tell x/a.wav, y/a.wav apart" in refusal(tmp_path, table, join="labels.csv")


@pytest.mark.parametrize(
    "where",
    [
        {"take": ["A", "b"]},
        {"take": {"not": ["c", None]}},
        {"age": {"from": 20.5, "to": "25.5"}},
        {"split": ["train", "devel", "test"], "take": {"in": ["a", "b", "c"], "not": "c"}},
    ],
)
def test_where_comes_before_the_audio(tmp_path, rows, where):
    table = [row | {"take": "ab"[i % 2]} for i, row in enumerate(rows)]
    table = [row | {"split": row["split"].replace("devel", "Validation")} for row in table]
    gone = table[0] | {"file": "gone.wav", "speaker": "Unknown"}
    table += [gone | {"take": "c", "age": "17"}, gone | {"take": "", "age": "NA"}]
    dataset = load(tmp_path, table, where=where)
    assert essence(dataset) == clean(tmp_path)
    assert "small: `where` keeps 24 of the 26 rows." in dataset.notes


def test_a_duration_under_where_still_ends_the_clip(tmp_path):
    turns = make_recordings(tmp_path)
    table = [t | {"duration": round(float(t.pop("end")) - float(t["start"]), 2)} for t in turns]
    assert essence(load(tmp_path, table, where={"duration": {"to": 5}})) == clean(tmp_path)


def test_kaldi_takes_the_operations(tmp_path, rows):
    (tmp_path / "k").mkdir()
    for name, column in {"wav.scp": "file", "utt2spk": "speaker", "utt2room": "split"}.items():
        lines = [f"u{number} {row[column]}\n" for number, row in enumerate(rows)]
        (tmp_path / "k" / name).write_text("".join(lines))
    (tmp_path / "k/utt2unused").write_text("u1 a\nu1 b\n")
    save(tmp_path / "rooms.csv", only(rows, "split", room="split"))
    keys = {"kaldi": "k", "join": "rooms.csv", "pattern": "*_{emotion}_{take}"}
    assert essence(load(tmp_path, **keys)) == clean(tmp_path)
    assert len(load(tmp_path, where={"take": 1}, **keys).clips) == 12


def test_where_faults(tmp_path, rows):
    assert "keeps no row. `emotion` has: `anger`" in refusal(tmp_path, rows, where={"emotion": "x"})
    assert "`where` names no column `aeg`" in refusal(tmp_path, rows, where={"aeg": 1})
    notes = load(tmp_path, rows, where={"speaker": {"not": "O1"}}).notes
    assert "small: `where` names `O1` in `speaker`, which no row has." in notes
    rows[0]["age"] = "90+"
    assert "row 2: `90+` is not a number" in refusal(tmp_path, rows, where={"age": {"from": 18}})
    (tmp_path / "shifted.csv").write_text("file,text,emotion\na.wav,oh, no,anger\n")
    message = refusal(tmp_path, manifest="shifted.csv", where={"emotion": "anger"})
    assert "row 2: The row has 4 cells" in message


def test_bare_names_below_audio(tmp_path, rows):
    table = [row | {"file": row["file"][4:-4]} for row in rows]
    (tmp_path / "wav" / table[0]["file"]).mkdir()
    assert "name that with the key `audio`" in refusal(tmp_path, table)
    assert essence(load(tmp_path, table, audio=".")) == clean(tmp_path)
    shutil.copytree(tmp_path / "wav", tmp_path / "noisy")
    message = refusal(tmp_path, table, audio=".")
    assert "could be noisy/01_anger_1.wav, wav/01_anger_1.wav" in message


def test_several_cuts(tmp_path, rows):
    tasks = {"age": {"threshold": [20.5, 23]}}
    table = [row | {"age": ("20.5", "21", "23", "23.1")[i % 4]} for i, row in enumerate(rows)]
    (task,) = load(tmp_path, table, tasks=tasks).tasks
    assert task.classes == ["1_up_to_20.5", "2_up_to_23", "3_above_23"]
    assert [task.classes.index(task.labels[i]) for i in range(4)] == [0, 1, 1, 2]


def test_numbers_are_compared_as_numbers_but_speakers_as_names(tmp_path, rows):
    table = [
        row | {"level": "0.50", "speaker": row["speaker"].replace("01", "1.10")} for row in rows
    ]
    expected = essence(load(tmp_path, table))
    extra = [table[0] | {"level": "-1.00"}, table[0] | {"speaker": "1.1"}]
    where = {"speaker": {"not": "1.1"}}
    for keys in [
        {"where": where | {"level": "0.5"}},
        {"where": where | {"level": {"from": 0}}, "values": {"level": {"-1": None}}},
        {"where": where | {"level": {"not": "x"}}, "values": {"level": {"-1": "x"}}},
    ]:
        assert essence(load(tmp_path, table + extra, **keys)) == expected


def test_a_join_that_fails_on_leading_zeros_says_so(tmp_path, rows):
    save(tmp_path / "people.csv", [{"speaker": "1", "town": "x"}])
    message = refusal(tmp_path, rows, join="people.csv")
    assert "no row with speaker `01`. Leading zeros count" in message


def test_a_numbered_split_beside_a_renamed_one_gets_a_note(tmp_path, rows):
    names = {"NA": "Test1", "Jörg": "Test2"}
    table = [row | {"split": names.get(row["speaker"], row["split"])} for row in rows]
    notes = load(tmp_path, table, values={"split": {"Test1": "test"}}).notes
    assert "small: `Test2` and `test` together are the split `test`." in notes


@pytest.mark.parametrize("make", [make_corpus, make_recordings])
def test_the_onset_and_duration_of_an_illness_cut_no_clip(tmp_path, make):
    illness = {"onset": "0.01", "duration": "0.11", "symptom_onset": "7"}
    save(tmp_path / "people.csv", [row | illness for row in only(make(tmp_path), "speaker")])
    assert clean(tmp_path, join="people.csv") == clean(tmp_path)
