"""What the Snakefile's rules are given: their files, parameters, resources and body."""

import os
import sys
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import platformdirs
from snakemake.exceptions import WorkflowError
from snakemake.io import ancient
from snakemake.settings.types import DeploymentMethod

from paraling.errors import ParalingError
from paraling.flow.dispatch import Workers
from paraling.flow.plan import Job, Plan
from paraling.flow.request import WORKFLOW, Request
from paraling.flow.resources import Batch, batches, memory_mb, minutes
from paraling.flow.results_folder import STARTED, claim, ending, move_outdated_to_history
from paraling.flow.store.stamps import is_current
from paraling.wording import listing

SNAKEFILE = str(WORKFLOW / "Snakefile")
# Tells the Snakemake processes of cluster jobs where the main process saved its plan.
FOLDER_VARIABLE = "PARALING_RESULTS"
_WILDCARDS = {"train_model": "model"}  # its jobs have the same names as those of `choose`


class Flow:
    environment = str(WORKFLOW / "envs" / "paraling.yaml")
    prepared: Plan | None = None  # by the command line, before it starts Snakemake
    prepared_workers: Workers | None = None

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow = workflow
        # Under `module`, the importing workflow keeps its working directory and its settings.
        is_module = len(workflow.modifier_stack) > 1
        prefix = Path(workflow.modifier.modify_path(".")).resolve() if is_module else None
        if workflow.is_main_process:
            try:
                self.plan = self.prepared or self._prepare(config, prefix)
                self._check_conda()
                claim(self.plan, dry_run=workflow.output_settings.dryrun)
            except ParalingError as error:
                sys.exit(str(error))
            if not is_module:
                os.environ[FOLDER_VARIABLE] = str(self.plan.folder)
                self._anchor_paths()
        else:
            self.plan = Plan.load(prefix or Path(os.environ[FOLDER_VARIABLE]))
        self.workdir = None if is_module else str(self.plan.folder)
        self._workers = self.prepared_workers or Workers(self.plan.folder)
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
        """The longest shards go first, so that no core waits for one at the end."""
        job = self.job(wildcards)
        return 0 if job.needs else round(job.seconds)

    def threads(self, wildcards: Any) -> int:
        return self.job(wildcards).resources.threads

    @property
    def resources(self) -> dict[str, Callable[..., int | None]]:
        return {
            "mem_mb": lambda wildcards, attempt: memory_mb(self.job(wildcards), attempt),
            "runtime": lambda wildcards, attempt: minutes(self.job(wildcards), attempt),
            "gpu": lambda wildcards: self.job(wildcards).resources.gpus or None,
        }

    def run(self, log: Any, conda_env: str | None) -> None:
        job_id = (
            Path(log[0])
            .resolve()
            .relative_to((self.plan.folder / "logs").resolve())
            .with_suffix("")
        )
        # -I keeps PYTHONPATH and the user's own packages out of the pinned environment.
        python = [f"{conda_env}/bin/python", "-I"] if conda_env else [sys.executable]
        try:
            self._workers.run(str(job_id), python)
        except ParalingError as error:
            raise WorkflowError(f"{job_id} failed. {error}") from None

    def print_ending(self, goal: str) -> None:
        print(ending(self.plan, goal))

    def group(self, wildcards: Any) -> str | None:
        """Names the job's batch on a cluster, and tells Snakemake how many to submit at once."""
        if self._workflow.local_exec or not (batch := self._batches.get(self.job(wildcards).id)):
            return None
        settings = self._workflow.group_settings
        settings.group_components = {batch.name: batch.size, **settings.group_components}
        return batch.name

    @cached_property
    def _started(self) -> Any:
        """The workflow, once its settings exist, which they do not while the rules are parsed."""
        workflow = self._workflow
        if workflow.remote_exec:  # it would start a process for each job of a group
            workflow.execution_settings.use_threads = True
        elif workflow.is_main_process and workflow.execution_settings and not workflow.dryrun:
            move_outdated_to_history(self.plan)
        return workflow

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
        if self._uses_conda and (absent := sorted(n for n in needed if f"- {n}==" not in pins)):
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
        create_report = workflow.create_report

        def create_report_here(report_settings: Any, **others: Any) -> None:
            if hasattr(report_settings, "path"):
                report_settings.path = here / report_settings.path
                if report_settings.path.resolve() == self.plan.folder / "report.html":
                    sys.exit("That is paraling's own report.html. Give `--report` another name.")
            create_report(report_settings=report_settings, **others)

        workflow.create_report = create_report_here
