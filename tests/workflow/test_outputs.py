import os
import sys

import numpy as np
import opensmile
import pandas as pd
import pytest
import soundfile

from deployment import PARALING, call
from paraling import Functionals, ParalingError, Preparation, load_model
from paraling.audio.reading import read_audio
from paraling.classifiers import kernel_machine
from paraling.corpus.synthetic import write_demo
from paraling.features.smile import LldExtractor
from paraling.flow.execution import run_job
from paraling.systems.state import load_state
from pipeline import SMALL_GRID, SYSTEMS, Project, read_rows, tables, write_rows

PLAIN = {"baseline": {"type": "svm", "features": "IS09"}}


def test_work_files_open_in_plain_pandas(tmp_path):
    project = Project(tmp_path).configure(SYSTEMS | {"hmm": {"type": "hmm", "states": 4}})
    results = project.run_inline()

    llds = pd.read_parquet(next(results.glob("work/extract_lld/c/*IS12*")))
    file = project.rows[0]["file"]
    signals = Preparation().transform([read_audio(project.manifest.parent / file, 16000)])
    expected = LldExtractor().transform(signals)
    assert np.array_equal(llds.loc[llds.file == file, list(expected.names)], expected[0])

    masks = pd.read_parquet(next(results.glob("work/make_masks/**/*.parquet"))).set_index("file")
    assert len(masks.keep[file]) == len(expected[0])

    hmm = pd.read_parquet(results / "work/refit/c/arousal/hmm/split.parquet").iloc[0]
    assert np.stack(hmm.ratios).shape == (len(hmm.path), 2)


def test_unlabelled_test_clips_get_predictions_and_no_score(tmp_path):
    project = Project(tmp_path).configure(PLAIN)
    labelled = read_rows(project.run_inline() / "predictions.csv")
    project.rows = [r | {"arousal": ""} if r["split"] == "test" else r for r in project.rows]
    results = project.run_inline(target="all")
    predictions = read_rows(results / "predictions.csv")
    assert predictions == [row | {"label": ""} for row in labelled]
    assert {r["partition"] for r in read_rows(results / "scores.csv") if r["uar"]} == {"devel"}


def test_a_split_without_test_clips_is_scored_on_devel(tmp_path):
    project = Project(tmp_path).configure(SYSTEMS | {"hmm": {"type": "hmm", "states": 4}})
    project.rows = [row for row in project.rows if row["split"] != "test"]
    scores = read_rows(project.run_inline(target="all") / "scores.csv")
    assert [row["partition"] for row in scores] == ["devel"] * 3


def test_the_least_that_runs_is_four_speakers(tmp_path):
    project = Project(tmp_path, speakers=4, clips=4, seconds=0.3).configure(
        ["baseline", "pruned", "hmm", "fused"], protocol="loso"
    )
    scores = read_rows(project.run_inline(target="all") / "scores.csv")
    assert len(scores) == 8
    assert all(0 <= float(row["uar"]) <= 100 for row in scores)


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_tables(tmp_path):
    project = Project(tmp_path).configure(PLAIN)
    clean = tables(project.run_inline("clean"))
    header, *lines = project.manifest.read_text().replace("devel", "Dev").splitlines()
    saved = "\r\n".join(["Recordings", "", header.upper(), *lines, ",,"]).replace(",", " ; ")
    project.manifest.write_text(saved.replace("/", "\\"), encoding="utf-16")
    assert tables(project.run_inline("saved")) == clean


def test_a_projection_is_shared_between_tasks(tmp_path):
    systems = {"hmm": {"type": "hmm", "projection_from": "quality", "states": 4}}
    project = Project(tmp_path).configure(systems, tasks=["arousal", "quality"])
    results = project.run_inline()
    assert [path.name for path in results.glob("work/fit_projection/c/*")] == ["quality"]
    assert len(read_rows(results / "scores.csv")) == 4


