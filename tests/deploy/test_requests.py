"""What a run asks of a cluster, worked out without one."""

import graphlib
import math
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import yaml

from deployment import CHECKOUT
from paraling.flow import resources
from paraling.flow.dispatch import Workers
from pipeline import Project


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    systems = {"baseline": "baseline", "paper": {"type": "svm", "pruning": "paper"}}
    project = Project(tmp_path_factory.mktemp("grid"))
    project.configure(systems | {"fused": "fused"}, tasks=["arousal", "quality"], protocol="split")
    plan = project.plan()
    return plan.jobs_for(*plan.goal_jobs("all"))


def profile(name):
    return yaml.safe_load((CHECKOUT / "profiles" / name / "config.yaml").read_text())


def test_the_papers_grid_is_tens_of_submissions_of_an_hour_at_most(jobs):
    batches = resources.batches(jobs)
    counts = Counter(batches.values())
    alone = len(jobs) - len(batches)
    assert len(jobs) > 200
    assert alone + sum(math.ceil(count / batch.size) for batch, count in counts.items()) < 50
    for job in jobs:
        if batch := batches.get(job.id):
            assert resources.minutes(job, 1) * batch.size / profile("slurm")["cores"] <= 60


def test_no_batches_wait_for_each_other(jobs):
    batches = resources.batches(jobs)
    batch_of = {job: batches.get(job.id, job.id) for job in jobs}
    graph = graphlib.TopologicalSorter()
    for job in jobs:
        graph.add(batch_of[job], *map(batch_of.get, job.needs))
    assert set(graph.static_order()) == set(batch_of.values())  # a cycle raises


def test_long_jobs_go_alone(jobs):
    assert resources.batches([replace(job, seconds=1e8, needs=[]) for job in jobs]) == {}


@pytest.mark.parametrize("request_of", [resources.memory_mb, resources.minutes])
def test_requests_grow_with_the_input_and_on_a_retry(jobs, request_of):
    job = next(job for job in jobs if job.rule == "fit_kmeans")
    large = replace(job, seconds=39 * 3600, clips=30_000)
    assert request_of(job, 1) < request_of(large, 1)
    assert request_of(job, 1) < request_of(job, 2) < request_of(job, 3)


def test_the_slurm_profile_can_stand_in_for_the_default():
    local = {key: value for key, value in profile("default").items() if key != "cores"}
    assert local.items() <= profile("slurm").items()
    assert profile("slurm")["cores"] == resources.BATCH_CORES


def test_workers_stay_within_the_allocation(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    monkeypatch.chdir(tmp_path)
    worker = (
        "import os, sys, time; open(str(os.getpid()), 'w')\n"
        "for _ in sys.stdin: time.sleep(0.1); print('null', flush=True)"
    )
    workers = Workers(tmp_path)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda job: workers.run(job, [sys.executable, "-c", worker]), "abcdef"))
    workers.stop()
    assert len([*tmp_path.iterdir()]) == 2
