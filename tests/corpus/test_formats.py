"""Each format gives the dataset of a clean CSV, or says what is wrong. The audio is synthetic."""

import gzip
import json
import shutil

import pytest

from paraling.corpus.checked_corpus import check_corpus
from paraling.corpus.readers import table as table_module
from paraling.corpus.readers.manifest import is_table, read_manifest
from paraling.corpus.readers.table import TableOptions
from paraling.corpus.readers.text import read_bytes
from paraling.corpus.recordings import locate_recordings
from paraling.corpus.settings import CorpusSettings
from paraling.errors import ParalingError
from small_corpus import (
    as_text,
    essence,
    load,
    make_corpus,
    make_recordings,
    refusal,
    save,
    text_grid,
    write_noise,
)


@pytest.fixture
def rows(tmp_path):
    return make_corpus(tmp_path)


@pytest.fixture
def turns(tmp_path):
    return make_recordings(tmp_path)


def clean(folder, **keys):
    return essence(load(folder, manifest="clean.csv", **keys))


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def located(path, **options):
    table = read_manifest(path, TableOptions(**options))
    clips = [(r.file, r.start, r.end, r.channel) for _, r in locate_recordings(table, audio=False)]
    return clips, [f"{row.place}: {row.fault}" for row in table.rows if row.fault]


def renamed(rows, **names):
    return [{names.get(key, key): value for key, value in row.items()} for row in rows]


