"""After each kind of change: which jobs run, and that the outputs equal a cold run's."""

import os
import shutil
from collections import Counter

import pytest
import soundfile

from paraling.flow.request import WORKFLOW
from pipeline import SMALL_GRID, SYSTEMS, Project, tables

slow = pytest.mark.slow

ENDING = Counter(evaluate=1, write_report=1)
CELL = Counter(make_masks=1, train_svm=1)
CHOICE = Counter(choose=1, refit=1)
FINAL_CLUSTERS = Counter(fit_fisher=1, fit_kmeans=1)
PRUNED_CELLS = Counter(fit_fisher=1, fit_kmeans=1) + CELL + CELL + FINAL_CLUSTERS + CHOICE
ALL_FITS = PRUNED_CELLS + Counter(train_svm=1) + CHOICE + ENDING
ONE_SHARD = Counter(extract_lld=1, compute_functionals=1, measure_clips=2)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"))
    project.run("--cores", "2")
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "moved"))


def assert_reruns(project, expected, **how):
    ran = project.jobs_run("--cores", "2", **how)
    assert Counter(job.split("/")[0] for job in ran) == expected
    assert tables(project.results) == tables(project.run_inline("cold"))


def first_training_row(rows):
    return next(row for row in rows if row["split"] == "train")


def test_nothing_changed(project):
    assert "Nothing to be done" in project.run()
    assert_reruns(project, Counter())
    assert (
        "Snakemake" not in project.run("--cores", "1", env={"PYTHONPROFILEIMPORTTIME": "1"}).title()
    )
    assert not (project.results / "history").exists()


def test_a_damaged_work_file_is_made_again_before_it_is_read(project):
    shard = max(project.results.glob("work/compute_functionals/**/*.parquet"), key=os.path.getsize)
    before = shard.stat()
    with shard.open("r+b") as file:
        file.seek(before.st_size // 4)
        file.write(bytes(4096))
    os.utime(shard, ns=(before.st_atime_ns, before.st_mtime_ns))
    project.configure(SYSTEMS | {"firm": {"type": "svm", "complexity": 1}})
    assert_reruns(project, Counter(compute_functionals=1, train_svm=1) + CHOICE + ENDING)


@slow
def test_a_forced_rule_reruns_what_follows_it(project):
    ran = project.jobs_run("--forcerun", "choose")
    assert Counter(job.split("/")[0] for job in ran) == CHOICE + CHOICE + ENDING


def test_results_do_not_depend_on_the_number_of_cores(project, finished):
    shutil.rmtree(project.results)
    project.run("--cores", "1")
    assert tables(project.results) == tables(finished.results)


def test_a_new_grid_value_runs_only_its_own_cells(project):
    grid = SMALL_GRID | {"drop_rate": [0.1, 0.2, 0.3]}
    project.configure(SYSTEMS | {"pruned": {"type": "svm", "pruning": grid}})
    assert_reruns(project, CELL + CHOICE + ENDING)


def test_a_label_edit_extracts_no_audio(project):
    rows = project.rows
    row = first_training_row(rows)
    row["arousal"] = "calm" if row["arousal"] == "excited" else "excited"
    project.rows = rows
    assert_reruns(project, ALL_FITS)


@slow
def test_a_new_clip_extracts_one_shard(project):
    row = first_training_row(project.rows)
    signal, rate = soundfile.read(project.manifest.parent / row["file"])
    soundfile.write(project.manifest.parent / "new.wav", signal[::-1], rate)
    project.rows += [row | {"file": "new.wav"}]
    assert_reruns(project, ONE_SHARD + ALL_FITS)


@slow
def test_a_clip_removed(project):
    plan = project.plan()
    training = set(plan.dataset.tasks[0].folds[0].train)
    shard = next(c for c in plan.shards.values() if len(c) > 1 and training & set(c))
    gone = plan.dataset.clips[min(training & set(shard))].file
    project.rows = [row for row in project.rows if row["file"] != gone]
    assert_reruns(project, ONE_SHARD + ALL_FITS)


@slow
@pytest.mark.parametrize("seconds_older", [0, 86400])
def test_audio_replaced_by_a_file_of_the_same_length(project, seconds_older):
    project.plan()  # so that the check's cache knows the file as it was
    path = project.manifest.parent / first_training_row(project.rows)["file"]
    old = path.stat()
    signal, rate = soundfile.read(path, dtype="int16")
    soundfile.write(path, signal[::-1], rate)
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns - seconds_older * 10**9))
    assert path.stat().st_size == old.st_size
    assert_reruns(project, ONE_SHARD + ALL_FITS)


@slow
def test_the_feature_set_changed(project):
    project.configure(SYSTEMS | {"baseline": {"type": "svm", "features": "IS09"}})
    shards = len(project.plan().shards)
    assert_reruns(project, Counter(extract_functionals=shards, train_svm=1) + CHOICE + ENDING)


@slow
def test_a_system_added(project):
    project.configure(SYSTEMS | {"firm": {"type": "svm", "complexity": 1}})
    assert_reruns(project, Counter(train_svm=1) + CHOICE + ENDING)


@slow
def test_a_system_removed(project):
    project.configure({"pruned": SYSTEMS["pruned"]})
    assert_reruns(project, ENDING)


@slow
def test_rows_reordered(project):
    scores = tables(project.results)["scores.csv"]
    project.rows = project.rows[::-1]
    assert_reruns(project, ENDING)
    assert tables(project.results)["scores.csv"] == scores


@slow
def test_a_change_is_noticed_without_snakemakes_records(project):
    shutil.rmtree(project.results / ".snakemake")
    project.rows = [row | {"arousal": row["quality"]} for row in project.rows]
    assert_reruns(project, ALL_FITS)


@slow
@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("report/page.py", Counter(write_report=1)),
        ("flow/planner.py", Counter()),
        ("flow/plan.py", Counter()),
        ("parts/front_ends.py", Counter()),
        ("pruning/masks.py", CELL + CELL + CHOICE + ENDING),
    ],
)
def test_code_edited(project, tmp_path_factory, module, expected):
    checkout = tmp_path_factory.getbasetemp() / "checkout"  # one place, so it compiles once
    shutil.rmtree(checkout, ignore_errors=True)
    for name in ("workflow", "profiles", "envs"):
        shutil.copytree(WORKFLOW / name, checkout / name)
    shutil.copy(WORKFLOW / "Snakefile", checkout)
    with (checkout / "workflow" / "paraling" / module).open("a") as source:
        source.write("EDITED = True\n")
    assert_reruns(project, expected, env={"PYTHONPATH": str(checkout / "workflow")})


def test_a_discriminative_setting_retrains_only_the_class_models(project):
    def keys(**settings):
        plan = project.configure({"hmm": {"type": "hmm", **settings}}).plan()
        return {job.key: job.rule for job in plan.jobs_for(*plan.goal_jobs("all"))}

    before = keys()
    changed = Counter(rule for key, rule in keys(eta=5).items() if key not in before)
    assert changed == Counter(train_hmm=1) + CHOICE + ENDING
