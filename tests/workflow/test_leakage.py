import random
import re

import numpy as np
import pytest

from paraling.corpus.synthetic import write_demo
from paraling.flow.plan import Scope
from paraling.flow.request import WORKFLOW
from pipeline import SMALL_GRID, SYSTEMS, Project, read_rows

OTHER = {"calm": "excited", "excited": "calm"}
SMALL_HMM = {"codewords": 16, "dimensions": 8, "states": 4}
EVERY_TYPE = SYSTEMS | {
    "ideas": {
        "type": "svm",
        "pruning": SMALL_GRID
        | {"drop_rate": 0.3, "unit": "chunk", "interpolate": True, "per_class": True},
    },
    "rest": {"type": "svm", "pruning": SMALL_GRID | {"drop_rate": 0.1, "rest_class": "calm"}},
    "fused": "fused",
    "ratios": {"type": "svm", "frame_ratios": True, "degree": [1, 2]},
    "robust": {"type": "svm", "augment": {"kind": "pink"}, "speaker_normalisation": True},
    "hmm": {"type": "hmm", "window_functionals": True, "eta": [1, 3], **SMALL_HMM},
    "gaussian": {"type": "gaussian_hmm", "dimensions": 8, "states": 2},
    "bayes": {"type": "sklearn", "classifier": "sklearn.naive_bayes.GaussianNB"},
    "fusion": {"type": "fusion", "members": ["baseline", "hmm"], "method": ["weighted", "vote"]},
}


def assert_blind_to_test_labels(project, task="arousal", change=OTHER.get):
    """Both runs are cold, so that no cache can hide a leak."""
    plan = project.plan()
    fold = plan.task("c", task).folds[0]
    tested = {plan.dataset.clips[clip].file for clip in fold.test}
    before = read_rows(project.run_inline("before") / "predictions.csv")
    project.rows = [
        row | {task: change(row[task])} if row["file"] in tested else row for row in project.rows
    ]
    assert project.plan().task("c", task).folds[0] == fold
    after = read_rows(project.run_inline("after") / "predictions.csv")

    pairs = [(b, a) for b, a in zip(before, after, strict=True) if b["fold"] == fold.name]
    assert len(pairs) == len(tested) * len(plan.config.shown_systems)
    for old, new in pairs:
        assert old.pop("label") != new.pop("label")
        assert old == new


@pytest.mark.parametrize("protocol", ["split", "loso", {"folds": 3}, {"column": "half"}], ids=str)
def test_no_protocol_reads_test_labels(tmp_path, protocol):
    project = Project(tmp_path, clips=4).configure(protocol=protocol)
    speakers = sorted({row["speaker"] for row in project.rows})
    project.rows = [row | {"half": speakers.index(row["speaker"]) % 2} for row in project.rows]
    assert_blind_to_test_labels(project)


def test_no_type_of_system_reads_test_labels(tmp_path):
    assert_blind_to_test_labels(Project(tmp_path).configure(EVERY_TYPE))


@pytest.mark.slow
def test_an_encoder_reads_no_test_labels(tmp_path):
    pytest.importorskip("transformers", reason="needs the encoder extra")
    encoder = {"type": "svm", "encoder": "openai/whisper-tiny", "layers": [[1], [1, 2]]}
    systems = {"plain": encoder, "pruned": encoder | {"pruning": SMALL_GRID}}
    assert_blind_to_test_labels(Project(tmp_path).configure(systems))


def test_regression_reads_no_test_labels(tmp_path):
    fusion = {"fusion": {"type": "fusion", "members": ["pruned", "fused"]}}
    project = Project(tmp_path).configure(
        SYSTEMS | fusion, tasks={"cue_end": {"kind": "regression"}}
    )
    assert_blind_to_test_labels(project, "cue_end", lambda value: float(value) + 1)


@pytest.mark.parametrize(
    "protocol", [{"train_on": "others"}, {"folds": 3, "also_train_on": ["lender"]}], ids=str
)
def test_a_cross_corpus_run_reads_no_test_labels(tmp_path, protocol):
    write_demo(tmp_path / "lender", seed=1, speakers=8, clips_per_speaker=4, seconds=0.8)
    lender = {"manifest": "lender/manifest.csv", "tasks": ["arousal"], "evaluate": False}
    systems = SYSTEMS | {"centred": {"type": "svm", "corpus_normalisation": True}}
    project = Project(tmp_path, clips=4)
    assert_blind_to_test_labels(
        project.configure(systems, protocol=protocol, others={"lender": lender})
    )


def test_shuffled_labels_score_at_chance(tmp_path):
    project = Project(tmp_path, speakers=9, clips=12, seconds=0.5).configure(protocol={"folds": 3})

    def scores_on_test():
        rows = read_rows(project.run_inline() / "scores.csv")
        return [float(row["uar"]) for row in rows if row["partition"] == "test"]

    assert min(scores_on_test()) > 70
    shuffled = []
    for seed in range(4):
        labels = [row["arousal"] for row in project.rows]
        random.Random(seed).shuffle(labels)
        project.rows = [r | {"arousal": y} for r, y in zip(project.rows, labels, strict=True)]
        shuffled.append(scores_on_test())
    # The mean of 4 x 108 coin flips has a standard error of 2.4 points.
    assert np.abs(np.mean(shuffled, axis=0) - 50).max() < 8


def test_noisy_copies_stay_in_their_sources_fold(tmp_path):
    systems = {"robust": {"type": "svm", "augment": [{"kind": "white"}, {"kind": "bursts"}]}}
    plan = Project(tmp_path).configure(systems, protocol="loso", noise={"snr": 5}).plan()
    (experiment,) = plan.experiments
    for phase in ("tune", "final"):
        for fit, held in plan.folds(Scope.of(experiment, phase)).values():
            sources = {variant.clip for variant in fit}
            assert len(fit) == 3 * len(sources)
            assert not sources & {variant.clip for variant in held}
            assert not any("condition" in str(variant.changes) for variant in fit)
            expected = ('["condition", {"kind": "white", "snr": 5.0}]',) if phase == "final" else ()
            assert {variant.changes for variant in held} == {expected}


def test_every_rule_names_all_that_its_jobs_read(tmp_path):
    rules = "".join(path.read_text() for path in WORKFLOW.glob("workflow/rules/*.smk"))
    reads = {
        block.split()[0]: set(re.findall(r'flow\.reads\("(\w+)"', block))
        for block in rules.split("use rule job as ")[1:]
    }
    pooled = {"type": "svm", "pooling": ["moments", "fisher_vectors"], "pruning": SMALL_GRID}
    systems = EVERY_TYPE | {"pooled": pooled, "forest": EVERY_TYPE["bayes"] | {"pruning": "auto"}}
    top = {"report": {"functionals": "arff"}}
    project = Project(tmp_path).configure(systems, top=top, robustness=True, learning_curve=True)
    for job in project.plan().jobs.values():
        assert {need.gives for need in job.needs} <= reads[job.rule], job.id
