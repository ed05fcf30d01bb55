"""`init` writes only what it knows, and asks for the rest. The shipped examples are valid."""

import gzip
import json
from pathlib import Path

import pytest

from paraling.cli.init import write_config
from paraling.corpus.readers.sources import read_source
from paraling.corpus.settings import CorpusSettings
from paraling.errors import ParalingError
from paraling.settings.systems import System
from paraling.settings.yaml_file import read_yaml
from small_corpus import (
    as_text,
    essence,
    load_all,
    make_corpus,
    make_recordings,
    save,
    text_grid,
    write_noise,
)

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_corpus(tmp_path)


def started(path):
    config = write_config(Path(path))
    return load_all(config.parent, read_yaml(config)["corpora"]), config.read_text()


def filled_in(path, speaker, label):
    """The refusal of the config that `init` writes, and the dataset once its blanks are filled."""
    config = write_config(Path(path))
    with pytest.raises(ParalingError) as caught:
        load_all(config.parent, read_yaml(config)["corpora"])
    text = config.read_text().replace("speaker: FILL_IN", f"speaker: {speaker}")
    config.write_text(text.replace("FILL_IN", label))
    return str(caught.value), load_all(config.parent, read_yaml(config)["corpora"])


def speakers_and_labels(dataset):
    return {clip.speaker for clip in dataset.clips}, set(dataset.tasks[0].labels.values())


def test_manifest(tmp_path, rows):
    dataset, text = started("clean.csv")
    assert dataset == load_all(tmp_path, {"clean": {"manifest": "clean.csv", "tasks": "emotion"}})
    assert "#   age: 6 values (20.5, 21.5," in text
    with pytest.raises(ParalingError, match="exists"):
        write_config(Path("clean.csv"))
    assert (tmp_path / "clean.yaml").read_text() == text


def test_own_headers(tmp_path, rows):
    own = [{"Ton": r["file"], "Wer": r["speaker"], "Laune: #1": r["emotion"]} for r in rows]
    (tmp_path / "my table.csv").write_text("Title\n" + as_text(own, delimiter=";"))
    message, dataset = filled_in("my table.csv", "Wer", "'Laune: #1'")
    assert "in `speaker: FILL_IN`, replace FILL_IN" in message
    assert "Laune: #1: 2 values (anger, fröhlich)" in message
    assert (dataset.tasks[0].name, dataset.clips[0].speaker) == ("Laune: #1", "01")


@pytest.mark.parametrize("column", ["speakers", "Subject", "participant_id"])
def test_usual_names_of_speakers(tmp_path, rows, column):
    save(
        tmp_path / "m.csv",
        [{"file": r["file"], column: r["speaker"], "mood": r["emotion"]} for r in rows],
    )
    assert len(speakers_and_labels(started("m.csv")[0])[0]) == 6


def test_a_missing_file_is_not_skipped(tmp_path, rows):
    (tmp_path / rows[0]["file"]).unlink()
    config = write_config(Path("clean.csv"))
    assert "# clean.csv, row 2: There is no file" in config.read_text()
    assert "on_bad_clip" not in read_yaml(config)["corpora"]["clean"]


@pytest.mark.parametrize(
    ("name", "speaker", "label"),
    [
        ("{label}/{speaker}_SCENE_{take:03}", "part1", "folder1"),
        ("{speaker}/{label}{take:02}", "folder1", "part1"),
        ("{speaker}_word{take}_{label}", "part1", "part3"),
    ],
)
def test_unknown_names_wait_for_the_user(tmp_path, monkeypatch, capsys, name, speaker, label):
    monkeypatch.chdir(tmp_path)
    people, labels = {"AB", "CD", "EF", "GH", "IJ"}, {"a", "sa"}
    for take, (person, mood) in enumerate((p, m) for p in people for m in labels):
        write_noise(tmp_path / f"set/{name.format(speaker=person, label=mood, take=take)}.wav")
    message, dataset = filled_in("set", speaker, label)
    for shown in (message, capsys.readouterr().err, (tmp_path / "set.yaml").read_text()):
        assert f"{speaker}: 5 values (AB, CD, EF, GH, IJ)" in shown
    assert "speaker_per_clip" not in (tmp_path / "set.yaml").read_text()
    assert speakers_and_labels(dataset) == (people, labels)


def test_speakers_in_the_names_of_a_table(tmp_path, rows):
    save(tmp_path / "m.csv", [{"file": row["file"], "label": row["emotion"]} for row in rows])
    message, dataset = filled_in("m.csv", "part1", "")
    assert "Say what to predict" not in message
    assert speakers_and_labels(dataset)[0] == {row["speaker"] for row in rows}


