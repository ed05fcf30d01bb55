"""Starts Snakemake, and gives the rules their files, resources and body."""

import os
import sys
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import platformdirs
from snakemake.exceptions import CliException, WorkflowError
from snakemake.io import ancient
from snakemake.logging import logger
from snakemake.settings.types import DeploymentMethod
from snakemake_interface_common.exceptions import ApiError

from paraling.errors import ParalingError
from paraling.flow import snakemake_internals as internals
from paraling.flow.dispatch import Workers
from paraling.flow.forecast import Forecast
from paraling.flow.plan import Job, Plan
from paraling.flow.request import WORKFLOW, Request
from paraling.flow.resources import Batch, batches, memory_mb, minutes
from paraling.flow.results_folder import STARTED, claim, ending, move_outdated_to_history
from paraling.flow.store.paths import log_file
from paraling.flow.store.stamps import is_current
from paraling.wording import listing

SNAKEFILE = str(WORKFLOW / "Snakefile")
# Tells the Snakemake processes of cluster jobs where the main process saved its plan.
FOLDER_VARIABLE = "PARALING_RESULTS"
_WILDCARDS = {"train_model": "model"}  # its jobs have the same names as those of `choose`
_DETAILS = ("logger", "verbose", "printshellcmds", "debug_dag", "show_failed_logs")


def start(plan: Plan, workers: Workers, goal: str, options: list[str], profiles: list[str]) -> bool:
    """Run Snakemake in this process, with the user's options. Returns whether it succeeded."""

    def adjust(arguments: Any) -> None:
        for name in "targets", "forcerun", "until", "omit_from":
            if words := getattr(arguments, name):
                setattr(arguments, name, [_target(word, plan) for word in words])
        arguments.snakefile, arguments.directory = Path(SNAKEFILE), plan.folder
        arguments.targets = arguments.targets or [goal]
        if arguments.executor in (None, "local") and "--max-jobs" not in " ".join(options):
            arguments.max_jobs_per_timespan = None  # its timer would delay the exit by a second
        lists_jobs = arguments.dryrun and not sys.stdout.isatty()
        if not (lists_jobs or any(getattr(arguments, name) for name in _DETAILS)):
            arguments.logger = ["paraling"]
            workers.tells_of_long_jobs = not sys.stderr.isatty()  # which has a progress bar

    Flow.prepared = plan, workers
    try:
        return internals.call(options, profiles, adjust)
    except (ApiError, CliException, WorkflowError) as error:  # later ones it prints itself
        raise ParalingError(str(error)) from None


def _target(word: str, plan: Plan) -> str:
    """A rule, or a file by its path from here or from the results folder."""
    if word.isidentifier():
        return word
    for path in os.path.relpath(Path(word).resolve(), plan.folder), word:
        if any(path in job.outputs for job in plan.jobs.values()):
            return path
    if word.endswith((".yaml", ".yml")):
        raise ParalingError(f"The config comes before the options: paraling run {word} ...")
    raise ParalingError(f"No job of this config makes {word}. `--summary` lists the files.")


