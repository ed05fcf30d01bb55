"""Hands jobs to warm workers. Most jobs are shorter than importing scikit-learn."""

import atexit
import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from paraling.errors import ParalingError
from paraling.flow.store.paths import log_file

WORKER = ["-P", str(Path(__file__).with_name("worker.py"))]
PROGRESS_SECONDS = 15
# Jobs run side by side, one core each, and results must not depend on the number of cores.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


class Workers:
    """There are as many as Snakemake has ever run jobs at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tells_of_long_jobs = True
        self._idle: list[subprocess.Popen[str]] = []
        # Where SLURM confines no job to its cores, Snakemake counts the whole node's.
        self._allocation = threading.Semaphore(
            int(os.environ.get("SLURM_CPUS_PER_TASK") or sys.maxsize)
        )
        atexit.register(self.stop)

    def run(self, job_id: str, python: Sequence[str]) -> None:
        """`python` is the command that starts the interpreter, should a worker be needed."""
        with self._allocation:
            worker = self._idle_worker() or self._new_worker(python)
            if not (answer := self._ask(worker, job_id)):
                cause = ", perhaps for lack of memory" if worker.wait() == -signal.SIGKILL else ""
                raise ParalingError(
                    f"Its worker was stopped (status {worker.wait()}){cause}. "
                    "The same command goes on from here."
                )
            self._idle.append(worker)
        if fault := json.loads(answer):
            raise ParalingError(fault)

    def start_one_early(self) -> None:
        self._idle.append(self._new_worker([sys.executable]))

    def stop(self) -> None:
        while worker := self._idle_worker():
            worker.communicate()

    def _new_worker(self, python: Sequence[str]) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [*python, *WORKER, str(self.folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | ONE_THREAD,
        )

    def _idle_worker(self) -> subprocess.Popen[str] | None:
        with suppress(IndexError):
            while (worker := self._idle.pop()).poll() is not None:
                pass
            return worker
        return None

    def _ask(self, worker: subprocess.Popen[str], job_id: str) -> str:
        assert worker.stdin and worker.stdout
        with suppress(BrokenPipeError):
            os.write(worker.stdin.fileno(), f"{job_id}\n".encode())
        started = time.monotonic()
        pause = PROGRESS_SECONDS if self.tells_of_long_jobs else None
        while not select.select([worker.stdout], [], [], pause)[0]:
            log = self.folder / log_file(job_id)
            last = log.read_text(errors="replace").splitlines()[-1:] if log.exists() else []
            seconds = time.monotonic() - started
            print(f"{job_id} has run for {seconds:.0f} s", *last, sep=": ", file=sys.stderr)
        return worker.stdout.readline()
