"""What a default run takes beside its forecast, and how disk and planning grow with the folds.

usage: python scripts/benchmarks/planning.py FOLDER [suite] [folds] [limits]

FOLDER must be new. `folds` and `limits` use synthetic speakers, each left out in turn.
"""

import subprocess
import sys
import time
from pathlib import Path

from harness import PARALING, SUITE, cost_of, manifest_of, print_table, write_config

from paraling.corpus.synthetic import write_demo
from paraling.flow.forecast import Forecast
from paraling.flow.request import Request


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def beside_the_forecast(config: Path) -> str:
    cost = cost_of(*PARALING, "run", config, "--cores", 1)
    plan = Request.read([config]).plan()
    forecast = Forecast(plan, plan.jobs_for(*plan.goal_jobs("all")))
    figures = cost.cpu, sum(forecast.seconds.values()), megabytes(plan.folder), forecast.bytes / 1e6
    return " | ".join(f"{figure:,.0f}" for figure in figures)


def suite(folder: Path) -> None:
    rows = []
    for name, (task, protocol) in SUITE.items():
        corpus = {"manifest": str(manifest_of(name)), "tasks": [task], "protocol": protocol}
        rows.append(
            f"{name} | {beside_the_forecast(write_config(folder / name, {name: corpus}, None))}"
        )
    print_table("corpus | CPU s | forecast | MB | forecast", rows)


def left_out(
    folder: Path, speakers: int, seconds: float, tasks: list[str], systems: object
) -> Path:
    home = folder / f"speakers{speakers}"
    if not (manifest := home / "manifest.csv").exists():
        write_demo(home, speakers=speakers, clips_per_speaker=3, seconds=seconds)
    corpus = {"manifest": str(manifest), "tasks": tasks, "protocol": "loso"}
    return write_config(home, {"synthetic": corpus}, systems)


def folds(folder: Path) -> None:
    configs = {count: left_out(folder, count, 1, ["arousal"], None) for count in (20, 200)}
    rows = [f"{count} | {beside_the_forecast(config)}" for count, config in configs.items()]
    print_table("speakers | CPU s | forecast | MB | forecast", rows)


def limits(folder: Path) -> None:
    """The first check reads the audio, and the later ones remember it."""
    rows = []
    for name, tasks in (
        ("first", ["arousal"]),
        ("again", ["arousal"]),
        ("two tasks", ["arousal", "quality"]),
    ):
        cost = cost_of(*PARALING, "check", left_out(folder, 1000, 0.3, tasks, None))
        jobs = next(line for line in cost.printed.splitlines() if "jobs to run" in line).split()[0]
        rows.append(f"{name} | {jobs} | {cost.row()}")
    print_table("check of 1,000 speakers | jobs | CPU s | wall s | peak MB", rows)
    hmms = {"hmm": {"type": "hmm", "states": [*range(1, 31)]}}
    config, started = left_out(folder, 1000, 0.3, ["arousal"], hmms), time.monotonic()
    refusal = subprocess.run([*PARALING, "check", config], capture_output=True, text=True).stderr
    print(f"After {time.monotonic() - started:.1f} s: {refusal}")


if __name__ == "__main__":
    by_name = {benchmark.__name__: benchmark for benchmark in (suite, folds, limits)}
    for chosen in sys.argv[2:] or by_name:
        by_name[chosen](Path(sys.argv[1]).resolve())
