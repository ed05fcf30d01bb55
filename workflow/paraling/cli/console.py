"""Snakemake prints eight lines for each of hundreds of jobs. Users need the progress and errors."""

import logging
import re
import time
from typing import Any

from snakemake.jobs import GroupJob
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

PROGRESS_SECONDS = 3
# With any other option, the user may well be asking for what Snakemake prints.
_PLAIN_OPTIONS = re.compile(
    r"[^-].*|-[cjk]\d*|--(cores|jobs|keep-going|retries|sdm|software-deployment-method|use-conda"
    r"|conda-prefix|default-resources|set-resources|slurm-[a-z-]+|seconds-between-[a-z-]+)(=.*)?"
)
# What explains a long wait.
_NEWS = re.compile(r"Creating conda environment|Trying to restart|Job \S+ has been submitted")
_STACK_LINES = re.compile(
    r'^(RuleException:|WorkflowError( in file .*)?:|  File ".*)$\n?', re.MULTILINE
)


def shorten_snakemakes_messages(options: list[str]) -> None:
    GroupJob.log_error = _log_group_error
    if all(map(_PLAIN_OPTIONS.fullmatch, options)):
        logger.addFilter(_Brief())


def _log_group_error(
    group: Any, msg: str | None = None, aux_logs: list[str] | None = None, **_: Any
) -> None:
    """Snakemake's own lists each of dozens of jobs twice, and leaves out SLURM's reason."""
    reason = (msg or "").split("sbatch call:")[0].strip()
    logs = "".join(f" See {log}" for log in aux_logs or [])
    logger.error(f"Error in group {group.groupid}: {reason}{logs}")


class _Brief(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._shown = time.monotonic()
        self._explained = False

    def filter(self, record: logging.LogRecord) -> bool:
        event = getattr(record, "event", None)
        if event == LogEvent.PROGRESS and time.monotonic() - self._shown > PROGRESS_SECONDS:
            self._shown = time.monotonic()
            return True
        if event == LogEvent.ERROR:
            record.msg = _STACK_LINES.sub("", str(record.msg)).rstrip()
            self._explained = True
        if event == LogEvent.JOB_ERROR:  # a cluster job's only message; a local one's second
            return not self._explained
        if _NEWS.match(str(record.msg)):
            return True
        return event == LogEvent.RUN_INFO or record.levelno >= logging.WARNING
