"""`paraling run`, `train` and `check`."""

import argparse
from pathlib import Path
from typing import Any

from paraling.errors import ParalingError
from paraling.flow.preparation import WORKFLOW, Request, prepare
from paraling.flow.results_folder import ending
from paraling.steps.stamps import is_current
from paraling.steps.worksheet import GOALS, Worksheet


def run(config: Path | None, goal: str, options: list[str]) -> None:
    """The config is read here and not by Snakemake, whose reader takes `no` and `03` for values."""
    ours, options = _config_options().parse_known_args(options)
    files = [*([config] if config else []), *ours.configfile]
    request = Request.read(files, _overrides(ours.config))
    sheet = prepare(request, ours.directory.resolve() if ours.directory else request.results)
    goals = [job for job in sheet.jobs.values() if job.rule in GOALS[goal]]
    # Starting Snakemake would be most of the time of a run with nothing to do.
    if not options and all(is_current(sheet.folder, job) for job in goals):
        print(f"Nothing to be done: all results are up to date.\n{ending(sheet, goal)}")
        return

    from snakemake.cli import main

    from paraling.flow.binding import Flow
    from paraling.flow.console import shorten_snakemakes_messages

    Flow.prepared = sheet
    shorten_snakemakes_messages(options)
    if sheet.study.skipped:
        print(f"Skipped {len(sheet.study.skipped):,} faulty clips. The report lists them.")
    main([goal, "-s", str(WORKFLOW / "Snakefile"), "-d", str(sheet.folder), *options])


def _config_options() -> argparse.ArgumentParser:
    """Those of Snakemake's options that say what the config and the results folder are."""
    parser = argparse.ArgumentParser(prog="paraling", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", type=Path, nargs="+", default=[])
    parser.add_argument("--config", "-C", nargs="+", default=[])
    parser.add_argument("--directory", "-d", type=Path)
    return parser


def _overrides(pairs: list[str]) -> dict[str, Any]:
    if not pairs:
        return {}
    from snakemake.cli import parse_config

    try:
        return parse_config(pairs)
    except ValueError as error:
        raise ParalingError(f"--config: {error}") from None


def check(config: Path) -> None:
    request = Request.read([config])
    sheet = prepare(request, request.results)
    print(_findings(sheet))


def _findings(sheet: Worksheet) -> str:
    study = sheet.study
    lines = [f"Note: {note}" for note in study.notes] + [f"Skipped: {s}" for s in study.skipped]
    for task in study.tasks:
        speakers = {(study.clips[clip].corpus, study.clips[clip].speaker) for clip in task.labels}
        lines.append(
            f"{task.corpus}/{task.name}: {len(task.labels):,} labelled clips, "
            f"{len(speakers):,} speakers, {task.protocol}."
        )
    return "\n".join([*lines, f"No faults. A first run has {len(sheet.jobs_for('all')):,} jobs."])
