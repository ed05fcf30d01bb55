"""What the Snakefile's rules are given: their files, parameters, resources and body."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.deployment.conda import Conda
from snakemake.exceptions import WorkflowError
from snakemake.io import ancient

from paraling.errors import ParalingError
from paraling.flow import resources
from paraling.flow.dispatch import Workers
from paraling.flow.preparation import WORKFLOW, Request, prepare
from paraling.flow.results_folder import STARTED, claim, ending
from paraling.steps.stamps import is_current
from paraling.steps.worksheet import Job, Worksheet

# Tells the Snakemake processes of cluster jobs where the main process saved its worksheet.
FOLDER_VARIABLE = "PARALING_RESULTS"


class Flow:
    prepared: Worksheet | None = None  # by the command line, before it starts Snakemake

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow = workflow
        self._is_module = len(workflow.modifier_stack) > 1
        if workflow.is_main_process:
            try:
                self.sheet = self.prepared or self._prepare(config)
                claim(self.sheet, dry_run=workflow.output_settings.dryrun)
            except ParalingError as error:
                sys.exit(str(error))
            os.environ[FOLDER_VARIABLE] = str(self.sheet.folder)
        else:
            self.sheet = Worksheet.load(Path(os.environ[FOLDER_VARIABLE]))
        self.workdir = None if self._is_module else str(self.sheet.folder)
        self.environment = str(WORKFLOW / "envs" / "paraling.yaml")
        self._workers = Workers(self.sheet.folder)

    def files(self, goal: str) -> list[str]:
        return self.sheet.goal_files(goal)

    def of(self, rule: str) -> "RuleJobs":
        return RuleJobs(self, rule)

    def run(self, params: Any, conda_env: str | None) -> None:
        job = self.sheet.jobs[params.job]
        try:
            self._workers.run(job.id, _python_in(conda_env) if conda_env else [sys.executable])
        except ParalingError as error:
            raise WorkflowError(f"{job.id} failed. {error}") from None

    def print_ending(self, goal: str) -> None:
        print(ending(self.sheet, goal))

    def _prepare(self, config: dict[str, Any]) -> Worksheet:
        if self._is_module:
            request = Request.read([], config)
            return prepare(
                request, Path(self._workflow.modifier.path_modifier.prefix or ".").resolve()
            )
        settings = self._workflow.config_settings
        request = Request.read(settings.configfiles, settings.config)
        return prepare(request, Path.cwd() if self._workflow.overwrite_workdir else request.results)


class RuleJobs:
    """One rule's jobs, as the functions of its wildcards that Snakemake asks for."""

    def __init__(self, flow: Flow, rule: str) -> None:
        self._flow, self._rule = flow, rule

    def job(self, wildcards: Any) -> Job:
        return self._flow.sheet.jobs[f"{self._rule}/{wildcards.get('job', self._rule)}"]

    def inputs(self, wildcards: Any) -> list[str]:
        """A job whose stamp is out of date also depends on this run's start, and so must run."""
        job = self.job(wildcards)
        return [
            *job.inputs,
            ancient(STARTED) if is_current(self._flow.sheet.folder, job) else STARTED,
        ]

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


def _python_in(conda_env: str) -> list[str]:
    return ["bash", "-c", Conda().shellcmd(conda_env, 'exec python "$@"'), "worker"]
