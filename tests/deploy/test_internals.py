"""Each private thing that flow/snakemake_internals.py relies on, as the capped versions have it.

When one of these fails after an upgrade, read the new source, and run the slow tests beside this.
"""

import ast
import inspect
import pkgutil
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from deployment import CHECKOUT

WORKFLOW = "snakemake.workflow:Workflow"
SLURM = "snakemake_executor_plugin_slurm"
REMOTE = "snakemake_interface_executor_plugins.executors.remote:RemoteExecutor"
# What the source of each must hold.
RELIED_ON = {
    "snakemake.cli:parse_config": ["def parse_config(entries"],
    "snakemake.cli:get_profile_dir": ["Optional[Tuple[Path, Path]]"],
    "snakemake.cli:get_argument_parser": ["(profiles=None)"],
    "snakemake.cli:args_to_api": ["(args, parser)", "in args.logger", "args.max_jobs_per_timespan"],
    f"{WORKFLOW}.modifier.fget": ["self.modifier_stack[-1]"],
    "snakemake.modules:WorkflowModifier.modify_path": ["(self, path"],
    "snakemake.api:DAGApi.create_report": ["create_report(", "report_settings=report_settings"],
    f"{WORKFLOW}.rule": ["_parsed_default_resources", "rule.priority = ruleinfo.priority"],
    f"{WORKFLOW}.execute": [
        "if not self.dryrun and not self.execution_settings.no_hooks:\n"
        "                self._onstart(self.logger_manager.get_logfile())",
        "logger.info(NOTHING_TO_BE_DONE_MSG)",
        "extra=dict(event=LogEvent.RUN_INFO, stats=stats_dict)",
    ],
    f"{WORKFLOW}.register_resource": ["self.global_resources[name] = value"],
    f"{WORKFLOW}.use_threads.fget": ["self.execution_settings.use_threads"],
    f"{WORKFLOW}.touch.fget": ["touch.Executor"],
    f"{WORKFLOW}.remote_exec.fget": ["ExecMode.REMOTE"],
    "snakemake.dag:DAG": ["group_settings.group_components", "needrun_jobs(self, exclude_finished"],
    "snakemake.resources:Resource.evaluate": ["(self, *args: Any, **kwargs: Any)"],
    "snakemake.rules:Rule.expand_resources": ['aux["threads"] = threads', "value is not None"],
    "snakemake.jobs:GroupJob.resources.fget": [
        "GroupResources.basic_layered(",
        "toposorted_jobs=",
        "constraints=",
    ],
    "snakemake.deployment.conda:Env.create": ['logger.info(f"Creating conda environment'],
    "snakemake.scheduling.job_scheduler:JobScheduler._handle_error": ["Trying to restart"],
    "snakemake.scheduling.job_scheduler:JobScheduler.__init__": ["executor_plugin.executor("],
    f"{REMOTE}.shutdown": ["self.wait_thread.join()"],
    f"{REMOTE}.report_job_error": ["self.print_job_error(job_info, msg, **kwargs)"],
    f"{SLURM}:Executor._submit_job": ["submit(self.run_job, job)"],
    f"{SLURM}:Executor.run_job": ["{job.rule.name}: {e}", "sbatch call:", '"slurm_logfile":'],
    f"{SLURM}:Executor.run_array_jobs": ["exc_info=True"],
    f"{SLURM}:Executor.check_active_jobs": [
        "= await query_job_status(",
        "self.next_seconds_between_status_checks + 10",
        "query_job_status_squeue(self.run_uuid)",
        "else:  # still running?\n                    yield j",
    ],
    f"{SLURM}.job_status_query:query_job_status": ["return None, None", "[job_id] = status"],
}


@pytest.mark.parametrize("name", RELIED_ON)
def test_what_is_relied_on(name):
    source = inspect.getsource(pkgutil.resolve_name(name))
    assert [text for text in RELIED_ON[name] if text not in source] == []


@pytest.mark.parametrize("name", ["snakemake", "snakemake-executor-plugin-slurm"])
def test_no_later_minor_version_is_allowed(name):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    (allowed,) = (r.specifier for r in map(Requirement, project["dependencies"]) if r.name == name)
    tested = Version(metadata.version(name))
    assert tested in allowed and f"{tested.major}.{tested.minor + 1}" not in allowed


def test_two_modules_alone_import_snakemake():
    importers = {
        path.name
        for path in (CHECKOUT / "workflow" / "paraling").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        and ast.unparse(node).split()[1].startswith("snakemake")
    }
    assert importers == {"binding.py", "snakemake_internals.py"}
