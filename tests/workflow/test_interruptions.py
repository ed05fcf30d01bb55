import os
import random
import resource
import shutil
import signal
import time
from contextlib import suppress

import psutil
import pytest

from paraling.errors import ParalingError
from paraling.flow.request import WORKFLOW, Request
from paraling.flow.results_folder import claim
from pipeline import Project, tables

KILLS = int(os.environ.get("PARALING_KILLS", "3"))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path).configure({"baseline": {"type": "svm", "features": "IS09"}})


def wait_for_workers(project, process):
    while not any(log.stat().st_size for log in project.results.glob("logs/extract_*/**/*.log")):
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.01)
    return psutil.Process(process.pid).children()


def assert_resumes(project):
    project.run()
    assert tables(project.results) == tables(project.run_inline("unbroken"))
    assert not list(project.results.rglob("*.partial"))


@pytest.mark.slow
def test_the_demo_survives_kills_at_random_moments(tmp_path):
    def demo(name):
        project = Project(tmp_path / name)
        project.config.write_bytes((WORKFLOW / "config.yaml").read_bytes())
        return project

    demo("compiling").run_inline()
    started = time.monotonic()
    (unbroken := demo("unbroken")).run()
    seconds = time.monotonic() - started
    for seed in range(KILLS):
        project, chance = demo(str(seed)), random.Random(seed)
        process = project.start()
        time.sleep(chance.uniform(0, seconds))
        with suppress(ProcessLookupError):
            chance.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
        process.communicate()  # ends only once no worker holds the pipe
        project.run()
        assert tables(project.results) == tables(unbroken.results)


def test_a_second_run_is_refused_and_the_first_resumes_after_ctrl_c(project):
    # A job that a shell put in the background inherits an ignored SIGINT.
    first = project.start(
        "--cores", "1", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    wait_for_workers(project, first)
    os.killpg(first.pid, signal.SIGSTOP)
    try:
        assert "Another run is using" in project.run(succeeds=False)
    finally:
        os.killpg(first.pid, signal.SIGINT)
        os.killpg(first.pid, signal.SIGCONT)
    assert "Traceback" not in first.communicate()[0]
    assert first.returncode != 0
    assert_resumes(project)


@pytest.mark.slow
def test_a_killed_worker_is_reported(project):
    process = project.start("--cores", "1")
    (worker,) = wait_for_workers(project, process)
    worker.kill()
    assert "worker was stopped" in process.communicate()[0]
    assert process.returncode != 0
    assert_resumes(project)


@pytest.mark.slow
def test_a_disk_that_takes_no_more(project):
    project.configure({"baseline": {"type": "svm"}})  # its shards pass the limit; the plan does not

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert "File too large" in project.run(succeeds=False, preexec_fn=limit)
    assert_resumes(project)


def test_files_that_are_not_ours_are_never_replaced(project):
    project.results.mkdir()
    (project.results / "scores.csv").write_text("mine")
    assert "scores.csv" in project.run(succeeds=False)
    assert (project.results / "scores.csv").read_text() == "mine"


def test_a_new_report_removes_its_old_exports_and_nothing_else(project):
    project.configure({"plain": {"type": "svm"}}, top={"report": {"functionals": "arff"}})
    project.run_inline(target="all")
    arff = next(project.results.rglob("*.arff"))
    (notes := arff.with_name("notes.txt")).write_text("mine")
    project.configure({"plain": {"type": "svm"}}).run_inline(target="all")
    assert not arff.exists()
    assert notes.read_text() == "mine"


def test_deleted_or_damaged_outputs_are_made_again(project):
    project.run_inline(target="all")
    whole = tables(project.results)
    shutil.rmtree(project.results / "exports")
    (project.results / "scores.csv").write_text("edited")
    next(project.results.glob("work/choose/**/*.state")).write_bytes(b"")
    project.run()
    assert tables(project.results) == whole
    assert (project.results / "exports" / "methods.txt").exists()


def test_the_demo_does_not_replace_real_results(project):
    claim(project.plan(), dry_run=True)
    project.run_inline()
    demo = Request.read([]).plan(project.results)
    with pytest.raises(ParalingError, match="The demo would replace your results"):
        claim(demo, dry_run=True)
