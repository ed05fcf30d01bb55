from collections import Counter

import numpy as np
import pytest
import soundfile
import soxr

from paraling import load_model
from paraling.corpus.synthetic import write_demo
from paraling.errors import ParalingError
from paraling.flow.plan import Scope
from paraling.flow.steps.choice import _Devel
from paraling.flow.store.stored_chain import StoredChain
from paraling.parts.stage import lineage
from paraling.systems.training_clips import corpus_weights
from pipeline import SMALL_GRID, Project, read_rows, write_rows

BORROWING = {"also_train_on": ["lender"]}
CENTRED = {"type": "svm", "corpus_normalisation": True}
OTHER = {"calm": "excited", "excited": "calm"}


def corpus(folder, name, seed, speakers=4, change=lambda row: row, **keys):
    write_demo(folder / name, seed=seed, speakers=speakers, clips_per_speaker=4, seconds=0.6)
    manifest = folder / name / "manifest.csv"
    write_rows(manifest, [*map(change, read_rows(manifest))])
    return {name: {"manifest": f"{name}/manifest.csv", "tasks": ["arousal"]} | keys}


def lender(folder, **keys):
    return corpus(folder, "lender", 1, evaluate=False, **keys)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, clips=4, seconds=0.6)


@pytest.mark.slow
def test_devel_refuses_a_lender_whose_labels_mislead(project):
    systems = {
        "baseline": "baseline",
        "pruned": {"type": "svm", "pruning": SMALL_GRID},
        "ratios": {"type": "svm", "frame_ratios": True},
    }
    alone = read_rows(project.configure(systems).run_inline() / "predictions.csv")
    others = lender(project.folder, change=lambda row: row | {"arousal": OTHER[row["arousal"]]})
    results = project.configure(systems, protocol=BORROWING, others=others).run_inline()
    assert {row["borrowed"] for row in read_rows(results / "sweep.csv")} == {"false", "true"}
    assert read_rows(results / "predictions.csv") == alone


@pytest.mark.parametrize(
    ("speakers", "gain", "borrows"),
    [(4, 0, True), (4, -1, True), (4, -12, False), (8, 0, False), (8, 1, True)],
)
def test_one_devel_speaker_refuses_a_lender_only_for_a_clear_loss(
    tmp_path, monkeypatch, speakers, gain, borrows
):
    project = Project(tmp_path, speakers=speakers, clips=20, seconds=0.2)
    protocol = BORROWING | {"column": "speaker"}
    plan = project.configure(["baseline"], protocol=protocol, others=lender(tmp_path)).plan()
    (experiment,) = plan.experiments

    def scores(devel, stage):
        """Borrowing gets `gain` more clips right, and errs on other clips."""
        truth = devel.table.truth.copy()
        wrong = slice(4 - gain) if stage.borrows else slice(-4, None)
        truth[wrong] = 1 - truth[wrong]
        return np.eye(2)[truth]

    monkeypatch.setattr(_Devel, "compute", scores)
    chain = StoredChain(plan, Scope.of(experiment, "tune"), experiment.task.folds[0].name)
    assert _Devel(experiment, [chain], {}).choice()["setting"]["borrowed"] is borrows


def test_a_large_lender_is_weighted_or_thinned_but_never_scored(project):
    systems = {"svm": {"type": "svm", "pooling": "fisher_vectors", "augment": "pink"}}
    others = lender(project.folder, speakers=12)
    plan = project.configure(systems, protocol=BORROWING, others=others).plan()
    (experiment,) = plan.experiments
    chain = StoredChain(plan, Scope.of(experiment, "final"), "split")
    assert {chain.clips[row].corpus for row in chain.held_rows} == {"c"}
    own, borrowing = (lineage(candidate.last)[-2:] for candidate in experiment.candidates)

    def sizes(stage):
        return Counter(chain.clips[row].corpus for row in chain.targets(stage)[0])

    size = sizes(own[1])["c"]
    assert sizes(own[0]) == sizes(own[1]) == {"c": size}
    assert sizes(borrowing[0]) == {"c": size, "lender": size}  # its `fit` takes no weights
    assert sizes(borrowing[1]) == {"c": size, "lender": 96}
    weights = chain.fact("sample_weight", chain.targets(borrowing[1])[0])
    assert weights.sum() == pytest.approx(2 * size)


def test_no_corpus_drowns_another():
    corpora = np.repeat(["small", "middle", "large"], [10, 20, 1000])
    weights = corpus_weights(corpora.tolist(), None)
    totals = np.array([weights[corpora == name].sum() for name in ("small", "middle", "large")])
    assert totals / totals[0] == pytest.approx([1, 2, 3])
    assert weights.mean() == pytest.approx(1)
    weights = corpus_weights(corpora.tolist(), "middle")
    assert [weights[n] for n in (0, 10, 30)] == [1, 1, 0.01]
    assert corpus_weights(corpora[:30].tolist(), None) is None


