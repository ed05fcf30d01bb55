"""All that paraling uses of Snakemake and its SLURM plugin beyond their documented interfaces.

tests/deploy/test_internals.py pins each of these, and pyproject.toml caps both versions.
"""

import logging
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as slurm
from snakemake import cli
from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.logging import logger
from snakemake.resources import GroupResources
from snakemake_executor_plugin_slurm.job_status_query import query_job_status
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry
from snakemake_interface_logger_plugins.common import LogEvent

from paraling.errors import ParalingError
from paraling.flow.request import WORKFLOW

_PATHS_AS_TEXT = ("conda_prefix", "apptainer_prefix", "shadow_prefix", "runtime_profile")
# What each job of a group uses up. The jobs share any other resource, such as a GPU or an account.
_SUMMED = {"_cores", "_nodes", "cpus_per_task", "runtime"}
_SUMMED |= {"mem_mb", "mem_mib", "disk_mb", "disk_mib"}
_UNFINISHED = {"PENDING", "CONFIGURING", "POWER_UP_NODE", "RUNNING", "RESIZING", "SIGNALING"}
_UNFINISHED |= {"SUSPENDED", "STOPPED", "COMPLETING", "STAGE_OUT", "RESV_DEL_HOLD"}
_UNFINISHED |= {"REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "EXPEDITING"}

_sum_resources = GroupResources.basic_layered
_slurm_states: dict[str, str] = {}


def parse_overrides(pairs: list[str]) -> dict[str, Any]:
    try:
        return cli.parse_config(pairs)
    except ValueError as error:
        raise ParalingError(f"--config: {error}") from None


def _profile_files(names: list[str]) -> Iterator[str]:
    """Each overrides those before it. A user's profile extends ours of the same name."""
    ours = {path.parent.name: path for path in WORKFLOW.glob("profiles/*/config.yaml")}
    yield str(ours["default"])
    for name in names:
        users = cli.get_profile_dir(name)
        if not (users or name in ours or name == "none"):
            raise ParalingError(
                f"There is no profile `{name}`. Give `slurm`, or a folder with a config.yaml."
            )
        yield from map(str, filter(None, [ours.get(name), users and users[1]]))


def call(options: list[str], profiles: list[str], adjust: Callable[[Any], None]) -> bool:
    """Not by Snakemake's `main`, which lets a `profiles/default` here overrule all others."""
    parser = cli.get_argument_parser(profiles=[*_profile_files(profiles)])
    parser.prog, parser.usage = "paraling", "paraling run|train [CONFIG] [Snakemake's options]"
    arguments = parser.parse_args(options)
    # Snakemake works in the results folder, and would start relative paths from there.
    for name, value in vars(arguments).items():
        is_path = isinstance(value, Path) or (isinstance(value, str) and name in _PATHS_AS_TEXT)
        if is_path and str(value) != str(parser.get_default(name)):
            setattr(arguments, name, type(value)(Path(value).expanduser().absolute()))
    adjust(arguments)
    return cli.args_to_api(arguments, parser)


def module_prefix(workflow: Any) -> Path | None:
    """The folder that another workflow gives us as its `module`, if it does."""
    is_module = len(workflow.modifier_stack) > 1
    return Path(workflow.modifier.modify_path(".")).resolve() if is_module else None


def anchor_report(workflow: Any, here: Path, ours: Path) -> None:
    """The path of `--report` starts from `here`, and must not be that of our own report."""
    create_report = workflow.create_report

    def create_report_here(report_settings: Any, **others: Any) -> None:
        if hasattr(report_settings, "path"):
            report_settings.path = here / report_settings.path
            if report_settings.path.resolve() == ours:
                sys.exit("That is paraling's own report.html. Give `--report` another name.")
        create_report(report_settings=report_settings, **others)

    workflow.create_report = create_report_here


def or_default(workflow: Any, name: str, asked: Callable[[Any, int], int]) -> Callable[..., Any]:
    """A resource that the user's `--default-resources` sets wherever `asked` gives 0."""
    default = workflow.resource_settings._parsed_default_resources.get(name)
    return lambda wildcards, **job: (
        asked(wildcards, job["threads"]) or default.evaluate(wildcards, **job).value
    )


def size_group(workflow: Any, name: str, size: int) -> None:
    """As `--group-components`, which the user's own overrides."""
    settings = workflow.group_settings
    settings.group_components = {name: size, **settings.group_components}


def prepare_execution(workflow: Any, before_jobs: Callable[[], Any]) -> None:
    """Call this while the DAG is built. `onstart:` would be ignored in a module."""
    settings, onstart = workflow.execution_settings, workflow._onstart
    if workflow.remote_exec:
        settings.use_threads = True  # or it would start a process for each job of a group
        for name in set(workflow.global_resources) - _SUMMED:  # or the jobs would take turns
            workflow.register_resource(name, None)
    elif workflow.is_main_process and settings and not (workflow.dryrun or workflow.touch):
        workflow._onstart = lambda log: (before_jobs(), onstart(log))
        if settings.no_hooks:
            before_jobs()


def announce(workflow: Any, forecast: Callable[[dict[int, str]], dict[str, Any]]) -> None:
    """Add facts to the record that has the table of jobs, and their `forecast` to its text.

    The function is given the log file of each job that will run, by Snakemake's number for it.
    """

    def add_facts(record: logging.LogRecord) -> bool:
        if vars(record).get("event") == LogEvent.RUN_INFO:
            jobs = workflow.dag.needrun_jobs(exclude_finished=False)
            vars(record).update(forecast({job.jobid: str(*job.log[:1]) for job in jobs}))
            record.msg = f"{record.msg}\n{vars(record).get('forecast', '')}"
        return True

    logger.addFilter(add_facts)


def repair() -> None:
    """Put what follows in the place of Snakemake's and the plugin's own."""
    ExecutorPluginRegistry().get_plugin("slurm").executor = _SlurmExecutor
    slurm.query_job_status = _query_and_note_states
    GroupResources.basic_layered = _group_resources
    logger.addFilter(_mark_news)


def _mark_news(record: logging.LogRecord) -> bool:
    """Building an environment, a submission and a retry explain a wait, but have no log event."""
    is_wait = record.funcName in ("create", "run_job", "run_array_jobs", "_handle_error")
    if is_wait or record.msg == NOTHING_TO_BE_DONE_MSG:
        record.is_news = True
    return not (is_wait and record.exc_info)  # a traceback beside a failed submission's message


def _group_resources(toposorted_jobs: list[list[Any]], constraints: Any, **others: Any) -> Any:
    """Snakemake adds up every number, even an account's. A `--resources` limit needs that sum."""
    total = _sum_resources(toposorted_jobs, constraints, **others)
    jobs = [job for level in toposorted_jobs for job in level]
    if getattr(jobs[0].rule.priority, "__module__", None) != "paraling.flow.binding":
        return total  # a group of the workflow that uses ours as a module
    for name, value in total.items():
        is_limited = constraints.get(name).value is not None and "gpu" not in name
        if isinstance(value, int) and name not in _SUMMED and not is_limited:
            total[name] = max(job.resources.get(name, 0) for job in jobs)
    return total


async def _query_and_note_states(command: str, log: Any) -> Any:
    states, seconds = await query_job_status(command, log)
    if states is None:  # the plugin would forget its jobs, and wait for ever
        log.warning(f"`{command.split()[0]}` fails. The run waits until it answers.")
        return {}, 0
    if command.startswith("squeue"):  # which forgets jobs that have ended
        _slurm_states.update(dict.fromkeys(_slurm_states, "no longer listed"))
    _slurm_states.update(states)
    return states, seconds


class _SlurmExecutor(slurm.Executor):
    """The plugin's own waits for ever after a group's failed submission or an unknown state."""

    next_seconds_between_status_checks: float

    def run_job(self, job: Any) -> None:
        try:
            super().run_job(job)
        except Exception as error:  # raised by its own handler, which takes no group
            self.report_job_error(slurm.SubmittedJobInfo(job), f"{error.__context__ or error}")

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        # The pause between checks grows by 10 s each time, or by the first pause if that is less.
        first = self.workflow.executor_settings.init_seconds_before_status_checks
        longest = self.next_seconds_between_status_checks + first
        async for job in super().check_active_jobs(active_jobs):
            state = _slurm_states.get(job.external_jobid, "PENDING")
            if state in _UNFINISHED or await self._is_requeued(job.external_jobid):
                yield job
            else:
                reason = f"SLURM job {job.external_jobid} has ended: {state}."
                self.report_job_error(job, reason, aux_logs=[job.aux["slurm_logfile"]])
        self.next_seconds_between_status_checks = min(
            self.next_seconds_between_status_checks, longest
        )

    async def _is_requeued(self, job_id: str) -> bool:
        states, _ = await query_job_status(slurm.query_job_status_squeue(self.run_uuid), logger)
        return (states or {}).get(job_id) in _UNFINISHED

    def print_job_error(self, job_info: Any, msg: str | None = None, **others: Any) -> None:
        """Snakemake's own lists each job of a group twice, and leaves out SLURM's reason."""
        job, reason = job_info.job, (msg or "").split("sbatch call:")[0].strip()
        logs = "".join(f" See {log}" for log in others.get("aux_logs", ()))
        name = f"group {job.groupid}" if job.is_group() else f"rule {job.name}"
        logger.error(f"Error in {name}: {reason}{logs}")

    def shutdown(self) -> None:
        self.wait_thread.join = lambda: None  # it may sleep for minutes between two checks
        super().shutdown()