JSON_FORMS = {
    "lines.jsonl": lines,
    "blank_lines.jsonl": lambda rows: "\ufeff\r\n" + lines(rows).replace("\n", "\r\n\r\n"),
    "indented.jsonl": lambda rows: "".join(json.dumps(row, indent=2) for row in rows),
    "list.json": lambda rows: json.dumps(rows, indent=1, ensure_ascii=False),
    "by_id.json": lambda rows: json.dumps({f"u{i}": row for i, row in enumerate(rows)}),
    "wrapped.json": lambda rows: json.dumps({"version": 2, "data": rows}),
    "by_split.json": lambda rows: json.dumps(
        {
            s: [r | {"split": None} for r in rows if r["split"] == s]
            for s in ("train", "devel", "test")
        }
    ),
    "pandas.json": lambda rows: json.dumps(
        {key: {str(i): row[key] for i, row in enumerate(rows)} for key in rows[0]}
    ),
    "nemo.json": lambda rows: lines(
        row | {"offset": 0, "duration": 0.12} for row in renamed(rows, file="audio_filepath")
    ),
    "manifest.txt": lambda rows: lines(renamed(rows, file="file_name")),
    "nested.jsonl": lambda rows: lines(
        {"audio": {"path": row.pop("file"), "bytes": None}, "tags": [1, 2]} | row
        for row in map(dict, rows)
    ),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(("name", "text"), [*JSON_FORMS.items(), ("t.csv", as_text)])
def test_json_and_gzip(tmp_path, rows, name, text, packed):
    data, path = text(rows).encode(), tmp_path / (name + ".gz" * packed)
    path.write_bytes(gzip.compress(data) if packed else data)
    assert is_table(path)
    assert essence(load(tmp_path, manifest=path.name)) == clean(tmp_path)


def test_json_values_keep_their_meaning(tmp_path):
    (path := tmp_path / "m.jsonl").write_text(
        '{"file": "a", "id": 12345678901234567890, "x": 1.50, "y": true, "z": NaN, "w": ["one"]}\n'
        '{"File": "b", "x": null, "new": " 7 "}'
    )
    first, second = (row.cells for row in read_manifest(path, TableOptions()).rows)
    assert list(first.values()) == ["a", "12345678901234567890", "1.50", "true", "", "one"]
    assert second == {"file": "b", "x": "", "new": "7"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"file": "a"}\n{"file": "b",}', "line 2, column 14: Not JSON"),
        ('{"file": "a"}\n{"file": "b', "line 2, column 10: Not JSON"),
        ('{"a": {"file": "a"},\n "a": {"file": "b"}}', "'a' is given twice"),
        ('{"file": "a", "emotion": 1, "Emotion": 2}', "Two keys are named `emotion`"),
        ('{"file": "a"}\n\n7', "m.json, row 3: Expected an object"),
        ('{"file": "a", "emotion": "\\ud800"}', "no valid character"),
        ('{"clip": "a.wav"}', "columns: {file: NAME}"),
        ('["a.wav"]', "item 1: Expected an object"),
        ("[]", "m.json: The table is empty"),
        ("", "The table is empty"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_json_faults(tmp_path, text, message):
    (tmp_path / "m.json").write_text(text)
    assert message in refusal(tmp_path, manifest="m.json")


def test_limits(tmp_path, monkeypatch):
    (path := tmp_path / "m.jsonl.gz").write_bytes(gzip.compress(b'{"file": "a"}\n' * 200_000))
    with pytest.raises(ParalingError, match="unpacks to more than the limit of 1 MB"):
        read_bytes(path, 1_000_000)
    path.write_bytes(gzip.compress(b'{"file": "a"}\n' * 11))
    monkeypatch.setattr(table_module, "MAX_ROWS", 10)
    assert "limit of 10 rows" in refusal(tmp_path, manifest=path.name)
    path.write_bytes(path.read_bytes()[:-9])
    assert "damaged or cut off" in refusal(tmp_path, manifest=path.name)


def test_emobox_counts_channels_and_starts_paths_at_its_top(tmp_path, rows):
    (folder := tmp_path / "data/small/fold_1").mkdir(parents=True)
    extra = {"dataset": "small", "length": 0.12, "channel": 2}
    (folder / "m.jsonl").write_text(lines(row | extra for row in renamed(rows, file="wav")))
    assert essence(load(tmp_path, manifest="data/small/fold_1/m.jsonl")) == clean(tmp_path)
    assert read_manifest(folder / "m.jsonl", TableOptions()).stretch_names == {}


def test_audio_folders_whose_splits_use_the_same_names(tmp_path, rows):
    for split in ("train", "devel", "test"):
        (folder := tmp_path / "data" / split).mkdir(parents=True)
        own = [row for row in rows if row["split"] == split]
        for number, row in enumerate(own):
            shutil.copy(tmp_path / row["file"], folder / f"{number}.wav")
        (folder / "metadata.jsonl").write_text(
            lines(
                {"file_name": f"{n}.wav", "speaker": row["speaker"], "emotion": row["emotion"]}
                for n, row in enumerate(own)
            )
        )
    dataset = load(tmp_path, manifest="data/{split}/metadata.jsonl")
    assert essence(dataset) == clean(tmp_path)
    assert len({clip.key for clip in dataset.clips}) == len(rows)


def recording(name, *sources, **more):
    sources = sources or [([0], f"{name}.wav")]
    listed = [{"type": "file", "channels": held, "source": file} for held, file in sources]
    return {"id": name, "sources": listed, "sampling_rate": 16000, "duration": 1.0} | more


def supervision(turn, shift=0.0):
    start, name = float(turn["start"]), turn["file"][:-4]
    return {
        "id": f"{name}-{start}",
        "recording_id": name,
        "start": start - shift,
        "duration": float(turn["end"]) - start,
        "channel": 0,
        "speaker": turn["speaker"],
        "custom": {"emotion": turn["emotion"]},
    }


def test_lhotse(tmp_path, turns):
    names = sorted({turn["file"][:-4] for turn in turns})
    (folder := tmp_path / "data/manifests").mkdir(parents=True)
    # Overlapping cuts each hold both of a recording's supervisions, one of them in part.
    cuts = [
        {"id": f"{name}{start}", "start": start, "duration": 0.5, "channel": 0, "type": "MonoCut"}
        | {"supervisions": [supervision(t, start) for t in turns if t["file"] == f"{name}.wav"]}
        | {"recording": recording(name)}
        for name in names
        for start in (0.1, 0.3)
    ]
    files = {
        "a_recordings": map(recording, names),
        "a_supervisions": map(supervision, turns),
        "alone": map(supervision, turns),
        "cuts": cuts,
    }
    for name, records in files.items():
        (folder / f"{name}.jsonl.gz").write_bytes(gzip.compress(lines(records).encode()))
    for keys in [
        {"manifest": "data/manifests/a_supervisions.jsonl.gz"},
        {"manifest": "data/manifests/cuts.jsonl.gz"},
        {"manifest": "data/manifests/alone.jsonl.gz", "audio": "."}
        | {"join": "data/manifests/a_recordings.jsonl.gz"},
    ]:
        assert essence(load(tmp_path, **keys)) == clean(tmp_path)


def test_lhotse_channels_and_what_is_refused(tmp_path):
    command = recording("piped")
    command["sources"][0] |= {"type": "command", "source": f"touch {tmp_path}/ran"}
    recordings = [
        recording("stereo", ([0, 1], "s.wav")),
        recording("two", ([0], "left.wav"), ([1], "right.wav")),
        recording("fast", transforms=[{"name": "Speed", "kwargs": {"factor": 1.1}}]),
        command,
    ]
    asked = [("stereo", 1), ("stereo", [0, 1]), ("two", 1), ("two", [0, 1])]
    asked += [("fast", 0), ("piped", 0), ("absent", 0)]
    (tmp_path / "recordings.jsonl").write_text(lines(recordings))
    (tmp_path / "supervisions.jsonl").write_text(
        lines(
            {"id": "u", "recording_id": name, "start": 1, "duration": 2, "channel": channel}
            for name, channel in asked
        )
    )
    clips, faults = located(tmp_path / "supervisions.jsonl")
    assert clips == [("s.wav", 1, 3, 1), ("s.wav", 1, 3, None), ("right.wav", 1, 3, None)]
    causes = ["row 4: The channels [0, 1]", "changes this recording", "never run", "lack 'absent'"]
    assert all(cause in fault for cause, fault in zip(causes, faults, strict=True))
    assert not (tmp_path / "ran").exists()
    (tmp_path / "cuts.jsonl").write_text(lines([{"id": "m", "tracks": [], "type": "MixedCut"}]))
    assert "The cut is mixed" in refusal(tmp_path, manifest="cuts.jsonl")


def by_recording(turns):
    names = dict.fromkeys(turn["file"][:-4] for turn in turns)
    return {name: [turn for turn in turns if turn["file"] == f"{name}.wav"] for name in names}


def intervals(turns, column):
    return [(float(turn["start"]), float(turn["end"]), turn[column]) for turn in turns]


@pytest.mark.parametrize("command", ["text file", "short text file", "binary file"])
def test_text_grids_as_praat_saves_them(tmp_path, turns, command):
    from parselmouth.praat import call

    for name, own in by_recording(turns).items():
        grid = call("Create TextGrid", 0, 1, "words emotion speaker bell", "bell")
        call(grid, "Insert boundary", 1, 0.00005)
        call(grid, "Set interval text", 1, 2, 'a "word"\nxmin = -1')
        call(grid, "Set interval text", 3, 1, own[0]["speaker"])
        call(grid, "Insert point", 4, 0.5, "ding")
        for number, (start, end, text) in enumerate(intervals(own, "emotion"), 1):
            call(grid, "Insert boundary", 2, start)
            call(grid, "Insert boundary", 2, end)
            call(grid, "Set interval text", 2, 2 * number, text)
        call(grid, f"Save as {command}", str(tmp_path / f"{name}.TextGrid"))
    assert essence(load(tmp_path, manifest="*.textgrid")) == clean(tmp_path)
    words, _ = located(tmp_path / f"{name}.TextGrid", tables=["words"])
    assert words == [(name, 0.00005, 1, None)]


def test_a_tier_for_each_speaker(tmp_path, turns):
    for name, own in by_recording(turns).items():
        tiers = {own[0]["speaker"]: intervals(own, "emotion"), "unused": [(0, 1, " ")]}
        (tmp_path / f"{name}.TextGrid").write_text(text_grid(tiers).rstrip(), encoding="utf-16")
    keys = {"manifest": "*.TextGrid", "columns": {"speaker": "tier", "emotion": "text"}}
    assert essence(load(tmp_path, **keys)) == clean(tmp_path)
    assert "No file has the tier `p6`" in refusal(
        tmp_path, **keys, tables=[f"p{n}" for n in range(1, 7)]
    )


def test_a_tier_for_each_rater(tmp_path, turns):
    for name, own in by_recording(turns).items():
        right = intervals(own, "emotion")
        tiers = {"ann": [(*each[:2], "other") for each in right], "ben": right, "cy": right}
        (tmp_path / f"{name}.TextGrid").write_text(text_grid(tiers))
    keys = {"manifest": "rec_{speaker}.TextGrid", "columns": {"rater": "tier", "emotion": "text"}}
    dataset = load(tmp_path, tasks={"emotion": {"raters": "vote"}}, **keys)
    assert essence(dataset) == clean(tmp_path)
    assert (dataset.tasks[0].raters.ratings, dataset.tasks[0].raters.ties) == (30, 0)


def test_another_tier_describes_a_clip_only_where_it_is_clear(tmp_path):
    tiers = {
        "mood": [(0, 1, "a"), (1, 2, "b"), (2, 3, "c")],
        "speaker": [(0.1, 1.05, "p1"), (1.05, 1.7, "p2"), (1.7, 2.4, "p1")],
    }
    (path := tmp_path / "r.TextGrid").write_text(text_grid(tiers))
    table = read_manifest(path, TableOptions(labels=frozenset({"mood"})))
    assert [row.cells["speaker"] for row in table.rows] == ["p1", "", ""]
    assert "with `tables: [NAME]`. Its interval tiers: mood, speaker" in refusal(
        tmp_path, manifest=path.name
    )
    assert "No tier is named in `tables`" in refusal(tmp_path, manifest=path.name, tables="x")
    path.write_text(text_grid(tiers)[:-8])
    assert "cut off" in refusal(tmp_path, manifest=path.name)
    path.write_text(text_grid({"emotion": [(-0.5, 1, "a")]}))
    assert "-0.5 is before the recording's start" in refusal(tmp_path, manifest=path.name)


def write_elan(path, turns, *media, origin=0):
    from pympi.Elan import Eaf

    document, speaker = Eaf(), turns[0]["speaker"]
    for name in media:
        document.add_linked_file(f"file:///C:/old/{name}", f"../old/{name}", time_origin=origin)
    document.add_linguistic_type("tag", "Symbolic_Association", timealignable=False)
    document.add_tier(f"words@{speaker}", part=speaker)
    document.add_tier(f"emotion@{speaker}", "tag", parent=f"words@{speaker}", part=speaker)
    for start, end, text in intervals(turns, "emotion"):
        first, last = (round(1000 * time) - origin for time in (start, end))
        document.add_annotation(f"words@{speaker}", first, last, "hello")
        document.add_ref_annotation(f"emotion@{speaker}", f"words@{speaker}", first + 1, text)
    document.to_file(str(path))


def test_elan(tmp_path, turns):
    for number, (name, own) in enumerate(by_recording(turns).items()):
        if number % 2:
            write_elan(tmp_path / f"notes{number}.eaf", own, f"{name}.wav", origin=50)
        else:
            write_elan(tmp_path / f"{name}.eaf", own, "renamed since.wav")
    assert essence(load(tmp_path, manifest="*.eaf")) == clean(tmp_path)
    (tmp_path / "notes1.eaf").write_text((tmp_path / "notes1.eaf").read_text()[:900])
    assert "notes1.eaf: The file is damaged" in refusal(tmp_path, manifest="*.eaf")


def test_elan_with_a_microphone_for_each_speaker(tmp_path, turns):
    for name, own in by_recording(turns).items():
        (tmp_path / name).mkdir()
        write_elan(tmp_path / name / "rec.eaf", own, "rec_p1.wav", "rec_p2.wav")
    keys = {"manifest": "*/*.eaf", "audio": "."}
    assert "rec_p1/rec.eaf, tier emotion@p1 at 0.1 s: There is no file" in refusal(tmp_path, **keys)
    assert essence(load(tmp_path, columns={"file": "{file}_{speaker}"}, **keys)) == clean(tmp_path)


def test_a_table_for_each_recording(tmp_path, turns):
    for name, own in by_recording(turns).items():
        cells = [{k: v for k, v in turn.items() if k != "file"} for turn in own]
        save(tmp_path / f"{name}.tsv", cells)
        save(tmp_path / f"tables/{name}_turns.csv", [cell | {"word": "file"} for cell in cells])
        (tmp_path / f"{name}.txt").write_text(
            "".join("{}\t{}\t{}\n".format(*each) for each in intervals(own, "emotion"))
        )
    (tmp_path / "._rec_p1.tsv").write_bytes(b"\0\5")
    for keys in [
        {"manifest": "*.tsv"},
        {"manifest": "**/{file}_turns.csv", "audio": "."},
        {"manifest": "tables/rec_{n}_*", "audio": ".", "columns": {"file": "rec_{n}.wav"}},
        {"manifest": "rec_{speaker}.txt", "columns": ["start", "end", "emotion"]},
    ]:
        assert essence(load(tmp_path, **keys)) == clean(tmp_path)
    assert "No file fits this pattern" in refusal(tmp_path, manifest="*.eaf")
    (tmp_path / "rec_p1.wav").unlink()
    assert "`manifest: '{file}_turns.csv'`" in refusal(tmp_path, manifest="*.tsv")


def test_a_field_of_the_path_never_replaces_other_values(tmp_path, turns):
    for name, own in by_recording(turns).items():
        save(tmp_path / f"{name}.csv", own)
    assert essence(load(tmp_path, manifest="rec_{speaker}.csv")) == clean(tmp_path)
    save(tmp_path / "rec_p1.csv", [turns[0], turns[1] | {"speaker": "Interviewer"}])
    message = refusal(tmp_path, manifest="rec_{speaker}.csv")
    assert "gives `speaker` the value `p1`, but its own column has `Interviewer`" in message
    keys = {"manifest": "rec_{speaker_in_path}.csv", "columns": {"speaker": "speaker_in_path"}}
    assert essence(load(tmp_path, **keys)) == clean(tmp_path)


def test_the_tier_of_the_labels_is_not_also_a_column_that_predicts_them(tmp_path, turns):
    for name, own in by_recording(turns).items():
        (tmp_path / f"{name}.TextGrid").write_text(
            text_grid({"emotion": intervals(own, "emotion")})
        )
    dataset = load(tmp_path, manifest="rec_{speaker}.TextGrid")
    assert essence(dataset) == clean(tmp_path)
    assert "text" not in dataset.columns["corpus_columns"]


CASES = {
    "json-manifests": [{"manifest": "m.json"}, {"manifest": "m.jsonl"}],
    "file-name-from-columns": [{"columns": {"file": "c{Scene}{Turn}"}}, {"manifest": "elan.txt"}],
    "speaker-table": [{"join": ["people.csv"]}],
    "names-in-subfolders": [{"audio": "wav"}],
    "times-of-the-source": [{"columns": {"start": "none", "end": "none"}}],
}


@pytest.mark.parametrize("case", CASES)
def test_shared_cases(tmp_path, shared, case):
    shutil.copytree(
        shared / "cases" / case, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    names = {f"c{n}{turn}": f"p{n}" for n in range(1, 7) for turn in (0, 1)}
    for name, speaker in names.items():
        write_noise(tmp_path / (f"wav/{speaker}" if "subfolders" in case else "") / f"{name}.wav")
    for keys in CASES[case]:
        dataset = load(tmp_path, **{"manifest": "m.csv", "tasks": "mood"} | keys)
        assert [(c.path[-7:-4], c.speaker, c.start) for c in dataset.clips] == [
            (name, speaker, None) for name, speaker in names.items()
        ]
        moods = ["tense", "tense", "calm", "calm"] * 3 if "join" in keys else ["calm", "tense"] * 6
        assert list(dataset.tasks[0].labels.values()) == moods


def test_shared_split_codes(tmp_path, shared):
    for n in range(12):
        write_noise(tmp_path / f"c{n // 2 + 1}{n % 2}.wav", seconds=1)
    keys = {"manifest": str(shared / "cases/split-codes/m.csv"), "audio": ".", "tasks": "mood"}
    keys["values"] = {"split": {"0": "train", "1": "devel", "2": "test"}}
    assert "row 2: Outside the file: start is -0.3 s" in refusal(tmp_path, **keys)
    (fold,) = load(tmp_path, on_bad_clip="skip", **keys).tasks[0].folds
    assert (len(fold.train), len(fold.devel), len(fold.test)) == (5, 2, 4)


@pytest.mark.parametrize(
    ("name", "stretches"),
    [("rec1.TextGrid", [(0, 6), (6, 12)]), ("{file}_turns.csv", [(1, 3), (5, 7)])],
)
def test_shared_interval_files(tmp_path, shared, name, stretches):
    write_noise(tmp_path / "rec1.wav", seconds=12)
    keys = {"manifest": str(shared / "cases/interval-files" / name), "audio": "."}
    settings = CorpusSettings.model_validate(keys | {"tasks": "mood", "speaker_per_clip": True})
    corpus = check_corpus("c", settings, tmp_path, None)
    assert not corpus.faults
    assert [entry.stretch for entry in corpus.entries] == stretches
    assert [entry.labels["mood"] for entry in corpus.entries] == ["calm", "tense"]
