"""What a run replaces is kept in history/, with its config."""

import shutil

import pytest

from paraling import load_model
from pipeline import Project, tables

PLAIN = {"baseline": {"type": "svm", "features": "IS09"}}
MODEL = "models/c/arousal/baseline.model"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished")).configure(PLAIN)
    project.config.write_text("# My first try\n" + project.config.read_text())
    project.run_inline(target="all")
    project.run_inline(target="train")
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "copy"))


def test_another_config_moves_the_results_aside_and_says_so(project, finished):
    project.configure({"other": {"type": "svm", "features": "IS09", "complexity": 1}})
    assert "history" not in project.run("-n")
    assert not (project.results / "history").exists()
    printed = project.run()
    (kept,) = (project.results / "history").iterdir()
    assert str(kept) in printed
    assert tables(kept) == tables(finished.results) != tables(project.results)
    for name in "report.html", "exports/methods.txt", MODEL:
        assert (kept / name).read_bytes() == (finished.results / name).read_bytes()
    assert (kept / "config.yaml").read_text() == finished.config.read_text()
    assert not (project.results / "models").exists()


@pytest.mark.parametrize("name", ["scores.csv", "exports/methods.txt", MODEL])
def test_an_edit_of_the_same_length_is_kept_and_the_file_is_made_again(project, finished, name):
    edited = (project.results / name).read_bytes().replace(b"a", b"b")
    (project.results / name).write_bytes(edited)
    project.run_inline(target="all")
    project.run_inline(target="train")
    (kept,) = (project.results / "history").iterdir()
    assert (kept / name).read_bytes() == edited
    assert (project.results / name).read_bytes() == (finished.results / name).read_bytes()


def test_a_model_of_the_old_labels_does_not_stay_beside_the_new_report(project):
    project.rows = [row | {"arousal": row["arousal"] + "!"} for row in project.rows]
    project.run_inline(target="all")
    (kept,) = (project.results / "history").iterdir()
    assert not (project.results / MODEL).exists()
    assert load_model(kept / MODEL).classes == ["calm", "excited"]


def test_a_model_that_still_holds_stays_and_so_does_the_users_own(project):
    (mine := project.results / "models/c/arousal/mine.model").write_text("mine")
    project.configure(PLAIN | {"more": PLAIN["baseline"] | {"complexity": 1}}).run_inline()
    assert (project.results / MODEL).exists()
    assert mine.read_text() == "mine"
