"""3.9 and 39 hours of perturbed speech through `whisper`, or through the papers' systems.

usage: python scripts/benchmarks/scale.py FOLDER [whisper] [papers]

Each needs over an hour of CPU time, and both 25 GB in FOLDER. A second call resumes the first.
"""

import sys
from pathlib import Path

from harness import PARALING, cost_of, jobs_by_rule, perturbed_corpus, print_table, write_config

from paraling.flow.resources import memory_mb, minutes

PAPERS_HMM = {"type": "hmm", "preset": "paper"}
SYSTEMS = {
    "whisper": {"whisper": "whisper"},
    "papers": {"baseline": "baseline", "pruned": "pruned", "hmm": PAPERS_HMM},
}
CLIPS = {"3.9 h": 1200, "39 h": 12_000}
SECONDS = (1.4, 22.0)


def main(folder: Path, *names: str) -> None:
    for name in names or SYSTEMS:
        growth(folder, name)


def growth(folder: Path, name: str) -> None:
    totals, jobs = [], []
    for size, clips in CLIPS.items():
        manifest = perturbed_corpus(folder / f"corpus{clips}", clips, SECONDS, seed=39)
        corpora = {"perturbed": {"manifest": str(manifest), "tasks": ["nativeness"]}}
        config = write_config(folder / f"{name}{clips}", corpora, SYSTEMS[name])
        totals.append(f"{size} | {cost_of(*PARALING, 'run', config).row()}")
        jobs.append(jobs_by_rule(config.parent / "results"))
        print(totals[-1], file=sys.stderr, flush=True)
    print_table("corpus | CPU s | wall s | peak MB", totals)

    rows = []
    for rule, large in jobs[1].items():
        small_cpu, cpu = (sum(stamp["cpu_seconds"] for _, stamp in each[rule]) for each in jobs)
        both = jobs[0][rule] + large
        memory = max(stamp["peak_mb"] / memory_mb(job, 1) for job, stamp in both)
        time = max(stamp["cpu_seconds"] / 60 / minutes(job, 1) for job, stamp in both)
        peak = max(stamp["peak_mb"] for _, stamp in large)
        rows.append(
            f"`{rule}` | {small_cpu:.1f} | {cpu:.1f} | {cpu / small_cpu:.1f} | {peak:,} | "
            f"{memory:.0%} | {time:.0%}"
        )
    print_table(
        "rule | CPU s, 3.9 h | CPU s, 39 h | growth | peak MB | of its memory request | "
        "of its time request",
        rows,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
