"""The demo gives the same predictions locally, in the conda environment and through SLURM."""

import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest

from deployment import PARALING, SMALL_CONFIG, call, interpreters, predictions

pytestmark = pytest.mark.slow

SLURM = ["--profile", "slurm", "--slurm-init-seconds-before-status-checks", "1"]


class Submission(NamedTuple):
    id: str
    state: str
    cores: str
    memory: str
    limit: str
    comment: str


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    call(*PARALING, "run", cwd=folder)
    assert len(predictions(folder / "results")) > 100
    return predictions(folder / "results")


@pytest.fixture(scope="module")
def conda(tmp_path_factory):
    """A user's cache folder, where the environment is built."""
    if not shutil.which("conda"):
        pytest.skip("conda is not installed")
    return {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.fixture
def slurm(monkeypatch):
    """Lists the test's submissions. No test submits to a cluster that merely is on PATH."""
    if not (folder := os.environ.get("PARALING_SLURM")):
        pytest.skip("PARALING_SLURM does not name the folder of `scripts/slurm start`")
    monkeypatch.setenv("PATH", f"{folder}/bin", prepend=os.pathsep)

    def submissions():
        query = ["squeue", "--noheader", "--states=all", "--sort=i", "--format=%i %T %c %m %l %k"]
        return [Submission(*line.split()) for line in call(*query, cwd=folder).splitlines()]

    earlier = {submission.id for submission in submissions()}
    return lambda: [submission for submission in submissions() if submission.id not in earlier]


def environment_of(results):
    (python,) = interpreters(results)
    return python.parents[1]


def test_conda_runs_every_step_in_its_environment(conda, local, tmp_path):
    call(*PARALING, "run", "--sdm", "conda", cwd=tmp_path, env=conda)
    environment = environment_of(tmp_path / "results")
    assert environment.parent == Path(conda["XDG_CACHE_HOME"], "paraling", "conda")
    assert (environment / "conda-meta").is_dir()
    assert predictions(tmp_path / "results") == local


def test_slurm_finishes_after_a_cancelled_job(slurm, local, tmp_path):
    folder = tmp_path / "a study"
    folder.mkdir()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(call, *PARALING, "run", *SLURM, cwd=folder)
        # Once a step has begun, so that there is unfinished work to recover from.
        while not any(folder.glob("results/logs/extract_lld/**/*.log")) and not run.done():
            time.sleep(0.05)
        first = next(s for s in slurm() if "extract_lld" in s.comment)
        subprocess.run(["scancel", first.id], check=True)
        printed = run.result()

    submissions = slurm()
    cancelled, retry = (s for s in submissions if "extract_lld" in s.comment)
    assert cancelled.state == "CANCELLED"
    assert printed.count("Error in") == 1 and f"/{cancelled.id}.log" in printed
    assert [s for s in submissions if s.state != "COMPLETED"] == [cancelled]
    assert int(retry.memory.rstrip("M")) == 2 * int(cancelled.memory.rstrip("M"))
    assert retry.limit != cancelled.limit
    assert {s.cores for s in submissions} <= {"1", "2", "3", "4"}
    assert len(submissions) < len([*folder.glob("results/logs/*/**/*.log")]) / 3
    assert predictions(folder / "results") == local


def test_an_edited_table_goes_to_history_before_a_node_replaces_it(slurm, tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL_CONFIG)
    call(*PARALING, "run", "small.yaml", cwd=tmp_path)
    scores = tmp_path / "results" / "scores.csv"
    made = scores.read_text()
    scores.write_text("mine")
    call(*PARALING, "run", "small.yaml", *SLURM, cwd=tmp_path)
    (kept,) = tmp_path.glob("results/history/*/scores.csv")
    assert (kept.read_text(), scores.read_text()) == ("mine", made)
    assert [(s.comment, s.state) for s in slurm()] == [("rule_evaluate", "COMPLETED")]


def test_training_on_slurm_with_conda_and_a_users_profile(slurm, conda, tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL_CONFIG)
    profile = tmp_path / "settings" / "snakemake" / "slurm"
    profile.mkdir(parents=True)
    (profile / "config.yaml").write_text("cores: 2\ndefault-resources: {slurm_partition: main}")
    env = conda | {"XDG_CONFIG_HOME": str(tmp_path / "settings")}
    call(*PARALING, "train", "small.yaml", *SLURM, "--sdm", "conda", cwd=tmp_path, env=env)
    assert (tmp_path / "results/models/demo/arousal/baseline.model").is_file()
    assert slurm()[0].cores == "2"
    # The environment of the other results folder serves this one too.
    (environment,) = Path(conda["XDG_CACHE_HOME"]).glob("paraling/conda/*/conda-meta")
    assert environment_of(tmp_path / "results") == environment.parent