class Flow:
    environment = str(WORKFLOW / "envs" / "paraling.yaml")
    prepared: tuple[Plan | None, Workers | None] = None, None  # by `start`

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow = workflow
        internals.repair()
        plan, workers = self.prepared
        # Under `module`, the importing workflow keeps its working directory and its settings.
        prefix = internals.module_prefix(workflow)
        if workflow.is_main_process:
            try:
                self.plan = plan or self._prepare(config, prefix)
                self._check_conda()
                claim(self.plan, dry_run=workflow.output_settings.dryrun)
            except ParalingError as error:
                sys.exit(str(error))
            if not prefix:
                os.environ[FOLDER_VARIABLE] = str(self.plan.folder)
                self._anchor_paths()
        else:
            self.plan = Plan.load(prefix or Path(os.environ[FOLDER_VARIABLE]))
        self.workdir = None if prefix else str(self.plan.folder)
        self._workers = workers or Workers(self.plan.folder)
        self._is_current = cache(partial(is_current, self.plan.folder))
        self._by_wildcard = {
            (_WILDCARDS.get(job.rule, "job"), job.name): job for job in self.plan.jobs.values()
        }

    def files(self, goal: str) -> list[str]:
        return [output for job in self.plan.goal_jobs(goal) for output in job.outputs]

    def job(self, wildcards: Any, only_job_of: str = "write_report") -> Job:
        """The job that a rule's wildcard names. A rule without one has a single job."""
        key = next(iter(wildcards.items()), ("job", only_job_of))
        if key not in self._by_wildcard:
            raise WorkflowError(f"This config has no job {key[1]}.")
        return self._by_wildcard[key]

    def reads(self, kind: str, *only_job_of: str) -> Callable[[Any], list[str]]:
        """An input function for the files of one kind of data that a job reads.

        Stamps alone say what is stale. A stale job also depends on this run's start, and so must
        run. A current one ignores its inputs' times, unless the user forces some job.
        """

        def files(wildcards: Any) -> list[str]:
            job, asked = self.job(wildcards, *only_job_of), self._started.dag_settings
            found = [file for need in job.needs if need.gives == kind for file in need.outputs]
            if self._workflow.is_main_process and not self._is_current(job):
                return [*found, STARTED]
            is_forced = asked.forceall or asked.forcerun or asked.forcetargets
            return [*(found if is_forced else map(ancient, found)), ancient(STARTED)]

        return files

    def priority(self, wildcards: Any) -> int:
        """The longest shards go first, so that no core waits for one at the end. The rest go in
        the plan's order, so that a worker stays with the fold whose frames it holds.
        """
        job = self.job(wildcards)
        return self._jobs_after[job] if job.needs else len(self.plan.jobs) + round(job.seconds)

    def threads(self, wildcards: Any) -> int:
        return self.job(wildcards).resources.threads

    @property
    def resources(self) -> dict[str, Callable[..., int | None]]:
        def gpus(wildcards: Any, _: int) -> int:
            return self.job(wildcards).resources.gpus

        def cpus(wildcards: Any, threads: int) -> int:
            """`cores` is the width of a group, and must not cap the threads that a part needs."""
            asked = self.threads(wildcards)
            return asked if asked > threads == self._workflow.resource_settings.cores else 0

        return {
            "mem_mb": lambda wildcards, attempt: memory_mb(self.job(wildcards), attempt),
            "runtime": lambda wildcards, attempt: minutes(self.job(wildcards), attempt),
            "gpu": internals.or_default(self._workflow, "gpu", gpus),
            "cpus_per_task": internals.or_default(self._workflow, "cpus_per_task", cpus),
        }

    def run(self, log: Any, conda_env: str | None) -> None:
        logs = (self.plan.folder / "logs").resolve()
        job_id = Path(log[0]).resolve().relative_to(logs).with_suffix("")
        # -I keeps PYTHONPATH and the user's own packages out of the pinned environment.
        python = [f"{conda_env}/bin/python", "-I"] if conda_env else [sys.executable]
        try:
            self._workers.run(str(job_id), python)
        except (ParalingError, OSError) as error:
            logger.error(f"{job_id} failed. {error}")  # an exception is printed with its stack
            raise WorkflowError("The job failed.") from None

    def print_ending(self, goal: str) -> None:
        print(ending(self.plan, goal))

    def group(self, wildcards: Any) -> str | None:
        """Names the job's batch on a cluster, and tells Snakemake how many to submit at once."""
        if self._workflow.local_exec or not (batch := self._batches.get(self.job(wildcards).id)):
            return None
        internals.size_group(self._workflow, *batch)
        return batch.name

    @cached_property
    def _started(self) -> Any:
        """The workflow, once its settings exist, which they do not while the rules are parsed."""
        internals.prepare_execution(self._workflow, partial(move_outdated_to_history, self.plan))
        if self._workflow.is_main_process and self.workdir:
            internals.announce(self._workflow, self._forecast)
        return self._workflow

    def _forecast(self, logs: dict[int, str]) -> dict[str, Any]:
        """For the logger: the words, and the seconds of each job by its number."""
        by_log = {log_file(job.id): job for job in self.plan.jobs.values()}
        jobs = {number: by_log[log] for number, log in logs.items() if log in by_log}
        forecast = Forecast(self.plan, jobs.values())
        try:
            forecast.check_disk()
        except ParalingError as error:
            sys.exit(str(error))
        seconds = {number: forecast.seconds[job] for number, job in jobs.items()}
        is_dry = self._workflow.output_settings.dryrun
        return {"forecast": forecast.text(), "seconds": None if is_dry else seconds}

    @cached_property
    def _jobs_after(self) -> dict[Job, int]:
        return {job: count for count, job in enumerate(reversed(self.plan.jobs.values()))}

    @cached_property
    def _batches(self) -> dict[str, Batch]:
        return batches(self.plan.jobs.values())

    @property
    def _uses_conda(self) -> bool:
        return DeploymentMethod.CONDA in self._workflow.deployment_settings.deployment_method

    def _prepare(self, config: dict[str, Any], prefix: Path | None) -> Plan:
        if prefix:
            return Request.read([], config).plan(prefix)
        settings = self._workflow.config_settings
        request = Request.read(settings.configfiles, settings.config)
        return request.plan(Path.cwd() if self._workflow.overwrite_workdir else None)

    def _check_conda(self) -> None:
        pins = Path(self.environment).read_text()
        needed = {name for job in self.plan.jobs.values() for name in job.libraries}
        absent = sorted(n for n in needed if f"- {n.lower().replace('_', '-')}==" not in pins)
        if self._uses_conda and absent:
            raise ParalingError(
                f"The conda environment lacks {listing(absent)}, which this config needs. "
                "Run it without `--sdm conda`."
            )

    def _anchor_paths(self) -> None:
        """The Snakefile is about to enter the results folder, and these must not follow it."""
        workflow, here = self._workflow, Path.cwd()
        if self._uses_conda:
            settings = workflow.deployment_settings
            shared = platformdirs.user_cache_path("paraling") / "conda"
            settings.conda_prefix = here / (settings.conda_prefix or shared)
        internals.anchor_report(workflow, here, self.plan.folder / "report.html")