@pytest.mark.parametrize(
    "clips",
    [
        {"wav/03a01Fa": "03 happiness", "wav/16b10Wb": "16 anger"},
        {"Actor_07/03-01-05-02-01-02-07": "07 anger", "Actor_24/03-02-02-01-01-01-24": "24 calm"},
        {"DC/a01": "DC anger", "KL/sa15": "KL sadness"},
        {"DC_n30": "DC neutral", "JE_su01": "JE surprise"},
        {"OAF_Sad/OAF_back_sad": "OAF sad", "YAF_x/YAF_bar_ps": "YAF surprise"},
        {"OA_bite_neutral": "OA neutral", "OAF_back_sad": "OA sad", "YAF_bar_sad": "YA sad"},
        {"1001_DFA_ANG_XX": "1001 anger", "1040_ITH_SAD_X": "1040 sadness"},
        {"f1/dis-f1-b1": "f1 disgust", "m3/tri-m3-n5": "m3 sadness"},
        {"female1_angry_1a_1": "female1 angry", "male2_sad_15b_2": "male2 sad"},
        {"F_01_NAME_S_10_ANGRY_1": "F_01 ANGRY", "M_01_OTHER_S_2_SAD_3": "M_01 SAD"},
    ],
    ids=lambda clips: next(iter(clips)),
)
def test_well_known_names(tmp_path, monkeypatch, clips):
    monkeypatch.chdir(tmp_path)
    for name in clips:
        write_noise(tmp_path / f"set/{name}.wav")
    settings = CorpusSettings.model_validate(read_yaml(write_config(Path("set")))["corpora"]["set"])
    names = settings.tasks["emotion"].map
    cells = [row.cells for row in read_source(settings, tmp_path).rows]
    read = {
        c["file"][:-4]: f"{c['speaker']} {names.get(c['emotion'], c['emotion'])}" for c in cells
    }
    assert read == clips


def test_table_per_split(tmp_path, rows):
    for split in ("train", "devel", "test"):
        part = [row | {"file": row["file"][4:]} for row in rows if row["split"] == split]
        save(tmp_path / f"lab/{split}.csv", part)
    (fold,) = started(".")[0].tasks[0].folds
    assert (len(fold.train), len(fold.devel), len(fold.test)) == (12, 4, 8)


def test_a_leaking_split_is_shown_and_not_waved_through(tmp_path, rows):
    rows[0]["split"] = "test"
    save(tmp_path / "leaky.csv", rows)
    config = write_config(Path("leaky.csv"))
    assert "# Speaker `01` is in" in config.read_text()
    assert "allow_speaker_overlap" not in read_yaml(config)["corpora"]["leaky"]


def test_several_columns_of_labels(tmp_path, rows):
    save(tmp_path / "m.csv", [row | {"label": row["age"]} for row in rows])
    message, dataset = filled_in("m.csv", "", "emotion")
    assert "Say who speaks" not in message
    assert dataset.tasks[0].name == "emotion"


