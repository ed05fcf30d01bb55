"""A record of what each job's outputs were made from, written once they are whole.

Snakemake takes an output for current when its own records are lost. These are the second witness.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from paraling.files import written_atomically
from paraling.steps.worksheet import PRIVATE, Job
from paraling.systems.stage import digest


def write_stamp(folder: Path, job: Job, **facts: Any) -> None:
    with written_atomically(_path(folder, job)) as scratch:
        scratch.write_text(json.dumps(facts))


def read_stamp(folder: Path, job: Job) -> dict[str, Any] | None:
    """None if the job never started here."""
    try:
        return json.loads(_path(folder, job).read_text())
    except FileNotFoundError:
        return None
    except ValueError:  # a power cut can leave an empty file
        return {}


def is_current(folder: Path, job: Job) -> bool:
    stamp = read_stamp(folder, job) or {}
    return stamp.get("key") == job.key and sizes(folder, stamp["sizes"]) == stamp["sizes"]


def sizes(folder: Path, files: Iterable[str]) -> dict[str, int | None]:
    """They tell a file that was deleted, edited, or emptied by a power cut."""
    return {f: (folder / f).stat().st_size if (folder / f).exists() else None for f in files}


def _path(folder: Path, job: Job) -> Path:
    return folder / PRIVATE / "stamps" / f"{digest(job.id)}.json"
