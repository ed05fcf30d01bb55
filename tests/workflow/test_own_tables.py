"""A user's feature table as a front end, and another tool's predictions as a system."""

import importlib
import shutil

import numpy as np
import pandas as pd
import pytest

import paraling
from paraling import ParalingError
from paraling.flow import keys
from paraling.flow.execution import run_job
from pipeline import Project, read_rows

MINE = {"type": "svm", "features": {"table": "features.parquet"}}
THEIRS = {"type": "imported", "predictions": "theirs.csv"}


@pytest.fixture
def project(tmp_path):
    """Its audio is gone. One feature tells the classes apart, and the other tool errs on a take."""
    project = Project(tmp_path, speakers=8)
    shutil.rmtree(project.manifest.parent / "audio")
    clips = pd.DataFrame(project.rows)
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(len(clips), 3)), columns=[*"abc"])
    features["a"] += 20 * (clips.arousal == "calm")
    features.assign(file=clips.file)[::-1].to_parquet(tmp_path / "features.parquet")
    guesses = clips.arousal.where(~clips.file.str.endswith("01.wav"), "excited")
    theirs = pd.DataFrame({"file": clips.file, "prediction": guesses})
    theirs[clips.split == "test"].to_csv(tmp_path / "theirs.csv", index=False)
    theirs.to_csv(tmp_path / "whole.csv", index=False)
    return project


def scores_of(results):
    return {(r["system"], r["partition"]): r for r in read_rows(results / "scores.csv")}


def test_a_table_and_predictions_are_compared_with_no_audio(project):
    forest = MINE | {"type": "sklearn", "classifier": "sklearn.ensemble.RandomForestClassifier"}
    systems = {
        "mine": MINE,
        "theirs": THEIRS,
        "forest": forest | {"options": {"n_estimators": [5, 9]}},
    }
    results = project.configure(systems).run_inline(target="all")
    scores = scores_of(results)
    assert float(scores["mine", "test"]["uar"]) == float(scores["forest", "test"]["uar"]) == 100
    assert float(scores["theirs", "test"]["uar"]) == pytest.approx(100 * (2 / 3 + 1) / 2)
    assert ("theirs", "devel") not in scores
    assert "imported" in scores["theirs", "test"]["marks"]
    assert [r["n_estimators"] for r in read_rows(results / "sweep.csv")] == ["", "5", "9"]
    assert read_rows(results / "comparisons.csv")[0]["mcnemar_losses"] == "2"
    assert "another tool" in (results / "exports" / "methods.txt").read_text()
    assert "`mine` reads a table" in project.run(command="train")


def test_a_fusion_needs_predictions_for_devel_too(project):
    systems = {
        "mine": MINE,
        "theirs": THEIRS,
        "both": {"type": "fusion", "members": ["mine", "theirs"]},
    }
    with pytest.raises(ParalingError, match=r"systems\.theirs.*s05_01"):
        project.configure(systems).plan()
    project.configure(systems | {"theirs": THEIRS | {"predictions": "whole.csv"}})
    assert "imported" in scores_of(project.run_inline())["both", "test"]["marks"]


def test_the_other_tools_decision_stands_beside_its_probabilities(project):
    table = pd.read_csv(project.folder / "whole.csv")
    table.assign(probability_calm=0.3, probability_excited=0.7).to_csv(
        project.folder / "theirs.csv"
    )
    rows = read_rows(
        project.configure({"t": THEIRS}, protocol="loso").run_inline() / "predictions.csv"
    )
    assert [row["prediction"] for row in rows] == table.prediction.tolist()


def test_check_lists_rows_that_are_missing_repeated_or_not_numbers(project):
    table = pd.read_parquet(project.folder / "features.parquet").astype(str).sort_values("file")
    table.iloc[5, 1] = "high"
    pd.concat([table[1:], table[2:3]]).to_csv(project.folder / "features.csv", index=False)
    project.configure({"mine": MINE | {"features": {"table": "features.csv"}}})
    printed = project.run(command="check", succeeds=False)
    assert all(word in printed for word in ("s01_01", "s01_03", "`high`"))


def test_an_edited_table_gives_new_scores_and_is_refused_within_a_run(project):
    plan = project.configure({"mine": MINE}).plan()
    before = scores_of(project.run_inline())["mine", "test"]["uar"]
    path = project.folder / "features.parquet"
    pd.read_parquet(path).assign(a=0.0).to_parquet(path)
    with pytest.raises(ParalingError, match="changed during the run"):
        run_job(plan, next(iter(plan.jobs.values())))
    assert scores_of(project.run_inline())["mine", "test"]["uar"] != before