def as_clean(dataset, folder):
    expected = load_all(
        folder, {dataset.tasks[0].corpus: {"manifest": "clean.tsv", "tasks": "emotion"}}
    )
    return essence(dataset) == essence(expected)


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A folder `study` of recordings, and their rows."""
    monkeypatch.chdir(tmp_path)
    turns = make_recordings(tmp_path / "study")
    (tmp_path / "study/clean.csv").unlink()
    save(tmp_path / "clean.tsv", [turn | {"file": f"study/{turn['file']}"} for turn in turns])
    return tmp_path / "study", turns


@pytest.mark.parametrize(
    "form", ["json", "text_grids", "text_grids_apart", "tables", "template", "raters"]
)
def test_a_folder_in_each_form(tmp_path, study, form):
    folder, turns = study
    (folder / "info.json").write_text('{"name": "study"}')
    if form == "json":
        (folder / "clips.jsonl.gz").write_bytes(gzip.compress(json.dumps(turns).encode()))
    if form == "raters":
        save(folder / "votes.csv", [turn | {"annotator": n} for turn in turns for n in "abc"])
    if form == "template":
        for path in folder.glob("*.wav"):
            (folder / path.stem).mkdir()
            path.rename(folder / path.stem / path.name)
        save(folder / "m.csv", [{k: v for k, v in t.items() if k != "file"} for t in turns[::2]])
        keys = read_yaml(write_config(folder))["corpora"]["study"]
        assert (keys["columns"], keys["audio"]) == ({"file": "rec_{speaker}"}, "study")
        return
    for first, second in zip(turns[::2], turns[1::2], strict=True):
        name = first.pop("file")[:-4]
        del second["file"]
        if form == "tables":
            save(folder / f"{name}_turns.csv", [first, second])
        if form.startswith("text_grids"):
            moods = [(t["start"], t["end"], t["emotion"]) for t in (first, second)]
            tiers = {"speaker": [(0, 1, first["speaker"])], "emotion": moods}
            grids = folder / ("grids" if form == "text_grids_apart" else "")
            grids.mkdir(exist_ok=True)
            (grids / f"{name}.TextGrid").write_text(text_grid(tiers))
    dataset, text = started(folder)
    assert as_clean(dataset, tmp_path)
    assert "score_by" not in text


def test_files_of_an_aligner_are_no_labels(study):
    for path in study[0].glob("*.wav"):
        tiers = {"words": [(0, 1, "a")], "phones": [(0, 1, "AH")]}
        path.with_suffix(".TextGrid").write_text(text_grid(tiers))
    assert "folder" in read_yaml(write_config(study[0]))["corpora"]["study"]


def test_audio_folders_for_each_split(tmp_path, rows):
    for row in rows:
        (tmp_path / "hub" / row["split"]).mkdir(parents=True, exist_ok=True)
        (tmp_path / row["file"]).rename(tmp_path / "hub" / row["split"] / row["file"][4:])
        record = {"file_name": row["file"][4:], "speaker": row["speaker"], "label": row["emotion"]}
        with (tmp_path / "hub" / row["split"] / "metadata.jsonl").open("a") as file:
            file.write(json.dumps(record) + "\n")
    (fold,) = started("hub")[0].tasks[0].folds
    assert (len(fold.train), len(fold.devel), len(fold.test)) == (12, 4, 8)


@pytest.mark.parametrize(("classes", "positive"), [(("HC", "PD"), "PD"), (("calm", "tense"), None)])
def test_labels_of_speakers(tmp_path, rows, classes, positive):
    save(tmp_path / "m.csv", [{"file": row["file"], "speaker": row["speaker"]} for row in rows])
    speakers = dict.fromkeys(row["speaker"] for row in rows)
    people = [{"speaker": name, "diagnosis": classes[n % 2]} for n, name in enumerate(speakers)]
    save(tmp_path / "people.csv", people)
    save(tmp_path / "some_people.csv", people[:3])
    dataset, text = started("m.csv")
    assert "join: [people.csv]" in text
    scoring = dataset.tasks[0].scoring
    assert (scoring.score_by, scoring.positive) == ("speaker", positive)
    assert ("add `positive: calm` or `positive: tense`" in text) == (not positive)


def test_an_unknown_label_of_speakers_gets_advice(tmp_path, rows):
    save(tmp_path / "m.csv", [row | {"x": row.pop("emotion")} for row in rows])
    assert "# Each speaker has one value of age, split." in write_config(Path("m.csv")).read_text()


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_examples_are_valid(example):
    config = read_yaml(example)
    assert all(CorpusSettings.model_validate(keys) for keys in config["corpora"].values())
    systems = config.get("systems", [])
    assert all(map(System.of, systems.values() if isinstance(systems, dict) else systems))


def test_alcohol_example_on_a_synthetic_copy_of_its_layout(tmp_path):
    (tables := tmp_path / "ALC/DOC/IS2011CHALLENGE").mkdir(parents=True)
    for table, speakers in {"TRAIN": ["006", "007"], "D1": ["008"], "D2": ["009"]}.items():
        lines = []
        for speaker in speakers:
            for block, state in {1: "0.00073\tA", 2: "0.0\tNA"}.items():
                file = f"BLOCK{block}0/SES{block}{speaker}/{speaker}{block}{speaker}001_h_00.WAV"
                write_noise(tmp_path / "ALC/DATA" / file.lower())
                lines.append(f"{file}\t{state}\n")
        (tables / f"{table}.TBL").write_text("".join(lines))
    dataset = load_all(tmp_path, read_yaml(EXAMPLES / "hmm_paper.yaml")["corpora"])
    assert {dataset.clips[i].speaker for i in dataset.tasks[0].folds[0].devel} == {"008", "009"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["emodb", "ravdess"])
def test_examples_read_names_as_the_manifests_do(shared, name):
    corpora = read_yaml(EXAMPLES / f"{name}.yaml")["corpora"]
    listed = {"manifest": f"{name}/manifest.csv", "tasks": "emotion"}
    expected = load_all(
        shared / "corpora", {name: listed | {"protocol": corpora[name]["protocol"]}}
    )
    assert essence(load_all(shared / "corpora", corpora)) == essence(expected)


@pytest.mark.slow
def test_cross_corpus_example(shared):
    (task,) = load_all(
        shared / "corpora", read_yaml(EXAMPLES / "cross_corpus.yaml")["corpora"]
    ).tasks
    (fold,) = task.folds
    assert len(set(task.labels.values())) == 6
    assert (len(fold.train + fold.devel), len(fold.test)) == (535 - 81, 1440 - 2 * 192)
