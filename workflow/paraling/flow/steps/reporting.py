"""The page and its exports, which replace no file that paraling did not make."""

import shutil
from pathlib import Path

from paraling.errors import ParalingError
from paraling.flow.plan import PRIVATE, Plan
from paraling.flow.steps.outcomes import gather
from paraling.flow.store.stamps import write_stamp
from paraling.report.page import write_report


def write_page(plan: Plan, outputs: list[Path]) -> list[str]:
    """Returns the exports, which are not among the rule's outputs."""
    draft = plan.folder / PRIVATE / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    write_report(gather(plan, exhibits=True), draft)
    exports = sorted(str(p.relative_to(draft)) for p in draft.glob("exports/**/*") if p.is_file())
    if taken := [plan.folder / name for name in exports if (plan.folder / name).exists()]:
        raise ParalingError(f"{taken[0]} was not made by paraling. Move it, and run again.")
    files = [*exports, outputs[0].name]
    write_stamp(plan.folder, "write_report/write_report", files)  # so that a kill strands none
    for name in files:
        (plan.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(plan.folder / name)
    shutil.rmtree(draft)
    return exports