def test_a_projection_comes_from_another_corpus_and_its_training_clips_alone(tmp_path):
    write_demo(tmp_path / "other", seed=1, speakers=6, clips_per_speaker=4, seconds=0.6)
    others = {"other": {"manifest": "other/manifest.csv", "tasks": ["quality"]}}
    hmm = {"type": "hmm", "projection_from": "other/quality", "states": 4, "dimensions": [4, 8]}
    project = Project(tmp_path, clips=4).configure({"hmm": hmm}, others=others, protocol="loso")
    results = project.run_inline(target="train")
    assert not (results / "work/fit_projection/c").exists()
    assert len([*results.glob("work/fit_projection/other/quality/teach/*/*")]) == 2
    assert "training clips of other/quality" in project.plan().experiments[0].methods()
    clip = project.manifest.parent / project.rows[0]["file"]
    model = load_model(results / "models/c/arousal/hmm.model")
    assert model.scores([clip]).shape == (1, 2) and model.about["trained_on"] == ["c", "other"]

    def keys():
        return {job.key for job in project.plan().jobs.values() if job.name.startswith("c/")}

    before, rows = keys(), read_rows(table := tmp_path / "other/manifest.csv")
    write_rows(table, [row | {"quality": ""} if row["split"] == "test" else row for row in rows])
    assert keys() == before

    others["other"]["tasks"] += ["arousal"]
    with pytest.raises(ParalingError, match="also devel here"):
        project.configure({"hmm": hmm}, others=others, protocol={"train_on": "other"}).plan()

    others["other"]["manifest"] = "corpus/manifest.csv"
    with pytest.raises(ParalingError, match="holds the same audio as `other`"):
        project.configure({"hmm": hmm}, others=others).plan()


def test_vectors_that_are_columns_of_a_wider_table_can_be_exported(tmp_path):
    systems, top = (
        {"s": {"type": "svm", "pooling": "moments"}},
        {"report": {"functionals": "parquet"}},
    )
    results = Project(tmp_path, clips=3).configure(systems, top=top).run_inline(target="all")
    (table, *_) = map(pd.read_parquet, results.glob("exports/**/*.parquet"))
    assert sum("_sma" in name for name in table) == 2 * 128


def test_no_file_holds_frames_or_vectors_of_a_fold(tmp_path):
    hmm = {"type": "hmm", "codewords": 8, "dimensions": 4, "states": 2}
    project = Project(tmp_path, speakers=4, clips=4, seconds=0.5)
    work = project.configure(SYSTEMS | {"hmm": hmm, "fused": "fused"}).run_inline() / "work"
    files = {path.relative_to(work): path for path in work.glob("*/*/*/*/*/*")}
    tables_of = {name.parts[0] for name in files if name.suffix == ".parquet"}
    assert tables_of == {"make_masks", "train_svm", "train_hmm"}
    for name, path in files.items():
        if name.suffix == ".state":
            assert load_state(path, "frames") == {}
        elif name.parts[0] != "make_masks":
            table = pd.read_parquet(path)
            assert np.stack(table["values"]).shape[1] == 2 and "ratios" not in table


def test_the_default_systems_share_one_pass_of_opensmile(tmp_path):
    plan = Project(tmp_path).configure(["baseline", "pruned", "hmm", "fused"]).plan()
    passes = [job for job in plan.jobs.values() if job.rule.startswith("extract")]
    assert len(passes) == len(plan.shards)


def test_a_mask_that_a_clip_has_had_before_is_not_pooled_again(tmp_path, monkeypatch):
    pooled, transform = [], Functionals.transform

    def counting(self, X, masks=None):
        pooled.extend([] if masks is None else masks)
        return transform(self, X, masks)

    monkeypatch.setattr(Functionals, "transform", counting)
    grid = {"clusters": 20, "drop_rate": 0.3, "smooth": False}
    project = Project(tmp_path).configure({"pruned": {"type": "svm", "pruning": grid}})
    project.run_inline("one")
    once, pooled[:] = len(pooled), []
    # Without a vote, the order changes nothing.
    grid["order"] = ["vote_first", "gap_first"]
    system = {"type": "svm", "pruning": grid, "complexity": [0.01, 0.0100001]}
    project.configure({"pruned": system}).run_inline("four")
    assert len(pooled) == once > 0


def test_a_grid_shares_its_gram_matrices_and_scores_as_its_settings_do_alone(tmp_path, monkeypatch):
    computed, of_all_pairs = [], kernel_machine._of_all_pairs
    monkeypatch.setattr(
        kernel_machine, "_of_all_pairs", lambda *given: computed.append(1) or of_all_pairs(*given)
    )
    grid = PLAIN["baseline"] | {"complexity": [0.001, 1], "degree": [1, 2], "loss": "squared"}
    systems = {"minmax": grid, "standard": grid | {"scaling": "standard"}}
    project = Project(tmp_path).configure(systems)
    shared = tables(project.run_inline("shared"))
    assert len(computed) <= 2 * (2 + 1)  # degree 1 is centred, and each system has a refit
    monkeypatch.setattr(kernel_machine, "_SHARED_CLIPS", 0)
    assert tables(project.run_inline("alone")) == shared


