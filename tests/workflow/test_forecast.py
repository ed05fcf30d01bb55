"""What `check` and `run` say before a run, and what a terminal shows during it."""

import os
import pty
import re
import shutil
import subprocess
import termios
from contextlib import suppress

import pytest

from deployment import PARALING
from paraling import ParalingError
from paraling.cli.check import check
from paraling.flow.forecast import Forecast
from pipeline import Project

PLAIN = {"plain": {"type": "svm", "features": "IS09"}}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, speakers=4, clips=4, seconds=0.5).configure(PLAIN)


def on_a_terminal(*command):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    with subprocess.Popen(command, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux's way to say that the other side has closed
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    assert process.returncode == 0, shown.decode()
    return shown.decode()


def test_check_says_what_would_run_and_why(project, capsys):
    def said():
        capsys.readouterr()
        check(project.config)
        return capsys.readouterr().out

    assert re.search(r"Take features for plain: \d+ s \(\d+ not yet made\)", said())
    results = project.run_inline(target="all")
    assert "All results are up to date." in said()

    (results / "report.html").unlink()
    assert "1 job to run" in said() and "1 with files missing or edited" in said()

    project.configure(PLAIN | {"firm": PLAIN["plain"] | {"complexity": 1}})
    assert "Train for firm: " in said() and "Take features" not in said()

    project.configure(PLAIN)
    first, *others = project.rows
    project.rows = [first | {"arousal": {"calm": "excited"}.get(first["arousal"], "calm")}, *others]
    assert re.search(r"Train for plain: .*1 with changed settings or labels", said())


def test_the_disk_forecast_is_within_a_factor_of_two(tmp_path):
    project = Project(tmp_path, speakers=4, clips=6, seconds=2).configure(["baseline", "pruned"])
    plan = project.plan()
    forecast = Forecast(plan, plan.jobs_for(*plan.goal_jobs("all")))
    files = project.run_inline(target="all").rglob("*")
    assert 0.5 < forecast.bytes / sum(path.stat().st_size for path in files if path.is_file()) < 2


def test_a_run_that_cannot_fit_is_refused_unless_it_replaces_as_much(project, monkeypatch):
    project.configure(["pruned"]).run_inline(target="all")
    plan = project.plan()
    forecast = Forecast(plan, plan.jobs_for(*plan.goal_jobs("all")))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: (1e12, 1e12, 0.8 * forecast.bytes))
    forecast.check_disk()
    shutil.rmtree(project.results)
    with pytest.raises(ParalingError, match=r"needs about .* free"):
        check(project.config)


def test_a_terminal_gets_words_and_a_bar_in_place_of_the_job_table(project):
    dry, real = (on_a_terminal(*PARALING, "run", project.config, *more) for more in (["-n"], []))
    for shown in dry, real:
        assert shown.count("of CPU time") == 1
        assert "Job stats" not in shown and " steps (" not in shown
    assert "so far" in real and "so far" not in dry
    assert "so far" not in real.partition("Report:")[2]


def test_too_many_jobs_are_refused_before_any_fold_is_made(project, monkeypatch):
    project.configure(["hmm", "pruned"], protocol="loso")
    monkeypatch.setattr("paraling.corpus.loading._FEW_FOLDS", 0)
    jobs = len(project.plan().jobs)
    monkeypatch.setattr("paraling.flow.planner.MAX_JOBS", jobs)
    assert len(project.plan().jobs) == jobs
    monkeypatch.setattr("paraling.flow.planner.MAX_JOBS", 20)
    monkeypatch.delattr("paraling.corpus.loading.make_task")
    with pytest.raises(ParalingError, match="over 20 jobs"):
        project.plan()
