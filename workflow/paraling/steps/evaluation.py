"""The tables of scores. This step and the report are the only ones that read test labels."""

from pathlib import Path

from paraling.report.tables import write_tables
from paraling.steps.outcomes import gather
from paraling.steps.worksheet import Worksheet


def evaluate(sheet: Worksheet, outputs: list[Path]) -> None:
    write_tables(gather(sheet, exhibits=False), sheet.folder)
