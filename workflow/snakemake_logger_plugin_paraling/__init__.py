"""`--logger paraling`: a run's progress and errors, in place of eight lines for each job."""

import atexit
import logging
import sys
import threading
import time

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

PROGRESS_SECONDS = 3


class ProgressBar:
    """Each job weighs as much as it is expected to take."""

    def __init__(self, seconds: dict[int, float]) -> None:
        self._waiting = dict(seconds)
        layout = "{percentage:3.0f} %|{bar}| {elapsed} so far, {remaining} left"
        self._bar = tqdm(total=sum(seconds.values()), bar_format=layout, leave=False, smoothing=0)
        atexit.register(self._bar.close)  # after a failure
        threading.Thread(target=self._tick, daemon=True).start()

    def finish(self, job: int) -> None:
        self._bar.update(min(self._waiting.pop(job, 0), self._bar.total - self._bar.n))
        if not self._waiting:
            self._bar.close()

    def _tick(self) -> None:
        """The clock runs on during a long job."""
        while not self._bar.disable:
            self._bar.refresh()
            time.sleep(1)


class LogHandler(LogHandlerBase):
    """A terminal gets the forecast and a bar. A file gets the table of jobs and lines of steps."""

    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        self._is_running = False  # or else Snakemake prints what was asked for, such as `--list`
        self._progress_time = time.monotonic()
        self._said: set[str] = set()
        self._seconds: dict[int, float] | None = None
        self._bar: ProgressBar | None = None

    def emit(self, record: logging.LogRecord) -> None:
        facts = vars(record)
        if "forecast" in facts and sys.stderr.isatty():
            self._say(facts["forecast"], once=True)
            self._seconds = facts["seconds"]
        elif self._seconds and facts.get("event") == LogEvent.JOB_INFO:
            self._bar = self._bar or ProgressBar(self._seconds)
        elif self._bar and facts.get("event") == LogEvent.JOB_FINISHED:
            self._bar.finish(facts["job_id"])
        elif self._shows(record):
            self._say(self.format(record), once=record.levelno >= logging.WARNING)

    def _say(self, text: str, *, once: bool) -> None:
        """`once` is for what each retry would repeat."""
        if text not in self._said:
            tqdm.write(text.removeprefix("WorkflowError:\n"), sys.stderr)
            self._said.update([text] * once)

    def _shows(self, record: logging.LogRecord) -> bool:
        facts = vars(record)
        match facts.get("event"):
            case LogEvent.WORKFLOW_STARTED:
                self._is_running = True
            case LogEvent.PROGRESS if self._bar:
                return False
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
