"""The page and its exports."""

from functools import partial
from pathlib import Path

from paraling.flow.plan import Plan
from paraling.flow.steps.drafts import publish
from paraling.flow.steps.outcomes import gather
from paraling.report.page import write_report


def write_page(plan: Plan, outputs: list[Path]) -> list[str]:
    return publish(plan, "write_report", partial(write_report, gather(plan, exhibits=True)))
