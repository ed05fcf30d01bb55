"""A small synthetic project, and two ways to run it."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import yaml

from paraling.corpus.synthetic import write_demo
from paraling.flow.execution import run_job
from paraling.flow.request import Request
from paraling.flow.results_folder import move_outdated_to_history
from paraling.flow.store.frame_tables import open_shard
from paraling.flow.store.memory import FOLDS, SHARDS
from paraling.flow.store.stamps import is_current

TABLES = ["scores.csv", "fold_scores.csv", "predictions.csv", "sweep.csv", "comparisons.csv"]
SMALL_GRID = {"clusters": 20, "drop_rate": [0.1, 0.3]}
SYSTEMS = {"baseline": {"type": "svm"}, "pruned": {"type": "svm", "pruning": SMALL_GRID}}


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


class Project:
    def __init__(self, folder, *, speakers=6, clips=6, seconds=0.8):
        self.folder = Path(folder)
        self.manifest = self.folder / "corpus" / "manifest.csv"
        self.config = self.folder / "config.yaml"
        self.results = self.folder / "results"
        if not self.manifest.exists():
            write_demo(
                self.manifest.parent, speakers=speakers, clips_per_speaker=clips, seconds=seconds
            )
            self.configure()

    def configure(self, systems=SYSTEMS, *, top={}, others={}, **corpus):  # noqa: B006
        corpus = {"manifest": "corpus/manifest.csv", "tasks": ["arousal"]} | corpus
        config = {"corpora": {"c": corpus} | others, "systems": systems} | top
        text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        self.config.write_text(text, encoding="utf-8")
        return self

    @property
    def rows(self):
        return read_rows(self.manifest)

    @rows.setter
    def rows(self, rows):
        write_rows(self.manifest, rows)

    def plan(self, results="results"):
        return Request.read([self.config]).plan(self.folder / results)

    def run_inline(self, results="results", target=None):
        """The jobs of a run in this process, which spares the workers' start-up."""
        plan = self.plan(results)
        for memory in FOLDS, SHARDS:
            memory.__init__(memory.budget_bytes)
        open_shard.cache_clear()
        move_outdated_to_history(plan)
        last = plan.goal_jobs(target) if target else [plan.jobs["evaluate/evaluate"]]
        for job in plan.jobs_for(*last):
            if not is_current(plan.folder, job):
                run_job(plan, job)
        return plan.folder

    def start(self, *options, command="run", env={}, **popen):  # noqa: B006
        return subprocess.Popen(
            [sys.executable, "-m", "paraling", command, str(self.config), *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | env,
            start_new_session=True,
            **popen,
        )

    def run(self, *options, succeeds=True, **how):
        """Through the command. Returns what it printed."""
        process = self.start(*options, **how)
        printed = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, printed
        assert "Traceback" not in printed
        return printed

    def jobs_run(self, *options, **how):
        """Runs the command, and returns the ids of the jobs that it ran."""

        def logs():
            return {p: p.stat().st_mtime_ns for p in self.results.glob("logs/*/**/*.log")}

        before = logs()
        self.run(*options, **how)
        new = [path for path, time in logs().items() if before.get(path) != time]
        return {str(path.relative_to(self.results / "logs").with_suffix("")) for path in new}


def tables(results):
    return {name: (results / name).read_text(encoding="utf-8") for name in TABLES}
