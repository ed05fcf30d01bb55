"""`init` writes a config that passes the check, and so do the shipped examples."""

from pathlib import Path

import pytest

from paraling.cli.init import write_config
from paraling.corpus.settings import CorpusSettings
from paraling.errors import ParalingError
from paraling.settings.systems import system_from
from paraling.settings.yaml_file import read_yaml
from small_corpus import as_text, essence, load_all, make_corpus, save, write_noise

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_corpus(tmp_path)


def started(path):
    config = write_config(Path(path))
    return load_all(config.parent, read_yaml(config)["corpora"]), config.read_text()


def test_manifest(tmp_path, rows):
    dataset, text = started("clean.csv")
    assert dataset == load_all(tmp_path, {"clean": {"manifest": "clean.csv", "tasks": "emotion"}})
    assert "      # age: {kind: regression}" in text
    with pytest.raises(ParalingError, match="exists"):
        write_config(Path("clean.csv"))
    assert (tmp_path / "clean.yaml").read_text() == text


def test_own_headers_and_a_missing_file(tmp_path, rows):
    own = [{"Ton": r["file"], "Subject": r["speaker"], "Mood: #1": r["emotion"]} for r in rows]
    (tmp_path / "my table.csv").write_text("Title\n" + as_text(own, delimiter=";"))
    (tmp_path / rows[0]["file"]).unlink()
    dataset, text = started("my table.csv")
    assert (dataset.tasks[0].name, dataset.clips[0].speaker, len(dataset.skipped)) == (
        "Mood: #1",
        "01",
        1,
    )
    assert "on_bad_clip: skip  # CHECK" in text


def test_folder_of_named_files(rows):
    dataset, _ = started("wav")
    assert {clip.speaker for clip in dataset.clips} == {row["speaker"] for row in rows}
    assert set(dataset.tasks[0].labels.values()) == {"anger", "fröhlich"}


def test_folder_per_class_warns_of_unknown_speakers(tmp_path, rows):
    for i in range(20):
        write_noise(tmp_path / f"sorted/{'yes' if i % 2 else 'no'}/{i}.wav")
    dataset, text = started("sorted")
    assert set(dataset.tasks[0].labels.values()) == {"yes", "no"}
    assert "speaker_per_clip: true  # CHECK" in text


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


def test_no_labels(tmp_path, rows):
    save(tmp_path / "bare.csv", [{"file": row["file"]} for row in rows])
    with pytest.raises(ParalingError, match="Found no labels"):
        write_config(Path("bare.csv"))


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_examples_are_valid(example):
    config = read_yaml(example)
    assert all(CorpusSettings.model_validate(keys) for keys in config["corpora"].values())
    systems = config.get("systems", [])
    assert all(map(system_from, systems.values() if isinstance(systems, dict) else systems))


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
