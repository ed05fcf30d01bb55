"""Each layout gives the dataset that the plain manifest gives."""

import shutil
from pathlib import Path

import pytest

from paraling.corpus.readers.personality import TRAITS
from paraling.settings.yaml_file import read_yaml
from small_corpus import essence, load, load_all, make_corpus, refusal, save, write_noise


@pytest.fixture
def rows(tmp_path):
    return make_corpus(tmp_path)


def clean(folder, **keys):
    return essence(load(folder, manifest="clean.csv", **keys))


def segment_rows(folder, rows):
    """The corpus again, with each speaker's four clips as stretches of one file."""
    for speaker in {row["speaker"] for row in rows}:
        write_noise(folder / f"long/{speaker}.wav", seconds=1)
    return [
        row | {"file": f"long/{row['speaker']}.wav", "start": i % 4 / 4, "end": (i % 4 + 1) / 4}
        for i, row in enumerate(rows)
    ]


def test_pattern(tmp_path, rows):
    (tmp_path / "wav/._01_anger_1.wav").write_text("what macOS leaves behind")
    (tmp_path / "wav/README.txt").write_text("not audio")
    keys = {"folder": "wav", "pattern": "{speaker}_{emotion}_{take}.wav", "protocol": "loso"}
    assert essence(load(tmp_path, **keys)) == clean(tmp_path, protocol="loso")
    write_noise(tmp_path / "wav/stray.wav")
    assert "stray.wav: The name does not fit the pattern" in refusal(tmp_path, **keys)


def test_folder_per_class(tmp_path, rows):
    for row in rows:
        (place := tmp_path / "sorted" / row["split"] / row["emotion"]).mkdir(0o777, True, True)
        shutil.copy(tmp_path / row["file"], place)
    dataset = load(tmp_path, folder="sorted", pattern="{split}/{emotion}/{speaker}_*")
    assert essence(dataset) == clean(tmp_path)


def test_a_name_with_two_readings_is_noted(tmp_path, rows):
    (tmp_path / "wav/01_anger_1.wav").rename(tmp_path / "wav/01_anger_1_again.wav")
    dataset = load(tmp_path, folder="wav", pattern="{speaker}_{emotion}_{take}")
    assert "emotion `anger`, take `1_again`" in dataset.notes[0]


@pytest.mark.parametrize("pattern", ["{speaker}{emotion}", "{speaker_{emotion}", "{a}_{a}"])
def test_bad_patterns(tmp_path, rows, pattern):
    assert f"The pattern `{pattern}`" in refusal(tmp_path, folder="wav", pattern=pattern)


def test_table_per_split(tmp_path, rows):
    for split in ("train", "devel", "test"):
        part = [
            {"file_name": row["file"][4:], "label": row["emotion"]}
            for row in rows
            if row["split"] == split
        ]
        save(tmp_path / f"lab/{split}.csv", part)
    keys = {
        "manifest": {"train": "lab/train.csv", "dev": ["lab\\devel.csv"], "test": "lab/test.csv"},
        "audio": "wav",
        "pattern": "{speaker}_*",
        "tasks": {"emotion": {"column": "label"}},
    }
    assert essence(load(tmp_path, **keys)) == clean(tmp_path)

    save(tmp_path / "lab/test.csv", [{"file_name": row["file_name"]} for row in part])
    (task,) = load(tmp_path, **keys).tasks
    assert (len(task.folds[0].test), len(task.labels)) == (8, 16)
    shutil.copy(tmp_path / "lab/test.csv", tmp_path / "lab/devel.csv")
    assert "devel.csv: There is no column `label`" in refusal(tmp_path, **keys)


def test_segments(tmp_path, rows):
    segments = segment_rows(tmp_path, rows)
    dataset = load(tmp_path, segments)
    assert [(c.start, c.end, c.seconds) for c in dataset.clips[:2]] == [
        (0, 0.25, 0.25),
        (0.25, 0.5, 0.25),
    ]
    segments[0]["end"], segments[1]["end"], segments[2]["start"] = 9, 0.1, "soon"
    message = refusal(tmp_path, segments)
    for fault in (
        "row 2: `long/01.wav`: outside",
        "row 3: End (0.1 s) must be after",
        "row 4: `soon` is not",
    ):
        assert fault in message


def write_kaldi(folder, rows):
    folder.mkdir(parents=True)
    files = {
        "wav.scp": [f"u{i} {row['file']}" for i, row in enumerate(rows)],
        "utt2spk": [f"u{i} {row['speaker']}" for i, row in enumerate(rows)],
        "utt2emotion": [f"u{i}\t{row['emotion']}" for i, row in enumerate(rows)],
        "spk2age": {f"{row['speaker']} {row['age']}" for row in rows},
    }
    if "start" in rows[0]:
        files["wav.scp"] = {f"{row['speaker']} {row['file']}" for row in rows}
        files["segments"] = [
            f"u{i} {row['speaker']} {row['start']} {row['end']}" for i, row in enumerate(rows)
        ]
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("segmented", [False, True])
def test_kaldi(tmp_path, rows, segmented):
    rows = segment_rows(tmp_path, rows) if segmented else rows
    places = {split: f"data/{split}" for split in ("train", "devel", "test")}
    for split, place in places.items():
        write_kaldi(tmp_path / place, [row for row in rows if row["split"] == split])
    tasks = {"emotion": {}, "age": {"kind": "regression"}}
    expected = essence(load(tmp_path, rows, tasks=tasks))
    assert essence(load(tmp_path, kaldi=places, tasks=tasks)) == expected


