import pytest

from paraling.errors import ParalingError
from paraling.flow.plan import Scope
from paraling.systems.variations import CONDITIONS
from pipeline import SMALL_GRID, Project, read_rows, tables

SYSTEMS = {
    "pruned": {"type": "svm", "pruning": SMALL_GRID, "prepare": "none"},
    "normalised": {"type": "svm", "speaker_normalisation": True, "pooling": "fisher_vectors"},
    "fusion": {"type": "fusion", "members": ["pruned", "normalised"]},
}


def scores_on_test(results):
    rows = read_rows(results / "scores.csv")
    return {row["system"]: row["uar"] for row in rows if row["partition"] == "test"}


@pytest.mark.slow
def test_a_condition_scores_as_a_run_on_changed_test_clips_and_moves_nothing_else(tmp_path):
    project = Project(tmp_path, clips=4, seconds=0.5)
    plain = tables(results := project.configure(SYSTEMS).run_inline())
    clean = read_rows(results / "predictions.csv")
    assert not (results / "robustness.csv").exists()

    project.configure(SYSTEMS, robustness=True).run_inline()
    assert tables(results) == plain
    rows = {(r["system"], r["condition"]): r for r in read_rows(results / "robustness.csv")}
    assert [*rows] == [(system, name) for system in SYSTEMS for name in ("clean", *CONDITIONS)]

    project.configure(SYSTEMS, noise=CONDITIONS["noise"]).run_inline()
    changed = read_rows(results / "predictions.csv")
    assert [row["prediction"] for row in changed] != [row["prediction"] for row in clean]
    for system, uar in scores_on_test(results).items():
        same = [
            old["prediction"] == new["prediction"]
            for old, new in zip(clean, changed, strict=True)
            if old["system"] == system
        ]
        assert rows[system, "noise"]["uar"] == uar
        assert float(rows[system, "noise"]["unchanged"]) == pytest.approx(
            100 * sum(same) / len(same)
        )


def test_smaller_training_sets_are_nested_and_keep_the_classes_of_one_class_speakers(tmp_path):
    project = Project(tmp_path, speakers=20, clips=3, seconds=0.3)
    speakers = sorted({row["speaker"] for row in project.rows})
    project.rows = [r | {"ill": speakers.index(r["speaker"]) < 5} for r in project.rows]
    plan = project.configure(tasks=["ill"], protocol={"folds": 5}, learning_curve=True).plan()
    experiment = plan.experiments[0]
    scopes = plan.variations(experiment)
    assert [scope.variation for scope in scopes] == [8, 4, 2]
    for fold, larger in plan.folds(Scope.of(experiment, "final")).items():
        for scope in scopes:
            smaller = plan.folds(scope)[fold]
            assert smaller.held == larger.held
            assert set(smaller.fit) < set(larger.fit)
            assert len({plan.dataset.clips[v.clip].speaker for v in smaller.fit}) == scope.variation
            assert set(plan.labels("c", "ill", smaller.fit)) == {"True", "False"}
            larger = smaller


def test_a_point_of_the_curve_scores_as_a_run_on_those_speakers(tmp_path):
    project = Project(tmp_path, speakers=12, clips=4, seconds=0.5)
    tasks = {"cue_end": {"kind": "regression"}}
    project.configure(["baseline"], tasks=tasks, learning_curve=True, robustness=True)
    results, plan = project.run_inline(target="all"), project.plan()
    curve = read_rows(results / "exports/tables/c/cue_end/learning_curve.csv")
    (point,) = (row for row in curve if row["Speakers"] == "4")
    assert "Robustness" in (results / "report.html").read_text()

    scope = next(s for s in plan.variations(plan.experiments[0]) if s.variation == 4)
    kept = {plan.dataset.clips[v.clip].file for side in plan.folds(scope)["split"] for v in side}
    project.rows = [
        row | {"split": "test" if row["split"] == "test" else "train"}
        for row in project.rows
        if row["file"] in kept
    ]
    rows = read_rows(project.configure(["baseline"], tasks=tasks).run_inline() / "scores.csv")
    assert float(point["CCC"]) == pytest.approx(float(rows[-1]["ccc"]), abs=1e-3)


@pytest.mark.parametrize("key", ["robustness", "learning_curve"])
def test_variations_need_test_clips(tmp_path, key):
    project = Project(tmp_path, clips=3, seconds=0.3).configure(**{key: True})
    project.rows = [row for row in project.rows if row["split"] != "test"]
    with pytest.raises(ParalingError, match=f"corpora.c.{key}: It needs test clips"):
        project.plan()
