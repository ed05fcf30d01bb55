import pytest

from paraling.errors import ParalingError
from paraling.flow.request import WORKFLOW, Request
from paraling.settings.config import validated
from paraling.settings.systems import BUILT_IN
from pipeline import Project

CORPORA = {"corpora": {"c": {"manifest": "m.csv", "tasks": ["t"]}}}


def svm(**keys):
    return {"systems": {"s": {"type": "svm", **keys}}}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sytems": []}, "Unknown key `sytems`. Did you mean `systems`?"),
        ({"systems": ["basline"]}, "Did you mean `baseline`?"),
        ({"systems": {"s": {"features": "IS09"}}}, "systems.s: A system needs a `type`"),
        ({"systems": {"s": {"type": "cnn"}}}, "Allowed: svm, sklearn, hmm, gaussian_hmm, fusion"),
        ({"compare_to": "prune"}, "Did you mean `pruned`?"),
        (svm(features="is12"), "Did you mean `IS12`?"),
        (svm(complexity="-1"), "systems.s.complexity: Input should be greater than 0"),
        (svm(complexity="nan"), "systems.s.complexity"),
        (svm(complexity=[]), "systems.s.complexity"),
        (svm(pruning="best"), "Expected none, auto, paper"),
        (svm(pruning={"treshold": 0.7}), "Did you mean `threshold`?"),
        (svm(pruning={"threshold": 70}), "systems.s.pruning.threshold"),
        (svm(pruning={"threshold": 0.7, "drop_rate": 0.1}), "either `threshold` or `drop_rate`"),
        (svm(pruning={"smooth": "often"}), "true, false or a length"),
        (svm(layers=[1]), "`layers` needs an `encoder`"),
        ({"systems": {"f": {"type": "fusion", "members": ["f", "hmm"]}}}, "contain itself"),
        ({"systems": {"f": {"type": "fusion", "members": ["hm", "hmm"]}}}, "Did you mean `hmm`?"),
    ],
)
def test_a_fault_names_its_key_and_what_is_allowed(given, message):
    with pytest.raises(ParalingError) as error:
        validated(CORPORA | given, "mine.yaml")
    assert message in str(error.value)
    assert str(error.value).count("\n") == 1


def test_one_second_of_smoothing_is_not_true():
    config = validated(CORPORA | svm(pruning={"smooth": ["1", "true", "no"]}), "")
    assert [repr(value) for value in config.systems["s"].shared.pruning.smooth] == [
        "1.0",
        "True",
        "False",
    ]


def test_the_demo_lists_the_built_in_systems_and_stays_out_of_other_configs(tmp_path):
    assert list(Request.read([WORKFLOW / "config.yaml"]).config.systems) == [*BUILT_IN][:-1]
    assert list(Request.read([Project(tmp_path).config]).config.corpora) == ["c"]


def test_the_papers_grid_has_42_cells_and_an_unpruned_row(tmp_path):
    (experiment,) = Project(tmp_path).configure(svm(pruning="paper")["systems"]).plan().experiments
    keys = ("clusters", "threshold", "min_gap", "smooth")
    cells = [
        tuple(experiment.candidates[n].setting[key] for key in keys) for n in experiment.selectable
    ]
    assert cells == [
        (clusters, threshold, gap, smooth)
        for clusters in (500, 1000, 5000)
        for threshold in (0.7, 0.85)
        for gap in (0, 0.25, 0.5, 1)
        for smooth in (False, True)
        if gap or not smooth
    ]
    assert [candidate.role for candidate in experiment.candidates] == ["reference"] + [
        "option"
    ] * 42


def test_a_grid_past_the_limit_is_refused(tmp_path):
    axis = [number / 100 for number in range(1, 100)]
    grid = {"clusters": [*range(2, 200)], "threshold": axis, "min_gap": axis, "smooth": axis}
    project = Project(tmp_path).configure(svm(pruning=grid, complexity=axis)["systems"])
    with pytest.raises(ParalingError, match="over 500 settings"):
        project.plan()


def test_regression_gets_the_default_systems_that_can_do_it(tmp_path, monkeypatch):
    monkeypatch.delitem(BUILT_IN, "whisper")  # which would be downloaded
    project = Project(tmp_path).configure(None, tasks={"cue_end": {"kind": "regression"}})
    assert [each.name for each in project.plan().experiments] == ["baseline", "pruned", "fused"]
    with pytest.raises(ParalingError, match="`type: hmm` needs classes"):
        project.configure(["hmm"], tasks={"cue_end": {"kind": "regression"}}).plan()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"features": "IS10", "pruning": "auto"}, "IS10 cannot be pruned"),
        ({"type": "sklearn", "classifier": "sklearn.svm.SVR"}, "needs a classifier"),
        ({"type": "sklearn", "classifier": "sklearn.svm.SVC", "options": {"c": 1}}, "`C`"),
    ],
)
def test_parts_that_do_not_fit_are_refused_before_any_job(tmp_path, keys, message):
    with pytest.raises(ParalingError, match=f"systems.s, on c/arousal: .*{message}"):
        Project(tmp_path).configure(svm(**keys)["systems"]).plan()


@pytest.mark.parametrize(
    ("system", "kinds"),
    [
        *((name, ["edges", "level"]) for name in BUILT_IN),
        ({"type": "svm", "prepare": "none"}, []),
        ({"type": "svm", "pruning": "paper"}, []),
        ({"type": "hmm", "preset": "paper"}, []),
        ({"type": "hmm", "preset": "paper", "prepare": "level"}, ["level"]),
    ],
    ids=str,
)
def test_audio_is_prepared_unless_a_papers_preset_or_the_user_says_otherwise(system, kinds):
    shared = validated(CORPORA | {"systems": {"s": system}}, "").systems["s"].shared
    assert [change.kind for change in shared.prepare] == kinds
