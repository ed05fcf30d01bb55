"""What the Snakefile's rules are given: their files, parameters, resources and body."""

import os
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import platformdirs
from snakemake.exceptions import WorkflowError
from snakemake.io import ancient
from snakemake.settings.types import DeploymentMethod

from paraling.errors import ParalingError
from paraling.flow import resources
from paraling.flow.dispatch import Workers
from paraling.flow.preparation import WORKFLOW, Request, prepare
from paraling.flow.results_folder import STARTED, claim, ending
from paraling.steps.stamps import is_current
from paraling.steps.worksheet import Job, Worksheet

SNAKEFILE = str(WORKFLOW / "Snakefile")
# Tells the Snakemake processes of cluster jobs where the main process saved its worksheet.
FOLDER_VARIABLE = "PARALING_RESULTS"


class Flow:
    prepared: Worksheet | None = None  # by the command line, before it starts Snakemake
    prepared_workers: Workers | None = None

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow = workflow
        # Under `module`, the importing workflow keeps its working directory and its settings.
        is_module = len(workflow.modifier_stack) > 1
        prefix = Path(workflow.modifier.modify_path(".")).resolve() if is_module else None
        if workflow.is_main_process:
            try:
                self.sheet = self.prepared or self._prepare(config, prefix)
                self._check_conda()
                claim(self.sheet, dry_run=workflow.output_settings.dryrun)
            except ParalingError as error:
                sys.exit(str(error))
            if not is_module:
                os.environ[FOLDER_VARIABLE] = str(self.sheet.folder)
                self._anchor_paths()
        else:
            self.sheet = Worksheet.load(prefix or Path(os.environ[FOLDER_VARIABLE]))
        self.workdir = None if is_module else str(self.sheet.folder)
        self.environment = str(WORKFLOW / "envs" / "paraling.yaml")
        self._workers = self.prepared_workers or Workers(self.sheet.folder)

    def files(self, goal: str) -> list[str]:
        return self.sheet.goal_files(goal)

    def of(self, rule: str) -> "RuleJobs":
        return RuleJobs(self, rule)

    def run(self, params: Any, conda_env: str | None) -> None:
        # -I keeps PYTHONPATH and the user's own packages out of the pinned environment.
        python = [f"{conda_env}/bin/python", "-I"] if conda_env else [sys.executable]
        try:
            self._workers.run(params.job, python)
        except ParalingError as error:
            raise WorkflowError(f"{params.job} failed. {error}") from None

    def print_ending(self, goal: str) -> None:
        print(ending(self.sheet, goal))

    def group(self, job: Job) -> str | None:
        """Names the job's batch on a cluster, and tells Snakemake how many to submit at once."""
        if self._workflow.local_exec or not (batch := self._batches.get(job.id)):
            return None
        settings = self._workflow.group_settings
        settings.group_components = {batch.name: batch.size, **settings.group_components}
        return batch.name

    def share_workers_on_node(self) -> None:
        """Snakemake would start a process for each job of a group. No profile reaches a node."""
        if self._workflow.remote_exec:
            self._workflow.execution_settings.use_threads = True

    @cached_property
    def _batches(self) -> dict[str, resources.Batch]:
        return resources.batches(self.sheet.jobs.values())

    @property
    def _uses_conda(self) -> bool:
        return DeploymentMethod.CONDA in self._workflow.deployment_settings.deployment_method

    def _prepare(self, config: dict[str, Any], prefix: Path | None) -> Worksheet:
        if prefix:
            return prepare(Request.read([], config), prefix)
        settings = self._workflow.config_settings
        request = Request.read(settings.configfiles, settings.config)
        return prepare(request, Path.cwd() if self._workflow.overwrite_workdir else request.results)

    def _check_conda(self) -> None:
        if self._uses_conda and any(j.rule == "extract_encoder" for j in self.sheet.jobs.values()):
            raise ParalingError(
                "The conda environment has no PyTorch. Run encoder systems without `--sdm conda`."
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
                if report_settings.path.resolve() == self.sheet.folder / "report.html":
                    sys.exit("That is paraling's own report.html. Give `--report` another name.")
            create_report(report_settings=report_settings, **others)

        workflow.create_report = create_report_here


class RuleJobs:
    """One rule's jobs, as the functions of its wildcards that Snakemake asks for."""

    def __init__(self, flow: Flow, rule: str) -> None:
        self._flow, self._rule = flow, rule

    def job(self, wildcards: Any) -> Job:
        name = f"{self._rule}/{wildcards.get('job', self._rule)}"
        if name not in self._flow.sheet.jobs:
            raise WorkflowError(f"This config has no job {name}.")
        return self._flow.sheet.jobs[name]

    def inputs(self, wildcards: Any) -> list[str]:
        """A job whose stamp is out of date also depends on this run's start, and so must run."""
        self._flow.share_workers_on_node()  # here, as no settings exist while rules are parsed
        job = self.job(wildcards)
        return [
            *job.inputs,
            ancient(STARTED) if is_current(self._flow.sheet.folder, job) else STARTED,
        ]

    def priority(self, wildcards: Any) -> int:
        """The longest shards go first, so that no core waits for one at the end."""
        return round(self.job(wildcards).seconds)

    def group(self, wildcards: Any) -> str | None:
        return self._flow.group(self.job(wildcards))

    @property
    def params(self) -> dict[str, Callable[..., str]]:
        return {
            "job": lambda wildcards: self.job(wildcards).id,
            "spec": lambda wildcards: self.job(wildcards).spec,
            "code": lambda wildcards: self.job(wildcards).code,
        }

    @property
    def resources(self) -> dict[str, Callable[..., int]]:
        return {
            "mem_mb": lambda wildcards, attempt: resources.memory_mb(self.job(wildcards), attempt),
            "runtime": lambda wildcards, attempt: resources.minutes(self.job(wildcards), attempt),
        }
