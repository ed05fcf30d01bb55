"""What reaches sbatch, and how a run ends when SLURM refuses or stops a job. SLURM is a mock."""

import os
import re
import subprocess

import pytest

from deployment import PARALING, SMALL_CONFIG

pytestmark = pytest.mark.slow

REFUSE = 'echo "sbatch: error: invalid partition specified" >&2; exit 1'
ONE_GROUP = "--until extract_functionals"  # the controls' measures would be a second
PROGRAMS = {
    "sbatch": "echo 7",
    "sacct": 'case "$*" in *JobIdRaw*) echo "7|RUNNING" ;; esac',
    "sacctmgr": "echo lab; echo 4711",
    "scontrol": "echo 'MinJobAge = 300 sec'",
    "sinfo": 'case "$*" in *version*) echo slurm 24.05.3 ;; *) echo "main*" ;; esac',
    **dict.fromkeys(["scancel", "squeue", "srun", "sshare"], "true"),
}


class Cluster:
    def __init__(self, folder, results):
        self.folder = folder
        self.config = folder / "small.yaml"
        self.config.write_text(f"{SMALL_CONFIG}results: {results}\n")
        (folder / "bin").mkdir()
        self.mock(**PROGRAMS)

    def mock(self, **programs):
        """Each program notes its calls, and finds their number in $CALLS."""
        for name, body in programs.items():
            path, calls = self.folder / "bin" / name, self.folder / f"{name}.calls"
            path.write_text(f'#!/bin/sh\necho "$*" >>{calls}\nCALLS=$(wc -l <{calls})\n{body}\n')
            path.chmod(0o755)

    def run(self, options="", status=1):
        """Returns what the run printed. One that hangs is a timeout."""
        profile = ["--profile", "slurm", "--slurm-init-seconds-before-status-checks", "1"]
        done = subprocess.run(
            [*PARALING, "run", self.config, *options.split(), *profile],
            env=os.environ | {"PATH": f"{self.folder}/bin:{os.environ['PATH']}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=150,
        )
        assert done.returncode == status and "Traceback" not in done.stdout, done.stdout
        return done.stdout

    @property
    def requests(self):
        calls = (self.folder / "sbatch.calls").read_text().splitlines()
        return [call.split("--wrap")[0] for call in calls]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """One folder for all tests, so that the corpus is written once."""
    return tmp_path_factory.mktemp("results")


@pytest.fixture
def cluster(tmp_path, results):
    return Cluster(tmp_path, results)


@pytest.mark.parametrize(
    ("options", "programs", "reason"),
    [
        ("--default-resources slurm_account=labb", {}, "account labb"),
        ("--default-resources gres=a:b:c:d", {}, "Invalid GRES"),
        ("", {"sinfo": "echo slurm 24.05.3; [ $1 != -o ]"}, "sinfo"),
        ("", {"sbatch": "echo 'submission failed: over quota' >&2"}, "over quota"),
        ("--default-resources slurm_partition=mian", {"sbatch": REFUSE}, "invalid partition"),
    ],
    ids=["account", "gres", "sinfo", "quota", "partition"],
)
def test_a_failed_submission_ends_the_run_with_its_reason(cluster, options, programs, reason):
    cluster.mock(**programs)
    assert cluster.run(f"{ONE_GROUP} {options}").count(reason) == 1


@pytest.mark.parametrize("state", ["CANCELLED by 1000", "PREEMPTED", "NOT_YET_INVENTED"])
def test_any_final_state_is_a_failure_that_is_retried(cluster, state):
    cluster.mock(sacct=PROGRAMS["sacct"].replace("RUNNING", state))
    printed = cluster.run(f"{ONE_GROUP} --retries 1")
    assert state in printed and "7.log" in printed and len(cluster.requests) == 2


def test_a_job_that_squeue_forgets_has_ended(cluster):
    cluster.mock(sacct="exit 1", squeue='[ $CALLS -gt 1 ] || echo "7|RUNNING"')
    assert "no longer listed" in cluster.run("--retries 0")


def test_the_run_outlasts_a_requeued_job_and_a_failing_sacct(cluster):
    answers = f"""case "$*" in *JobIdRaw*) ;; *) exit ;; esac
        case $(grep -c JobIdRaw {cluster.folder}/sacct.calls) in
        1) echo "7|PREEMPTED" ;; 2) exit 1 ;; *) echo "7|TIMEOUT" ;; esac"""
    cluster.mock(sacct=answers, squeue='echo "7|PENDING"')
    printed = cluster.run("--retries 0")
    assert "`sacct` fails" in printed and "TIMEOUT" in printed and "PREEMPTED" not in printed


@pytest.mark.parametrize(
    "gpu", ["gpu=1", "gpu=1 --resources gpu=4", "--set-resources extract_functionals:gpu=1"]
)
def test_a_group_sums_only_what_its_jobs_use_up(cluster, gpu):
    cluster.mock(sbatch=REFUSE)
    cluster.run(
        f"{ONE_GROUP} --retries 0 "
        f"--default-resources mem_mb_per_cpu=3000 slurm_account=4711 nodes=1 {gpu}"
    )
    (request,) = cluster.requests
    for asked in "--gpus=1", "--mem-per-cpu 3000", "-A 4711", "--nodes=1", "--cpus-per-task=4":
        assert f" {asked} " in request


def test_the_jobs_of_a_group_do_not_take_turns_for_what_they_share(tmp_path):
    cluster = Cluster(tmp_path, tmp_path / "results")
    cluster.mock(
        sbatch=f'for last; do :; done; sh -c "${{last#--wrap=}}" >{tmp_path}/job.log 2>&1; echo 7',
        srun=f'while [ "${{1#-}}" != "$1" ]; do shift; done; exec "$@" >{tmp_path}/step.log 2>&1',
        sacct=PROGRAMS["sacct"].replace("RUNNING", "COMPLETED"),
    )
    cluster.run(f"{ONE_GROUP} --default-resources gpu=1 mem_mb_per_cpu=3000", 0)
    at_once = re.findall(r"Execute (\d+) jobs", (tmp_path / "step.log").read_text())
    assert int(at_once[0]) > 1 or os.cpu_count() == 1


def test_a_parts_threads_and_gpus_reach_sbatch(cluster, tmp_path, monkeypatch):
    parts = {"pair": (2, 0), "wide": (8, 0), "net": (3, 2)}
    (info := tmp_path / "site" / "lab-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    entries = "".join(f"{name} = lab:{name}\n" for name in parts)
    (info / "entry_points.txt").write_text(f"[paraling.parts]\n{entries}")
    source = "from paraling import Part, Resources\nclass Any: ...\n"
    for name, asked in parts.items():
        source += (
            f"{name} = Part('{name}', 'lab:Any', 'audio', 'vectors', resources=Resources{asked})\n"
        )
    (info.parent / "lab.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(info.parent), prepend=os.pathsep)
    systems = str({name: {"type": "svm", "features": name} for name in parts})
    cluster.config.write_text(cluster.config.read_text().replace("[baseline]", systems))
    cluster.mock(sbatch=REFUSE)
    cluster.run("--until extract_features --retries 0")
    asked = {
        (*re.findall(r"--comment rule_extract_features_(\dx\d|wildcards)", request), *found)
        for request in cluster.requests
        for found in [re.findall(r"--(?:cpus-per-task|gpus)=\d+", request)]
    }
    assert asked == {
        ("1x2", "--cpus-per-task=4"),
        ("1x8", "--cpus-per-task=8"),
        ("wildcards", "--cpus-per-task=3", "--gpus=2"),
    }
    assert "lacks lab" in cluster.run("--sdm conda")
