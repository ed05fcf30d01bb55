"""Runs one job, and stamps its outputs once they are whole."""

import json
import resource
import sys
import time
from contextlib import suppress
from pathlib import Path

from paraling.files import remove_partial_files
from paraling.flow.plan import Job, Plan
from paraling.flow.store.stamps import stamped_files, write_stamp
from paraling.parts.contract import load_class


def run_job(plan: Plan, job: Job) -> None:
    """A step may return files that it wrote beside its outputs."""
    started = time.process_time()
    with suppress(OSError):  # on Linux, forget the peak memory of the worker's earlier jobs
        Path("/proc/self/clear_refs").write_text("5")
    for name in stamped_files(plan.folder, job.id):
        (plan.folder / name).unlink(missing_ok=True)
    write_stamp(plan.folder, job.id, job.outputs)
    outputs = [plan.folder / output for output in job.outputs]
    for output in outputs:
        remove_partial_files(output)
    further = load_class(f"paraling.flow.steps.{job.step}")(plan, outputs, **job.arguments) or []
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    facts = {
        "cpu_seconds": round(time.process_time() - started, 3),
        "peak_mb": peak >> (20 if sys.platform == "darwin" else 10),
    }
    print(json.dumps({"python": sys.executable} | facts), flush=True)
    write_stamp(
        plan.folder, job.id, [*job.outputs, *further], key=job.key, causes=job.causes, **facts
    )
