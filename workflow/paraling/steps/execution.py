"""Runs one job, and stamps its outputs once they are whole."""

import importlib
import json
import resource
import sys
import time
from contextlib import suppress
from pathlib import Path

from paraling.files import remove_partial_files
from paraling.steps.stamps import sizes, write_stamp
from paraling.steps.worksheet import Job, Worksheet


def run_job(sheet: Worksheet, job: Job) -> None:
    started = time.process_time()
    with suppress(OSError):  # on Linux, forget the peak memory of the worker's earlier jobs
        Path("/proc/self/clear_refs").write_text("5")
    write_stamp(sheet.folder, job)
    outputs = [sheet.folder / output for output in job.outputs]
    for output in outputs:
        remove_partial_files(output)
    module, function = job.step.split(":")
    step = getattr(importlib.import_module(f"paraling.steps.{module}"), function)
    further_files = step(sheet, outputs, **job.arguments) or []
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    facts = {
        "cpu_seconds": round(time.process_time() - started, 3),
        "peak_mb": peak >> (20 if sys.platform == "darwin" else 10),
    }
    print(json.dumps({"python": sys.executable} | facts), flush=True)
    written = sizes(sheet.folder, [*job.outputs, *further_files])
    write_stamp(sheet.folder, job, key=job.key, sizes=written, **facts)
