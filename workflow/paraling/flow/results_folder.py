"""One run at a time in a results folder, and no harm to files that are not ours."""

import fcntl
import os
import sys
import time
from functools import cache
from pathlib import Path

from paraling.errors import ParalingError
from paraling.steps.stamps import read_stamp
from paraling.steps.worksheet import PRIVATE, Worksheet

STARTED = f"{PRIVATE}/started"


def claim(sheet: Worksheet, *, dry_run: bool) -> None:
    started = sheet.folder / STARTED
    _refuse_foreign_files(sheet)
    _refuse_demo_over_real_results(sheet)
    if not dry_run:
        _lock(sheet.folder)
        sheet.save()
    if not dry_run or not started.exists():
        started.write_text(str(time.time()))


def ending(sheet: Worksheet, goal: str) -> str:
    """What a finished run prints."""
    if goal == "train":
        models = [sheet.folder / file for file in sheet.goal_files(goal)]
        older = sorted({*sheet.folder.glob("models/*/*/*.model")} - {*models})
        lines = [f"Left from an earlier config: {model}" for model in older]
        return "\n".join([*lines, *(f"Model: {model}" for model in models)])
    summary = (sheet.folder / "summary.txt").read_text(encoding="utf-8")
    return f"\n{summary.rstrip()}\n\nReport: {sheet.folder / 'report.html'}"


@cache
def _lock(folder: Path) -> None:
    """Held until this process ends. The system frees it then, so it is never left behind."""
    descriptor = os.open(folder / PRIVATE / "lock", os.O_CREAT | os.O_RDWR, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ParalingError(
            f"Another run is using {folder}. Wait for it, or name another folder with `results`."
        ) from None
    except OSError:  # some cluster file systems are mounted without locks
        print(f"{folder} cannot be locked. Start no other run there meanwhile.", file=sys.stderr)


def _refuse_foreign_files(sheet: Worksheet) -> None:
    folder = sheet.folder
    foreign = [
        str(folder / output)
        for job in sheet.jobs.values()
        for output in job.outputs
        if not output.startswith("work/")
        and os.path.lexists(folder / output)
        and read_stamp(folder, job) is None
    ]
    if foreign:
        raise ParalingError(
            "\n  ".join(
                ["paraling has no record of making these, and would replace them:", *foreign]
            )
            + "\nMove them, or name another folder with `results`."
        )


def _refuse_demo_over_real_results(sheet: Worksheet) -> None:
    """Forgetting to name the config must not cost a study its tables and report."""
    studied = sheet.folder / PRIVATE / "real-corpora"
    if not all(corpus["synthetic"] for corpus in sheet.config["corpora"].values()):
        studied.touch()
    elif studied.exists() and (sheet.folder / "scores.csv").exists():
        raise ParalingError(
            f"The demo would replace your results in {sheet.folder}. "
            "Name your config, or run the demo in another folder."
        )