def test_kaldi_commands_are_never_run(tmp_path, rows):
    rows[1]["file"] = f"touch {tmp_path}/ran |"
    write_kaldi(tmp_path / "data", rows)
    message = refusal(tmp_path, kaldi="data")
    assert "data/wav.scp, row 2" in message
    assert "is a command" in message
    assert not (tmp_path / "ran").exists()


def write_audformat(folder, rows, storage):
    import audformat
    import pandas as pd

    def index(part):
        files = [row["file"] for row in part]
        if "start" not in part[0]:
            return audformat.filewise_index(files)
        times = ([f"{row[key]}s" for row in part] for key in ("start", "end"))
        return audformat.segmented_index(files, *times)

    db = audformat.Database("small")
    ages = {row["speaker"]: float(row["age"]) for row in rows}
    if storage == "csv":
        db.schemes["speaker"] = audformat.Scheme(labels={s: {"age": a} for s, a in ages.items()})
    else:
        db["speakers"] = audformat.MiscTable(pd.Index(ages, name="speaker", dtype="string"))
        db["speakers"]["age"] = audformat.Column()
        db["speakers"]["age"].set(list(ages.values()))
        db.schemes["speaker"] = audformat.Scheme("str", labels="speakers")
    speakers = {row["file"]: row["speaker"] for row in rows}
    db["files"] = audformat.Table(audformat.filewise_index(list(speakers)))
    db["files"]["speaker"] = audformat.Column(scheme_id="speaker")
    db["files"]["speaker"].set(list(speakers.values()))
    for split, kind in {"train": "train", "devel": "dev", "test": "test"}.items():
        part = [row for row in rows if row["split"] == split]
        db.splits[split] = audformat.Split(kind)
        db[f"emotion.{split}"] = table = audformat.Table(index(part), split_id=split)
        table["emotion"] = audformat.Column()
        table["emotion"].set([row["emotion"] for row in part])
    db.save(str(folder), storage_format=storage)
    return db


@pytest.mark.parametrize("storage", ["csv", "parquet"])
@pytest.mark.parametrize("segmented", [False, True])
def test_audformat(tmp_path, rows, storage, segmented):
    rows = segment_rows(tmp_path, rows) if segmented else rows
    write_audformat(tmp_path, rows, storage)
    tasks = {"emotion": {}, "age": {"kind": "regression"}}
    expected = essence(load(tmp_path, rows, tasks=tasks))
    assert essence(load(tmp_path, audformat=".", tasks=tasks)) == expected


def test_audformat_refuses_pickles_and_disagreement(tmp_path, rows):
    write_audformat(tmp_path, rows, "pkl")
    assert "Pickled tables are not read" in refusal(tmp_path, audformat=".")
    write_audformat(tmp_path, [*rows, rows[0] | {"split": "test"}], "csv")
    assert "disagree on `split`" in refusal(tmp_path, audformat=".")
    assert "There are: emotion.devel" in refusal(tmp_path, audformat=".", tables="nothing")


def test_audformat_traits_are_the_speakers_own(tmp_path, rows):
    import audformat

    db = write_audformat(tmp_path, rows, "csv")
    for column in ("addressee", "who_else"):
        db["files"][column] = audformat.Column(scheme_id="speaker")
        db["files"][column].set(["Jörg"] * len(rows))
    db.save(str(tmp_path), storage_format="csv")
    clips = load(tmp_path, audformat=".", groups=["age", "addressee_age"]).clips
    ages = {(clip.speaker, clip.groups["age"], clip.groups["addressee_age"]) for clip in clips}
    assert ages == {(row["speaker"], row["age"], "25.5") for row in rows}


def test_audformat_is_cut_only_by_the_tables_of_labels(tmp_path, rows):
    import audformat

    db = write_audformat(tmp_path, rows, "csv")
    files = [row["file"] for row in rows]
    words = audformat.segmented_index(files, ["0.01s"] * len(files), ["0.115s"] * len(files))
    db["words"] = audformat.Table(words)
    db["words"]["word"] = audformat.Column()
    db["words"]["word"].set("hello")
    db.save(str(tmp_path), storage_format="csv")
    dataset = load(tmp_path, audformat=".", groups=["word"])
    assert essence(dataset) == clean(tmp_path)
    assert dataset.clips[0].groups["word"] == "hello"
    assert "segments in 24 files" in dataset.notes[0]
    assert load(tmp_path, audformat=".", tables=list(db.tables)).clips[0].start == 0.01


def test_speaker_personality(tmp_path):
    clips = [f"clip{i}" for i in range(12)]
    for clip in clips:
        write_noise(tmp_path / f"SPC/Audio_clips/{clip}.wav")
    metadata = [{"Clip_ID": clip, "Speaker_ID": i // 2} for i, clip in enumerate(clips)]
    save(tmp_path / "SPC/Metadata/Metadata.csv", metadata)
    # Raters differ in their means. Six put the even clips above theirs, and five the odd ones.
    for rater in range(11):
        scores = [
            {"Clip_ID": clip} | {t.title(): rater % 5 - 3 + (i % 2 == (rater > 5)) for t in TRAITS}
            for i, clip in enumerate(clips)
        ]
        save(tmp_path / f"SPC/Personality_Scores/Score_{rater + 1:03}.csv", scores)
    example = read_yaml(Path(__file__).parents[2] / "examples/frame_pruning_paper.yaml")
    dataset = load_all(tmp_path, example["corpora"])
    assert [list(task.labels.values()) for task in dataset.tasks] == [["high", "low"] * 6] * 5
    assert dataset.clips[2].speaker == "1"

    save(tmp_path / "SPC/Personality_Scores/Score_011.csv", scores[1:])
    message = refusal(tmp_path, speaker_personality="SPC", tasks="openness")
    assert "Score_011.csv: Each clip needs one row, unlike clip0" in message