def test_a_notebook_runs_a_dict_and_gets_the_same_folds(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.rows = [row | {"speaker": row["speaker"][1:]} for row in project.rows]
    corpus = {"manifest": project.manifest, "tasks": ["arousal"], "protocol": {"folds": 4}}
    config = {
        "corpora": {"c": corpus},
        "systems": {"mine": MINE, "theirs": THEIRS | {"predictions": "whole.csv"}},
    }
    results, clips, folds = (
        paraling.run(config),
        paraling.read_corpus(config),
        paraling.read_folds(config),
    )
    assert clips.arousal.tolist() == [row["arousal"] for row in project.rows]
    tested = folds[folds.partition == "test"].set_index("file")
    mine = results.predictions[results.predictions.system == "mine"].set_index("file")
    assert mine.fold.to_dict() == tested.fold.to_dict()
    assert mine.speaker.iloc[0] == "01"
    scores, comparisons = paraling.compare(results.predictions)
    assert scores.uar.tolist() == pytest.approx(
        results.scores.query("partition == 'test'").uar.tolist()
    )
    assert comparisons.p.tolist() == pytest.approx(results.comparisons.p.tolist())
    with pytest.raises(ParalingError, match="There is no column `mood`"):
        paraling.run(config | {"corpora": {"c": corpus | {"tasks": ["mood"]}}})


def test_a_threshold_of_the_other_tools_own_leaves_its_auc_alone(project):
    clips = pd.DataFrame(project.rows).query("split != 'train'")
    chance = 0.1 + 0.2 * (clips.arousal == "excited") + np.linspace(0, 0.1, len(clips))
    table = pd.DataFrame(
        {"file": clips.file, "probability_excited": chance, "probability_calm": 1 - chance}
    )
    table["prediction"] = np.where(chance > 0.17, "excited", "calm")
    table.to_csv(project.folder / "theirs.csv", index=False)
    scores = scores_of(project.configure({"theirs": THEIRS}).run_inline())
    assert float(scores["theirs", "test"]["uar"]) < 100 == float(scores["theirs", "test"]["auc"])
    assert ("theirs", "devel") in scores


def test_embeddings_in_a_list_column_with_no_row_for_an_unlabelled_clip(project):
    table = pd.read_parquet(path := project.folder / "features.parquet").sort_values("file")
    pd.DataFrame({"file": table.file, "e": [*table[[*"abc"]].to_numpy()]})[1:].to_parquet(path)
    project.rows = [project.rows[0] | {"arousal": ""}, *project.rows[1:]]
    project.configure({"mine": MINE}, top={"report": {"functionals": "parquet"}})
    results = project.run_inline(target="all")
    exported = pd.read_parquet(results / "exports/functionals/c/arousal/mine/test.parquet")
    assert list(exported)[-3:] == ["e_0", "e_1", "e_2"]
    said = (results / "summary.txt").read_text() + (results / "exports/methods.txt").read_text()
    assert "Hz" not in said and "prepared" not in said


def test_a_row_serves_only_the_corpus_that_it_names(project):
    other = {"d": {"manifest": "corpus/manifest.csv", "tasks": ["arousal"]}}
    table = pd.read_parquet(path := project.folder / "features.parquet").assign(corpus="c")
    table.to_parquet(path)
    with pytest.raises(ParalingError, match=r"on d/arousal: .*no row"):
        project.configure({"mine": MINE}, others=other).plan()
    pd.concat([table, table.assign(corpus="d", a=0.0)]).to_parquet(path, index=False)
    rows = read_rows(project.run_inline() / "scores.csv")
    uars = {row["corpus"]: float(row["uar"]) for row in rows if row["partition"] == "test"}
    assert uars["d"] < uars["c"] == 100


def test_a_manifest_that_holds_the_features_has_them_named_and_can_ignore_some(project):
    project.configure({"s": MINE | {"features": {"table": "corpus/manifest.csv"}}})
    assert "own table: `cue_start`, `cue_end`" in " ".join(project.plan().dataset.notes)
    table = {"path": "corpus/manifest.csv", "ignore": "cue_end"}
    (experiment,) = (
        project.configure({"s": MINE | {"features": {"table": table}}}).plan().experiments
    )
    assert experiment.plain_vectors.parameters["columns"] == ["cue_start"]


@pytest.mark.parametrize("system", [MINE, THEIRS])
def test_noise_cannot_reach_a_table(project, system):
    with pytest.raises(ParalingError, match="`noise` cannot reach a table"):
        project.configure({"s": system}, noise={"snr": 0}).plan()


def test_an_edit_of_the_users_own_classifier_changes_its_key(project, monkeypatch):
    monkeypatch.syspath_prepend(project.folder)
    source = "import sklearn.svm\nclass Mine(sklearn.svm.SVC): pass\n"
    options = {"C": ["10", "2"]}
    project.configure(
        {"s": MINE | {"type": "sklearn", "classifier": "my_lab.Mine", "options": options}}
    )
    found = set()
    for edit in "", "EDITED = True":
        (project.folder / "my_lab.py").write_text(source + edit)
        importlib.invalidate_caches()
        keys.code_digest.cache_clear()
        keys._read.cache_clear()
        found.add((plan := project.plan()).jobs["evaluate/evaluate"].key)
    assert len(found) == 2
    assert [candidate.setting["C"] for candidate in plan.experiments[0].candidates] == [2, 10]
