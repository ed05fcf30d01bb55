"""A process that runs one job after another, so that imports and kernels are loaded once.

usage: python -P worker.py RESULTS_FOLDER

It reads a job's id from each line of its input, and answers with a line of JSON: null, or what
went wrong. Run as a file, it needs no installation, as in a conda environment.
"""

import gc
import importlib.util
import json
import os
import queue
import signal
import sys
import threading
import traceback
from pathlib import Path


def serve(folder: Path) -> None:
    from paraling.errors import ParalingError
    from paraling.flow.execution import run_job
    from paraling.flow.plan import Plan
    from paraling.flow.store.paths import log_file

    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    importlib.import_module("sklearn.base")  # the slowest import, while no job has come yet
    gc.freeze()  # what is imported stays, so the collector need not walk it
    gc.enable()
    plan = None
    while job_id := requests.get():
        fault = None
        try:
            plan = plan or Plan.load(folder)
            _log_to(folder / log_file(job_id))
            run_job(plan, plan.jobs[job_id])
        except (ParalingError, OSError) as error:
            fault = str(error)
        except Exception as error:
            traceback.print_exc()
            fault = f"{type(error).__name__}: {error}. See {folder / log_file(job_id)}."
        answers.write(json.dumps(fault) + "\n")


def _listen(requests: queue.Queue[str]) -> None:
    """The input closes when the run ends, however it ends, and then no worker may go on."""
    for line in sys.stdin:
        requests.put(line.strip())
    os._exit(0)


def _log_to(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)


def _import_own_package() -> None:
    """By its path: putting its folder on sys.path would bring in the host's other packages."""
    spec = importlib.util.spec_from_file_location(
        "paraling", Path(__file__).parents[1] / "__init__.py"
    )
    if spec and spec.loader:
        sys.modules["paraling"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["paraling"])


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()
    _import_own_package()
    serve(Path(sys.argv[1]))