@pytest.mark.parametrize("command", ["run", pytest.param("train", marks=pytest.mark.slow)])
def test_odd_names_work_and_write_nothing_outside_the_results(tmp_path, command):
    project = Project(tmp_path / "a {b} 'c' \"d\" 語", speakers=4)
    task, system = "../../t {x} 'ä'", '/tmp/../s "{y}" $(z)'
    labels = {"calm": "../<b>$x</b>", "excited": "гнев {a}, 'b'"}
    rows = []
    for number, row in enumerate(project.rows):
        file = f"a {{{number}}} 'ü\" 音.wav"
        (project.manifest.parent / row["file"]).rename(project.manifest.parent / file)
        speaker = f"../../{{{row['speaker']}}} é'"
        rows.append({"file": file, "speaker": speaker, task: labels[row["arousal"]]})
    project.rows = rows
    project.configure(
        {system: SYSTEMS["pruned"]},
        tasks=[task],
        protocol="loso",
        top={"report": {"masks": ["textgrid", "audacity"]}},
    )
    project.config.write_text(
        project.config.read_text("utf-8").replace("  c:", "  ../{c}:"), "utf-8"
    )
    before = set(tmp_path.rglob("*"))

    project.run(command=command, cwd=tmp_path)

    assert all(path.is_relative_to(project.results) for path in set(tmp_path.rglob("*")) - before)
    if command == "train":
        assert len(list(project.results.glob("models/*/*/*.model"))) == 1
        return
    predictions = read_rows(project.results / "predictions.csv")
    assert [(p["file"], p["speaker"], p["label"]) for p in predictions] == [
        tuple(row.values()) for row in rows
    ]
    assert {(p["corpus"], p["task"], p["system"]) for p in predictions} == {
        ("../{c}", task, system)
    }


def test_a_saved_fusion_keeps_members_apart_that_differ_only_in_augmentation(tmp_path):
    members = {"plain": PLAIN["baseline"], "noisy": PLAIN["baseline"] | {"augment": {"snr": 0}}}
    fusion = {"both": {"type": "fusion", "members": list(members)}}
    project = Project(tmp_path).configure(members | fusion)
    folder = project.run_inline(target="train") / "models" / "c" / "arousal"
    clips = [project.manifest.parent / row["file"] for row in project.rows[:5]]
    plain, noisy, both = (load_model(folder / f"{name}.model") for name in members | fusion)
    *_, fuser = both.estimators.values()
    assert not np.array_equal(plain.scores(clips), noisy.scores(clips))
    expected = fuser.class_scores([plain.scores(clips), noisy.scores(clips)])
    assert np.array_equal(both.scores(clips), expected)


def test_noise_is_marked_where_it_was_added(tmp_path):
    write_demo(tmp_path / "lender", seed=1, speakers=4, clips_per_speaker=4, seconds=0.5)
    lender = {"manifest": "lender/manifest.csv", "tasks": ["arousal"], "evaluate": False}
    project = Project(tmp_path, speakers=4).configure(
        PLAIN,
        protocol={"train_on": ["lender"]},
        others={"lender": lender | {"noise": {"kind": "pink", "clips": "all"}}},
    )
    marks = {row["marks"].split("; ")[0] for row in read_rows(project.run_inline() / "scores.csv")}
    assert marks == {"pink noise at a signal-to-noise ratio of 10 dB on all clips of lender"}


def test_settings_that_the_corpus_cannot_serve_are_refused(tmp_path):
    systems = {"s": {"type": "svm", "speaker_normalisation": True}}
    project = Project(tmp_path).configure(systems, noise={"snr": 0})
    first, *rows = (row for row in project.rows if row["split"] != "test")
    project.rows = [first | {"speaker": "lone"}, *rows]
    with pytest.raises(ParalingError, match=r"(?s)No clip is a test clip.*such as `lone`"):
        project.plan()


@pytest.mark.parametrize("system", ["svm", "hmm"])
@pytest.mark.parametrize("task", [{"voice": {}}, {"age": {"kind": "regression"}}], ids=str)
def test_speaker_normalisation_is_refused_for_a_trait(tmp_path, system, task):
    project = Project(tmp_path, speakers=8)
    project.rows = [r | {"age": f"{r['speaker'][1:]}.{n % 2}"} for n, r in enumerate(project.rows)]
    project.configure({"s": {"type": system, "speaker_normalisation": True}}, tasks=task)
    with pytest.raises(ParalingError, match=r"constant within a speaker|needs classes"):
        project.plan()


def test_audio_that_is_replaced_after_the_check_is_never_stored(tmp_path):
    project = Project(tmp_path).configure(PLAIN)
    plan = project.plan()
    path, other = (project.manifest.parent / row["file"] for row in project.rows[:2])
    original = path.read_bytes()
    path.write_bytes(other.read_bytes())
    with pytest.raises(ParalingError, match=f"{path.name} has changed since"):
        for job in plan.jobs.values():
            run_job(plan, job)
    path.write_bytes(original)
    for job in plan.jobs_for(plan.jobs["evaluate/evaluate"]):  # the same audio, at a later time
        run_job(plan, job)
    assert tables(project.results) == tables(project.run_inline("cold"))


