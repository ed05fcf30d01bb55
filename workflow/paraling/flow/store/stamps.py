"""A stamp records a job's key and its outputs' digests. A job is rerun when either differs."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from paraling.files import file_digest, written_atomically
from paraling.flow.plan import PRIVATE, Job
from paraling.parts.stage import digest

_CAUSES = ("settings or labels", "clips", "code or libraries")


def write_stamp(folder: Path, job_id: str, files: Iterable[str] = (), **facts: Any) -> None:
    """Without a `key` among the facts, it only records that these files are the job's."""
    sizes = {name: _size(folder / name) for name in files}
    digests = [file_digest(folder / name) for name in sizes]
    with written_atomically(_path(folder, job_id)) as scratch:
        scratch.write_text(json.dumps({"sizes": sizes, "digests": digests} | facts))


def read_stamp(folder: Path, job_id: str) -> dict[str, Any] | None:
    """None if the job never started here."""
    return _read(_path(folder, job_id))


def _read(path: Path) -> dict[str, Any] | None:
    try:
        return json.loads(path.read_text())
    except FileNotFoundError:
        return None
    except ValueError:  # a power cut can leave an empty file
        return {}


def stamped_files(folder: Path, job_id: str) -> list[str]:
    return list((read_stamp(folder, job_id) or {}).get("sizes", ()))


def unneeded_work(folder: Path, jobs: Iterable[Job]) -> dict[Path, list[str]]:
    """The stamps of jobs that are outdated or not among `jobs`, each with its files in `work/`."""
    keys, found = {_path(folder, job.id): job.key for job in jobs}, {}
    for path in (folder / PRIVATE / "stamps").glob("*.json"):
        stamp = _read(path) or {}
        files = list(stamp.get("sizes", ()))
        if all(name.startswith("work/") for name in files) and keys.get(path, "") != stamp.get(
            "key"
        ):
            found[path] = files
    return found


def is_current(folder: Path, job: Job) -> bool:
    stamp = read_stamp(folder, job.id) or {}
    return stamp.get("key") == job.key and all(
        _size(folder / name) == size and file_digest(folder / name) == known
        for (name, size), known in zip(stamp["sizes"].items(), stamp["digests"], strict=True)
    )


def why_outdated(folder: Path, job: Job) -> str | None:
    """In words that follow a count of jobs. Only `is_current` reads the files for damage."""
    stamp = read_stamp(folder, job.id) or {}
    if "key" not in stamp:
        return "not yet made"
    if stamp["key"] == job.key:
        is_whole = all(_size(folder / name) == size for name, size in stamp["sizes"].items())
        return None if is_whole else "with files missing or edited"
    causes = zip(_CAUSES, job.causes, stamp.get("causes", ("", "", "")), strict=True)
    changed = [words for words, now, before in causes if now != before]
    return f"with changed {changed[-1]}" if changed else "after earlier jobs"


def _size(path: Path) -> int | None:
    return path.stat().st_size if path.exists() else None


def _path(folder: Path, job_id: str) -> Path:
    return folder / PRIVATE / "stamps" / f"{digest(job_id)}.json"
