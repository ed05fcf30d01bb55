"""Controls and differences in whole runs, on synthetic clips."""

import random
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import butter, sosfilt

from paraling.corpus.synthetic import write_demo
from paraling.features.recording import ABSENT
from paraling.features.voice_measures import VoiceMeasures
from paraling.flow import measures
from paraling.flow.execution import run_job
from paraling.flow.steps.measured import task_controls
from paraling.report.differences_chapter import plain_name
from pipeline import Project, read_rows, write_rows

SYSTEM = {"small": {"type": "svm", "features": "IS09", "prepare": "none"}}
RECORDING = ["duration", "level", "bandwidth", "background"]
HISS = np.random.default_rng(0).normal(0, 0.01, 32000)
PLANTED = {
    "level": lambda x: x / 10,
    "bandwidth": lambda x: sosfilt(butter(10, 2500, fs=16000, output="sos"), x),
    "background": lambda x: x + HISS[: len(x)],
    "duration": lambda x: np.tile(x, 2),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """`coin` is random within speakers, and `value` is a number that follows it."""
    project = Project(tmp_path_factory.mktemp("made"), speakers=12, clips=4)
    for row in project.rows:  # a pause, where the background can be heard
        path = project.manifest.parent / row["file"]
        soundfile.write(path, np.append(soundfile.read(path)[0], HISS[:3200] / 30), 16000)
    draw = random.Random(0)
    coins = [coin for _ in range(12) for coin in draw.sample("aabb", 4)]
    project.rows = [
        {key: row[key] for key in ("file", "speaker", "split")}
        | {"coin": coin, "value": 5 * (coin == "b") + draw.random()}
        | {"sex": "fm"[n // 4 % 2], "age": 20 + n // 4}
        for n, (row, coin) in enumerate(zip(project.rows, coins, strict=True))
    ]
    return project.configure(SYSTEM, tasks=["coin"], protocol={"folds": 3})


@pytest.fixture
def project(made, tmp_path):
    return Project(shutil.copytree(made.folder, tmp_path / "copy"))


def plant(project, change):
    for row in project.rows:
        if row["coin"] == "b":
            path = project.manifest.parent / row["file"]
            soundfile.write(path, change(soundfile.read(path)[0]), 16000)


def measured(project):
    """The plan, once its recordings are measured. No system is run."""
    plan = project.plan()
    for job in plan.jobs["evaluate/evaluate"].needs:
        if job.rule == "measure_clips":
            run_job(plan, job)
    return plan


def controls_of(results):
    return {row["control"]: row for row in read_rows(results / "controls.csv")}


def test_with_nothing_planted_no_score_is_marked(project):
    results = project.run_inline()
    controls = controls_of(results)
    assert [*controls] == ["sex", "age", *RECORDING]
    assert {(row["clips"], row["above_chance"]) for row in controls.values()} == {("48", "false")}
    assert " alone" not in (results / "scores.csv").read_text()


@pytest.mark.parametrize("name", PLANTED)
def test_what_is_planted_and_exploited_is_named_in_every_table(project, name):
    plant(project, PLANTED[name])
    results = project.run_inline()
    assert controls_of(results)[name]["marked_systems"] == "small"
    assert float(read_rows(results / "scores.csv")[-1]["uar"]) > 80
    for table in ("scores.csv", "fold_scores.csv", "sweep.csv"):
        assert all(f"{name} alone reaches a UAR" in r["marks"] for r in read_rows(results / table))


def test_a_regression_is_marked_and_its_report_has_strata_and_differences(project):
    plant(project, PLANTED["level"])
    project.configure(SYSTEM, tasks={"value": {"kind": "regression"}}, protocol={"folds": 3})
    results = project.run_inline(target="all")
    assert float(controls_of(results)["level"]["ccc"]) > 0.8
    page = (results / "report.html").read_text()
    assert "level alone reaches a CCC" in page and "Scores within strata of level" in page
    rows = read_rows(results / "exports/differences/c/value/differences.csv")
    assert len(rows) > 80 and all("_" not in row["name"] for row in rows)
    assert len({row["name"] for row in rows}) == len(rows)
    (level,) = (row for row in rows if row["name"] == "sound level (dB)")
    assert (level["direction"], level["within_speakers"]) == ("lower", "true")
    assert float(level["others_median"]) - float(level["median"]) == pytest.approx(20, abs=2)
    assert plain_name("F2bandwidth_sma3nz_amean") == "formant 2's bandwidth, mean (Hz)"


def test_a_covariate_is_named_with_no_audio_and_the_label_is_no_control(project):
    project.rows = [row | {"Site": "xy"[row["coin"] == "b"]} for row in project.rows]
    shutil.rmtree(project.manifest.parent / "audio")
    pd.DataFrame(project.rows)[["file"]].assign(
        a=[float(row["value"]) for row in project.rows]
    ).to_csv(project.folder / "features.csv", index=False)
    systems = {"mine": {"type": "svm", "features": {"table": "features.csv"}}}
    tasks = {"coin": None, "years": {"column": "age", "kind": "regression"}}
    project.configure(systems, tasks=tasks, groups=["Site"], protocol={"folds": 3})
    results = project.run_inline(target="all")
    rows = [
        (r["task"], r["control"], r["marked_systems"]) for r in read_rows(results / "controls.csv")
    ]
    assert rows == [
        *(("coin", "Site", "mine"), ("coin", "sex", ""), ("coin", "age", "")),
        *(("years", "Site", ""), ("years", "sex", "")),
    ]
    assert "the two cannot be told apart" in (results / "report.html").read_text()


@pytest.mark.parametrize("task", [{"coin": None}, {"value": {"kind": "regression"}}], ids=str)
@pytest.mark.parametrize(
    "protocol",
    [
        *("split", "loso", {"folds": 3, "repeats": 2}),
        *({"train_on": ["lender"]}, {"folds": 3, "also_train_on": ["lender"]}),
    ],
    ids=str,
)
def test_no_control_reads_test_labels(project, protocol, task):
    others = {}
    if "lender" in str(protocol):
        manifest = write_demo(project.folder / "lender", seed=1, speakers=4, seconds=0.3)
        columns = [{"coin": "ab"[n % 2], "value": n, "gender": "fm"[n % 3 % 2]} for n in range(48)]
        write_rows(manifest, [*map(dict.__or__, read_rows(manifest), columns)])
        others["lender"] = {"manifest": "lender/manifest.csv", "tasks": task, "evaluate": False}
    plan = measured(project.configure(SYSTEM, tasks=task, protocol=protocol, others=others))
    (task,) = plan.dataset.tasks
    first = task.folds[0]

    def outputs(changed):
        other = {"a": "b", "b": "a"}
        labels = {n: other.get(y) or -y if n in changed else y for n, y in task.labels.items()}
        controls = task_controls(plan, replace(task, labels=labels))
        assert [c.name for c in controls] == [
            "sex",
            *["age"] * ("train_on" not in protocol),
            *RECORDING,
        ]
        assert all(sorted(c.clips[c.folds == first.name]) == sorted(first.test) for c in controls)
        return np.hstack([c.outputs[c.folds == first.name] for c in controls])

    assert np.array_equal(outputs(first.test), outputs([]))
    assert not np.array_equal(outputs(first.train[:3]), outputs([]))


def test_a_corpus_with_no_labels_has_the_controls_of_its_lenders_devel_clips(project):
    rows = project.rows
    write_rows(project.manifest.with_name("lender.csv"), rows[:32])
    project.rows = [{"file": r["file"], "speaker": r["speaker"], "coin": ""} for r in rows[32:]]
    lender = {"manifest": "corpus/lender.csv", "tasks": ["coin"], "evaluate": False}
    project.configure(SYSTEM, tasks=["coin"], protocol={"train_on": "l"}, others={"l": lender})
    controls = controls_of(project.run_inline())
    assert [*controls] == ["sex", "age", *RECORDING] and controls["age"]["partition"] == "devel"


def test_controls_hear_a_corpuss_noise_as_the_systems_do(project):
    def background(**keys):
        plan = measured(project.configure(SYSTEM, tasks=["coin"], **keys))
        return task_controls(plan, plan.dataset.tasks[0])[-1].values[:, 0]

    assert (background(noise={"kind": "white", "snr": 20}) > background() + 3).all()


def test_without_test_labels_the_controls_are_scored_on_devel(project):
    project.rows = [row | {"coin": ""} if row["split"] == "test" else row for row in project.rows]
    controls = controls_of(project.configure(SYSTEM, tasks=["coin"]).run_inline())
    assert {(row["partition"], row["clips"]) for row in controls.values()} == {("devel", "12")}


@pytest.mark.parametrize(
    ("asked", "budget", "speakers", "each"),
    [("auto", 9, 4, 1), ("auto", 25, 12, 1), ("all", 9, 12, 2), ("none", 9, 0, 0)],
)
def test_a_sample_has_each_class_of_as_many_speakers_as_fit(
    project, monkeypatch, asked, budget, speakers, each
):
    monkeypatch.setattr(measures, "_EXCERPT_SECONDS", 0.25)
    monkeypatch.setattr(measures, "_SAMPLE_SECONDS", (budget - 0.5) / 4)
    tasks = {"coin": None, "sex": None, "value": {"kind": "regression"}}
    project.configure(SYSTEM, tasks=tasks, top={"report": {"egemaps": asked}})

    def sample():
        plan = project.plan()
        stage, labels = measures.voice_stage(plan), plan.task("c", "coin").labels
        jobs = [job for job in plan.jobs.values() if job.arguments.get("stage") == stage]
        assert asked != "auto" or len(jobs) == 1
        numbers = [variant.clip for job in jobs for variant in job.arguments["variants"]]
        return [(plan.dataset.clips[n], labels[n]) for n in numbers]

    before = sample()
    cells = Counter((clip.speaker, label) for clip, label in before)
    assert [*cells.values()] == [each] * 2 * speakers
    assert len({speaker for speaker, _ in cells}) == speakers
    project.rows = project.rows[::-1]
    assert sample() == before


def test_an_excerpt_is_from_the_sound_and_noise_has_no_pitch():
    tone = (0.3 * np.sin(np.arange(16000) * 0.06)).astype(np.float32)
    estimator = VoiceMeasures(seconds=0.5)
    late, whole, noise = estimator.transform([np.pad(tone, (48000, 0)), tone, HISS])
    assert late[0] == pytest.approx(whole[0]) == pytest.approx(29.7, abs=0.1)  # 153 Hz
    assert noise[0] == ABSENT and noise[-1] == pytest.approx(-40, abs=0.5)
