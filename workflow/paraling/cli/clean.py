"""`paraling clean`: remove the work files that a config no longer needs."""

import os
from contextlib import suppress
from pathlib import Path

from paraling.flow.request import Request
from paraling.flow.results_folder import claim
from paraling.flow.store.paths import log_file
from paraling.flow.store.stamps import is_current, unneeded_work
from paraling.wording import counted, size_text


def clean(config: Path) -> None:
    """Only files that a stamp lists under `work/` go, with their logs. So no user's file does."""
    plan = Request.read([config]).plan()
    claim(plan, dry_run=False)
    makers = {name: job for job in plan.jobs.values() for name in job.outputs}
    sizes = []
    for stamp, names in unneeded_work(plan.folder, plan.jobs.values()).items():
        for name in names:
            if name in makers and is_current(plan.folder, makers[name]):
                continue
            job_id = Path(name).relative_to("work").with_suffix("")
            for path in plan.folder / name, plan.folder / log_file(str(job_id)):
                with suppress(FileNotFoundError):
                    sizes.append(path.lstat().st_size)
                    path.unlink()
                with suppress(OSError):  # folders go only once they are empty
                    os.removedirs(path.parent)
        stamp.unlink()
    files = counted(len(sizes), "file")
    print(f"Removed {files} of work, {size_text(sum(sizes))}, from {plan.folder}.")
