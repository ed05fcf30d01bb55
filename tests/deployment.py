"""Running the command as a user would, from any folder and any installation."""

import json
import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PARALING = [sys.executable, "-m", "paraling"]
SNAKEMAKE = [sys.executable, "-m", "snakemake"]
# The demo's corpus, with one task and one quick system.
SMALL_CONFIG = "corpora: {demo: {synthetic: true, tasks: [arousal]}}\nsystems: [baseline]\n"


def call(*words, cwd, env=None, succeeds=True):
    """Returns what the command printed."""
    done = subprocess.run(
        [*map(str, words)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def predictions(results):
    return (results / "predictions.csv").read_text(encoding="utf-8").splitlines()


def interpreters(results):
    """Those that the jobs' logs end with."""
    logs = results.glob("logs/*/**/*.log")
    return {Path(json.loads(log.read_text().splitlines()[-1])["python"]) for log in logs}