def test_a_path_spells_what_tells_it_from_its_siblings(tmp_path):
    systems = {name: name for name in ("baseline", "pruned", "hmm", "fused")} | {
        "paper": {"type": "svm", "pruning": "paper", "class_weight": "none"},
        "noisy": {"type": "svm", "augment": [{"snr": 5}, {"snr": 9}], "complexity": [0.01, 1]},
        "maps": {"type": "hmm", "training": "map", "states": [1, 32], "dimensions": [8, 64]},
    }
    folders = {
        job.id.rpartition("/")[0]
        for job in Project(tmp_path).configure(systems).plan().jobs.values()
    }
    spelt = [folder.rpartition("+")[0] for folder in folders if "+" in folder]
    assert len(set(spelt)) == len(spelt) > 130
    assert any("clusters-1000+threshold-0.85_min_gap-0.5" in folder for folder in spelt)


def test_frames_that_only_one_pooling_reads_are_not_stored(tmp_path):
    moments = {"type": "svm", "features": "IS09", "pooling": "moments"}
    project = Project(tmp_path).configure({"s": moments})
    alone = project.run_inline("alone")
    assert len(pd.read_parquet(next(alone.glob("work/extract_functionals/c/*")))) == len(
        project.rows
    )
    project.configure({"s": moments, "other": moments | {"pooling": "fisher_vectors"}})
    beside = read_rows(project.run_inline("beside") / "predictions.csv")
    assert [row for row in beside if row["system"] == "s"] == read_rows(alone / "predictions.csv")


def test_a_pause_or_a_lower_level_changes_no_prediction_and_moves_the_masks(tmp_path):
    systems = {"pruned": {"type": "svm", "pruning": SMALL_GRID | {"drop_rate": 0.3}}}
    project = Project(tmp_path).configure(systems, top={"report": {"masks": "audacity"}})
    before = read_rows(project.run_inline() / "predictions.csv")
    for row in before:
        signal, rate = soundfile.read(path := project.manifest.parent / row["file"])
        soundfile.write(path, np.r_[np.zeros(rate), signal / 8], rate, "FLOAT")
    results = project.run_inline(target="all")
    after = read_rows(results / "predictions.csv")
    assert [row["prediction"] for row in after] == [row["prediction"] for row in before]
    for labels in results.glob("exports/masks/c/arousal/pruned/test/*.txt"):
        start, end, word = labels.read_text().splitlines()[0].split()
        assert (float(start), float(end), word) == (0, pytest.approx(1, abs=0.03), "trimmed")
    assert labels.exists()


def test_unprepared_functionals_are_opensmiles_own(tmp_path):
    project = Project(tmp_path).configure({"s": PLAIN["baseline"] | {"prepare": "none"}})
    stored = pd.read_parquet(next(project.run_inline().glob("work/extract_functionals/c/*"))).iloc[
        0
    ]
    theirs = opensmile.Smile(opensmile.FeatureSet.IS09).process_file(
        project.manifest.parent / stored.file
    )
    assert np.array_equal(stored["values"], theirs.to_numpy()[0])


@pytest.mark.slow
def test_whisper_needs_neither_opensmile_nor_torch_nor_a_network_after_planning(tmp_path):
    for name in "opensmile", "torch", "transformers":
        (tmp_path / "blocked" / name).mkdir(parents=True)
        (tmp_path / "blocked" / name / "__init__.py").write_text("raise SystemExit('imported')")
    project = Project(tmp_path, speakers=4).configure(["whisper"])
    project.plan()
    path = os.pathsep.join([str(tmp_path / "blocked"), *sys.path])
    env = {"PYTHONPATH": path, "HF_HUB_OFFLINE": "1"}
    project.run(env=env)
    project.run(command="train", env=env)
    model = project.results / "models/c/arousal/whisper.model"
    printed = call(*PARALING, "predict", model, project.manifest, cwd=tmp_path, env=env)
    guesses = [line.split(",")[1] for line in printed.splitlines()[1:-1]]  # then the counts
    assert (
        np.mean([g == row["arousal"] for g, row in zip(guesses, project.rows, strict=True)]) > 0.9
    )
    assert "opensmile" not in load_model(model).about["versions"]
    shards = [*project.results.glob("work/extract_encoder/c/*")]
    assert [len(pd.read_parquet(folder)) for folder in shards] in ([24, 24], [18, 24], [24, 18])