def test_others_leaves_each_corpus_out_and_the_report_has_the_table(project):
    left_out = {"protocol": {"train_on": "others"}}
    others = corpus(project.folder, "d", 1, **left_out) | corpus(project.folder, "e", 2, **left_out)
    project.configure({"baseline": "baseline", "centred": CENTRED}, others=others, **left_out)
    results = project.run_inline(target="all")
    table = read_rows(results / "exports/tables/arousal/across_corpora_uar.csv")
    assert [(row["Test corpus"], row["Trained on"]) for row in table] == [
        *[("c", "d, e"), ("d", "c, e"), ("e", "c, d")],
        ("Mean", ""),
    ]
    scores = [row for row in read_rows(results / "scores.csv") if row["partition"] == "test"]
    assert ["corpus normalisation" in row["marks"] for row in scores] == [False, True] * 3
    mean = np.mean([float(row["uar"]) for row in scores[::2]])
    assert float(table[-1]["baseline"]) == pytest.approx(mean, abs=0.051)


def test_a_saved_model_is_centred_on_a_corpus_that_has_no_labels(project):
    project.rows = [row | {"arousal": ""} for row in project.rows]
    others = lender(project.folder)
    project.configure({"centred": CENTRED}, protocol={"train_on": "others"}, others=others)
    predicted = read_rows(project.run_inline() / "predictions.csv")
    model = load_model(project.run_inline(target="train") / "models/c/arousal/centred.model")
    scores = model.scores([project.manifest.parent / row["file"] for row in predicted])
    expected = [[float(row[f"score_{name}"]) for name in model.classes] for row in predicted]
    np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_check_names_the_classes_that_corpora_do_not_share(project):
    def rename(row):
        return row | {"arousal": row["arousal"].replace("calm", "neutral")}

    others = lender(project.folder, change=rename)
    named = "`calm` only in `c`; `neutral` only in `lender`.*`map`.*`drop`"
    with pytest.raises(ParalingError, match=named):
        project.configure(protocol={"train_on": ["lender"]}, others=others).plan()
    dataset = project.configure(protocol=BORROWING, others=others).plan().dataset
    (task,) = dataset.tasks
    assert any("`neutral` only in `lender`" in note for note in dataset.notes)
    assert task.classes == ["calm", "excited"]
    assert {task.labels[clip] for clip in task.folds[0].borrowed} == {"excited"}


@pytest.mark.parametrize("key", ["train_on", "also_train_on"])
def test_two_parts_of_one_table_do_not_hide_a_shared_speaker(project, key):
    project.rows = [row | {"take": "aabb"[int(row["file"][-5]) - 1]} for row in project.rows]
    other = {"manifest": "corpus/manifest.csv", "tasks": ["arousal"], "evaluate": False}
    other["where"] = {"take": "b"}
    keys = {"where": {"take": "a"}, "protocol": {key: "lender"}, "others": {"lender": other}}
    with pytest.raises(ParalingError, match="`lender`, which is trained on, also has the speakers"):
        project.configure(**keys).plan()
    (task,) = project.configure(allow_speaker_overlap=True, **keys).plan().dataset.tasks
    assert task.speaker_overlap
    other["columns"] = {"speaker": "other_{speaker}"}
    assert not project.configure(**keys).plan().dataset.tasks[0].speaker_overlap


@pytest.mark.parametrize("key", ["train_on", "also_train_on"])
@pytest.mark.parametrize("source", ["corpus", "d"])
def test_an_altered_copy_in_another_corpus_is_found(tmp_path, key, source):
    project = Project(tmp_path, clips=3, seconds=2)
    write_demo(tmp_path / "d", seed=2, speakers=4, clips_per_speaker=3, seconds=2)
    others = lender(tmp_path) | {
        "d": {"manifest": "d/manifest.csv", "tasks": ["arousal"], "evaluate": False}
    }
    first = {name: read_rows(tmp_path / name / "manifest.csv")[0] for name in (source, "lender")}
    signal, rate = soundfile.read(tmp_path / source / first[source]["file"])
    copy = 0.5 * soxr.resample(signal[rate // 20 :], rate, 44100)
    soundfile.write(tmp_path / "lender" / first["lender"]["file"], copy, 44100)
    with pytest.raises(ParalingError, match="holds the same audio as"):
        project.configure(protocol={key: "others"}, others=others).plan()


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ({"also_train_on": "c"}, "`also_train_on` names the corpus itself"),
        ({"also_train_on": "lendr"}, "`also_train_on` names no corpus `lendr`"),
        ({"train_on": "others"}, "`others` needs a second corpus"),
        ({"train_on": "a", "also_train_on": "b"}, "Give either"),
        ({"column": "split", "repeats": 2}, "`repeats` draws speaker folds anew"),
    ],
)
def test_a_wrong_protocol_is_explained(tmp_path, protocol, message):
    with pytest.raises(ParalingError, match=message):
        Project(tmp_path, clips=3, seconds=0.3).configure(protocol=protocol).plan()
