"""`paraling run` and `paraling train`."""

import argparse
import json
import os
import sys
from pathlib import Path

from paraling.flow.dispatch import Workers
from paraling.flow.request import Request
from paraling.flow.results_folder import ending, outdated_files
from paraling.flow.store.stamps import is_current


def run(config: Path | None, goal: str, options: list[str]) -> None:
    """The config is read here and not by Snakemake, whose reader takes `no` and `03` for values."""
    ours, theirs = _our_options().parse_known_args(options)
    overrides = {}
    if ours.config:
        from paraling.flow.snakemake_internals import parse_overrides

        overrides = parse_overrides(ours.config)
    if str(config) == "-":  # as `paraling.run` hands a dict over
        request = Request.read([], json.load(sys.stdin))
    else:
        request = Request.read([*filter(None, [config]), *ours.configfile], overrides)
    plan = request.plan(ours.directory and ours.directory.resolve())
    is_done = all(is_current(plan.folder, job) for job in plan.goal_jobs(goal))
    is_plain = _only_limits(theirs)
    # Starting Snakemake would be most of the time of a run with nothing to do.
    if is_plain and is_done and not outdated_files(plan):
        print(f"Nothing to be done: all results are up to date.\n{ending(plan, goal)}")
        return

    workers = Workers(plan.folder)
    profiles = ours.profile or [*filter(None, [os.environ.get("SNAKEMAKE_PROFILE")])]
    if is_plain and not profiles:  # so jobs will run, here and in this environment
        workers.start_one_early()  # its imports overlap Snakemake's

    from paraling.flow.binding import start

    if plan.dataset.skipped:
        print(f"Skipped {len(plan.dataset.skipped):,} faulty clips. The report lists them.")
    if not start(plan, workers, goal, theirs, profiles):
        sys.exit(1)


def _our_options() -> argparse.ArgumentParser:
    """Those of Snakemake's options that paraling reads itself."""
    parser = argparse.ArgumentParser(prog="paraling", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", type=Path, nargs="+", default=[])
    parser.add_argument("--config", "-C", nargs="+", default=[])
    parser.add_argument("--directory", "-d", type=Path)
    parser.add_argument("--profile", "--workflow-profile", action="append", default=[])
    return parser


def _only_limits(options: list[str]) -> bool:
    """Whether the options only say how jobs may run, and so give a finished run nothing to do."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--cores", "-c", "--jobs", "-j", nargs="?")
    parser.add_argument("--local-cores", "--max-threads", "--retries", "--latency-wait")
    parser.add_argument("--resources", "--default-resources", nargs="*")
    parser.add_argument("--set-resources", "--set-threads", nargs="+")
    parser.add_argument("--keep-going", "-k", action="store_true")
    try:
        return not parser.parse_known_args(options)[1]
    except argparse.ArgumentError:  # such as `-kn`
        return False
