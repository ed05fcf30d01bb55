"""`paraling run` and `paraling train`."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

from paraling.errors import ParalingError
from paraling.flow.dispatch import Workers
from paraling.flow.plan import Plan
from paraling.flow.request import WORKFLOW, Request
from paraling.flow.results_folder import ending, outdated_files
from paraling.flow.store.stamps import is_current

_PATHS_AS_TEXT = ("conda_prefix", "apptainer_prefix", "shadow_prefix", "runtime_profile")
_TARGETS = ("targets", "forcerun", "until", "omit_from")


def run(config: Path | None, goal: str, options: list[str]) -> None:
    """The config is read here and not by Snakemake, whose reader takes `no` and `03` for values."""
    ours, theirs = _our_options().parse_known_args(options)
    limits = [
        word
        for name in ("cores", "jobs")
        if (n := getattr(ours, name))
        for word in (f"--{name}", n)
    ]
    if str(config) == "-":  # as `paraling.run` hands a dict over
        request = Request.read([], json.load(sys.stdin))
    else:
        request = Request.read([*filter(None, [config]), *ours.configfile], _overrides(ours.config))
    plan = request.plan(ours.directory and ours.directory.resolve())
    is_done = all(is_current(plan.folder, job) for job in plan.goal_jobs(goal))
    # Starting Snakemake would be most of the time of a run with nothing to do.
    if not theirs and is_done and not outdated_files(plan):
        print(f"Nothing to be done: all results are up to date.\n{ending(plan, goal)}")
        return

    workers = Workers(plan.folder)
    profiles = ours.profile or [*filter(None, [os.environ.get("SNAKEMAKE_PROFILE")])]
    if not (theirs or profiles):  # so jobs will run, here and in this environment
        workers.start_one_early()  # its imports overlap Snakemake's

    from snakemake.exceptions import CliException, WorkflowError
    from snakemake_interface_common.exceptions import ApiError

    if plan.dataset.skipped:
        print(f"Skipped {len(plan.dataset.skipped):,} faulty clips. The report lists them.")
    try:
        succeeded = _start_snakemake(plan, workers, goal, theirs + limits, _profiles(profiles))
    except (ApiError, CliException, WorkflowError) as error:  # later ones it prints itself
        raise ParalingError(str(error)) from None
    if not succeeded:
        sys.exit(1)


def _start_snakemake(
    plan: Plan, workers: Workers, goal: str, options: list[str], profiles: list[str]
) -> bool:
    """Not by its `main`, which lets any `profiles/default` in this folder overrule all others."""
    from snakemake.cli import args_to_api, get_argument_parser

    from paraling.cli.console import shorten_snakemakes_messages
    from paraling.flow.binding import SNAKEFILE, Flow

    parser = get_argument_parser(profiles=profiles)
    parser.prog, parser.usage = "paraling", "paraling run|train [CONFIG] [Snakemake's options]"
    arguments = parser.parse_args(options)
    _start_paths_from_here(arguments, parser, plan)
    arguments.snakefile, arguments.directory = Path(SNAKEFILE), plan.folder
    arguments.targets = arguments.targets or [goal]
    if arguments.executor in (None, "local") and "--max-jobs" not in " ".join(options):
        arguments.max_jobs_per_timespan = None  # the limit's timer would delay the exit by a second
    Flow.prepared, Flow.prepared_workers = plan, workers
    shorten_snakemakes_messages(options)
    return args_to_api(arguments, parser)


def _our_options() -> argparse.ArgumentParser:
    """Those of Snakemake's options that cannot give a finished run anything to do."""
    parser = argparse.ArgumentParser(prog="paraling", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", type=Path, nargs="+", default=[])
    parser.add_argument("--config", "-C", nargs="+", default=[])
    parser.add_argument("--directory", "-d", type=Path)
    parser.add_argument("--profile", "--workflow-profile", action="append", default=[])
    parser.add_argument("--cores", "-c", nargs="?", const="all")
    parser.add_argument("--jobs", "-j", nargs="?")
    return parser


def _profiles(names: list[str]) -> list[str]:
    """Each overrides those before it. A user's profile extends ours of the same name."""
    from snakemake.cli import get_profile_dir

    ours = {path.parent.name: path for path in WORKFLOW.glob("profiles/*/config.yaml")}
    files = [ours["default"]]
    for name in names:
        users = get_profile_dir(name)
        found = [*filter(None, [ours.get(name), users and users[1]])]
        if not found and name != "none":
            raise ParalingError(
                f"There is no profile `{name}`. Give `slurm`, or a folder with a config.yaml."
            )
        files += found
    return [str(file) for file in files]


def _start_paths_from_here(
    arguments: argparse.Namespace, parser: argparse.ArgumentParser, plan: Plan
) -> None:
    """Snakemake works in the results folder, and would start relative paths from there."""
    for name, value in vars(arguments).items():
        is_path = isinstance(value, Path) or (isinstance(value, str) and name in _PATHS_AS_TEXT)
        if is_path and str(value) != str(parser.get_default(name)):
            setattr(arguments, name, type(value)(Path(value).expanduser().absolute()))
    for name in _TARGETS:
        if words := getattr(arguments, name):
            setattr(arguments, name, [_target(word, plan) for word in words])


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


def _overrides(pairs: list[str]) -> dict[str, Any]:
    if not pairs:
        return {}
    from snakemake.cli import parse_config

    try:
        return parse_config(pairs)
    except ValueError as error:
        raise ParalingError(f"--config: {error}") from None
