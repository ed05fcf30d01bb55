"""What `paraling train` leaves beside a model, and what it advises."""

import shutil

import pytest

from paraling import ParalingError, load_model
from paraling.flow.results_folder import claim, ending
from pipeline import Project, read_rows

SMALL = {"type": "svm", "features": "IS09"}
BLIND = SMALL | {"type": "sklearn", "classifier": "sklearn.dummy.DummyClassifier"}
CARD = "models/c/arousal/seeing.md"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("trained"), clips=4)
    project.rows = [r | {"arousal": r["arousal"].replace("calm", "<b>*calm")} for r in project.rows]
    tasks = {"arousal": {"positive": "excited", "sensitivity": 0.9}}
    project.configure({"blind": BLIND, "seeing": SMALL}, tasks=tasks).run_inline(target="train")
    return project


def test_the_card_has_the_runs_test_score_and_keeps_text_as_text(trained):
    card = (trained.results / CARD).read_text()
    *_, row = (r for r in read_rows(trained.run_inline() / "scores.csv") if r["system"] == "seeing")
    assert row["partition"] == "test"
    assert f"unheard speakers: {float(row['uar']):.1f}" in card
    assert "24 clips of 6 speakers, from c." in card
    assert r"The classes are \<b\>\*calm and excited." in card
    assert "allows no commercial use" in card
    threshold = load_model(trained.results / CARD.replace(".md", ".model")).about["threshold"]
    assert f"It predicts excited from a probability of {threshold:.3f}." in card


def test_the_best_model_on_devel_is_advised(trained):
    advice = ending(trained.plan(), "train").splitlines()[-1]
    assert advice.startswith("Use seeing.model, the best on devel speakers (UAR ")
    assert advice.endswith(CARD)


def test_an_edited_card_is_kept_and_a_users_own_is_not_replaced(trained, tmp_path):
    project = Project(shutil.copytree(trained.folder, tmp_path / "copy"))
    (project.results / CARD).write_text("mine")
    (project.results / CARD).with_suffix(".model").unlink()
    project.run_inline()
    assert [kept.read_text() for kept in project.results.glob(f"history/*/{CARD}")] == ["mine"]
    (project.results / CARD).with_name("new.md").write_text("mine")
    with pytest.raises(ParalingError, match=r"no record of making these(.|\n)*new\.md"):
        claim(project.configure({"new": SMALL}).plan(), dry_run=True)
