"""Results whose files vary from run to run. They replace no file that paraling did not make."""

import shutil
from collections.abc import Callable
from pathlib import Path

from paraling.errors import ParalingError
from paraling.flow.plan import PRIVATE, Plan
from paraling.flow.store.stamps import write_stamp


def publish(plan: Plan, rule: str, write: Callable[[Path], None]) -> list[str]:
    """Let `write` fill an empty folder, and move its files into the results folder.

    Returns the files that are not among the rule's outputs, so that its stamp lists them too.
    """
    job, draft = plan.jobs[f"{rule}/{rule}"], plan.folder / PRIVATE / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    write(draft)
    written = {str(path.relative_to(draft)) for path in draft.rglob("*") if path.is_file()}
    further = sorted(written - set(job.outputs))
    if taken := [plan.folder / name for name in further if (plan.folder / name).exists()]:
        raise ParalingError(f"{taken[0]} was not made by paraling. Move it, and run again.")
    files = [*further, *job.outputs]
    write_stamp(plan.folder, job.id, files)  # so that a kill strands none
    for name in files:
        (plan.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(plan.folder / name)
    shutil.rmtree(draft)
    return further
