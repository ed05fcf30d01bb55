"""What a job asks of a cluster. Requests follow its input's size, and double on each retry."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from paraling.audio.limits import LONGEST_CLIP_SECONDS
from paraling.flow.plan import Job

# Snakemake asks for a group's memory times its cores, and for its minutes over its cores.
BATCH_CORES = 4  # as `cores` in profiles/slurm
BATCH_MINUTES = 60


class Batch(NamedTuple):
    name: str
    size: int  # jobs in one submission, at most


def memory_mb(job: Job, attempt: int) -> int:
    """A job holds one fold at a time: its frames' codes or points, and its clips' vectors."""
    folds = len(job.arguments.get("folds", ())) or 1
    needed = 2700 + job.resources.memory_mb + (0.03 * job.seconds + 0.15 * job.clips) / folds
    if not job.needs:  # a front end's buffers, should the shard be one long clip
        needed += 0.25 * min(job.seconds, LONGEST_CLIP_SECONDS)
    return math.ceil(needed) * 2 ** (attempt - 1)


def minutes(job: Job, attempt: int) -> int:
    return math.ceil(4 + job.seconds * job.resources.slowness / 600) * 2 ** (attempt - 1)


def batches(jobs: Iterable[Job]) -> dict[str, Batch]:
    """By job id, for the short ones of `jobs`, which come each after those that it needs.

    A batch's jobs have one rule and one depth in the DAG, so no two batches wait for each other.
    A job whose part asks for GPUs has them to itself, and so goes alone.
    """
    depths: dict[Job, int] = {}
    alike: defaultdict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        depths[job] = depth = 1 + max((depths[need] for need in job.needs), default=0)
        threads = job.resources.threads
        if minutes(job, 1) <= BATCH_MINUTES / 2 and not job.resources.gpus:
            alike[f"{job.rule}_{depth}" + (f"x{threads}" if threads > 1 else "")].append(job)
    found: dict[str, Batch] = {}
    for name, members in alike.items():
        rounds = BATCH_MINUTES // max(minutes(job, 1) for job in members)
        abreast = max(1, BATCH_CORES // members[0].resources.threads)
        if len(members) > 1:
            found |= {job.id: Batch(name, rounds * abreast) for job in members}
    return found
