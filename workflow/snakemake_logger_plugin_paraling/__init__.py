"""`--logger paraling`: a run's progress and errors, in place of eight lines for each job."""

import logging
import sys
import time

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

PROGRESS_SECONDS = 3


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        self._is_running = False  # or else Snakemake prints what was asked for, such as `--list`
        self._progress_time = time.monotonic()
        self._warnings: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if self._shows(record) and (text := self.format(record)) not in self._warnings:
            print(text.removeprefix("WorkflowError:\n"), file=sys.stderr, flush=True)
            if record.levelno >= logging.WARNING:  # each retry would repeat it
                self._warnings.add(text)

    def _shows(self, record: logging.LogRecord) -> bool:
        facts = vars(record)
        match facts.get("event"):
            case LogEvent.WORKFLOW_STARTED:
                self._is_running = True
            case LogEvent.PROGRESS if time.monotonic() - self._progress_time > PROGRESS_SECONDS:
                self._progress_time = time.monotonic()
                return True
            case LogEvent.JOB_ERROR:  # a local job has already said why it failed
                return bool(facts["rule_msg"])
            case LogEvent.ERROR if self._is_running:
                return facts["exception"] != "RuleException"
            case LogEvent.RUN_INFO:
                return True
        return record.levelno >= logging.WARNING or facts.get("is_news", not self._is_running)
